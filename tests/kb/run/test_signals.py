"""`tracekb run`: signals and terminals."""

import os
import signal
import sys
import termios
from pathlib import Path

import pytest

from command import COMMAND, PATIENCE
from processes import children_of, is_running, on_terminal, read_until, started, wait_for

# It names each signal that it gets. They are blocked and waited for, so a second copy is not merged with the first.
LISTENER = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print("ready", flush=True)
while (number := signal.sigtimedwait(signal.valid_signals(), 60).si_signo) != signal.SIGRTMAX:
    print("got", signal.Signals(number).name, flush=True)
print("end", flush=True)
"""
LISTEN = (COMMAND, "run", "--", sys.executable, "-c", LISTENER)


def rest_of_output(process, stream) -> list[bytes]:
    """What the job says until a signal has gone through tracekb and back, and another has ended it."""
    process.send_signal(signal.SIGPROF)
    seen = read_until(stream, b"got SIGPROF").removesuffix(b"got SIGPROF")
    process.send_signal(signal.SIGRTMAX)
    return (seen + read_until(stream, b"end")).split()


def test_signals_sent_to_tracekb_reach_the_job():
    with started(*LISTEN) as process:
        read_until(process.stdout, b"ready\n")
        for name in ("HUP", "INT", "QUIT", "ABRT", "TERM", "USR1", "USR2", "ALRM", "XCPU", "URG", "RTMIN"):
            process.send_signal(signal.Signals[f"SIG{name}"])
            assert read_until(process.stdout, b"\n") == f"got SIG{name}\n".encode()
        assert rest_of_output(process, process.stdout) == [b"end"]
        assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1], ids=lambda number: number.name)
def test_a_signal_sent_to_the_whole_group_reaches_the_job_once(number):
    with started(*LISTEN) as process:
        read_until(process.stdout, b"ready\n")
        # Held still, tracekb cannot send a copy so soon that the kernel merges the two.
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        os.killpg(process.pid, number)
        wait_for(lambda: not any(map(has_pending_signal, children_of(process.pid))))
        process.send_signal(signal.SIGCONT)
        assert rest_of_output(process, process.stdout) == [b"got", number.name.encode(), b"end"]


def test_a_job_that_left_the_group_still_gets_the_groups_signal():
    with started(*LISTEN[:-1], f"import os; os.setsid()\n{LISTENER}") as process:
        read_until(process.stdout, b"ready\n")
        os.killpg(process.pid, signal.SIGTERM)
        assert rest_of_output(process, process.stdout) == [b"got", b"SIGTERM", b"end"]


def test_tracekb_dies_of_the_signal_that_killed_the_job():
    with started(COMMAND, "run", "sh", "-c", "echo ready; exec cat") as process:
        read_until(process.stdout, b"ready\n")
        process.terminate()
        assert process.wait(PATIENCE) == -signal.SIGTERM
        assert b"the job died of signal 15" in process.stderr.read()


def test_under_nohup_a_hangup_harms_neither_tracekb_nor_the_job():
    with started("nohup", COMMAND, "run", "sh", "-c", "echo ready; read go; echo alive") as process:
        read_until(process.stdout, b"ready\n")
        os.killpg(process.pid, signal.SIGHUP)
        assert process.communicate(b"go\n", PATIENCE) == (b"alive\n", b"")
        assert process.returncode == 0


def test_tracekb_can_be_ended_while_nobody_reads_its_output():
    with started(COMMAND, "run", "sh", "-c", "echo $$ >&2; exec head -c 100000 /dev/zero") as process:
        job = int(read_until(process.stderr, b"\n"))
        wait_for(lambda: not Path(f"/proc/{job}").exists())
        process.terminate()
        assert process.wait(PATIENCE) == -signal.SIGTERM


def test_on_a_terminal_the_job_has_one_too_and_follows_its_size():
    job = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGWINCH})
print("terminals", *map(os.isatty, (0, 1, 2)), flush=True)
print("typed", input(), flush=True)
while os.get_terminal_size(1) != (133, 44):
    signal.sigwait({signal.SIGWINCH})
print("resized")
"""
    with on_terminal(COMMAND, "run", sys.executable, "-c", job) as (process, screen):
        assert read_until(screen, b"\n") == b"terminals True True True\r\n"
        screen.write(b"hello\n")
        read_until(screen, b"typed hello\r\n")
        termios.tcsetwinsize(screen, (44, 133))
        read_until(screen, b"resized")
        assert process.wait(PATIENCE) == 0


def test_a_curses_job_gets_its_keys_and_the_terminal_is_put_back(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    job = "import curses; print('key', curses.wrapper(lambda window: (window.addstr('press'), window.getkey())[1]))"
    with on_terminal(COMMAND, "run", sys.executable, "-c", job) as (process, screen):
        before = termios.tcgetattr(screen)
        read_until(screen, b"press")
        screen.write(b"q")
        read_until(screen, b"key q")
        assert process.wait(PATIENCE) == 0 and termios.tcgetattr(screen) == before


def test_ctrl_c_reaches_the_job_once():
    with on_terminal(*LISTEN) as (process, screen):
        read_until(screen, b"ready\r\n")
        screen.write(b"\x03")
        read_until(screen, b"got SIGINT\r\n")
        assert rest_of_output(process, screen) == [b"end"]


def test_a_closed_terminal_hangs_up_on_the_job():
    with on_terminal(COMMAND, "run", "sh", "-c", "echo ready; exec sleep 600") as (process, screen):
        read_until(screen, b"ready\r\n")
        screen.close()
        assert process.wait(PATIENCE) == -signal.SIGHUP


def has_pending_signal(pid: int) -> bool:
    return is_running(pid) and "ShdPnd:\t0000000000000000" not in Path(f"/proc/{pid}/status").read_text()
