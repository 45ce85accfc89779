"""Secrets that a name beside them gives away. The surer the name, the less the value has to show.

                                          bound to it: a=x, --a x, <a>x    only near it: a was x
    sure: password, api_key               any value                        an odd next word, or a generated one
    likely: OPENAI_KEY, invalid token     an odd value                     a generated word
    possible: key, auth, value            a generated value                a long hexadecimal next word

An odd value is not made of words: `hunter2` is odd, and `datasets/train.csv` is not.
"""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache
from os.path import commonprefix

from tracekb._text.patterns import regex
from tracekb._text.secret_values import has_public_name, holds_generated, looks_like_path, token_around

Span = tuple[int, int]


class Name(IntEnum):
    OTHER = 0
    POSSIBLE = 1
    LIKELY = 2
    SURE = 3


# These run on a name as lower-case words with `_` between them. The first that fits decides.
_NAMES = (
    (Name.OTHER, r"(?:error|exception|warning|_file|_path|_dir|_py|_url|_uri)$|^passe[sd]$"),
    (Name.OTHER, r"(?:^|_)(?:cache|sort|partition|public|hash|object|missing|primary|foreign)_keys?$"),
    # A tokenizer's special tokens and a parser's, and the settings that are about a secret.
    (Name.POSSIBLE, r"(?:^|_)(?:pad|eos|bos|unk|sep|cls|mask|start|end|stop|num|per|next|last|first|new|image)_token$"),
    (Name.POSSIBLE, r"(?:^|_)(?:forward|backward|first|second|single|one|two|multi|per|n|num|low|high)_pass$"),
    (Name.LIKELY, r"(?:password|secret|token|key)_(?:stdin|id)$"),
    (Name.POSSIBLE, r"(?:pass|secret|key).*_(?:names?|len|length|size|type|env|var|ref|required|enabled|policy)$"),
    (
        Name.SURE,
        r"pass(?:word|wd|phrase|code)|secret(?![a-rt-z])|.token$|(?:_|store|key|db)pass$|(?:^|_)(?:pw|psk)$|pwd$|^identified$",
    ),
    (Name.SURE, r"(?:api|access|account|private|secret|auth|license|shared|subscription|master)_?key|credentials?$"),
    (
        Name.LIKELY,
        r"^(?:token|pass|bearer|jwt|sas|login|authorization|creds?|.*_headers)$|._(?:pat|creds?|auth)$|^authenticat|salt$|signing$",
    ),
    (Name.POSSIBLE, r"(?:^|_)(?:keys?|tokens?|auth|pass|pat|credentials?|sk|cookie|session|signature)(?:_|\d|$)"),
    (Name.POSSIBLE, r"(?:^|_)value$|key$"),
)
_NAME = regex(r"[\w.-]{0,100}")
_WORD_BREAK = regex(r"(?<=[a-z])(?=[A-Z])|[. -]")
# `API key` is one name, and so is `access token`.
_FIRST_WORD = regex(r"(?i)\b(?:api|access|secret|private|license|auth|session|refresh|bearer|forward|backward) $")
# A value is looked for this far from its name.
_REACH = 120

