"""What is known from outside the logs: the exit status, and a cgroup's count of kills."""

from dataclasses import replace

import pytest

from small_base import STEPS, base_of, entry_text, ids
from tracekb._pipeline import diagnose
from tracekb._reading.job import job_in_memory

BASE = base_of(
    evicted=entry_text({"signal": 9, "with": ["evicted"]}, {"signal": 9, "with_any": ["drained"]}),
    killed=entry_text({"signal": 9}, "cgroup counted a kill"),
    oom=entry_text("out of memory"),
)
FACTS = ["the cgroup counted a kill", "ERROR the counter is new"]


def with_facts(log, exit_code):
    return diagnose(BASE._knowledge, replace(job_in_memory(log, exit_code), facts=FACTS))


def test_a_bare_status_goes_to_the_entry_that_asks_for_nothing_more():
    assert ids(BASE.match(STEPS, exit_code=137)) == ["killed"]


def test_a_status_has_no_host_from_the_log():
    assert BASE.match("ERROR no colours on host n7\n" + STEPS, exit_code=137).root.host is None


def test_a_fact_bears_out_the_status():
    diagnosis = with_facts(STEPS, 137)
    assert [one.text for one in diagnosis.matches[0].evidence] == ["exit code 137", FACTS[0]]
    assert diagnosis.unexplained == ()


@pytest.mark.parametrize("log", ["ERROR out of memory\n", "worker exited with code 137\n" + STEPS * 4 + "Job finished"])
def test_a_fact_alone_is_no_evidence(log):
    assert FACTS[0] not in [one.text for match in with_facts(log, 0).matches for one in match.evidence]


def test_a_fact_does_not_say_that_the_job_was_stopped():
    log = "FATAL out of memory\n" + "".join(STEPS.splitlines(keepends=True)[:4])
    assert with_facts(log, 1).root.entry == "oom"
