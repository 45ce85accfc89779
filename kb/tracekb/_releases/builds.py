"""Compiled code that does not fit what it was built for: the driver, the GPU, NumPy or PyTorch.

No metadata declares most of these pairs. docs/releases.md names the source of each table.
"""

import re

from tracekb._releases.history import library
from tracekb._releases.libraries import DISTRIBUTIONS, FOR_NUMPY_2
from tracekb._releases.mending import with_dependents
from tracekb._releases.model import Case, Remedy
from tracekb._releases.versions import numbers
from tracekb._text.excerpts import code
from tracekb._text.patterns import regex
from tracekb._tracebacks.owners import STDLIB

# The first release of torch whose plain wheel for Linux needs a driver for that major version of CUDA.
_TORCH_FOR_CUDA = {11: "1.13", 12: "2.1", 13: "2.11"}
_DRIVER_FOR_CUDA = {11: 450, 12: 525, 13: 580}
# By a GPU's major compute capability: the first plain wheel of torch with code for it, and the first without.
_FIRST_FOR_GPU = {8: "1.13", 9: "2.1", 10: "2.8", 12: "2.8"}
_DROPS_GPU = {37: "2.1", 50: "2.8", 52: "2.8", 60: "2.8", 61: "2.8", 70: "2.11"}
# The first release of NumPy with each version of its C interface.
_NUMPY_FOR_API = {
    14: "1.20",
    15: "1.22",
    16: "1.23",
    17: "1.25",
    18: "2.0",
    19: "2.1",
    20: "2.3",
    21: "2.4",
    22: "2.5",
    23: "2.6",
}
# Extensions that are compiled for one release of torch, by a part of their library's path.
_EXTENSIONS = {
    "flash_attn": "flash-attn",
    "torchvision": "torchvision",
    "torchaudio": "torchaudio",
    "vllm": "vllm",
    "transformer_engine": "transformer-engine-torch",
    "causal_conv1d": "causal-conv1d",
    "selective_scan": "mamba-ssm",
    "torch_scatter": "torch-scatter",
    "torch_sparse": "torch-sparse",
    "torch_cluster": "torch-cluster",
}
_REBUILD = ("--force-reinstall", "--no-deps", "--no-cache-dir", "--no-build-isolation")
_CAPABILITY = regex(
    r"CUDA capability sm_(\d+) is not compat|which is of (?:cuda|compute) capability (?:\(CC\) )?(\d+)\.(\d)"
)


def for_driver(case: Case, found: str) -> Remedy | None:
    """`found version 11040` is CUDA 11.4."""
    major, minor = int(found) // 1000, int(found) % 1000 // 10
    if major not in _TORCH_FOR_CUDA or major + 1 not in _TORCH_FOR_CUDA:
        return None
    limit = _TORCH_FOR_CUDA[major + 1]
    reason = f"The driver supports CUDA up to {major}.{minor}, and {case.named('torch')} was built for a later CUDA."
    text = (
        f"Install torch below {limit}, whose plain wheels need only CUDA {major}. "
        f"Or upgrade the NVIDIA driver to {_DRIVER_FOR_CUDA[major + 1]} or later."
    )
    version = case.version("torch")
    if version and numbers(version) < numbers(limit):
        return None
    if not case.installable(library("torch")) & ~library("torch").since(limit):
        return Remedy(reason, f"Upgrade the NVIDIA driver to {_DRIVER_FOR_CUDA[major + 1]} or later.")
    return Remedy(reason, text, with_dependents(case, "torch", f"<{limit}"))