_QUOTE = r"""(?:\\*+["'`]|&quot;|&[#]x?\d\d;|%22)"""
_BINDING = regex(
    rf"""
    (?: {_QUOTE} | [\])*] | </\w+>                                      # what closes the name
      | [ ](?:[(\[][^()\[\]\n]{{1,40}}[)\]]|for[ ]\S{{1,80}})(?=:[ ])   # a prompt: `Password for me@db: x`
    ){{0,3}}+ [ \t]*+
    (?: :[ ]?\w+[ ]=[ ] | :=|=>|->|=(?!=)|:(?!:)|%3[AD]                 # a: str = x, a=x, a: x
      | \.{{3,}}+ | [|│┃] | (?<=\t) | (?<=[ ]{{2}})                     # a ..... x, and a table's columns
      | (?<![ ])> | <\w+> | (?<=(?i:identified[ ]))(?i:by)[ ]    # <a>x, <td>a</td><td>x, IDENTIFIED BY x
    ) [ \t*]*+ (?:(?:[A-Z]\w{{1,20}})?[\[(](?=[bu]?{_QUOTE}))?          # a list of values, or SecretStr('x')
    """,
    re.VERBOSE,
)
# What parts a flag from its value, in a command line or in a list of arguments.
_NEXT_ARGUMENT = regex(rf"{_QUOTE},[ \t]*+(?=b?{_QUOTE})|[ \t]++")
# - name: DB_PASSWORD                db_password
#   value: hunter2                     Extra inputs are not permitted [type=extra_forbidden, input_value='hunter2'
_VALUE_FIELD = regex(
    rf"""(?:(?![Nn]ame\W)[^\n]){{0,200}}?(?:\n(?:(?![Nn]ame\W)[^\n]){{0,200}}?)??
    (?:[Vv]alue|(?<=['"])input){_QUOTE}?[ ]?[:=>][ ]?(?![{{\[])""",
    re.VERBOSE,
)
_VALUE = regex(
    r"""
    [bfru]?(?: \\+"(.{1,4000}?)\\+" | "((?:\\.|[^"\\\n]|"(?=\w)){1,4000}) | \\*'((?:[^'\n]|'(?=\w)){1,4000})
             | &quot;(.{1,4000}?)&quot; | `([^`\s]{1,4000})(?=`) )
    | ((?!(?<=\s)-)(?:(?!</|\\[nr"'])[^\s"'`,;&]|[,;&](?![\w ]{1,30}=|[\s{]|$)){3,4000})  # `a=x&b=y` ends before b
    """,
    re.VERBOSE,
)
_NEXT_ITEM = regex(rf"{_QUOTE}, ?(?={_QUOTE})")
_NO_SECRET = regex(
    r"""
    (?:None|True|False|null|true|false|YES|NO|str)\b | (?:[*.]++|\d\.\d++)(?![^\s"'`,)])
    | (?:self|args|cfg|config|settings|os)\.[a-z_] | [a-z_.]{1,60}[(\[] | Optional\[  # source code that fetches it
    | [a-z_]{0,30}(?:token|key|password|secret)[,)]
    | ["']?(?:\$\{?[A-Z_]{1,60}\}?|\{\w{1,60}\}|\[masked\]|<\w+>)(?![^\s"',)\]])      # a place for it
    | \\?["']?(?:~|\.{0,2})/[a-z.][\w.-]{1,100}(?:/|\.\w+\b|\s|$)                     # the file that holds it
    """,
    re.VERBOSE,
)
# A token of a model is a number or a mark such as `<pad>`.
_MODEL_TOKEN = regex(r"""["']?(?:-?\d{1,7}(?:\.\d+)?(?![\w-])|<[^\s<>]{1,40}>|\[[A-Z]{1,10}\])""")
# After a colon or a gap, a short word in the middle of a line starts a sentence.
_PROSE = regex(r"[A-Za-z][a-z]{0,11} [A-Za-z]")
_ODD = regex(r"(?![a-z]+(?:-[a-z]+\d?)+$)(?=.*[A-Za-z])(?=.*(?:\d|\w[!@#$%^&*]))(?!.*[(\[{=:])\S{6}")
_LOOSE_GAP = regex(r"""["')\]]?(?: (?:is|was|to|set to))?,? {1,3}""")
_WORD = regex(r"(?<![^\W_])(?![A-Z]?[a-z]{1,11}(?![\w+/.~!#$%^*-]))[^\W_][\w+/.~!#$%^*-]{7,}+")
# `Appending key 5f3a...` or `AUTH PLAIN 5f3a...`, of an API key's length.
_LONG_HEX = regex(r"(?: [A-Z]+)? ([0-9a-f]{32,})\b")
_OWN_NAME = regex(r"""\w(?:=|["']: ?)["']?$""")
_DIGITS = str.maketrans("123456789", "0" * 9)


def secrets_by_name(text: str, hints: Iterable[int]) -> Iterator[Span]:
    """Where each starts and ends; they may overlap. `hints` are the places at which a name may stand."""
    end = covered = 0
    for at in hints:
        # A name near the end of a value may be the next setting's, glued to it.
        if at < max(end, covered - _REACH):
            continue
        start = at - len(_name_at(text[max(0, at - _REACH) : at][::-1], 0))
        end = at + len(_name_at(text, at).partition("..")[0].rstrip("."))
        if first := _FIRST_WORD.search(text, max(0, start - 9), start):
            start = first.start()
        if kind := _kind_of(text[start:end]):
            for span in _values_of(kind, text, start, end):
                covered = max(covered, span[1])
                yield span


@lru_cache(1024)
def _kind_of(name: str) -> Name:
    words = _WORD_BREAK.sub("_", name).lower().strip("_")
    kind = next((kind for kind, pattern in _NAMES if re.search(pattern, words)), Name.OTHER)
    # `sort_key` is the program's own, and `OPENAI_KEY` or `--wandb-key` was given to it.
    is_setting = name.isupper() or name.startswith("--")
    return Name.LIKELY if kind == Name.POSSIBLE and is_setting and words.endswith("key") else kind


