"""Runs the logs of `cases.txt`, and compares the reasoning with the snapshot under each.

A case starts with `=== name`, or `=== name, exit code 1`. `--- job.out` starts one of several files, `<40 steps>` and
`<40 lines>` stand for output, and `<banner>` for a run's first lines. `<traceback>` is the frames of an uncaught
exception, `<caught>` those of a caught one and `<library>` a library's, and `<during>` and `<from>` link two of them.
`# root` marks the line that must come first. After a change of rule, run this file with TRACEKB_UPDATE_SNAPSHOTS=1 and
review the diff. That rewrites the `>` lines, and never a `# root`.
"""

import os
import re
from pathlib import Path

import pytest

from small_base import base_of as base_with
from small_base import entry_text
from tracekb import _pipeline
from tracekb._processes.endings import sort_of

BASE = base_with(
    oom=entry_text("out of memory", explains=["timeout"]),
    port=entry_text("port is taken", explains=["prompt"]),
    nan=entry_text("loss is undefined", runs_on=True),
    prompt=entry_text("prompt is too long"),
    missing=entry_text("file is missing", fallback=True),
    internal=entry_text("internal check failed", fallback=True),
    timeout=entry_text("collective operation timeout", fallback=True),
    limit=entry_text("DUE TO TIME LIMIT", "JobState=TIMEOUT"),
    cancelled=entry_text("JobState=CANCELLED", fallback=True),
    killed=entry_text({"signal": 9}, {"text": "Killed", "whole_line": True}, explains=["closed", "worker"]),
    term=entry_text({"signal": 15}, fallback=True),
    interrupt=entry_text({"exception": "KeyboardInterrupt"}, fallback=True),
    timed=entry_text("exit code 124", "Read timed out", fallback=True),
    closed=entry_text("closed by peer", role="symptom"),
    cuda=entry_text("unhandled cuda error", role="symptom"),
    worker=entry_text("a worker died", role="symptom"),
    launcher=entry_text("child has failed", role="symptom", follows_any=True),
    barrier=entry_text("monitoredBarrier"),
    busy=entry_text("server is busy", fallback=True, action="retry"),
    lost=entry_text("engine is lost", role="symptom", explains=["missing"]),
    leak=entry_text("objects were leaked", role="symptom", follows_any=True),
    notice=entry_text("plugin was registered twice", role="harmless"),
    driver=entry_text("the driver is old", tags=["cuda", "hf"]),
)
CASES = Path(__file__).with_name("cases.txt")
_, *PARTS = re.split(r"(?m)^=== (.*)\n", CASES.read_text())
BODIES = dict(zip(PARTS[::2], PARTS[1::2], strict=True))
FRAMES = {
    "traceback": (
        '  File "train.py", line 9, in <module>',
        "    main()",
        '  File "train.py", line 5, in main',
        "    f()",
    ),
    "caught": ('  File "train.py", line 3, in load', "    read()"),
    "library": ('  File "/env/site-packages/acme/io.py", line 7, in fetch', "    send()"),
}
LINKS = {
    "<during>": "During handling of the above exception, another exception occurred:",
    "<from>": "The above exception was the direct cause of the following exception:",
}
BANNER = ("Acme trainer version 2", "reading the configuration", "building the model")


def expanded(line):
    if line in LINKS or line == "<banner>":
        return ["", LINKS[line], ""] if line in LINKS else BANNER
    found = re.fullmatch(r"(.*)<(?:(\d+) (steps|lines|bars)|(traceback|caught|library))>", line)
    if found is None:
        return [line]
    forms = {"steps": "step {} loss 0.5", "lines": "reading part {}", "bars": " 1%|#  | {}/999 [00:01<01:00, 3.0it/s]"}
    if found[2]:
        return [found[1] + forms[found[3]].format(at + 1) for at in range(int(found[2]))]
    return [found[1] + row for row in ("Traceback (most recent call last):", *FRAMES[found[4]])]


def files_and_root(body):
    files, name, root = {}, "log", None
    for line in body.rstrip().splitlines():
        if line.startswith("--- "):
            name = line[4:]
        elif not line.startswith("> "):
            files.setdefault(name, []).extend(expanded(line.removesuffix("  # root")))
            root = (name, len(files[name])) if line.endswith("  # root") else root
    return {name: "\n".join(rows) + "\n" for name, rows in files.items()}, root


def described(failure):
    where, count = failure.where and f"{failure.where.file}:{failure.where.line}", failure.count
    rank = failure.rank is not None and f"rank {failure.rank}"
    return ", ".join(
        filter(
            None, (f"line {failure.line}", where, rank, failure.host, failure.remark, count > 1 and f"{count} times")
        )
    )


def shown(diagnosis):
    """What the answer shows, apart from its matches and its processes."""
    lead = diagnosis.lead
    return {
        "root": diagnosis.root and described(diagnosis.root),
        "at": diagnosis.time,
        "lead": lead and f"{lead.id} to {lead.action}",
        "beside": list(map(described, diagnosis.beside)),
        "chain": [(one.line, one.remark) for one in diagnosis.chain],
        "earlier run": diagnosis.earlier_run and described(diagnosis.earlier_run),
        "unexplained": [error.line for error in diagnosis.unexplained],
        "before the cause": [error.line for error in diagnosis.unexplained if error.before_cause],
        "outlived": [error.line for error in diagnosis.outlived],
        "failed requests": diagnosis.failed_requests,
        "independent": diagnosis.independent,
    }


def reasoning(files, exit_code, monkeypatch):
    histories, history_of = [], _pipeline.history_of
    monkeypatch.setattr(_pipeline, "history_of", lambda *args: histories.append(history_of(*args)) or histories[0])
    diagnosis = BASE.match(files, exit_code=exit_code)
    said = [f"{diagnosis.verdict}: " + ", ".join(f"{match.id} as {match.role}" for match in diagnosis.matches)]
    said += [f"{match.id}: {match.reason.partition('; ')[2]}" for match in diagnosis.matches[1:]]
    said += filter(None, ["; ".join(f"{name} {value}" for name, value in shown(diagnosis).items() if value)])
    for event in histories[0].events:
        name = event.rule.entry.id if event.rule else "unknown"
        said.append(f"line {event.at.line}, {name}, {sort_of(event)}: {event.outlived or 'not outlived'}")
    for row in diagnosis.processes:
        who = " ".join(map(str, filter(None, (row.ranks and f"ranks {list(row.ranks)}", row.name, *row.hosts))))
        said.append(f"{who or 'the job'}: {row.ending}, last step {row.last_step}, line {row.line}")
    return diagnosis, "".join(f"> {line.rstrip(': ')}\n" for line in said)


@pytest.mark.parametrize("name", BODIES)
def test_the_root_is_the_marked_line_for_the_recorded_reasons(name, monkeypatch):
    body, code = BODIES[name], re.search(r"exit code (\d+)$", name)
    files, root = files_and_root(body)
    diagnosis, said = reasoning(files, code and int(code[1]), monkeypatch)
    assert (diagnosis.root and diagnosis.root.line and (diagnosis.root.source, diagnosis.root.line)) == root
    snapshot = re.sub(r"(?m)^> .*\n", "", body).rstrip() + f"\n{said}\n"
    if os.environ.get("TRACEKB_UPDATE_SNAPSHOTS"):
        CASES.write_text(CASES.read_text().replace(f"=== {name}\n{body}", f"=== {name}\n{snapshot}"))
    else:
        assert body == snapshot
