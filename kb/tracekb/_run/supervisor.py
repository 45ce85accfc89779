"""Runs a command so that it cannot tell that anything stands between it and its caller, and copies its output."""

import contextlib
import errno
import os
import resource
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn, TypeVar

from tracekb._run.relay import Listener, Relay
from tracekb._run.signal_witness import Witness

# These cannot be caught, report on this process itself, or belong to the shell's job control.
_OWN = (
    "KILL", "STOP", "CHLD", "PIPE", "XFSZ", "SEGV", "BUS", "FPE", "ILL", "SYS", "TRAP", "TSTP", "TTIN", "TTOU", "CONT",
)  # fmt: skip
_FORWARDED = {int(number) for number in signal.valid_signals()} - {signal.Signals[f"SIG{name}"] for name in _OWN}
_ENDING = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
# What schedulers send shortly before they end a job.
_WARNINGS = (signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)
_POLL_SECONDS = 0.25
# A signal that comes after the job's end is often the one that ended it, so the diagnosis gets this long.
_GRACE_SECONDS = 3

T = TypeVar("T")


class CannotWatchError(Exception):
    """There is no thread or descriptor to spare. The job has not been started."""


class Ending(NamedTuple):
    """`status` is negative for a signal. `write_errors` kept the job's output from being written, by descriptor."""

    status: int
    write_errors: dict[int, OSError]


# It is called a few times a second, with the job's pid and whether its output is waiting for our reader.
OnPoll = Callable[[int, bool], None]


class Supervisor:
    """Runs one job after another. It takes over this process's signals when it first does."""

    def __init__(self) -> None:
        self._job: subprocess.Popen[bytes] | None = None
        self._arrivals: int | None = None
        self._was_told_to_stop = False

    def run(self, command: Sequence[str], listen: Listener, on_poll: OnPoll) -> Ending:
        """Run the command to its end. Raises OSError if it cannot start."""
        targets = [descriptor for descriptor in (1, 2) if _is_open(descriptor)]
        # With `2>&1` both streams share one channel, which keeps their order.
        shared = len(targets) == 2 and os.path.sameopenfile(1, 2)
        try:
            relays = {target: Relay(target, listen) for target in ([1] if shared else targets)}
            self._take_signals()
        except (OSError, RuntimeError) as error:
            raise CannotWatchError(error) from None
        inlets = {target: relays[1 if shared else target].inlet for target in targets}
        self._job, witness = None, Witness()
        try:
            early = self._arrived(0)
            self._job = job = _launch(
                command,
                lambda words, environment: subprocess.Popen(
                    words, stdout=inlets.get(1), stderr=inlets.get(2), close_fds=False, env=environment
                ),
            )
            for relay in relays.values():
                os.close(relay.inlet)
            for number in _FORWARDED.intersection(early):
                job.send_signal(number)
            self._forward_signals(job, witness, list(relays.values()), on_poll)
        finally:
            witness.dismiss()
        for relay in relays.values():
            relay.finish()
        return Ending(job.returncode, {target: relay.error for target, relay in relays.items() if relay.error})

    def is_told_to_stop(self, within: float = 0) -> bool:
        """Whether a person or a scheduler has signalled us, or does so within that many seconds."""
        deadline = time.monotonic() + within
        self._arrived(0)
        while not self._was_told_to_stop and (patience := deadline - time.monotonic()) > 0:
            self._arrived(patience)
        return self._was_told_to_stop

    def _take_signals(self) -> None:
        if self._arrivals is not None:
            return
        self._arrivals, announcer = os.pipe()
        os.set_blocking(announcer, False)
        signal.set_wakeup_fd(announcer, warn_on_full_buffer=False)
        # A signal that is ignored here, as under nohup, stays ignored in the job. An ignored SIGCHLD loses its status.
        heard = [number for number in _FORWARDED if signal.getsignal(number) != signal.SIG_IGN]
        for number in (signal.SIGCHLD, *heard):
            signal.signal(number, self._on_signal)

    def _on_signal(self, number: int, _: object) -> None:
        if self._job and self._job.returncode is not None and number in _ENDING:
            signal.signal(signal.SIGALRM, lambda *_: exit_like(-number))
            signal.alarm(signal.alarm(0) or _GRACE_SECONDS)

    def _forward_signals(
        self, job: subprocess.Popen[bytes], witness: Witness, relays: list[Relay], on_poll: OnPoll
    ) -> None:
        while job.poll() is None:
            on_poll(job.pid, any(relay.is_writing for relay in relays))
            numbers = self._arrived(_POLL_SECONDS)
            # Not at the witness's own SIGCHLD: the signal that killed it may still be on its way to us.
            if not numbers:
                witness.revive()
            for number in (number for number in numbers if number in _FORWARDED):
                if number == signal.SIGWINCH:
                    for relay in relays:
                        relay.copy_size()
                sent_to_all = witness.died_of(number)
                if sent_to_all:
                    witness.revive()
                # The job may be gone, or may have become another user's.
                with contextlib.suppress(OSError):
                    if not sent_to_all or os.getpgid(job.pid) != os.getpgrp():
                        job.send_signal(number)

    def _arrived(self, patience: float) -> bytes:
        """The numbers of the signals that came since the last call."""
        assert self._arrivals is not None
        numbers = os.read(self._arrivals, 256) if select.select([self._arrivals], [], [], patience)[0] else b""
        self._was_told_to_stop |= any(number in (*_ENDING, *_WARNINGS) for number in numbers)
        return numbers


def become(command: Sequence[str]) -> NoReturn:
    """Replace this process with the command. Raises OSError if it cannot start."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    _launch(command, lambda words, environment: os.execvpe(words[0], words, environment))


def exit_like(status: int) -> NoReturn:
    """End this process as the job ended: with its status, or by its signal."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(OSError, ValueError):
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
        os.kill(os.getpid(), -status)
    # A container's first process outlives its own signal, and reports it as a shell would.
    os._exit(128 - status if status < 0 else status)


def _launch(command: Sequence[str], start: Callable[[list[str], dict[bytes, bytes]], T]) -> T:
    """Start the command as a shell would."""
    if not command[0]:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    environment = _callers_environment()
    try:
        return start(list(command), environment)
    except OSError as error:
        script = shutil.which(command[0]) if error.errno == errno.ENOEXEC else None
        if script is None:
            raise
        with Path(script).open("rb") as file:
            if b"\0" in file.read(256):
                raise
        return start(["/bin/sh", script, *command[1:]], environment)


def _callers_environment() -> dict[bytes, bytes]:
    """In the C locale Python sets LC_CTYPE as it starts. Linux still shows what it was before."""
    environment = dict(os.environb)
    with contextlib.suppress(OSError):
        before = dict(item.partition(b"=")[::2] for item in Path("/proc/self/environ").read_bytes().split(b"\0"))
        environment.pop(b"LC_CTYPE", None)
        if b"LC_CTYPE" in before:
            environment[b"LC_CTYPE"] = before[b"LC_CTYPE"]
    return environment


def _is_open(descriptor: int) -> bool:
    try:
        os.fstat(descriptor)
    except OSError:
        return False
    return True
