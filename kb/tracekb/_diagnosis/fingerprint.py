"""What makes two failures the same one: their kind, and the names that they are about."""

import hashlib
import re
from collections.abc import Mapping

from tracekb._diagnosis.failure import Failure
from tracekb._text.patterns import regex

# It goes up with every release that changes how a fingerprint is made.
FINGERPRINT_VERSION = 3

# A signature's placeholders that hold what is missing. Others hold what differs between runs: a host, a size, a path.
_PLACEHOLDERS = frozenset(
    "argument attribute class column command key keyword library model_type module name package symbol".split()  # noqa: SIM905
)
# cannot import name 'cached_download' from 'huggingface_hub'; but not host='gpu7' or '/runs/a'
_QUOTED_NAME = regex(r"""(?<![=\w])['"`]([A-Za-z_][\w.]{0,100})['"`]""")
# In quotes, these have a file, a folder or a host.
_ABOUT_A_PLACE = regex(r"Errno|WinError|(?:OS|IO|File\w+|Permission|Connection\w*)Error")
# The numbers of `layers.12.weight` and `sample_417`, but not that of `Qwen2Config`
_NUMBER = regex(r"\d+(?![A-Z])")
# A word with more runs of digits than this is an id: `tmp3k9x2ab`
MAX_DIGITS = 2


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def fingerprint_of(kind: str, root: Failure, values: Mapping[str, str]) -> str:
    """`kind` stands for the entry, or the error's template and place. `values` are those of the signature that hit."""
    message = root.exception.message.partition("\n")[0] if root.exception and root.exception.type else root.text
    # Python's "Did you mean" depends on what else is defined.
    names = [] if _ABOUT_A_PLACE.search(root.text) else _QUOTED_NAME.findall(message.partition("Did you mean")[0])
    given = (value.strip("'\"`") for name, value in values.items() if name in _PLACEHOLDERS)
    names += [value for value in given if re.fullmatch(r"[\w.+-]+", value)]
    about = sorted(set(filter(None, map(_without_numbers, names))))
    return digest("\n".join((kind, *about)))


def _without_numbers(name: str) -> str:
    is_an_id = any(len(re.findall(r"\d+", word)) > MAX_DIGITS for word in re.split(r"[._-]", name))
    return "#" if is_an_id else _NUMBER.sub("#", name)
