"""A link that searches the issues of the library that raised an error, for the message without its values."""

import re
from dataclasses import dataclass, replace
from functools import cache
from urllib.parse import urlencode

from tracekb import Failure
from tracekb._text.secrets import MASK
from tracekb._text.templates import VARYING
from tracekb_service._pages.packaged import packaged_text

# GitHub wants every word, so a longer query finds nothing.
MAX_WORDS = 12
# Fewer words than this, such as a bare `KeyError`, would find every issue.
MIN_WORDS = 2

# `'label'`, `"my-bucket"`, `user=alice`, `alice@example.org`, `weights.bin`
_VALUE = re.compile(r"""(?<!\w)b?(['"`]).*?(?:\1(?!\w)|$)|\S*[=@]\S*|\w[\w-]*(?:\.[\w-]+)+""")
_WORD = re.compile(r"[^\W\d][\w']*")


@dataclass(frozen=True, slots=True)
class IssueSearch:
    """`package` is None where no frame names a library."""

    package: str | None
    words: str
    address: str


def issue_search(failure: Failure) -> IssueSearch | None:
    """None for an error that the user's own code raised, or that has too few words left."""
    exception = failure.exception
    frames = [frame for frame in exception.frames if frame.package != "stdlib"] if exception else []
    at_fault = replace(exception, frames=tuple(frames)).at_fault if exception else None
    package = at_fault.package if at_fault else None
    if (at_fault and package is None) or (exception and exception.cut_off):
        return None
    name, message = "", failure.text
    if exception and exception.type:
        name, message = exception.type.rpartition(".")[2], exception.message.strip().partition("\n")[0]
    plain = VARYING.sub(" ", _VALUE.sub(" ", VARYING.sub(" ", message.replace(MASK, " "))))
    words = _WORD.findall(f"{name} {plain}")[:MAX_WORDS]
    if len(words) < MIN_WORDS:
        return None
    text = " ".join(words)
    if repository := _repositories().get(package or ""):
        return IssueSearch(package, text, f"https://github.com/{repository}/issues?{urlencode({'q': text})}")
    query = urlencode({"type": "issues", "q": f"{package or ''} {text}".strip()})
    return IssueSearch(package, text, f"https://github.com/search?{query}")


@cache
def _repositories() -> dict[str, str]:
    lines = (line.split() for line in packaged_text("repositories.txt").splitlines() if not line.startswith("#"))
    return {package: repository for repository, *packages in lines for package in packages}
