"""How the tables spell what is true of a name, and in which releases.

A name in a module has facts, each a short string whose first character says its kind. A set of releases is an integer
with one bit for each release of the library, the oldest lowest, so `a & b` are the releases in which both hold.
"""

import re

from tracekb._text.patterns import regex

VALUE = "="  # `=`: a constant, or something compiled
MODULE = "/"  # `/`: a module in the package
ALIAS = ">"  # `>peft.config:PeftConfig`: imported from there; `>peft.config` if it keeps its name
FUNCTION = "("  # `(path,revision=,**`: its parameters. `=` marks a default; those after `**` are popped from it
BASE = ":"  # `:torch.nn:Module`: a class with this base; `:` alone for one with none
DATACLASS = "@"  # `@`: its fields are the parameters of its `__init__`
MEMBER = "."  # `.config`, `.seed=` or `.fit(x,y=`: an attribute, a field or a method of the class
REPLACED = "~"  # `~>evaluate.load` or `~tokenizer>processing_class`: what replaces it, or its parameter or member
USED = "<"  # `<diffusers` or `<transformers(dispatch_batches`: that library needs it. These are the user's releases.

# Names that no code defines, under which the tables keep a list.
MODEL_TYPE = "type "  # `type qwen3`: a model type or architecture that the library can load
CHANGED = "of "  # `of _pad(padding_side`: the classes in which that parameter came or went

# Modules that little code outside their library imports from.
_INNER = regex(
    r"\._|^tensorflow\.(?:python|contrib|core|lite|compiler)|^keras\.src|^ray\.\w+\.|^jax\.experimental\.\w+\."
    r"|^vllm\.(?:models|model_executor\.models)\.|\.modeling_(?:tf|flax)_"
)


def encode(releases: int) -> str:
    """`0b1110110` is `1-3,4-7`."""
    return ",".join(f"{run.start()}-{run.end()}" for run in re.finditer("1+", f"{releases:b}"[::-1]))


def decode(text: str) -> int:
    runs = (run.split("-") for run in text.split(","))
    return sum((1 << int(end)) - (1 << int(start)) for start, end in runs)


def keywords(signature: str) -> list[str]:
    """The parameters that have a name, and `**` if the function takes any other."""
    return [part.rstrip("=") for part in signature.split(",") if part not in ("", "*")]


def target(fact: str, name: str) -> tuple[str, str]:
    """The module and the name that an import or a base refers to."""
    module, _, other = fact[1:].partition(":")
    return module, other or name


def is_public(module: str) -> bool:
    """The tables hold all names only of these. `transformers.models.llama.modeling_llama` is as deep as they go."""
    return module.count(".") <= 3 and not _INNER.search(module)
