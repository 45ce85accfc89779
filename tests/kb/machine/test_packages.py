"""Real interpreters that fail on small made-up packages. `.ci/machine` runs the commands against real ones."""

import json
import shlex
import subprocess

import pytest

USES_RIVET = "from rivet import hammer"


@pytest.fixture
def job(failing, env):
    return lambda source, **rest: failing(source, env.python, **rest)


def arguments(diagnosis):
    """What follows `install` in the step's command."""
    assert diagnosis.step.basis == "machine"
    words = shlex.split(diagnosis.step.command)
    return words[words.index("install") + 1 :]


def repairs(diagnosis, env, folder, script="job.py"):
    return subprocess.run(f"{diagnosis.step.command} && {env.python} {script}", shell=True, cwd=folder).returncode == 0


def test_a_missing_module_is_installed_for_the_jobs_interpreter_under_its_distributions_name(job, env):
    found = job("import yaml")
    assert found.step.command == f"{env.python} -m pip install pyyaml"
    assert found.facts[0].startswith(f"`{env.python}` (Python 3.") and "has no module `yaml`" in found.facts[0]


def test_a_name_that_only_the_log_knows_is_never_installed(job):
    assert job("import zorblax").step.command is None


def test_a_new_package_may_not_lift_numpy_past_anothers_bound(job, env):
    env.add("numpy", "1.26.4")
    env.add("kiln", "1.0", requires=["numpy>=1.22,<2"])
    assert arguments(job("import cv2")) == ["opencv-python", "numpy<2,>=1.22"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("requirements.txt", b"# pins\r\n-r more.txt\r\nZorblax==2.1 \\\r\n  --hash=sha256:00\r\n"),
        ("requirements.txt", "zorblax==2.1\r\n".encode("utf-16")),
        ("pyproject.toml", b'[project]\ndependencies = ["zorblax==2.1", "zorblax==1; python_version < \'3\'"]'),
    ],
)
def test_the_projects_own_pin_is_used(job, write, name, content):
    write(name, content)
    assert arguments(job("import zorblax")) == ["zorblax==2.1"]


def test_a_module_of_another_interpreter_is_noticed(job, make_venv):
    other = make_venv("other")
    other.add("zorblax-core", "2.1", files={"zorblax.py": ""})
    found = job("import zorblax")
    assert f"zorblax-core 2.1 is installed for `{other.python}`" in found.facts[1]
    assert str(other.python) in found.step.text and arguments(found) == ["zorblax-core"]


def test_a_private_package_of_another_interpreter_is_not_fetched_by_its_name(job, make_venv):
    other = make_venv("other")
    (other.add("zorblax", "2.1") / "direct_url.json").write_text('{"url": "file:///src", "dir_info": {}}')
    step = job("import zorblax").step
    assert step.command is None and step.text.startswith(f"Run the job with `{other.python}`")


def test_the_projects_own_package_goes_on_the_path(job, env, write, tmp_path):
    write("datasets/loader.py")
    found = job("import datasets.loader", script="tools/train.py")
    assert "install nothing" in found.step.text and repairs(found, env, tmp_path, "tools/train.py")


def test_a_folder_of_logs_is_no_package(job, write):
    write("wandb/debug.log")
    assert arguments(job("import wandb", script="tools/train.py")) == ["wandb"]


@pytest.mark.parametrize(
    ("own", "source"),
    [
        ("rivet.py", USES_RIVET),
        ("rivet.py", "import rivet\nrivet.hammer"),
        ("rivet/__init__.py", "import kiln"),
        ("rivet.py", "import rivet.tools"),
        ("random.py", "import tempfile\ntempfile.mkdtemp(dir='.')"),
    ],
)
def test_a_file_that_hides_a_library_is_renamed(job, env, write, tmp_path, own, source):
    env.add("rivet", "1.0", files={"rivet/__init__.py": "hammer = 1", "rivet/tools.py": ""})
    env.add("kiln", "1.0", USES_RIVET)
    write(own, "size = 3")
    taken = write(f"my_{own}", "kept")
    found = job(source)
    assert "is imported in place of" in found.facts[0] and repairs(found, env, tmp_path)
    assert taken.read_text() == "kept"


def test_a_typo_in_importing_ones_own_module_is_no_shadow(job, env, write):
    env.add("rivet", "1.0", "hammer = 1")
    write("rivet.py", "size = 3")
    assert job("from rivet import sise").step.basis != "machine"


