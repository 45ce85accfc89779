"""Undoes what terminals, loggers, launchers and issue trackers do to a line of a log."""

import re
from functools import lru_cache
from typing import NamedTuple

from tracekb._text.patterns import MONTH, NamedPattern, regex

_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,:]\d{1,9})?"
_STAMP = rf"(?:\d{{2,4}}[-/]\d\d[-/]\d{{2,4}}[ T_|]{{1,2}})?{_CLOCK}(?:Z| ?[+-]\d\d:?\d\d| UTC)?"

# Removed wherever they stand.
NOISE = (
    NamedPattern(
        "colour code",
        r"(?:\x1b|\\{1,4}(?:u001[bB]|x1[bB]|033)|\^\[|\u241b|\ufffd|#033)\[[0-9;?]{0,40}[A-Za-z]",
        "\x1b[31m",
    ),
    NamedPattern("colour code that lost its escape", r"\[\d{1,2}(?:;\d{1,3}){0,5}m(?![a-z]{0,2}\]|s\b)", "[0;31m"),
    NamedPattern("terminal title or link", r"\x1b\][^\x07\x1b]{0,500}(?:\x07|\x1b\\)", "\x1b]0;title\x07"),
    NamedPattern(
        "control character",
        r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufeff\u200b-\u200f\u202a-\u202e\u2066-\u2069]",
        "\x00",
    ),
)

# Removed from the start of a line, in any order and number. Each takes one space after it and leaves the indentation.
PREFIXES = (
    NamedPattern(
        "syslog with a zone",
        rf"\d{{4}}-\d\d-\d\dT{_CLOCK}[+-]\d\d:?\d\d [a-z][\w.-]* (?:kernel|[\w./-]+\[\d+\]):",
        "2025-03-09T12:00:41+01:00 node1 kernel: ",
    ),
    NamedPattern("time", rf"\[{_STAMP}\]:?|{_STAMP}(?::| -| \|)?(?=\s|$|\[)", "2025-03-09T12:00:41.137Z "),
    NamedPattern("rank", r"\[(?:rank|Rank|default) ?\d+\]:?|\[[a-z_]{0,20}\d+\]:|\[\d+\](?= )", "[rank9]: "),
    NamedPattern("srun's label", r" ?\d{1,5}:(?= |$)", "    3: "),
    NamedPattern("MPI tag", r"\[(?:[\w.@-]+,)?\d+\](?:\[[\w.:-]+\])?<std(?:out|err)>:", "[1,3][node1:41]<stderr>:"),
    NamedPattern("ctime", rf"\[?[A-Z][a-z]{{2}} {MONTH} +\d+ {_CLOCK} \d{{4}}\]?", "Thu Aug 29 16:41:02 2019"),
    NamedPattern(
        "syslog", rf"{MONTH} +\d+ {_CLOCK} [\w.-]+ [\w./-]+(?:\[\d+\])?:", "Mar  9 12:00:41 node1 python[12]: "
    ),
    NamedPattern("uptime", r"\[ *\d+\.\d{6}\]", "[ 8123.456789] "),
    NamedPattern(
        "worker", r"\([\w.:<> -]{0,60}(?:\([\w.:<>() -]{0,80}\) )?pid=\d*[^()\n]{0,60}\)", "(Trainer pid=71) "
    ),
    NamedPattern("named worker", r"\((?:raylet|worker_\d+)[^()\n]{0,40}\)(?: :)?", "(raylet) "),
    NamedPattern("pod", r"\[pod/[\w./-]+\]|[A-Za-z][\w.-]{0,60}[-_]\d+ +\|(?= |$)", "[pod/train-0/main] "),
    NamedPattern(
        "host",
        r"(?:\d{1,3}(?:\.\d{1,3}){3}|localhost|[a-z][a-z-]{1,30}\d[\d-]{0,14}|(?:[a-z]{1,4}\d+-?){2,4}(?<!-))"
        r"(?::\d{1,4})?:(?= |$)",
        "node12: ",
    ),
    NamedPattern("record", r"\{(?:(?:rank|host|pid|level)=[\w.-]{1,80} ?){1,4}\}", "{rank=3 level=error} "),
    NamedPattern("stream", r"std(?:out|err)(?: [FP]|:)(?= |$)", "stderr F "),
    NamedPattern("build step", r"#\d+ \d+\.\d+(?= |$)", "#12 3.141 "),
    NamedPattern("quote or box", r">(?![>=])| *[│┃║|](?= |$)", "> "),
)

