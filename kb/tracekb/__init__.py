"""Names the root cause of a failed job from its log. The names listed here are the whole public interface."""

from importlib import import_module
from typing import TYPE_CHECKING

from tracekb._errors import EntryError, InputError, InputTooLargeError, TracekbError

if TYPE_CHECKING:
    from tracekb._diagnosis.failure import ExceptionInfo, Explanation, Failure, Frame
    from tracekb._diagnosis.model import Diagnosis, Evidence, Match, Unexplained
    from tracekb._diagnosis.process import Process
    from tracekb._diagnosis.step import Step
    from tracekb._entries.model import Entry
    from tracekb._knowledge_base import KnowledgeBase, load
    from tracekb._search.index import SearchResult

__version__ = "0.3.0"

__all__ = [
    "Diagnosis",
    "Entry",
    "EntryError",
    "Evidence",
    "ExceptionInfo",
    "Explanation",
    "Failure",
    "Frame",
    "InputError",
    "InputTooLargeError",
    "KnowledgeBase",
    "Match",
    "Process",
    "SearchResult",
    "Step",
    "TracekbError",
    "Unexplained",
    "__version__",
    "load",
]

# Each name is imported on first use, so that a command loads only what it needs.
_MODULES = {
    "_diagnosis.failure": ("ExceptionInfo", "Explanation", "Failure", "Frame"),
    "_diagnosis.model": ("Diagnosis", "Evidence", "Match", "Unexplained"),
    "_diagnosis.process": ("Process",),
    "_diagnosis.step": ("Step",),
    "_entries.model": ("Entry",),
    "_knowledge_base": ("KnowledgeBase", "load"),
    "_search.index": ("SearchResult",),
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def load_ipython_extension(shell: object) -> None:
    """IPython calls this for `%load_ext tracekb`."""
    from tracekb._notebook import start

    start(shell)


def unload_ipython_extension(shell: object) -> None:
    from tracekb._notebook import stop

    stop(shell)
