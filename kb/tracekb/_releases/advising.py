"""Tells from an error's message what to ask of the tables. No table is read, and little imported, unless one fits."""

import re
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from tracekb._diagnosis.failure import Failure
from tracekb._releases.libraries import DISTRIBUTIONS
from tracekb._releases.versions import python_in

if TYPE_CHECKING:
    from tracekb._releases.model import Remedy

_MODULE = rf"(?P<module>(?:{'|'.join(DISTRIBUTIONS)})(?:\.\w+)*)(?![\w.])"
_VERSION = r"(?P<version>\d+(?:\.\d+){0,3})"
_BOUNDS = r"(?P<bounds>(?:(?:, ?)?(?:[<>=!]=|[<>]) ?\d+(?:\.\d+){0,3}(?:rc\d+)?)+)"
_CLASS = r"(?P<owner>_?[A-Z]\w+|[a-z]+_(?:matrix|array))(?<!NoneType)"
_FUNCTION = r"(?<![\w.])(?P<function>\w+(?:\.\w+)*)\(\)"


class Wording(NamedTuple):
    """A message with `words` in it is tried on `pattern`, whose groups are passed to the function `answer`."""

    words: str
    pattern: str
    answer: str
    example: str
    # One of the frames must have this in its path.
    frame: str = ""


