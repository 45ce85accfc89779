"""Names the root cause of a failed job from its log. The names listed here are the whole public interface."""

from tracekb._diagnosis.failure import ExceptionInfo, Explanation, Failure, Frame
from tracekb._diagnosis.model import Diagnosis, Evidence, Match, Unexplained
from tracekb._diagnosis.process import Process
from tracekb._diagnosis.step import Step
from tracekb._entries.model import Entry
from tracekb._errors import EntryError, InputError, InputTooLargeError, TracekbError
from tracekb._knowledge_base import KnowledgeBase, load
from tracekb._search.index import SearchResult

__version__ = "0.2.0"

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


def load_ipython_extension(shell: object) -> None:
    """IPython calls this for `%load_ext tracekb`."""
    from tracekb._notebook import start

    start(shell)


def unload_ipython_extension(shell: object) -> None:
    from tracekb._notebook import stop

    stop(shell)
