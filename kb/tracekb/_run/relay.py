"""Carries one of a job's output streams to ours: through a terminal of its own if ours is one, else a pipe."""

import contextlib
import fcntl
import os
import select
import subprocess
import termios
import threading
import time
from collections.abc import Callable
from typing import IO, Any

_READ_BYTES = 1 << 16
_POLL_SECONDS = 0.1
# No pipe holds more than this, so anything further comes from a process that the job left running.
_DRAIN_BYTES = 1 << 20
# Their place in what `tcgetattr` gives.
_OUTPUT_MODES = 1

Listener = Callable[[int, bytes], None]


class Relay:
    """The job writes to `inlet`. `error` is what kept its output from being written, if anything did.

    While `is_writing`, the job may be waiting for whoever reads our output.
    """

    def __init__(self, target: int, listen: Listener) -> None:
        self.error: OSError | None = None
        self.is_writing = False
        self._modes: list[Any] | None = None
        self._target, self._listen = target, listen
        self._deadline: float | None = None
        self._outlet, self.inlet = self._terminal() or os.pipe()
        self.copy_size()
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def finish(self) -> None:
        """Wait until all that the ended job wrote has been passed on."""
        self._deadline = time.monotonic() + _POLL_SECONDS
        self._thread.join()

    def copy_size(self) -> None:
        with contextlib.suppress(OSError):
            fcntl.ioctl(self._outlet, termios.TIOCSWINSZ, fcntl.ioctl(self._target, termios.TIOCGWINSZ, bytes(8)))

    def _terminal(self) -> tuple[int, int] | None:
        if not os.isatty(self._target):
            return None
        try:
            outlet, inlet = os.openpty()
        except OSError:
            return None
        # Our own terminal turns line ends, so the job's must not do it too.
        modes = termios.tcgetattr(self._target)
        self._turns_output = modes[_OUTPUT_MODES] & termios.OPOST
        modes[_OUTPUT_MODES] &= ~termios.OPOST
        termios.tcsetattr(inlet, termios.TCSANOW, modes)
        self._modes = termios.tcgetattr(inlet)
        return outlet, inlet

    def _copy_modes(self) -> None:
        """curses sets the modes of the terminal that it writes to, and expects them of the one that it reads from."""
        with contextlib.suppress(termios.error):
            if (modes := termios.tcgetattr(self._outlet)) != self._modes:
                self._modes = modes.copy()
                modes[_OUTPUT_MODES] |= self._turns_output
                termios.tcsetattr(self._target, termios.TCSANOW, modes)

    def _carry(self) -> None:
        room = _DRAIN_BYTES
        # When our reader has left, closing the outlet gives the job its SIGPIPE, as it would have had without us.
        with contextlib.suppress(OSError), os.fdopen(self._outlet, "rb", buffering=0) as outlet:
            while room > 0:
                deadline = self._deadline
                patience = _POLL_SECONDS if deadline is None else max(0, deadline - time.monotonic())
                has_data = select.select([outlet], [], [], patience)[0]
                if self._modes:
                    self._copy_modes()
                if not has_data:
                    if deadline is not None:
                        break
                    continue
                data = outlet.read(_READ_BYTES)
                if not data:
                    return
                self.is_writing = True
                try:
                    self._write(data)
                    self._listen(self._target, data)
                finally:
                    self.is_writing = False
                room -= 0 if deadline is None else len(data)
            self._detach(outlet)

    def _write(self, data: bytes) -> None:
        while data:
            try:
                data = data[os.write(self._target, data) :]
            except BlockingIOError:
                select.select([], [self._target], [])
            except OSError as error:
                self.error = error
                if isinstance(error, BrokenPipeError):
                    raise
                # A full disk would have cost the job this write, and not its life.
                return

    def _detach(self, outlet: IO[bytes]) -> None:
        """Something that the job left running still holds the stream, and must not lose it when we exit."""
        subprocess.Popen(["cat"], stdin=outlet, stdout=self._target, stderr=subprocess.DEVNULL, start_new_session=True)
