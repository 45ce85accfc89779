"""Writes a plan as one command, for the tool that made the environment."""

import json
import re
import shlex
import shutil
from pathlib import Path

from tracekb._diagnosis.step import MAX_WORDS, Step
from tracekb._machine.model import Machine
from tracekb._machine.packages.environment import Environment, Installed
from tracekb._machine.packages.plans import Plan
from tracekb._machine.wording import step

_PIP_OPTIONS = {"install": [], "upgrade": ["--upgrade"], "reinstall": ["--force-reinstall", "--no-deps"]}
# The usual packages that conda-forge names otherwise than the index. An installed one's name is read from its record.
_CONDA_NAMES = {
    "torch": "pytorch", "opencv-python": "opencv", "opencv-python-headless": "opencv", "tables": "pytables",
    "graphviz": "python-graphviz", "huggingface-hub": "huggingface_hub", "msgpack": "msgpack-python",
    "xxhash": "python-xxhash", "lmdb": "python-lmdb", "duckdb": "python-duckdb", "docker": "docker-py",
    "redis": "redis-py", "build": "python-build", "ruamel-yaml": "ruamel.yaml", "kubernetes": "python-kubernetes",
    "typing-extensions": "typing_extensions", "importlib-resources": "importlib_resources",
}  # fmt: skip


def install_step(machine: Machine, environment: Environment, text: str, plan: Plan) -> Step:
    more = []
    if plan.broken:
        first, *others = plan.broken
        more.append(
            f"This breaks {first.who}, which requires {first.what}{f', and {len(others)} more' * bool(others)}."
        )
    command, folder = _by_conda(machine, environment, plan), machine.launch.directory / ".venv"
    if command is None and not _is_the_systems(environment):
        command = _by_uv(machine, environment, plan) or _by_pip(environment, plan)
    elif command is None:
        more.append("This Python is the system's, so install into `.venv` and run the job there.")
        make = shlex.join([environment.python, "-m", "venv", "--system-site-packages", str(folder)])
        install = shlex.join([str(folder / "bin" / "python"), "-m", "pip", "install", *_pip_arguments(plan)])
        command = None if folder.exists() else f"{make} && {install}"
    if machine.exception is not None and "restart" not in text.lower():
        more.append("Then restart the kernel.")
    sentences = re.split(r"(?<=\.) (?=[A-Z])", text)
    while len(sentences) > 1 and len(" ".join([*sentences, *more]).split()) > MAX_WORDS:
        sentences.pop()
    return step(" ".join([*sentences, *more]), command)


def _pip_arguments(plan: Plan) -> list[str]:
    return [*_PIP_OPTIONS[plan.mode], *plan.options, *map(str, (*plan.wanted, *plan.guards))]


def _is_the_systems(environment: Environment) -> bool:
    """Whether pip would refuse with `externally-managed-environment`."""
    is_marked = any((folder / "EXTERNALLY-MANAGED").exists() for folder in environment.standard_library)
    return is_marked and not (environment.prefix / "pyvenv.cfg").exists()


def _by_pip(environment: Environment, plan: Plan) -> str:
    install = shlex.join([environment.python, "-m", "pip", "install", *_pip_arguments(plan)])
    return install if "pip" in environment.installed else f"{shlex.quote(environment.python)} -m ensurepip && {install}"


def _by_uv(machine: Machine, environment: Environment, plan: Plan) -> str | None:
    settings = environment.prefix / "pyvenv.cfg"
    if not settings.exists() or not re.search(r"(?m)^uv *=", settings.read_text(encoding="utf-8")):
        return None
    # A container's last stage often has the venv, and not the tool that made it.
    if "pip" in environment.installed and not shutil.which("uv", path=machine.launch.environment.get("PATH")):
        return None
    # uv's plain `--upgrade` would upgrade all that these require, too.
    upgrades = [f"--upgrade-package={requirement.name}" for requirement in plan.wanted if plan.mode == "upgrade"]
    project, is_plain = environment.prefix.parent, plan.mode != "reinstall" and not plan.options
    # In a project, the next `uv run` would undo `uv pip install`.
    if (project / "uv.lock").exists() and environment.prefix.name == ".venv" and is_plain:
        return shlex.join(["uv", "add", "--project", str(project), *upgrades, *map(str, plan.wanted)])
    arguments = [*upgrades, *(argument for argument in _pip_arguments(plan) if argument != "--upgrade")]
    return shlex.join(["uv", "pip", "install", "--python", environment.python, *arguments])


def _by_conda(machine: Machine, environment: Environment, plan: Plan) -> str | None:
    """What pip installed into a conda environment is changed by pip, and a new package goes the way of the last."""
    if not (environment.prefix / "conda-meta").is_dir():
        return None
    present = [environment.installed[one.name] for one in plan.wanted if one.name in environment.installed]
    if any(one.installer in ("pip", "uv") for one in present or environment.installed.values()):
        return None
    if plan.options or any(requirement.extras for requirement in plan.wanted):
        return None
    records = {one.name: record for one in present if (record := _conda_record(environment.prefix, one))}
    names = {**_CONDA_NAMES, **{name: record["name"] for name, record in records.items()}}
    channels = [_channel(record) for record in (*records.values(), _conda_record_of_python(environment.prefix))]
    words = [_conda(machine, environment.prefix), "update" if plan.mode == "upgrade" else "install", "--yes"]
    words += ["--prefix", str(environment.prefix), *["--force-reinstall"] * (plan.mode == "reinstall")]
    words += [f"--channel={channel}" for channel in dict.fromkeys(channels) if channel]
    # conda keeps the installed packages' requirements by itself, and `update` takes no versions.
    bounds = {one.name: "" if plan.mode == "upgrade" else str(one.specifier) for one in plan.wanted}
    return shlex.join([*words, *(names.get(name, name) + bound for name, bound in bounds.items())])


def _conda(machine: Machine, prefix: Path) -> str:
    """The first that is on PATH, starting with the one that the environment's history names."""
    history = prefix / "conda-meta" / "history"
    text = history.read_text(encoding="utf-8", errors="replace") if history.exists() else ""
    tools = (*re.findall(r"(?m)^# cmd: (?:\S*[/\\])?(micromamba|mamba|conda)\b", text), "conda", "mamba", "micromamba")
    return next((tool for tool in tools if shutil.which(tool, path=machine.launch.environment.get("PATH"))), tools[0])


def _conda_record(prefix: Path, one: Installed) -> dict[str, str]:
    """The record of the conda package that holds this distribution's metadata."""
    metadata = re.compile(rf"/{one.name.replace('-', '[-_.]')}-[^/]*-info\b", re.IGNORECASE)
    texts = (
        file.read_text(encoding="utf-8") for file in (prefix / "conda-meta").glob(f"*-{one.version.public}-*.json")
    )
    return next((json.loads(text) for text in texts if metadata.search(text)), {})


def _conda_record_of_python(prefix: Path) -> dict[str, str]:
    return next((json.loads(file.read_bytes()) for file in (prefix / "conda-meta").glob("python-[23].*.json")), {})


def _channel(record: dict[str, str]) -> str | None:
    """Its name alone, since a channel's address may hold a token. The defaults need no naming."""
    found = re.search(r"(?<!/pkgs)/([\w-]+)/[\w-]+/[^/]+$", record.get("url") or "")
    return found[1] if found and found[1] in ("conda-forge", "bioconda", "pytorch", "nvidia", "rapidsai") else None
