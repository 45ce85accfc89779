"""What the libraries' code does at run time, and so cannot be read from it."""

import re
from dataclasses import replace

from tracekb._releases.lookup import Presence, existence, of_name
from tracekb._text.patterns import regex

MODEL = "PreTrainedModel"
# The class of Transformers that a class extends, by the naming rule that models on the Hub follow.
_BASES = {
    r"For[A-Z]\w+$|LMHeadModel$|\wModel$": MODEL,
    r"\wTokenizerFast$": "PreTrainedTokenizerFast",
    r"\wTokenizer$": "PreTrainedTokenizer",
    r"\wTrainer$": "Trainer",
}
COMMON_CLASSES = frozenset(
    """args attention batch block buffer config data dataset decoder encoder env layer logger metric mlp model module
    dataframe image node optimizer options policy result runner sampler series state task tensor
    tokenizer trainer worker""".split()  # noqa: SIM905
)
# The objects of these modules are usually saved with pickle, and so keep the attributes of the release that saved them.
PICKLED = ("sklearn", "xgboost", "torch.nn")
# Before Python 3.10 a message names no class. An option that one of these gained or lost is taken to be theirs.
TAKES_OPTIONS = frozenset({"TrainingArguments", "Trainer", "Accelerator", "LoraConfig", "SFTTrainer", "SFTConfig"})

# Modules that are compiled, or filled from another package: the tables see only a part of them.
_OPAQUE = regex(
    r"torch\.(?:_C|ops|classes)\b|tensorflow\.(?:keras|estimator|compat)\b|vllm\.(?:_\w*C|vllm_flash_attn)\b"
)
# Keras and TensorFlow print the inner name of a public module.
_INNER = regex(r"^keras\.(?:api\.)?(?:_v2\.keras|_tf_keras\.keras|api)\b")
_TENSORFLOW = regex(r"tensorflow(?:\._api\.v2(\.[\w.]+))?")

# Names that a loop kept alive until the release given. From NumPy's notes on 1.24 and 2.0.
_KEPT_UNTIL = {
    f"numpy.{name}": "1.24" for name in ("bool", "complex", "float", "int", "long", "object", "str", "unicode")
}
_KEPT_UNTIL |= {f"numpy.{name}": "2.0" for name in ("bool8", "int0", "uint0", "str0", "bytes0", "void0", "object0")}
# Its folder outlived it by one release.
_KEPT_UNTIL["tensorflow.contrib"] = "2.0"
# The decorator `validate_hf_hub_args` took these for each function of huggingface_hub, until the release given.
_KEYWORDS_KEPT_UNTIL = {("huggingface_hub", "use_auth_token"): ("1.0", "token")}

# The module that lists what replaces another's removed names.
_NOTICES = {"numpy": "numpy._expired_attrs_2_0"}
# Replacements that the release notes give and no deprecation in the code does.
REPLACEMENTS = {
    **{f"numpy.{name}": name for name in ("bool", "complex", "float", "int", "object", "str")},
    "numpy.long": "int",
    "numpy.unicode": "str",
    "PIL.Image.ANTIALIAS": "Image.LANCZOS",
    "numpy.bool8": "np.bool_",
    "numpy.int0": "np.intp",
    "FreeTypeFont.getsize": "getbbox",
    "ImageDraw.textsize": "textbbox",
    "DataFrame.append": "pd.concat",
    "DataFrame.iteritems": "items",
    "Series.iteritems": "items",
    "read_csv(error_bad_lines": "on_bad_lines='skip'",
    "OneHotEncoder(sparse": "sparse_output",
    "Trainer(gpus": "accelerator='gpu', devices=",
    "pydantic.BaseSettings": "pydantic_settings.BaseSettings",
    "torchvision.transforms.functional_tensor": "torchvision.transforms.functional",
    "transformers.AdamW": "torch.optim.AdamW",
}


def base_of(name: str) -> str | None:
    return next((base for pattern, base in _BASES.items() if re.search(pattern, name)), None)


def is_opaque(module: str) -> bool:
    return bool(_OPAQUE.match(module))


def public_module(module: str) -> str:
    return _INNER.sub("keras", module)


def corrected(found: Presence, module: str, name: str) -> Presence:
    dotted = f"{module}.{name}"
    notice = module in _NOTICES and of_name(_NOTICES[module], name)
    found = replace(found, replacement=REPLACEMENTS.get(dotted) or (notice and notice.replacement) or found.replacement)
    if (inner := _TENSORFLOW.fullmatch(module)) and existence(f"tensorflow._api.v2.compat.v1{inner[1] or ''}", name):
        found = replace(found, replacement=f"tf.compat.v1{inner[1] or ''}.{name}")
    return _kept(found, _KEPT_UNTIL[dotted]) if dotted in _KEPT_UNTIL else found


def with_keyword(found: Presence, keyword: str) -> Presence:
    if kept := _KEYWORDS_KEPT_UNTIL.get((found.library.name, keyword)):
        return replace(_kept(found, kept[0]), replacement=kept[1])
    return found


def _kept(found: Presence, until: str) -> Presence:
    scope, later = found.has | found.lacks, found.library.since(until)
    return replace(found, has=scope & ~later, lacks=scope & later)