def test_a_folder_that_loses_to_a_package_gets_an_init(job, env, write, tmp_path):
    env.add("rivet", "1.0")
    write("rivet/mine.py")
    assert repairs(job("import rivet.mine"), env, tmp_path)


@pytest.mark.parametrize("lost", ["__init__.py", "hammer.py"])
def test_a_package_that_lost_its_files_is_installed_again(job, env, lost):
    env.add("rivet", "1.2", files={"rivet/__init__.py": "", f"rivet/{lost}": ""})
    (env.site / "rivet" / lost).unlink()
    assert arguments(job(USES_RIVET)) == ["--force-reinstall", "--no-deps", "rivet==1.2"]


def test_an_unmet_requirement_is_met_within_every_other_bound(job, env):
    env.add("rivet", "1.0", requires=["ore"])
    env.add("ore", "3.0")
    env.add("kiln", "2.0", USES_RIVET, ["rivet>=1.4", "rivet>=9; python_version < '3'", "rivet>=9; extra == 'x'"])
    env.add("anvil", "1.0", requires=["rivet>=0.5,<2", "ore<4"])
    found = job("import kiln")
    assert arguments(found) == ["rivet<2,>=1.4", "ore<4"] and "breaks" not in found.step.text
    assert found.facts == ("kiln 2.0 requires `rivet>=1.4`, but 1.0 is installed.",)
    assert found.versions == {"kiln": "2.0", "rivet": "1.0"}


def test_the_step_says_which_requirement_it_breaks(job, env):
    env.add("rivet", "1.0")
    env.add("kiln", "2.0", USES_RIVET, ["rivet>=2"])
    env.add("anvil", "1.0", requires=["rivet<2"])
    found = job("import kiln")
    assert arguments(found) == ["rivet>=2"] and found.step.text.endswith(
        "This breaks anvil 1.0, which requires `rivet<2`."
    )


def test_a_librarys_missing_requirements_are_installed_together(job, env):
    env.add("kiln", "2.0", "import zorblax, ore", ["zorblax-core>=2", "ore"])
    assert arguments(job("import kiln")) == ["zorblax-core>=2", "ore"]


@pytest.mark.parametrize(
    "source", ["open('absent.txt')", "{}['a']", "None.size", "import rivet; rivet.hammer(1, 2)[5]"]
)
def test_an_unmet_requirement_is_not_blamed_for_another_failure(job, env, source):
    env.add("rivet", "1.0", "def hammer(*sizes): return sizes")
    env.add("kiln", "2.0", f"def fire():\n    {source}", ["rivet>=2"])
    assert "install" not in (job("import kiln\nkiln.fire()").step.command or "")


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("Kiln requires version '3.1.0' or newer of 'rivet' (version '3.0' currently installed).", "rivet>=3.1.0"),
        (
            "rivet>=2.1,<2.5 is required for a normal functioning of this module, but found rivet==3.0.",
            "rivet<2.5,>=2.1",
        ),
        ("Kiln needs Rivet 2.4 or less", "rivet<2.5"),
        ("Fast mode needs more: pip install sentencepiece", "sentencepiece"),
        ("Fast mode needs more: pip install zorblax>=2", None),
    ],
)
def test_a_bound_in_the_message_counts_for_a_known_package(job, env, message, wanted):
    env.add("rivet", "3.0")
    env.add("kiln", "2.0", f"raise ImportError({message!r})")
    found = job("import kiln")
    assert arguments(found) == [wanted] if wanted else found.step.command is None


def test_an_extra_that_the_message_names_is_read_from_the_metadata(job, env):
    extras = ["ore>=2; extra == 'fast'", "rivet; extra == 'fast'", "anvil; extra == 'slow'"]
    env.add("kiln", "2.0", "raise ImportError('Run `pip install kiln[fast]`')", extras)
    assert arguments(job("import kiln")) == ["ore>=2", "rivet"]


def test_libraries_that_do_not_fit_are_both_upgraded(job, env):
    env.add("rivet", "3.1")
    env.add("kiln", "2.0", USES_RIVET, ["rivet>=2.0"])
    found = job("import kiln")
    assert arguments(found) == ["--upgrade", "kiln", "rivet"] and "`rivet<3`" in found.step.text


