"""Finds one setting among those that a job printed.

    Namespace(lr=0.1, batch_size=8, seed=1)             argparse, and vLLM's arguments
    {'lr': 0.1, 'batch_size': 8, 'seed': 1}             a dictionary, or JSON
      micro_batch_size ................. 8              Megatron's and DeepSpeed's tables
      batch_size: 8                                     YAML, and Transformers' TrainingArguments
    + python train.py --batch-size 8 data.workers=4     a command line, and Hydra's overrides

A sentence that only names one ("set `enforce_eager=True` to save memory") has none of these shapes.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tracekb._text.patterns import regex
from tracekb._text.secrets import MASK, mask

# Bounds the work for a name that every step of a long log prints.
MAX_PLACES = 200
# A line with this many names and values is a listing.
MIN_PAIRS = 3
# How much of a line is looked at, on each side of the name.
REACH = 400

_VALUE = regex(
    r"""(?x) (?: ['"]?\ ?[=:]\ * | \ \.{2,}\ * | (?P<space>\ +|['"],\ ['"](?!--)) )
    (?: '(?P<single>[^'\n]*)' | "(?P<double>[^"\n]*)" | (?P<bare>(?!--)[^\s,'"(){}\[\]<>]+) (?![^\s,'")}\]]) )"""
)
_WHOLE_NAME = regex(r"(?:--)?[\w.+-]*$")
_PAIR = regex(r"""\w=[^=]|\w['"]: |[\s'"]--\w""")
_COMMAND = regex(r"Namespace\(|args: |overrides|\.py\b.* --|\.py \S+=|vllm serve|launch_server|torchrun ")
# Only a prefix stands before it: `[rank0]:   `, `(TaskRunner pid=7)   '`, `12:00:01 - INFO - `.
_ALONE = regex(r"""(?:^|[\])>:|-])\s*[{'"]*$""")
# After a flag, these go on with a sentence: "increase --gpu-memory-utilization from 0.8 to 0.9".
_GOES_ON = frozenset(("from", "to", "of", "or", "and", "is", "if", "for", "by"))
_SOURCE_CODE = regex(r"(?:self|args|cfg|config|opt)\.\w")


class Setting(NamedTuple):
    """`option` is its name as the job spelled it: `--batch-size`, `data.batch_size`."""

    option: str
    value: str


def setting_in(text: str, name: str) -> Setting | None:
    """The last value that the text gives that name. `-` and `_` are alike, and a flag with no value is `True`."""
    spellings = dict.fromkeys((name.replace("-", "_"), name.replace("_", "-")))
    places = sorted((at for spelling in spellings for at in islice(_places(text, spelling), MAX_PLACES)), reverse=True)
    return next(filter(None, (_setting_at(text, at, at + len(name), name) for at in places)), None)


def _places(text: str, spelling: str) -> Iterator[int]:
    at = len(text)
    while (at := text.rfind(spelling, 0, at)) >= 0:
        yield at


def _setting_at(text: str, start: int, end: int, name: str) -> Setting | None:
    before = text[max(0, start - REACH) : start].rpartition("\n")[2]
    after = text[end : end + REACH].partition("\n")[0]
    lead = _WHOLE_NAME.search(before[-100:])
    assert lead
    if lead[0] not in ("", "--", "+", "++") and not lead[0].endswith("."):
        return None
    option, is_flag = lead[0] + text[start:end], lead[0].startswith("--")
    found = _VALUE.match(after)
    if found and (is_flag or not found["space"]):
        value, rest = found["single"] or found["double"] or found["bare"] or "", after[found.end() :]
    elif is_flag and re.match(r"""\s*$|['"]?,? +['"]?--|['"]\]""", after):
        value, rest = "True", after
    else:
        return None
    if found and found["space"] and value in _GOES_ON:
        return None
    line = before + name + after
    is_listed = len(_PAIR.findall(line)) >= MIN_PAIRS or _COMMAND.search(before)
    is_alone = _ALONE.search(before.removesuffix(lead[0])) and not rest.strip(" ,})\\")
    if not (is_listed or is_alone) or before.endswith("`") or _is_source(option, value, name):
        return None
    return Setting(mask(option), MASK if MASK in mask(f"{name}={value}") else value)


def _is_source(option: str, value: str, name: str) -> bool:
    """A traceback shows calls such as `DataLoader(data, batch_size=args.batch_size)`."""
    return value == name or bool(_SOURCE_CODE.match(value)) or option.startswith("self.")
