"""What the sources of a step have to go on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tracekb._diagnosis.failure import Failure
from tracekb._diagnosis.model import Diagnosis
from tracekb._diagnosis.step import Step
from tracekb._notes.advice import Advice
from tracekb._profile.job import JobProfile


@dataclass(frozen=True, slots=True)
class Sight:
    """What a look at the machine or a word with the scheduler found.

    `facts` are a sentence each. `versions` are the installed ones by distribution, and `values` are for notes.
    `fit` rewrites another source's step for this machine, as `python -m pip` for a venv that uv made.
    """

    facts: tuple[str, ...] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, object] = field(default_factory=dict)
    step: Step | None = None
    fit: Callable[[Step], Step] | None = None


# It is given a diagnosis that has a root, and no notes or step yet.
Look = Callable[[Diagnosis, JobProfile], Sight]


@dataclass(frozen=True, slots=True)
class Situation:
    """`advice` is that of the entry that names or explains the root. All but `job.text` is masked."""

    diagnosis: Diagnosis
    root: Failure
    job: JobProfile
    advice: Advice | None = None
    sights: tuple[Sight, ...] = ()


Source = Callable[[Situation], Step | None]