def test_the_release_tables_mend_it_from_the_side_that_breaks_nothing(job, env):
    env.add("huggingface-hub", "0.30.2")
    env.add("diffusers", "0.25.0", "from huggingface_hub import cached_download", ["huggingface-hub>=0.19.4"])
    found = job("import diffusers")
    assert arguments(found) == ["diffusers>=0.29"]
    assert found.versions == {"diffusers": "0.25.0", "huggingface_hub": "0.30.2"}
    env.add("kiln", "2.0", requires=["diffusers==0.25.0"])
    assert arguments(job("import diffusers")) == ["huggingface-hub<0.26", "diffusers==0.25.0"]


def test_an_upgrade_does_not_take_torch_along(job, env):
    env.add("torch", "2.4.0+cu118")
    env.add("rivet", "3.1")
    env.add("kiln", "2.0", USES_RIVET, ["rivet", "torch"])
    env.add("anvil", "1.0", requires=["torch<3"])
    assert arguments(job("import kiln")) == ["--upgrade", "kiln", "rivet", "torch==2.4.0+cu118"]


def test_a_caller_that_is_pinned_gets_the_provider_of_its_time(job, env):
    env.add("rivet", "3.1")
    env.add("kiln", "2.0", USES_RIVET, ["rivet>=2.0"])
    env.add("anvil", "1.0", requires=["kiln==2.0"])
    assert arguments(job("import kiln")) == ["rivet<3,>=2.0"]


@pytest.mark.parametrize(("passed", "is_mismatch"), [("heat=1", True), ("**settings", False)])
def test_a_refused_keyword_is_a_mismatch_only_if_the_library_wrote_it(job, env, passed, is_mismatch):
    env.add("rivet", "3.1", "def hammer(): pass")
    env.add("kiln", "2.0", f"import rivet\ndef fire(**settings):\n    rivet.hammer({passed})", ["rivet"])
    assert (job("import kiln\nkiln.fire(heat=1)").step.basis == "machine") == is_mismatch


def test_a_name_that_a_library_only_looks_up_for_the_user_is_no_mismatch(job, env):
    env.add("rivet", "3.1")
    env.add("kiln", "2.0", "import rivet\ndef make(name):\n    return getattr(rivet, name)", ["rivet"])
    assert job("import kiln\nkiln.make('hamer')").step.basis != "machine"


def test_a_library_that_cannot_import_itself_is_not_its_callers_fault(job, env):
    env.add("rivet", "3.1", files={"rivet/__init__.py": "from rivet.core import hammer", "rivet/core.py": ""})
    env.add("kiln", "2.0", "import rivet", ["rivet"])
    assert "kiln" not in (job("import kiln").step.command or "")


def test_a_library_that_misuses_an_unnamed_one_in_its_import_is_upgraded(job, env):
    env.add("kiln", "2.0", "import types\ntypes.ModuleType('lib').FLAG")
    assert arguments(job("import kiln")) == ["--upgrade", "kiln"]


def test_a_library_whose_override_no_longer_fits_is_the_one_to_keep_up(job, env):
    env.add("rivet", "3.1", "def run(tool):\n    tool.strike(1)")
    env.add(
        "kiln",
        "2.0",
        "import rivet\nclass Tool:\n    def strike(self): pass\ndef fire(): rivet.run(Tool())",
        ["rivet>=2"],
    )
    assert job("import kiln\nkiln.fire()").step.text.startswith("kiln 2.0 does not fit rivet 3.1.")


@pytest.mark.parametrize(
    ("name", "newest", "is_upgraded"), [("tongs", "3.7", True), ("hamer", "3.7", False), ("tongs", "3.99", False)]
)
def test_a_release_older_than_the_python_is_upgraded_for_a_name_that_is_no_typo(job, env, name, newest, is_upgraded):
    env.add("rivet", "3.1", "hammer = 1", headers=f"Classifier: Programming Language :: Python :: {newest}\n")
    assert (job(f"from rivet import {name}").step.command or "").endswith("--upgrade rivet") == is_upgraded


def test_an_optional_requirement_that_the_message_mentions_is_installed(job, env):
    env.add(
        "kiln", "2.0", "def fire(): raise Exception('No driver: ore. Did you install one?')", ["ore>=2; extra == 'x'"]
    )
    assert arguments(job("import kiln\nkiln.fire()")) == ["ore>=2"]


def test_a_module_that_has_been_installed_since_changes_no_package(seen, env):
    env.add("kiln", "2.0", "import rivet")
    log = subprocess.run([env.python, "-c", "import kiln"], capture_output=True, text=True).stderr
    env.add("rivet", "3.1")
    found = seen(log, env.python)
    assert "`rivet` is there now" in found.facts[0] and found.step.basis != "machine"


