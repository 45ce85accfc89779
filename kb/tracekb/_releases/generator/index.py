"""Chooses one file for each release of a library, and has pip's own client download it once."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

FIRST_DAY = "2020-01-01"
# Their files are large and their patch releases keep the API, so the first release of each minor stands for the rest.
MINORS_ONLY = frozenset({"torch", "tensorflow", "ray", "scipy", "pyarrow", "matplotlib", "pandas", "bitsandbytes"})
# Their wheels are mostly GPU kernels, or exist for a few releases only.
FROM_SOURCE = frozenset({"vllm", "deepspeed"})
# A smaller wheel beside large ones only points to another distribution, as TensorFlow's for Windows does.
POINTER_BYTES = 20_000


@dataclass(frozen=True)
class Published:
    version: Version
    date: str
    file: Path
    # The last Python 3.x that has a wheel, or None if one wheel serves every later Python.
    last_python: int | None = None


@cache
def _pip() -> tuple[Any, str]:
    """pip's session and index, so that its certificates, proxy and credentials apply."""
    from pip._internal.commands import create_command

    command: Any = create_command("download")
    options, _ = command.parse_args([])
    options.cache_dir = None
    return command._build_session(options), options.index_url.rstrip("/")


def download(distribution: str, folder: Path) -> list[Published]:
    """The library's releases, oldest first, each with its file in `folder`."""
    session, index = _pip()
    page = session.get(
        f"{index}/{distribution.replace('_', '-')}/", headers={"Accept": "application/vnd.pypi.simple.v1+json"}
    )
    page.raise_for_status()
    folder.mkdir(parents=True, exist_ok=True)
    releases = []
    for version, files in _releases(distribution, page.json()["files"]).items():
        chosen = min(files, key=lambda file: _cost(distribution, file))
        path = folder / Path(chosen["filename"]).name
        if not path.exists():
            content = session.get(urljoin(page.url, chosen["url"])).content
            if sha256(content).hexdigest() != chosen["hashes"]["sha256"]:
                raise SystemExit(f"{path.name} did not arrive whole. Run this again.")
            partial = path.with_suffix(".part")
            partial.write_bytes(content)
            partial.rename(path)
        date = min(file["upload-time"] for file in files)[:10]
        releases.append(Published(version, date, path, _last_python([file["filename"] for file in files])))
    return releases


def _last_python(names: list[str]) -> int | None:
    if any("-abi3-" in name or ("-none-" in name and "-cp3" not in name) for name in names):
        return None
    return max((int(minor) for name in names for minor in re.findall(r"-cp3(\d+)-", name)), default=None)


def _releases(distribution: str, files: list[dict[str, Any]]) -> dict[Version, list[dict[str, Any]]]:
    by_version = defaultdict(list)
    for file in files:
        parse = parse_wheel_filename if file["filename"].endswith(".whl") else parse_sdist_filename
        try:
            version = parse(file["filename"])[1]
        except ValueError:  # An egg or a Windows installer.
            continue
        if not (version.is_prerelease or file.get("yanked")) and file["upload-time"] >= FIRST_DAY:
            by_version[version].append(file)
    versions = sorted(by_version)
    if distribution in MINORS_ONLY:
        versions = sorted({version.release[:2]: version for version in reversed(versions)}.values())
    return {version: by_version[version] for version in versions}


def _cost(distribution: str, file: dict[str, Any]) -> tuple[bool, bool, int]:
    return (
        file["size"] < POINTER_BYTES,
        file["filename"].endswith(".whl") == (distribution in FROM_SOURCE),
        file["size"],
    )
