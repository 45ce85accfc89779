"""The tables that notes look names up in, and the script that writes one of them."""

import ast
import re
import runpy
import sys
from importlib import import_module
from importlib.metadata import packages_distributions
from pathlib import Path, PurePosixPath

import pytest
from packaging.utils import canonicalize_name

from tracekb._entries.bundled import bundled_folder

SCRIPT = Path(__file__).parents[1] / ".ci" / "pip_names.py"


def rows(table):
    lines = (bundled_folder() / "tables" / f"{table}.tsv").read_text(encoding="utf-8").splitlines()
    return [tuple(line.split("\t")) for line in lines if not line.startswith("#")]


def command_for(base, module):
    return base.match(f"ModuleNotFoundError: No module named '{module}'").step.command


@pytest.mark.parametrize("table", ["pip_name", "usual_import"])
def test_a_name_has_one_row(table):
    assert len(dict(rows(table))) == len(rows(table))


def test_a_distribution_is_one_plain_word_because_it_goes_into_commands_unquoted():
    assert [name for _, name in rows("pip_name") if name != canonicalize_name(name, validate=True)] == []


def test_pip_names_agree_with_the_packages_that_are_installed():
    installed = {module: set(map(canonicalize_name, names)) for module, names in packages_distributions().items()}
    known = [(module, name) for module, name in rows("pip_name") if module in installed]
    assert ("pytest", "pytest") in known
    # A variant of a distribution, such as tensorflow-cpu, provides the same module.
    assert [row for row in known if not any(name.startswith(row[1]) for name in installed[row[0]])] == []


def test_a_usual_import_binds_its_name():
    for name, line in rows("usual_import"):
        (statement,) = ast.parse(line).body
        (alias,) = statement.names
        assert (alias.asname or alias.name) == name
        if isinstance(statement, ast.ImportFrom) and statement.module in sys.stdlib_module_names:
            assert hasattr(import_module(statement.module), name)


@pytest.mark.parametrize(
    ("module", "distribution"), [("cv2", "opencv-python"), ("yaml", "pyyaml"), ("google.protobuf", "protobuf")]
)
def test_a_missing_module_gets_its_pip_name(bundled, module, distribution):
    assert command_for(bundled, module) == f"python -m pip install {distribution}"


@pytest.mark.parametrize("module", ["utils", "apex", "clip", "sklearn.cross_validation", "datasets.coco", "mine"])
def test_no_command_installs_what_may_be_the_wrong_package(bundled, module):
    assert not re.search(rf"pip install \W?{module.partition('.')[0]}\b", command_for(bundled, module) or "")


def test_another_languages_module_gets_no_pip_name(bundled):
    step = bundled.match("Error: Cannot find module 'yaml'").step
    assert "pyyaml" not in f"{step.reason} {step.text} {step.command}"


def test_the_script_takes_the_outermost_public_names():
    files = ["PIL/__init__.py", "PIL/x/__init__.py", "google/protobuf/__init__.py", "six.py", "fast.cpython-311.so"]
    files += ["tests/__init__.py", "_private.py", "argparse.py", "a-1.dist-info/RECORD", "../../bin/tool.py"]
    import_names = runpy.run_path(str(SCRIPT))["import_names"]
    assert import_names(map(PurePosixPath, files)) == {"PIL", "google.protobuf", "six", "fast"}