def for_gpu(case: Case) -> Remedy | None:
    """torch warns of the GPU's capability some time before the first kernel fails."""
    if not (found := _CAPABILITY.search(case.message) or _CAPABILITY.search(case.log())):
        return None
    capability = int(found[1] or found[2] + found[3])
    reason = f"{case.named('torch')} was built without code for this GPU, whose capability is sm_{capability}."
    if limit := _DROPS_GPU.get(capability):
        text = f"Install torch below {limit}: its plain wheels are the last with code for sm_{capability}."
        return Remedy(reason, text, with_dependents(case, "torch", f"<{limit}"))
    if not (first := _FIRST_FOR_GPU.get(capability // 10)):
        return None
    torch = library("torch")
    # The newest wheels need the newest driver, which a machine with an old torch seldom has.
    limit = _TORCH_FOR_CUDA[max(_TORCH_FOR_CUDA)]
    text = f"Install torch {first} or later, below {limit}: those plain wheels have code for sm_{capability}."
    if not torch.since(first) & case.installable(torch):
        return Remedy(reason, f"{text} That needs a newer Python than {case.python}.")
    # The installed release may be new enough, and only a build for an older CUDA.
    return Remedy(reason, text, with_dependents(case, "torch", f">={first},<{limit}"), ("--force-reinstall",))


def for_numpy_2(case: Case) -> Remedy | None:
    """A module that was built for NumPy 1."""
    version = case.version("numpy")
    if version and numbers(version) < (2,):
        return None
    packages = (frame.package for frame in reversed(case.frames) if frame.package not in ("numpy", STDLIB))
    package = next(packages, None) or ""
    name = "torch" if "Numpy is not available" in case.message else DISTRIBUTIONS.get(package, "")
    who = case.named(name) if name else code(package) if package else "A compiled package"
    reason = f"{who} was built for NumPy 1, and numpy {version or 2} is installed."
    pin = None
    if case.installable(library("numpy")) & ~library("numpy").since("2"):
        other = name or (code(package) if package else "the package that fails to import")
        pin = Remedy(reason, f"Go back to numpy 1.26, or upgrade {other}.", ("numpy<2",))
    if (first := FOR_NUMPY_2.get(name)) and numbers(case.version(name) or "0") < numbers(first):
        text = f"Upgrade {name}, which is built for NumPy 2 from {first}."
        # A new torch is gigabytes, and takes its extensions with it.
        if name == "torch" and pin:
            return Remedy(reason, f"Go back to numpy 1.26, or upgrade torch to {first} or later.", pin.requirements)
        return Remedy(reason, text + " Or go back to numpy 1.26." * bool(pin), (f"{name}>={first}",), otherwise=pin)
    return pin


def for_failed_numpy(case: Case) -> Remedy | None:
    """The message says only that it failed. Why is in a line that NumPy printed before."""
    if found := re.search(r"compiled against (?:NumPy C-)?API version 0x([0-9a-f]{1,2})\b", case.log()):
        return for_numpy_api(case, found[1])
    return for_numpy_2(case) if "_ARRAY_API" in case.log() or "NumPy 1.x cannot" in case.log() else None


def for_numpy_api(case: Case, api: str) -> Remedy | None:
    if not (first := _NUMPY_FOR_API.get(int(api, 16))):
        return None
    reason = f"A compiled package was built for numpy {first} or later, and an older one is installed."
    limit = ",<2" if first.startswith("1.") else ""
    return Remedy(reason, f"Upgrade numpy to {first} or later{', below 2' * bool(limit)}.", (f"numpy>={first}{limit}",))


def for_extension(case: Case, where: str) -> Remedy | None:
    """`where` is the path of the library with the undefined symbol, or the namespace of the missing operator."""
    tail = re.split(r"-packages/", where)[-1]
    if not (name := next((name for part, name in _EXTENSIONS.items() if part in tail), None)):
        return None
    torch = case.version("torch")
    reason = f"{case.named(name)} was built for another torch than the installed {torch or 'one'}."
    if name in DISTRIBUTIONS.values():
        return _published_for(case, name, reason)
    text = f"Build {name} anew for the installed torch, without pip's cached wheel."
    if name == "flash-attn":
        text += " If that fails the same way, set `FLASH_ATTENTION_FORCE_BUILD=TRUE`, so that it downloads no wheel."
    return Remedy(reason, text, (name,), (*_REBUILD, f"--no-binary={name}"))


def _published_for(case: Case, name: str, reason: str) -> Remedy:
    """These declare the one release of torch that they were built for."""
    extension, torch, version = library(name), case.version("torch"), case.version(name)
    needed = extension.last(extension.at(version)).requires.get("torch", "") if version else ""
    if name == "vllm" and needed.startswith("==") and numbers(needed[2:]) != numbers(torch or ""):
        text = f"Install torch {needed[2:]}, which vllm {version} was built for."
        return Remedy(reason, text, (f"torch{needed}", "torchvision", "torchaudio"))
    fitting = extension.where(
        lambda one: numbers(one.requires.get("torch", "").removeprefix("==")) == numbers(torch or "-1.1")
    )
    if torch and fitting and not (version and fitting & extension.at(version)):
        release = extension.last(fitting)
        text = f"Install {name} {release.version}, which was built for torch {torch}."
        return Remedy(reason, text, (f"{name}=={release.version}",))
    text = f"Reinstall torch and {name} in one command, so that pip picks a pair from one index."
    pair = ("vllm",) if name == "vllm" else (f"torch=={torch}" if fitting and torch else "torch", name)
    return Remedy(reason, text, pair, ("--force-reinstall",))
