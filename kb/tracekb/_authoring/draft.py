"""Drafts an entry from an error that no entry explains, or only a general one."""

import builtins
import json
import re
from collections import Counter
from pathlib import PureWindowsPath

from tracekb._diagnosis.failure import Frame
from tracekb._entries.front_matter import FORMAT
from tracekb._entries.signature import MAX_TEXT
from tracekb._text.patterns import MONTH
from tracekb._text.secrets import MASK
from tracekb._text.templates import VARYING

# What `tracekb new` leaves where the author has yet to write.
DRAFT_MARK = "TODO:"
SIGNATURE_LENGTH = 200
TITLE_LENGTH = 90

# What a logger or a runtime puts before the message, and would tie the signature to one format or thread.
_LOGGER = re.compile(
    r"\s*(?:[IWEF]\d{4} [\d:.]+ +\d+ \S+\] |[EF] \S+:\d+\] |Exception in thread \"[^\"]*\" |thread '[^']*' "
    r"|(?:\S+ +(?:[-|] )?){0,3}?\[?(?:ERROR|FATAL|CRITICAL)\b\]?[ :|-]*)"
)
_CLASS = re.compile(r"^[A-Za-z_.]+(?:Error|Exception): ")
_SPECIAL = re.compile(r"\{|\.\.\.")
_PARTS = re.compile(
    rf"(?P<secret>{re.escape(MASK)})|(?P<code>\b[A-Z]{{1,6}}-?\d{{3,5}}\b)|(?P<address>\b[\w.+-]+@\w[\w.-]*\w)"
    rf"|(?P<date>\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:\d\d? {MONTH} \d{{4}}|{MONTH} +\d\d?)\b)"
    # run sweep-lr, experiment_name=bert_base, job 'brisk-sunset'
    r"|(?:(?<=\b(?:run|job)[ =])|(?<=\b(?:trial|sweep)[ =])|(?<=\bexperiment[ =])|(?<=_name=))"
    r"(?P<run>(?P<quote>['\"]?)[A-Za-z]+(?:[-_][A-Za-z]+)+(?P=quote))(?![\w/.-]\w)"
    r"|(?P<list>(?<![\w.-])\d+(?:, \d+){2,}\b)"
    r"|(?P<quoted>(?<![\w'\"])(?<!['\"]: )(?:'[A-Za-z_-]+'|\"[A-Za-z_-]+\")(?!:))"
    rf"|{VARYING.pattern}"
)
# In these, the name in quotes is what tells one failure from another.
_ABOUT_A_NAME = re.compile(r"\b(?:Key|Attribute|Name|Import|ModuleNotFound|Type|UnboundLocal)Error\b")
# With fewer words of its own, a message is told from others by its names in quotes.
_WORDS_TO_SPARE_NAMES = 4
_GENERIC = {"error", "fatal", "critical", "panic", *(name.lower() for name in dir(builtins) if name[0].isupper())}


def signature_for(error: str, narrow: bool = False) -> str:
    """The error's message, with a placeholder for each part that another run would print differently.

    A `narrow` one keeps what tells this failure from others of its kind: names in quotes, a file's name, a URL's host.
    """
    # A placeholder can be longer than what it stands for.
    lengths = range(SIGNATURE_LENGTH, 0, -20)
    candidates = (_generalised(_shortened(_message(error), length), narrow) for length in lengths)
    return next(signature for signature in candidates if len(signature) <= MAX_TEXT)


def _generalised(message: str, narrow: bool) -> str:
    keeps_names = _ABOUT_A_NAME.search(message) or len(_own_words(message, "code")) < _WORDS_TO_SPARE_NAMES
    used: Counter[str] = Counter()
    signature, at = "", 0
    for part in _PARTS.finditer(message):
        kind = part.lastgroup or "value"
        if kind == "code" or (kind == "quoted" and (keeps_names or narrow)):
            continue
        start, end = _varying_span(part) if narrow else part.span()
        slots = []
        for name in _placeholders(kind, part[0]):
            used[name] += 1
            slots.append(f"{{{name}{used[name] if used[name] > 1 else ''}}}")
        signature += _SPECIAL.sub(r"\\\g<0>", message[at:start]) + (" ".join(slots) or " ... ")
        at = end
    signature += _SPECIAL.sub(r"\\\g<0>", message[at:])
    # People paste a message without its class, so the class is left out where the message says enough.
    if len(_own_words(bare := _CLASS.sub("", message), "code")) >= _WORDS_TO_SPARE_NAMES and bare != message:
        signature = _CLASS.sub("", signature)
    return re.sub(r" {2,}", " ", signature).removeprefix(" ... ").removesuffix(" ... ").strip()


