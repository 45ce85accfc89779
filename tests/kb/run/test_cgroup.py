"""`tracekb run` quoting the cgroup's out-of-memory counter."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("after", "ending", "is_mentioned", "is_cause"),
    [
        (2, "exit 1", False, False),
        (3, "echo KeyError: 1; exit 1", True, False),
        (3, "exit 137", True, True),
        (3, "echo Killed; exit 1", True, True),
    ],
)
def test_a_risen_counter_is_the_cause_only_with_a_sign_of_a_kill(tmp_path, after, ending, is_mentioned, is_cause):
    (tmp_path / "membership").write_text("0::/\n")
    (tmp_path / "memory.events").write_text("oom 9\noom_kill 2\n")
    main = (
        "from pathlib import Path; from tracekb import _cli; from tracekb._machine import cgroup;"
        "cgroup.MEMBERSHIP, cgroup.MOUNT = Path('membership'), Path(); _cli.main()"
    )
    job = f"echo oom_kill {after} > memory.events; {ending}"
    done = subprocess.run(
        [sys.executable, "-c", main, "run", "sh", "-c", job], cwd=tmp_path, capture_output=True, text=True
    )
    assert ("counter rose from 2 to 3" in done.stderr, "[killed-sigkill]" in done.stderr) == (is_mentioned, is_cause)