# A line is broken before each of these, or before its group `start`: several lines were flattened or glued into it.
BREAKS = (
    NamedPattern(
        "traceback",
        r"Traceback(?<!Original Traceback)(?<!Group Traceback) \(most recent call last\):",
        "6.7741Traceback (most recent call last):",
    ),
    NamedPattern(
        "IPython's traceback",
        r"-----+ (?P<start>[\w.]+ +Traceback \(most)",
        "------ KeyError Traceback (most recent call last)",
    ),
    NamedPattern("frame", r"File [\"“][^\"”\n]{1,300}[\"”], line \d", 'run() File "a.py", line 3, in f'),
    NamedPattern(
        "chained exception", r"During handling of the above|The above exception was", "x The above exception was"
    ),
    NamedPattern("rank tag", r"\[rank\d+\]:|\[\d+,\d+\]<std", "done [rank1]: x"),
    NamedPattern(
        "dated line",
        r"20\d\d-\d\d-\d\d[ T]\d\d:\d\d:\d\d[.,]\d+(?:Z |: [IWEF] | -? ?[\[A-Z])",
        "loss: 1.32024-03-10 04:24:26.2: W x",
    ),
    NamedPattern("end of a progress bar", r"\](?:(?<=/s\])|(?<=/it\]))(?P<start>[^\s\[])", "3.8it/s]Killed"),
    NamedPattern(
        "shell's word over a progress bar",
        r"^(?:Killed|Terminated|Aborted|Segmentation fault)(?P<start>.{0,80}?\d%\|)",
        "Killedng 9 files:   0%|   | 0/9",
    ),
)

_NOISE = regex("|".join(rule.pattern for rule in NOISE))
# The usual kind of noise, which is several times quicker to remove alone.
_PLAIN_COLOUR = regex(r"\x1b\[[0-9;]{0,40}m")
_COLOUR_HINT = regex(r"\[[0-9;?]*[mKJHGA]")
_CONTROL = regex(NOISE[-1].pattern)
# Apart, most start with a literal, and are found many times faster than as alternatives.
_BREAKS = [regex(rule.pattern) for rule in BREAKS]
_BREAK_HINT = regex(r"Traceback|File |above|\[rank|<std|20\d\d-|/s\]|/it\]|%\||->|\.py in|│")
_HOLDS_SOURCE = regex(
    r"^\s*File [\"“]|^(?:[\w.]+ +)?Traceback \(|^\s*File \S+:\d+, in |^\S+\.py\S* in |-> ?\d+ |\d+ │ "
)
# Where the source line ends and the exception starts, in a flattened traceback.
_RAISED = regex(
    r"""
    (?<!except)(?<!raise)(?<![,:])(?<![ ]in)[ ](?=                  # a space that no statement goes on after, before
        (?:[A-Za-z_][\w.]*)?(?:Error|Exception|Interrupt|Exit|\.error|Warning)  # the name of an exception
        (?:[ ]?\(see[ ]above[ ]for[ ]traceback\))?(?::|$))
    | (?<!except)(?<!raise)(?<![,:])[ ](?=(?:KeyboardInterrupt|AssertionError)[ ])  # these often have no message
    | (?<=\))[ ](?=[\w.]{3,}:[ ]|[A-Z][a-z]+[ ])                    # or after a call, before any name or sentence
    """,
    re.VERBOSE,
)
_WITHOUT_MESSAGE = ("KeyboardInterrupt", "AssertionError")
_ESCAPE = regex(r"\\(?<!\\\\)\\*+(?:u([0-9a-fA-F]{4})|([nrt\"'/]))")
# `\n` also starts `\nn` and `\numpy` in a Windows path, so a line needs one escape that no path would hold. Nor is it
# one at the end of a value that Python quotes: `KeyError: 'cat\n'`.
_SURE_ESCAPE = regex(r"\\(?:n(?![a-z0-9_'])|n[\w.]+(?:Error|Exception)|[\"']|u[0-9a-f]{4})")
_CODE = regex(r"\s*(?:raise |print\()")
_WINDOWS_PATH = regex(r"\b[A-Za-z]:\\")
_UNESCAPED = {"n": "\n", "r": "\n", "t": "\t"}
_ENTITY = regex(r"&(?:#\d{2,5}|#x[0-9a-fA-F]{2,4}|lt|gt|amp|quot|apos|nbsp);")
# Padding inside a box stays, since it shows that the line was not wrapped.
_BOX_EDGE = regex(r" ?[│┃║] *$")
_PREFIX_REACH = 200
# Half of the rows that are cleaned are frames, and nearly all of those need nothing done to them.
_PLAIN_FRAME = regex(r' *File "[\w/.<> -]+", line \d+, in [\w<>]+')
_LINE_BREAK = regex(r"[\r\n]|<br ?/?>")


def prefix_pattern(*learned: str) -> re.Pattern[str]:
    """Matches any run of the known prefixes and of these."""
    return re.compile(rf"(?: {{0,3}}(?:{'|'.join((*learned, *(rule.pattern for rule in PREFIXES)))}) ?){{1,8}}")