WORDINGS = (
    Wording(
        "cannot import name",
        rf"cannot import name '(?P<name>\w+)' from '{_MODULE}'(?: \((?P<path>[^()\n]+\.py)\))?",
        "imports.for_name",
        "cannot import name 'cached_download' from 'huggingface_hub' (/v/site-packages/huggingface_hub/__init__.py)",
    ),
    Wording(
        "has no attribute",
        rf"(?<!initialized )module '?{_MODULE}'? has no attribute '?(?P<name>\w+)",
        "imports.for_name",
        "module 'numpy' has no attribute 'float'.",
    ),
    Wording(
        "was removed in", r"`np\.(?P<name>\w+)` was removed in", "imports.for_numpy_name", "`np.Inf` was removed in"
    ),
    Wording(
        "No module named", rf"No module named '{_MODULE}'(?!;)", "imports.for_module", "No module named 'torch._six'"
    ),
    Wording(
        "has no attribute",
        rf"(?:'|: |^){_CLASS}(?:' object|')? has no attribute '?(?P<member>\w+)",
        "calls.for_attribute",
        "'DataFrame' object has no attribute 'append'",
    ),
    Wording(
        "unexpected keyword",
        rf"{_FUNCTION} got an unexpected keyword argument '(?P<keyword>\w+)'",
        "calls.for_keyword",
        "TrainingArguments.__init__() got an unexpected keyword argument 'evaluation_strategy'",
    ),
    Wording(
        "required",
        rf"{_FUNCTION} missing \d+ required [\w-]+ arguments?: '(?P<parameter>(?!self')\w+)'",
        "calls.for_missing_argument",
        "LlamaAttention.forward() missing 1 required positional argument: 'position_embeddings'",
    ),
    Wording(
        "positional argument",
        rf"{_FUNCTION} takes (?:from \d+ to )?(?P<most>\d\d?) positional arguments? but (?P<given>\d\d?) ",
        "calls.for_too_many",
        "Trainer._get_train_sampler() takes 1 positional argument but 2 were given",
    ),
    Wording(
        "model type",
        r"has model type `?(?P<kind>[\w-]+)`? but Transformers",
        "models.for_model_type",
        "The checkpoint you are trying to load has model type `qwen3` but Transformers does not recognize it",
    ),
    Wording(
        "KeyError",
        r"KeyError: '(?P<kind>[a-z][\w-]+)'",
        "models.for_model_type",
        "KeyError: 'mistral'",
        "configuration_auto",
    ),
    Wording(
        "Model architectures",
        r"Model architectures \['(?P<kind>\w+)'[^\]]*\] are not supported",
        "models.for_architecture",
        "Model architectures ['Qwen3ForCausalLM'] are not supported for now.",
    ),
    Wording(
        "Tokenizer class",
        r"Tokenizer class (?P<kind>\w+) (?:does not exist|is not currently)",
        "models.for_class",
        "Tokenizer class Qwen2Tokenizer does not exist or is not currently imported.",
    ),
    Wording(
        " is required",
        rf"(?P<package>[\w-]+){_BOUNDS} is required for a normal",
        "stated.for_range",
        "tokenizers>=0.19,<0.20 is required for a normal functioning of this module, but found tokenizers==0.15.2.",
    ),
    Wording(
        "Error",
        rf"(?:Import|Assertion|Runtime)Error: .*?(?:[Rr]equires|[Pp]lease install) `?(?P<package>[\w-]+) ?{_BOUNDS}",
        "stated.for_range",
        "ImportError: Using the `Trainer` with `PyTorch` requires `accelerate>=0.26.0`",
    ),
    Wording(
        "or newer of",
        rf"requires version '{_VERSION}' or newer of '(?P<package>[\w-]+)'",
        "stated.for_least",
        "Pandas requires version '3.1.0' or newer of 'openpyxl' (version '3.0.9' currently installed).",
    ),
    Wording(
        "to at least",
        rf"upgrade (?P<package>[\w-]+) to at least v?{_VERSION}",
        "stated.for_least",
        "we now require users to upgrade torch to at least v2.6 in order to use the function.",
    ),
    Wording(
        "requires version",
        rf"(?P<package>jaxlib) is version \S+ but this version of jax requires version {_BOUNDS}",
        "stated.for_range",
        "jaxlib is version 0.4.7, but this version of jax requires version >= 0.4.19.",
    ),
    Wording(
        " or less",
        r"needs (?P<package>\w+) (?P<major>\d)\.(?P<minor>\d\d?) or less",
        "stated.for_most",
        "Numba needs NumPy 2.0 or less. Got NumPy 2.1.",
    ),
    Wording(
        "is too old",
        r"NVIDIA driver on your system is too old \(found version (?P<found>\d{4,5})\)",
        "builds.for_driver",
        "The NVIDIA driver on your system is too old (found version 11040).",
    ),
    Wording("no kernel image", "", "builds.for_gpu", "no kernel image is available for execution on the device"),
    Wording("capability", "sm_|which is of", "builds.for_gpu", "with CUDA capability sm_120 is not compatible"),
    Wording(
        "API version",
        r"compiled against (?:NumPy C-)?API version 0x(?P<api>[0-9a-f]{1,2})\b",
        "builds.for_numpy_api",
        "module compiled against API version 0x10 but this version of numpy is 0xe",
    ),
    Wording(
        "dtype size changed",
        "Expected 96 from C header, got 88",
        "builds.for_numpy_2",
        "dtype size changed. Expected 96 from C header, got 88",
    ),
    Wording("NumPy 1.x cannot be run", "", "builds.for_numpy_2", "compiled using NumPy 1.x cannot be run in"),
    Wording("_ARRAY_API not found", "", "builds.for_numpy_2", "AttributeError: _ARRAY_API not found"),
    Wording("numpy.core.multiarray failed", "", "builds.for_failed_numpy", "numpy.core.multiarray failed to import"),
    Wording("Numpy is not available", "", "builds.for_failed_numpy", "RuntimeError: Numpy is not available"),
    Wording(
        "undefined symbol",
        r"(?<!\S)(?P<where>\S+\.so): undefined symbol: \w*?(?:3c10|2at|5torch|6caffe2|THP|torch_)",
        "builds.for_extension",
        "/v/flash_attn_2_cuda.so: undefined symbol: _ZN3c104cuda9SetDeviceEi",
    ),
    Wording(
        "operator torch",
        r"operator (?P<where>torch\w+)::\w+",
        "builds.for_extension",
        "operator torchvision::nms does not exist",
    ),
    Wording(
        "Error",
        r"\b(?:Type|Attribute|Key|Name|Import)Error: ",
        "neighbours.for_neighbours",
        "TypeError: list indices must be integers or slices, not str",
        "-packages",
    ),
)


def remedy_for(
    failure: Failure, find_version: Callable[[str], str | None], python: str | None = None, log: Callable[[], str] = str
) -> "Remedy | None":
    """`find_version` gives a distribution's installed version, and `log` the text around the error."""
    message = failure.full_text
    frames = failure.exception.frames if failure.exception else ()
    paths = "\n".join(frame.file for frame in reversed(frames))
    for wording in WORDINGS:
        if wording.words in message and wording.frame in paths and (found := re.search(wording.pattern, message)):
            from tracekb._releases.model import Case

            case = Case(message, frames, find_version, python or python_in(message + paths), log)
            module, _, function = wording.answer.partition(".")
            advice: Remedy | None = getattr(import_module(f"tracekb._releases.{module}"), function)(
                case, **found.groupdict()
            )
            if advice:
                return _with_versions(advice, case.used)
    return None


def _with_versions(advice: "Remedy", versions: dict[str, str]) -> "Remedy":
    return replace(advice, versions=versions, otherwise=advice.otherwise and _with_versions(advice.otherwise, versions))