def test_missing_metadata_is_a_missing_package(job):
    assert arguments(job("import importlib.metadata\nimportlib.metadata.version('tqdm')")) == ["tqdm"]


def test_the_users_own_wrong_name_changes_no_package(job, env):
    env.add("rivet", "3.1")
    found = job(USES_RIVET)
    assert found.step.basis != "machine" and found.facts[0].endswith("has rivet 3.1.")


def test_a_library_that_is_too_old_or_too_new_for_the_python_is_replaced(job, env):
    env.add(
        "kiln", "2.0", "from collections import Mapping", headers="Classifier: Programming Language :: Python :: 3.8\n"
    )
    env.add("anvil", "5.0", "from typing import Future", headers="Requires-Python: >=3.99\n")
    assert [arguments(job(f"import {name}")) for name in ("kiln", "anvil")] == [["kiln>2.0"], ["anvil!=5.0"]]


def test_an_interpreter_that_only_the_log_names_is_not_run(failing, env, seen, write):
    env.add("kiln", "2.0", "import yaml")
    log = subprocess.run([env.python, "-c", "import kiln"], capture_output=True, text=True).stderr
    write(env.site / "mark.pth", f"import os; os.mkdir({str(env.prefix / 'was run')!r})")
    found = seen(log)
    assert "--python" in found.facts[0] and found.step.basis != "machine" and not (env.prefix / "was run").exists()


def test_nothing_of_the_projects_is_imported_or_written(job, write, tmp_path):
    for name in ("json", "ast", "re", "yaml_like"):
        write(f"{name}.py", "open('was run', 'w')")
    assert job("import yaml").step.command
    assert not (tmp_path / "was run").exists() and not (tmp_path / "__pycache__").exists()


@pytest.mark.parametrize(
    ("given", "fitted"),
    [
        ('install -U "Rivet>=2"', "install --upgrade 'rivet<3,>=2'"),
        ("install -r requirements.txt", "install -r requirements.txt"),
        ("install rivet --index-url https://example.org/x", "install rivet --index-url https://example.org/x"),
    ],
)
def test_an_entrys_command_is_fitted_to_the_environment(tracekb, env, write, tmp_path, given, fitted):
    env.add("kiln", "2.0", requires=["rivet<3"])
    write(
        "team/loom-jammed.md",
        '+++\ntitle = "The loom is jammed"\nrole = "cause"\naction = "fix"\n'
        f"signatures = ['the loom has jammed its shuttle']\ncommand = 'python -m pip {given}'\n+++\nIt stuck.\n\n"
        "## Example\n```text\nError: the loom has jammed its shuttle\n```\n\n## Fix\n1. Install a new rivet.\n",
    )
    flags = ("--json", "--entries", "team", "--here", "--python", env.python)
    done = tracekb("match", *flags, input="RuntimeError: the loom has jammed its shuttle", cwd=tmp_path)
    assert json.loads(done.stdout)["step"]["command"] == f"{env.python} -m pip {fitted}"


def test_a_uv_environment_gets_uvs_command(job, env, write, tmp_path):
    with (env.prefix / "pyvenv.cfg").open("a") as file:
        file.write("uv = 0.9.0\n")
    write("tools/uv").chmod(0o755)
    on_path = {"PATH": str(tmp_path / "tools")}
    assert job("import yaml", variables=on_path).step.command == f"uv pip install --python {env.python} pyyaml"
    write("uv.lock")
    assert job("import yaml", variables=on_path).step.command == f"uv add --project {tmp_path} pyyaml"


def test_conda_changes_what_it_installed_under_its_own_name_and_pip_the_rest(job, env, write):
    record = {"name": "python-rivet", "url": "https://example.org/t/secret/conda-forge/noarch/python-rivet-1.0-0.conda"}
    write(
        ".venv/conda-meta/python-rivet-1.0-0.json", json.dumps({**record, "files": ["lib/rivet-1.0.dist-info/RECORD"]})
    )
    env.add("kiln", "2.0", USES_RIVET, ["rivet>=2"])
    env.add("rivet", "1.0", installer="conda")
    command = job("import kiln", variables={"PATH": ""}).step.command
    assert command == f"conda install --yes --prefix {env.prefix} --channel=conda-forge 'python-rivet>=2'"
    env.add("rivet", "1.0", installer="pip")
    assert job("import kiln").step.command == f"{env.python} -m pip install 'rivet>=2'"
