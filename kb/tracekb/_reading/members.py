"""Which files of a folder or an archive are a job's output. A file that is named is read whatever it is."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from tracekb._reading.ledger import Ledger
from tracekb._reading.own_output import is_own_report
from tracekb._text.patterns import regex

# All of these speak of errors that never happened, as a script does in `grep -q 'ECC error' job.log`.
_BY_NAME = {
    "source code": r".*\.(?:py[icx]?|c|cc|cpp|cuh?|h|hpp|rs|go|java|scala|[jt]s|jl|lua|pl|rb|r|sql|j2|jinja2?)",
    "a script": r".*\.(?:(?:ba|z|k|t?c)?sh|sbatch|sub|bat|cmd|ps1|smk|nf)"
    r"|(?:docker|container|make|snake|jenkins)file",
    "a patch": r".*\.(?:patch|diff|rej)",
    "a document": r".*\.(?:md|markdown|rst|adoc|tex|html?)"
    r"|(?:readme|licen[sc]e|changelog|changes|notes|todo|faq|troubleshooting)(?:\.txt)?",
    "configuration": r".*\.(?:ya?ml|toml|ini|cfg|conf|env|gin|jsonnet|properties|lock|tf|def)"
    r"|(?:.*(?:config|metadata|args|params|settings|tokenizer|vocab).*\.json)|(?:requirements.*|vocab|merges)\.txt",
}
_BY_START = {
    "a script": rb"#! ?/|#(?:SBATCH|PBS|BSUB) ",
    "a patch": rb"diff -|From [0-9a-f]{40} |--- .*\n\+\+\+ ",
}
# A job may begin by printing its own script, so a file with a log's name is not judged by its start.
_LOG_NAME = regex(r"(?:\.(?:log|out|err|[oe]\d+)|std(?:out|err))(?:\.\w+)?$", re.IGNORECASE)
# Enough for all that is judged by a file's start.
_START_BYTES = 4096
# What macOS leaves beside files holds nothing of theirs.
_LITTER = regex(r"(?:^|/)(?:__MACOSX/|\._|\.DS_Store$)")
_HIDDEN = regex(r"(?:^|/)\.(?!\.?/)")
_ACTIONS_JOB = regex(r"(.*/|)-?\d+_([^/]+)\.txt")
_ACTIONS_LINE = regex(rb"(?:\xef\xbb\xbf)?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z ")


def is_wanted(path: str, name: str, ledger: Ledger) -> bool:
    """`path` is the file's own within the folder or archive, and `name` is what a warning calls it."""
    if _LITTER.search(path):
        return False
    if _HIDDEN.search(path):
        ledger.pass_over(name, "is hidden")
    elif kind := _kind_by_name(path):
        ledger.pass_over(name, f"is {kind}, not a log")
    else:
        return True
    return False


def kind_by_start(name: str, head: bytes) -> str | None:
    """What a file is, if its first bytes show that it is no job's output."""
    kinds = () if _LOG_NAME.search(name) else (kind for kind, start in _BY_START.items() if re.match(start, head))
    return next(iter(kinds), None)


def why_not_output(path: Path) -> str | None:
    """Why a file that was found among jobs' logs is not one of them."""
    if not path.is_file():
        return None
    head = start_of(str(path))
    kind = "a report of tracekb's" if is_own_report(head) else _kind_by_name(path.name)
    return (kind := kind or kind_by_start(path.name, head)) and f"is {kind}, not a log"


def start_of(path: str) -> bytes:
    with suppress(OSError), Path(path).open("rb") as file:
        return file.read(_START_BYTES)
    return b""


def _kind_by_name(path: str) -> str | None:
    name = path.rpartition("/")[2].lower()
    return next((kind for kind, pattern in _BY_NAME.items() if re.fullmatch(pattern, name)), None)


def repeated_steps(paths: Collection[str], start_of: Callable[[str], bytes]) -> set[str]:
    """GitHub Actions writes each job whole as `0_train.txt`, and again step by step as `train/3_Run.txt`."""
    numbered = [found for path in paths if (found := _ACTIONS_JOB.fullmatch(path))]
    folders = {found[1] for found in numbered}
    jobs = {
        job
        for found in numbered
        if (job := f"{found[1]}{found[2]}/") in folders and _ACTIONS_LINE.match(start_of(found[0]))
    }
    return {found[0] for found in numbered if found[1] in jobs}
