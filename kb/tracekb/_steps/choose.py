"""Chooses the step. To add a source, write a function from a `Situation` to a step or None, and list it here."""

from dataclasses import replace

from tracekb._diagnosis.step import Step
from tracekb._steps.message import from_message, speaks_for_itself
from tracekb._steps.place import from_place
from tracekb._steps.releases import from_releases
from tracekb._steps.situation import Situation, Source


def from_machine(situation: Situation) -> Step | None:
    return next((sight.step for sight in situation.sights if sight.step), None)


def from_note(situation: Situation) -> Step | None:
    return situation.advice and situation.advice.for_this_log


def from_entry(situation: Situation) -> Step | None:
    """A general entry yields to a message that says what to do: `AssertionError: Please set --seq-length`."""
    advice = situation.advice
    if advice is None or (advice.is_general and speaks_for_itself(situation)):
        return None
    return advice.in_general


# The surest first. `from_place` comes after all of them, and always has an answer.
SOURCES: tuple[Source, ...] = (from_machine, from_releases, from_note, from_entry, from_message)


def step_for(situation: Situation) -> Step:
    step = next(filter(None, (source(situation) for source in SOURCES)), None) or from_place(situation)
    for fit in filter(None, (sight.fit for sight in situation.sights)):
        step = fit(step)
    general = situation.advice and situation.advice.reason
    return replace(step, reason=step.reason or general or "")