def _varying_span(part: re.Match[str]) -> tuple[int, int]:
    """A URL's host is the same in every run, and so is a file's own name if it has no digit: `{path}/day.db`."""
    start, end = part.span()
    if part.lastgroup == "url" and (host := re.match(r"\w+://[A-Za-z.-]+/(?=.)", part[0])):
        return start + host.end(), end
    if part.lastgroup == "path" and (name := re.search(r"(?<=\w)[/\\]+[A-Za-z_-]+\.[a-z]+$", part[0])):
        return start, start + name.start()
    return start, end


def says_enough(error: str) -> bool:
    """Whether a signature drafted from the error would hold more than a level or a built-in exception's name."""
    return bool(_own_words(_message(error), "code", "quoted"))


def _own_words(message: str, *kept: str) -> list[str]:
    fixed = _PARTS.sub(lambda part: part[0] if part.lastgroup in kept else " ", message)
    return [word for word in re.findall(r"\w{2,}", fixed.lower()) if word not in _GENERIC]


def _placeholders(kind: str, text: str) -> list[str]:
    """One for each word that the part may have. A list has any number, so it gets none, and becomes a gap."""
    fixed = {"list": [], "size": ["size", "unit"], "shape": ["shape"], "quoted": ["name"]}
    return fixed.get(kind, [kind] * len(text.split()))


def drafts(error: str, where: Frame | None, above: str | None = None) -> list[str]:
    """Entries for a masked error line, each narrower than the last: as it is, with its names, tied to its place.

    They rank above the entry with the id `above`.
    """
    texts = [_draft(error, above, narrow) for narrow in (False, True)]
    return [*texts, _draft(error, above, True, where)] if where and where.file.endswith(".py") else texts


def _draft(error: str, above: str | None, narrow: bool, where: Frame | None = None) -> str:
    signature, example = json.dumps(signature_for(error, narrow), ensure_ascii=False), error.strip("…")
    if where:
        name = PureWindowsPath(where.file).name
        frame = json.dumps(f"{name} {where.function or ''}".strip(), ensure_ascii=False)
        signature = f"{{ text = {signature}, frame = {frame} }}"
        place = f'  File "{name}", line {where.line or 1}, in {where.function or "<module>"}'
        example = f"Traceback (most recent call last):\n{place}\n{example}"
    title = _shortened(
        " ".join(_PARTS.sub(lambda part: part["code"] or part["quoted"] or "…", _message(error)).split()), TITLE_LENGTH
    )
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall(r"`*", example)))
    return f"""+++
format = {FORMAT}
title = {json.dumps(title, ensure_ascii=False)}
role = "cause"          # cause | symptom | harmless
action = "investigate"  # fix | retry | retry_elsewhere | investigate | ignore
tags = []
explains = {json.dumps([above] if above else []):12} # ids of the entries whose errors follow from this one
signatures = [
  {signature},
]
+++
{DRAFT_MARK} say in one or two sentences what happened.

## Example

{fence}text
{example}
{fence}

## Confirm it

{DRAFT_MARK} give a command that confirms the cause, and say what its output means.

## Fix

1. {DRAFT_MARK} give the likeliest fix, with the exact flag, setting or line.
"""


def _message(error: str) -> str:
    logger = _LOGGER.match(error)
    message = error[logger.end() :] if logger and len(error[logger.end() :].split()) > 2 else error
    return message.strip("… ")


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length].rpartition(" ")[0] or text[:length]