def _values_of(kind: Name, text: str, start: int, end: int) -> Iterator[Span]:
    name, before = text[start:end], text[max(0, start - 2) : start]
    is_quoted = text.startswith(("'", '"'), end)
    # A space or a comma binds only a flag, or a variable in a call such as `setdefault("A_TOKEN", "x")`.
    is_argument = name.startswith("-") or (is_quoted and before.startswith("(") and not name.isalpha())
    binding = _BINDING.match(text, end) or (is_argument and _NEXT_ARGUMENT.match(text, end))
    if name.lstrip("-").lower() in ("token", "pass") and binding and not _is_in_sentence(text, start, binding[0]):
        kind = Name.SURE
    if not binding and kind > Name.POSSIBLE and re.search("alue|input", text[end : end + 3 * _REACH]):
        binding = _VALUE_FIELD.match(text, end)
    if binding and (at := _start_of_value(text, binding.end())) and (value := _VALUE.match(text, at, at + _REACH)):
        is_prose = not binding[0].endswith(("=", ">")) and not is_argument and _PROSE.match(text, at)
        if not is_prose:
            if _is_secret(kind, name, value):
                yield from _listed(_VALUE.match(text, at), is_list=binding[0].endswith(("[", "(")))
            return
    if kind > (Name.LIKELY if is_quoted else Name.POSSIBLE):
        yield from _near(kind, text, start, end)
    elif key := _LONG_HEX.match(text, end):
        yield key.span(1)


def _is_in_sentence(text: str, start: int, binding: str) -> bool:
    """`invalid token: foo` and `first pass: 3`, but not `token: foo` in a file of settings."""
    return binding.startswith(":") and re.search(r"[a-z] $", text[max(0, start - 2) : start]) is not None


def _start_of_value(text: str, at: int) -> int | None:
    """A value may stand alone on the next line, after the prefix that a launcher put before both lines."""
    if not (end := re.compile(r"(?:[|>]-?)?[ \t\r]*\n").match(text, at)):
        return at
    line = text[text.rfind("\n", max(0, at - 400), at) + 1 : at]
    following = text[end.end() : end.end() + 400].partition("\n")[0].rstrip()
    shared = commonprefix([line.translate(_DIGITS), following.translate(_DIGITS)])  # noqa: RUF071 (no paths)
    rest = following[shared.rfind(" ") + 1 :].lstrip(" -")
    is_indented = following.rfind(" ") > shared.rfind(" ")
    is_value = rest and " " not in rest and not rest.endswith(":") and (is_indented or _ODD.match(rest))
    return end.end() + len(following) - len(rest) if is_value else None


def _is_secret(kind: Name, name: str, value: re.Match[str]) -> bool:
    text, at, (start, end) = value.string, value.start(), value.span(value.lastindex or 0)
    if _NO_SECRET.match(text, at) or ("token" in name.lower() and _MODEL_TOKEN.match(text, at)):
        return False
    if kind == Name.SURE:
        return True
    is_path = looks_like_path(text, start, end) and not name.lower().endswith("auth")
    is_odd = kind == Name.LIKELY and _ODD.match(text[start:end])
    return not is_path and bool(is_odd or (" " not in text[start:end] and holds_generated(text[start:end])))


def _listed(value: re.Match[str] | None, is_list: bool) -> Iterator[Span]:
    while value:
        yield value.span(value.lastindex or 0)
        item = _NEXT_ITEM.match(value.string, value.end()) if is_list else None
        value = item and _VALUE.match(value.string, item.end())


def _near(kind: Name, text: str, start: int, end: int) -> Iterator[Span]:
    """`login ml password hunter2`, and `echo 5f3a9c1e7b2d8f04 | docker login --password-stdin`."""
    gap = _LOOSE_GAP.match(text, end) if kind == Name.SURE else None
    value = gap and _VALUE.match(text, gap.end())
    if value and value[0].count("_") < 2 and _is_secret(Name.LIKELY, "", value):
        yield value.span(value.lastindex or 0)
    left = max(0, start - _REACH, text.rfind("\n", max(0, start - _REACH), start))
    right = end + len(text[end : end + _REACH].partition("\n")[0])
    for word in _WORD.finditer(text, left, right):
        first, last = token_around(text, word.start())
        last = max(last, word.end())
        is_anothers = has_public_name(text, first) or _OWN_NAME.search(text, max(0, first - 6), first)
        is_quoted = kind == Name.SURE and first > end and text[first - 1] in "\"'(" and _ODD.match(text[first:last])
        if not (is_anothers or looks_like_path(text, first, last)) and (is_quoted or holds_generated(text[first:last])):
            yield first, last


def _name_at(text: str, at: int) -> str:
    found = _NAME.match(text, at)
    return found[0] if found else ""
