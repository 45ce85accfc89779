import os
import subprocess
import sys
import venv

import pytest

from command import PATIENCE
from tracekb._knowledge import load_knowledge
from tracekb._machine import look
from tracekb._machine.model import Launch, Machine
from tracekb._pipeline import diagnose
from tracekb._reading.job import job_in_memory


@pytest.fixture(scope="session")
def knowledge():
    return load_knowledge(())


@pytest.fixture
def seen(knowledge, tmp_path, monkeypatch):
    """Diagnoses a log with a look at this machine, as if the job had run in `tmp_path`."""
    monkeypatch.setattr(look, "SECONDS", PATIENCE)

    def seen(log, python=sys.executable, variables=None, command=(), **rest):
        launch = Launch(python and str(python), tmp_path, {"PATH": os.environ["PATH"], **(variables or {})}, command)
        looks = [look.look_at(Machine(launch, **rest), knowledge.entries)]
        diagnosis = diagnose(knowledge, job_in_memory(log, None, None), looks=looks)
        assert len(diagnosis.step.text.split()) <= 50
        return diagnosis

    return seen


@pytest.fixture
def write(tmp_path):
    def write(name, content=""):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def failing(seen, write, tmp_path):
    """Runs a script that must fail, and diagnoses what it printed."""

    def failing(source, python=sys.executable, script="job.py", arguments=(), **rest):
        write(script, source)
        command = (str(python), script, *arguments)
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=rest.get("variables"))
        assert done.returncode
        return seen(done.stderr, python, command=command, **rest)

    return failing


class Venv:
    """A real venv, whose packages are written out as an installer would."""

    def __init__(self, prefix):
        venv.create(prefix, symlinks=True)
        self.prefix, self.python = prefix, prefix / "bin" / "python"
        (self.site,) = prefix.glob("lib/python*/site-packages")
        self.add("pip", "24.0")

    def add(self, name, version, source="", requires=(), headers="", files=None, installer="pip"):
        files = files or {f"{name.replace('-', '_')}/__init__.py": source}
        info = f"{name.replace('-', '_')}-{version}.dist-info"
        lines = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
        files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{lines}{headers}\nText"
        files[f"{info}/INSTALLER"] = installer
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in files)
        for path, text in files.items():
            (self.site / path).parent.mkdir(parents=True, exist_ok=True)
            (self.site / path).write_text(text)
        return self.site / info


@pytest.fixture
def make_venv(tmp_path):
    return lambda name: Venv(tmp_path / name)


@pytest.fixture
def env(make_venv):
    return make_venv(".venv")
