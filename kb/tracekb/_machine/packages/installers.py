"""Writes a plan as one command, for the tool that made the environment."""

import json
import re
import shlex
import shutil
from pathlib import Path

from tracekb._diagnosis.step import Step
from tracekb._machine.model import Machine
from tracekb._machine.packages.environment import Environment, Installed
from tracekb._machine.packages.plans import Plan
from tracekb._machine.wording import code, step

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
    if plan.broken:
        others = f" and {len(plan.broken) - 1} more" * (len(plan.broken) > 1)
        text += f" This breaks another requirement{others}: {plan.broken[0]}."
    if machine.exception is not None:
        text += " Then restart the kernel."
    specifiers = [str(requirement) for requirement in (*plan.wanted, *plan.guards)]
    by_conda = _by_conda(machine, environment, plan)
    if by_conda or not _is_the_systems(environment):
        return step(
            text, by_conda or _by_uv(machine, environment, plan, specifiers) or _by_pip(environment, plan, specifiers)
        )
    folder = machine.launch.directory / ".venv"
    if folder.exists():
        return step(f"{text} This Python is the system's, so do that in the project's `.venv`, and run the job there.")
    python = folder / "bin" / "python"
    return step(
        f"{text} This Python is the system's, so use a venv, and run the job with {code('.venv/bin/python')}.",
        shlex.join([environment.python, "-m", "venv", "--system-site-packages", str(folder)])
        + " && "
        + shlex.join([str(python), "-m", "pip", "install", *_PIP_OPTIONS[plan.mode], *specifiers]),
    )


def _is_the_systems(environment: Environment) -> bool:
    """Whether pip would refuse with `externally-managed-environment`."""
    is_marked = any((folder / "EXTERNALLY-MANAGED").exists() for folder in environment.standard_library)
    return is_marked and not (environment.prefix / "pyvenv.cfg").exists()


def _by_pip(environment: Environment, plan: Plan, specifiers: list[str]) -> str:
    install = shlex.join([environment.python, "-m", "pip", "install", *_PIP_OPTIONS[plan.mode], *specifiers])
    return install if "pip" in environment.installed else f"{shlex.quote(environment.python)} -m ensurepip && {install}"


def _by_uv(machine: Machine, environment: Environment, plan: Plan, specifiers: list[str]) -> str | None:
    settings = environment.prefix / "pyvenv.cfg"
    if not settings.exists() or not re.search(r"(?m)^uv *=", settings.read_text(encoding="utf-8")):
        return None
    # A container's last stage often has the venv, and not the tool that made it.
    if "pip" in environment.installed and not shutil.which("uv", path=machine.launch.environment.get("PATH")):
        return None
    # uv's plain `--upgrade` would upgrade all that these require, too.
    upgrades = [f"--upgrade-package={requirement.name}" for requirement in plan.wanted if plan.mode == "upgrade"]
    project = environment.prefix.parent
    # In a project, the next `uv run` would undo `uv pip install`.
    if (project / "uv.lock").exists() and environment.prefix.name == ".venv" and plan.mode != "reinstall":
        return shlex.join(["uv", "add", "--project", str(project), *upgrades, *map(str, plan.wanted)])
    options = _PIP_OPTIONS["reinstall"] if plan.mode == "reinstall" else upgrades
    return shlex.join(["uv", "pip", "install", "--python", environment.python, *options, *specifiers])


def _by_conda(machine: Machine, environment: Environment, plan: Plan) -> str | None:
    """What pip installed into a conda environment is changed by pip, and a new package goes the way of the last."""
    if not (environment.prefix / "conda-meta").is_dir():
        return None
    present = [environment.installed[one.name] for one in plan.wanted if one.name in environment.installed]
    if any(one.installer in ("pip", "uv") for one in present or environment.installed.values()):
        return None
    if any(requirement.extras for requirement in plan.wanted):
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
