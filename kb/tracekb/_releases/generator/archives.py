"""Reads a library's releases from their wheels and source archives. A file that did not change is parsed once."""

import pickle
import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tracekb._releases.generator.digest import Digest, digest
from tracekb._releases.generator.index import Published

# Tests, examples, vendored packages, stand-ins for absent ones, and the scripts that write Transformers' models.
_NOT_API = re.compile(
    r"/(?:tests?|examples|benchmarks?|thirdparty_files|third_party|_?vendor(?:ed)?|include|testing/_internal)/"
    r"|/test_\w+\.py|_test\.py|/dummy_\w+_objects\.py|^transformers/models/.*/(?:modular|convert)_"
)
_METADATA = re.compile(r"[^/]+\.dist-info/METADATA|PKG-INFO")
# A path, the checksum of its content, and how to read it.
Member = tuple[str, int, Callable[[], bytes]]


@dataclass
class Sources:
    """Each different source file of a library with the releases that hold it, and each release's metadata."""

    digests: dict[tuple[str, int], Digest] = field(default_factory=dict)
    holders: dict[tuple[str, int], int] = field(default_factory=dict)
    metadata: list[bytes] = field(default_factory=list)
    files: list[str] = field(default_factory=list)


def module_of(path: str) -> str:
    """`torch/_C.cpython-311-darwin.so` is `torch._C`."""
    return path.partition(".")[0].removesuffix("/__init__").replace("/", ".")


def read(package: str, releases: list[Published], cache: Path) -> Sources:
    """`cache` is a file that keeps the digests for the next run."""
    known: Sources = pickle.loads(cache.read_bytes()) if cache.exists() else Sources()
    files = [release.file.name for release in releases]
    if known.files == files:
        return known
    sources = Sources(holders=defaultdict(int), files=files)
    is_code = re.compile(rf"{package}/(?:\w+/)*\w+\.(?:pyi?|(?:[\w-]+\.)?(?:so|pyd))").fullmatch
    for number, release in enumerate(releases):
        for path, checksum, content in members(release.file):
            if _METADATA.fullmatch(path):
                sources.metadata.append(content().partition(b"\n\n")[0])
            elif is_code(path) and not _NOT_API.search(path):
                key = path, checksum
                if key not in sources.digests:
                    sources.digests[key] = known.digests.get(key) or _digest(path, content)
                sources.holders[key] |= 1 << number
    cache.write_bytes(pickle.dumps(sources))
    return sources


def _digest(path: str, content: Callable[[], bytes]) -> Digest:
    if not path.endswith((".py", ".pyi")):
        return Digest()
    source = content().decode("utf-8-sig", "replace").replace("\r\n", "\n")
    try:
        return digest(source, module_of(path), "/__init__." in path)
    except (SyntaxError, ValueError):  # A template, or Python 2.
        print(f"  not parsed: {path}")
        return Digest()


def _installed_path(path: str) -> str:
    """Some releases keep their modules in `tensorflow_core` or `keras/api`, and add that to the package's path."""
    return re.sub(r"^(?:[^/]+\.data/purelib/)?(?:(tensorflow)_core|(keras)/api|(\w+))/", r"\1\2\3/", path)


def members(file: Path) -> Iterator[Member]:
    if file.suffix == ".whl":
        with zipfile.ZipFile(file) as wheel:
            for info in wheel.infolist():
                yield _installed_path(info.filename), info.CRC, partial(wheel.read, info)
        return
    with tarfile.open(file) as archive:
        for member in archive:
            if member.name.endswith((".py", ".pyi", "/PKG-INFO")) and member.isfile():
                stream = archive.extractfile(member)
                content = stream.read() if stream else b""
                yield member.name.partition("/")[2].removeprefix("src/"), zlib.crc32(content), partial(bytes, content)
