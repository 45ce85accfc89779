"""A requirement that the message itself states."""

from tracekb._releases.libraries import DISTRIBUTIONS, PACKAGES, distribution_name
from tracekb._releases.mending import with_dependents
from tracekb._releases.model import Case, Remedy, sentences
from tracekb._text.excerpts import code
from tracekb._text.patterns import regex

# A command names no package that only the log vouches for. These are the others that libraries check at run time.
_CHECKED = frozenset(
    """bottleneck filelock flash-attn fsspec jaxlib jinja2 lxml mmcv mmengine numexpr openpyxl packaging protobuf pyyaml
    regex safetensors sentencepiece sgl-kernel sqlalchemy torchao tqdm triton xformers xlrd xlsxwriter""".split()  # noqa: SIM905
)
_BOUND = regex(r"(>=|<=|==|!=|<|>) ?v?(\d+(?:\.\d+){0,3}(?:rc\d+)?)")


def for_range(case: Case, package: str, bounds: str) -> Remedy | None:
    name = distribution_name(package)
    if name not in PACKAGES and name not in _CHECKED:
        return None
    specifier = ",".join(sign + version for sign, version in _BOUND.findall(bounds))
    inner = case.frames[-1].package if case.frames else None
    asker = DISTRIBUTIONS.get(inner or "") or (inner and code(inner))
    installed = f", and {version} is installed" if (version := case.version(name)) else ""
    reason = f"{asker or 'A library'} needs {code(name + specifier)}{installed}."
    text = sentences(
        f"Install {code(name + specifier)}. In a notebook, restart the kernel afterwards.",
        f"If another package needs the present {name}, upgrade {asker} instead." if asker and "<" in specifier else "",
    )
    return Remedy(reason, text, with_dependents(case, name, specifier))


def for_least(case: Case, package: str, version: str) -> Remedy | None:
    return for_range(case, package, f">={version}")


def for_most(case: Case, package: str, major: str, minor: str) -> Remedy | None:
    """`2.0 or less` takes in 2.0.2."""
    return for_range(case, package, f"<{major}.{int(minor) + 1}")
