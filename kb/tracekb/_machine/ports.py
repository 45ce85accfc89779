"""Who holds the port that the job could not listen on."""

import contextlib
import itertools
import re
from pathlib import Path

import psutil

from tracekb._machine.model import PYTHON, Machine, Seen, Trouble
from tracekb._machine.names import text_nearby
from tracekb._machine.wording import code, step

# `port: 29500`, `--master_port=29500`, `('0.0.0.0', 8000)`, `[::]:29500`, `tcp://localhost:23456`
_PORT = re.compile(r"""(?i)(?:(?<![a-z])port\W{1,4}|['"], |(?:\]|\.\d{1,3}|localhost|\*):)(\d{2,5})\b""")
_VARIABLES = ("MASTER_PORT", "PORT")


def holder(machine: Machine, trouble: Trouble) -> Seen:
    if not trouble.says("already in use|EADDRINUSE"):
        return
    connections = [one for one in psutil.net_connections("tcp") if one.laddr]
    listeners = {one.laddr[1]: one.pid for one in connections if one.laddr and one.status == psutil.CONN_LISTEN}
    if named := _PORT.search(trouble.message):
        port = int(named[1])
        if port not in listeners:
            yield f"Nothing listens on port {port} now."
            return
    # Python's own `[Errno 98] Address already in use` names no port.
    elif taken := [port for port in _ports_around(machine, trouble) if port in listeners]:
        port = taken[0]
    else:
        return
    who = process_named(listeners[port])
    yield f"Port {port} is held by {who}."
    used = {one.laddr[1] for one in connections if one.laddr}
    free = next(other for other in itertools.chain(range(port + 1, 2**16), range(1024, port)) if other not in used)
    yield step(f"Port {port} is held by {who}. Give the job port {free}, which is free, or stop that process first.")


def process_named(pid: int | None) -> str:
    """By its program and script. The rest of a command line may hold secrets, and another user's too."""
    if pid is None:
        return "another user's process"
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        program, *arguments = process.cmdline() or [process.name()]
        name = Path(program).name
        if PYTHON.fullmatch(name):
            scripts = (word for before, word in itertools.pairwise(arguments[:2]) if before == "-m")
            script = next(scripts, None) or next((word for word in arguments if word.endswith(".py")), "")
            name = f"{name} {Path(script).name}".strip()
        return f"process {pid} ({code(name)}, of user {code(process.username())})"
    return f"process {pid}"


def _ports_around(machine: Machine, trouble: Trouble) -> list[int]:
    """The numbers in the failing calls, the command line and the environment, and what code or log call a port."""
    code_lines = " ".join(frame.code or "" for frame in reversed(trouble.frames) if frame.package is None)
    settings = " ".join(f"{name}={value}" for name, value in machine.launch.environment.items() if name in _VARIABLES)
    arguments = " ".join(machine.launch.command[1:])
    numbers = re.findall(r"(?<![\w.])\d{4,5}(?![\w.])", f"{code_lines} {arguments} {settings}")
    return [int(number) for number in (*numbers, *_PORT.findall(text_nearby(machine, trouble)))]
