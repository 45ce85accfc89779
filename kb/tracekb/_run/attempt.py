"""One run of the job: it is watched while it runs, and diagnosed if it fails."""

import re
import signal
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tracekb._diagnosis.model import Diagnosis
from tracekb._errors import EntryError
from tracekb._knowledge import Knowledge, load_knowledge
from tracekb._machine.cgroup import oom_kills
from tracekb._machine.peaks import PeakSampler
from tracekb._notes.values import Duration
from tracekb._pipeline import diagnose
from tracekb._reading.job import Job, Log
from tracekb._reading.own_output import OPENING
from tracekb._run.divergence import DivergenceWatch
from tracekb._run.reporter import Reporter, tell
from tracekb._run.spool import Spool
from tracekb._run.stall import StallWatch
from tracekb._run.supervisor import Supervisor


@dataclass
class RunPlan:
    """What the command line asked for. `stall` is in seconds."""

    command: Sequence[str]
    folders: Sequence[str] = ()
    stall: float | None = None
    stall_signal: signal.Signals | None = None
    reporter: Reporter = field(default_factory=Reporter)

    @cached_property
    def knowledge(self) -> Knowledge:
        """A healthy job never needs it, and a broken folder of entries does not cost a failed one its diagnosis."""
        try:
            return load_knowledge(self.folders)
        except EntryError as error:
            tell(f"only the bundled entries were used: {error}")
            return load_knowledge(())


class Attempt:
    """After `run`, `status` is the one to end with, and `diagnosis` says why the job failed, if it did."""

    def __init__(self, plan: RunPlan, number: int) -> None:
        self.status = 0
        self.diagnosis: Diagnosis | None = None
        self._plan, self._number = plan, number
        self._sampler = PeakSampler()
        self._divergence = DivergenceWatch(self._judge_numbers)
        self._spool = Spool(self._divergence.listen)
        self._watch = StallWatch(plan.stall, plan.stall_signal, self._report_stall) if plan.stall else None
        self._stalled: Diagnosis | None = None

    def run(self, supervisor: Supervisor) -> None:
        """Raises what `Supervisor.run` does."""
        self.status, errors = supervisor.run(self._plan.command, self._listen, self._poll)
        was_signalled = self._watch is not None and self._watch.finish()
        self._divergence.finish(has_succeeded=self.status == 0)
        lost = {stream: error for stream, error in errors.items() if not isinstance(error, BrokenPipeError)}
        for error in lost.values():
            tell(f"the job's output could not be written: {error.strerror}")
        # As in a shell, `| head` ends a job without a word.
        if self.status and not (len(errors) > len(lost) and self.status in _statuses_of(signal.SIGPIPE)):
            try:
                self._report_failure(was_signalled)
            # Whatever goes wrong here, the job's status must come through.
            except Exception as error:
                tell(f"the job {_ending(self.status)}, and there is no diagnosis: {error}")
        # Programs ignore a message that is lost, and fail when their result is.
        self.status = self.status or int(1 in lost)

    def save(self, is_last: bool) -> None:
        """A failure that is retried leaves no JSON. A stall's was written at once, and now gets its status."""
        if diagnosis := (is_last and self.diagnosis) or self._stalled:
            self._plan.reporter.save(diagnosis, diagnosis is self._stalled, self.status, self._number)

    def _listen(self, stream: int, data: bytes) -> None:
        self._spool.listen(stream, data)
        if self._watch:
            self._watch.listen()

    def _poll(self, pid: int, is_held_up: bool) -> None:
        self._sampler.check(pid)
        self._divergence.check()
        if self._watch:
            # A job that waits for whoever reads our output is not silent.
            self._watch.listen() if is_held_up else self._watch.check(pid)

    def _judge_numbers(self, job: Job) -> bool | None:
        knowledge = self._plan.knowledge
        diagnosis = diagnose(knowledge, job)
        silent = {match.id for match in diagnosis.matches if knowledge.entries[match.id].runs_on}
        if diagnosis.verdict == "cause" and diagnosis.root and diagnosis.root.entry in silent:
            self._plan.reporter.show("has gone wrong, though it did not stop", diagnosis)
            return True
        return False if silent else None

    def _report_stall(self, stacks: list[bytes], problems: list[str]) -> None:
        plan, job = self._plan, self._spool.job("output")
        what = f"has printed nothing for {Duration(plan.stall or 0)}"
        # A dump shows the hang by itself. Without one, our own sentence is all the evidence that there is.
        job.logs = [*job.logs, Log("stacks", stacks or [f"{OPENING}{what}\n".encode()])]
        self._stalled = diagnosis = diagnose(plan.knowledge, job)
        plan.reporter.show(what, diagnosis, problems)
        plan.reporter.add_comment(diagnosis)
        plan.reporter.save(diagnosis, True, None, self._number)

    def _report_failure(self, was_signalled: bool) -> None:
        ours = self._plan.stall_signal if was_signalled else None
        if not (ours and self.status in _statuses_of(ours)):
            diagnosis, remarks = self._diagnosed()
            if not (ours and diagnosis.root and _speaks_of(ours, diagnosis.root.text)):
                self.diagnosis = diagnosis
                self._plan.reporter.show(_ending(self.status), diagnosis, remarks)
                self._plan.reporter.add_comment(diagnosis)
                return
        self.diagnosis = self._stalled
        tell(f"the stalled job was ended with {ours.name.removeprefix('SIG')}")

    def _diagnosed(self) -> tuple[Diagnosis, list[str]]:
        from tracekb._machine.look import look_at
        from tracekb._machine.model import Machine

        knowledge, peaks, job = self._plan.knowledge, self._sampler.peaks, self._spool.job()
        before, after = peaks.earlier_kills, oom_kills()
        rise = f"the cgroup's out-of-memory counter rose from {before} to {after}"
        has_risen = before is not None and after is not None and after > before
        job.exit_code, job.facts = self.status, [f"killed by signal 9: {rise}"] * has_risen
        look = look_at(Machine.of_job(self._plan.command, peaks), knowledge.entries)
        diagnosis = diagnose(knowledge, job, looks=[look])
        is_shown = diagnosis.root is not None and rise in diagnosis.root.text
        return diagnosis, [f"{rise} meanwhile. It counts other processes too."] * (has_risen and not is_shown)


def _ending(status: int) -> str:
    return f"died of signal {-status}" if status < 0 else f"failed with status {status}"


def _statuses_of(number: int) -> tuple[int, int]:
    """A process's own, and a shell's for its child."""
    return -number, 128 + number


def _speaks_of(number: signal.Signals, error: str) -> bool:
    """A launcher catches the signal and exits with 1: `SignalException: Process 71 got signal: 15`."""
    words = (number.name, rf"signal\W{{1,3}}{number.value}\b", rf"\b{signal.strsignal(number)}\b")
    return re.search("|".join(words) + "|KeyboardInterrupt" * (number == signal.SIGINT), error) is not None
