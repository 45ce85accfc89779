"""Whose code a frame is: an installed package's, the standard library's, or the user's own."""

import re
import sys
from functools import cache, lru_cache
from pathlib import Path

from tracekb._text.patterns import NamedPattern, regex

STDLIB = "stdlib"

# Tried in order, on a path with forward slashes. The package is the group of that name, or else the row's name.
PLACES = (
    NamedPattern(
        "installed",
        r".*(?:site|dist)-?packages/(?:[^/]+\.egg/)?(?P<package>[\w-]+)",
        "/v/lib/python3.11/site-packages/torch/optim/adam.py",
    ),
    NamedPattern("installed from a zip", r".*/(?P<package>pyspark|py4j)[^/]*\.zip/", "/spark/lib/pyspark.zip/a.py"),
    NamedPattern("Spark's own folder", r".*/spark[^/]*/python/(?P<package>pyspark)/", "/opt/spark/python/pyspark/a.py"),
    NamedPattern("SGLang's image", r".*/python/(?P<package>sglang)/", "/sgl-workspace/sglang/python/sglang/srt/a.py"),
    NamedPattern("debugger", r".*(?P<package>pydev|debugpy|ptvsd)", "/ide/helpers/pydev/pydevd.py"),
    NamedPattern(STDLIB, r".*/lib(?:64)?/(?:python|pypy)\d[\d.]*t?(?:\.zip)?/|<frozen ", "/usr/lib/python3.8/runpy.py"),
    NamedPattern(STDLIB, r"(?i:[a-z]:|~).*/(?i:(?:python|(?:ana|mini)conda|envs/)[^/]*/lib)/", "C:/Python39/Lib/os.py"),
    NamedPattern("compiled", r"(?:src/)?(?P<package>\w+)/.*\.(?:pyx|pxi|pxd)$", "pandas/_libs/index.pyx"),
    NamedPattern("compiled", r"(?P<package>\w+)\.(?:pyx|pxi|pxd)$", "mtrand.pyx"),
    NamedPattern("command", r".*/(?:bin|Scripts)/(?P<package>[\w-]+)(?:\.exe/.*|-script\.py)?$", "/v/bin/torchrun"),
    NamedPattern("torch", r".*/torchinductor_|<eval_with_key>", "/tmp/torchinductor_me/ab/cab.py"),
    NamedPattern("tensorflow", r".*/__autograph_generated_file", "/tmp/__autograph_generated_file1.py"),
    NamedPattern("numpy", r"<__array_function__ ", "<__array_function__ internals>"),
    NamedPattern("downloaded", r".*/(?P<package>(?:transformers|datasets)_modules)/", "/hf/transformers_modules/a.py"),
    NamedPattern(STDLIB, r"<(?!stdin>|ipython-input|command-|cell|python-input)", "<string>"),
)
_PLACES = [(row.name, regex(row.pattern)) for row in PLACES]

# What lies directly in each well-known package, such as `transformers models/ trainer.py`. `make releases` writes it.
CONTENTS = Path(__file__).with_name("package_contents.txt")
# Many projects have a folder of such a name, and `/home/ray` is a home. These count only inside their own repository.
_COMMON_FOLDERS = frozenset({"datasets", "tokenizers", "ray", "lightning", "keras", "torch", "jax", "tensorflow"})

# py-spy cuts a path at the folder that it was imported from, so a library is known only by its name.
_LIBRARIES = frozenset(
    """accelerate aiohttp anyio boto3 botocore dask datasets deepspeed distributed filelock fsspec grpc httpcore httpx
    huggingface_hub jax joblib keras lightning lightning_fabric megatron mpi4py numpy pandas peft psutil pyarrow
    pytorch_lightning ray requests s3fs safetensors sglang sklearn tensorflow torch torchvision tqdm transformers triton
    trl urllib3 vllm wandb zmq""".split()  # noqa: SIM905
)
# Also names of the standard library, but far more often the user's files.
_USUALLY_OWN = {"test", "code", "types", "profile", "parser", "token", "statistics"}


@lru_cache(maxsize=4096)
def package_of(file: str) -> str | None:
    """None for the user's own code."""
    path = re.sub(r"\\+", "/", file)
    for name, pattern in _PLACES:
        if found := pattern.match(path):
            return found.groupdict().get("package", name)
    return _cloned_package(path.split("/"))


def _cloned_package(parts: list[str]) -> str | None:
    """`/work/transformers/src/transformers/trainer.py` is the library's, unlike `/work/transformers/run.py`."""
    for at, folder in enumerate(parts[:-1]):
        inside = parts[at + 1] + "/" * (at + 2 < len(parts))
        if folder in _contents() and inside in _contents()[folder].split():
            repository = next((part for part in reversed(parts[:at]) if part not in ("src", "python")), "")
            if folder in repository.lower() or not (folder in _COMMON_FOLDERS or inside == "__init__.py"):
                return folder
    return None


@cache
def _contents() -> dict[str, str]:
    return dict(line.split(" ", 1) for line in CONTENTS.read_text(encoding="utf-8").splitlines())


def package_of_shortened(file: str) -> str | None:
    top = re.split(r"[/\\.]", file)[0]
    if top in sys.stdlib_module_names and top not in _USUALLY_OWN:
        return STDLIB
    return top if top in _LIBRARIES else package_of(file)