KNOWN_PREFIXES = prefix_pattern()


class Part(NamedTuple):
    """One line as its program printed it, and the prefix that was put before it."""

    prefix: str
    text: str


def without_noise(row: bytes) -> str:
    """A row's text without colour codes and control characters."""
    text = row.decode(errors="replace")
    if "\x1b" in text:
        text = _PLAIN_COLOUR.sub("", text)
    if text.isprintable() and not _COLOUR_HINT.search(text):
        return text
    # A web page gives no-break spaces for a traceback's indentation.
    text = text.replace("\xa0", " ")
    return _NOISE.sub("", text) if _COLOUR_HINT.search(text) or _CONTROL.search(text) else text


def parts_of(text: str, prefixes: re.Pattern[str] = KNOWN_PREFIXES) -> list[Part]:
    """The lines that one row holds, at least one."""
    prefix, text = split_prefix(text, prefixes)
    return [Part(prefix * keeps + inner, body) for keeps, inner, body in _lines_in(text, bool(prefix), prefixes)]


# Ranks print the same rows after their prefixes. A row has 16 KiB at most, which bounds what is kept.
@lru_cache(maxsize=512)
def _lines_in(text: str, has_prefix: bool, prefixes: re.Pattern[str]) -> list[tuple[bool, str, str]]:
    """For each line after a row's prefix: whether that prefix is the line's too, its own prefix, and its text."""
    if _PLAIN_FRAME.fullmatch(text):
        return [(True, "", text)]
    if "\\" in text and _SURE_ESCAPE.search(text) and not _only_windows_paths(text) and not _CODE.match(text):
        text = _NOISE.sub("", _ESCAPE.sub(_unescape, text)).encode(errors="replace").decode()
    if "&" in text:
        text = _NOISE.sub("", _ENTITY.sub(_character, text)).replace("\xa0", " ")
    parts: list[tuple[bool, str, str]] = []
    for line in _LINE_BREAK.split(text) if not text.isprintable() or "<br" in text else (text,):
        for piece in _unflatten(line):
            inner, body = ("", piece) if piece is text and not has_prefix else split_prefix(piece, prefixes)
            if body.strip():
                # A line that is glued to another rank's has its own tag, and only that.
                keeps = not (parts and "rank" in inner)
                parts.append((keeps, inner, _BOX_EDGE.sub("", body) if body.rstrip()[-1] in "│┃║" else body))
    return parts or [(True, "", "")]


def prefix_of(row: bytes, prefixes: re.Pattern[str] = KNOWN_PREFIXES) -> str:
    """The prefix of a row's first line."""
    head = row[:_PREFIX_REACH]
    return split_prefix(without_noise(head) if b"\x1b" in head else head.decode(errors="replace"), prefixes)[0]


def split_prefix(text: str, prefixes: re.Pattern[str] = KNOWN_PREFIXES) -> tuple[str, str]:
    found = prefixes.match(text)
    return (found[0], text[found.end() :]) if found else ("", text)


def _only_windows_paths(text: str) -> bool:
    """In an escaped line a path's backslashes are doubled."""
    return ":\\" in text and "\\\\" not in text and _WINDOWS_PATH.search(text.replace(":\\n", "")) is not None


def _character(entity: re.Match[str]) -> str:
    import html

    return html.unescape(entity[0])


def _unescape(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 16))
    # After an escaped backslash, the letter may start a name in a path, or be the `\r` that a shell spelled out.
    after = escape.string[escape.end() : escape.end() + 6]
    is_text = after[:1].islower() or (escape[2] == "r" and after.startswith(("'", ":", "’", "\\u2019")))
    return escape[0] if is_text and escape[2] in "nrt" and len(escape[0]) == 3 else _UNESCAPED.get(escape[2], escape[2])


def _unflatten(line: str) -> list[str]:
    if not _BREAK_HINT.search(line):
        return [line]
    first = len(line) - len(line.lstrip())
    starts = {found.start(found.lastgroup or 0) for pattern in _BREAKS for found in pattern.finditer(line)}
    cuts = sorted(start for start in starts if start > first)
    pieces = []
    for start, end in zip([0, *cuts], [*cuts, len(line)], strict=True):
        piece = line[start:end]
        raised = _RAISED.search(piece) if _HOLDS_SOURCE.search(split_prefix(piece)[1]) else None
        if raised is None:
            pieces.append(piece)
            continue
        rest = piece[raised.end() :]
        name, _, output = rest.partition(" ")
        pieces += [piece[: raised.start()], *([name, output] if name in _WITHOUT_MESSAGE else [rest])]
    return pieces
