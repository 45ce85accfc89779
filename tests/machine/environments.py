"""Breaks real environments, runs the command that tracekb prints as it stands, and runs the job again.

`.ci/machine` starts this. It installs from the package index and from conda-forge. Names as arguments choose cases.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

TRACEKB = str(Path(sys.executable).with_name("tracekb"))
WANTED_SHARE = 0.9
OLD_PYTHON, NEW_PYTHON = "3.7", "3.13"


class Case(NamedTuple):
    """`packages` are installed together. `forced` ones follow without regard to requirements, and `removed` ones go."""

    job: str
    packages: str = ""
    forced: str = ""
    removed: str = ""
    tool: str = "pip"
    python: str = ""
    files: tuple[tuple[str, str], ...] = ()
    shell: str = ""


FLASK = "import flask; flask.Flask('a')"
CASES = {
    # A module is missing.
    "missing": Case("import yaml"),
    "missing-uv": Case("import dateutil.parser", tool="uv"),
    "missing-uv-project": Case("import attr", tool="uv project"),
    "missing-conda": Case("import yaml", tool="conda"),
    "missing-old-python": Case("import bs4", python=OLD_PYTHON),
    "missing-no-pip": Case("import six", removed="pip"),
    "missing-in-a-namespace": Case("from google.protobuf import message", "google-auth"),
    "missing-by-the-project": Case("import cowsay", files=(("requirements.txt", "cowsay==5.0  # the old one\n"),)),
    "missing-dependency": Case("import requests", "requests", removed="idna"),
    "missing-extra": Case("import httpx; httpx.Client(http2=True)", "httpx"),
    "missing-optional": Case("import pandas; pandas.DataFrame({'a': [1]}).to_excel('a.xlsx')", "pandas", tool="uv"),
    "other-interpreter": Case("import art", shell="uv venv -q other && uv pip install -q --python other art"),
    "dropped-distutils": Case("import distutils.version", python=NEW_PYTHON),
    "dropped-pkg-resources": Case("import pkg_resources", tool="uv"),
    "lost-files": Case("import toolz.curried", "toolz", shell="rm -r .venv/lib/*/site-packages/toolz/curried"),
    "own-package": Case("import shop.carts", files=(("src/shop/__init__.py", ""), ("src/shop/carts.py", ""))),
    # A file hides a library.
    "shadowed-library": Case("import yaml; yaml.safe_load('a: 1')", "pyyaml", files=(("yaml.py", "PATH = 'a.yaml'"),)),
    "shadowed-standard-library": Case("import tempfile; tempfile.mkdtemp(dir='.')", files=(("random.py", "A = 1"),)),
    "shadowed-dependency": Case("import requests", "requests", files=(("certifi.py", "A = 1"),)),
    "shadowed-folder": Case("from click.mine import A", "click", files=(("click/mine.py", "A = 1"),)),
    # A declared requirement is not met.
    "too-old": Case(FLASK, "flask==3.0.3", "werkzeug==2.0.3"),
    "too-old-uv": Case("import pydantic; pydantic.BaseModel", "pydantic==2.9.2", "typing-extensions==4.1.1", tool="uv"),
    "too-old-in-conda": Case(FLASK, "flask=3", "jinja2==2.11.3", tool="conda"),
    "too-new": Case("import botocore.session", "botocore==1.27.0", "urllib3==2.2.3"),
    "too-new-several": Case(
        FLASK, "flask==1.1.4 markupsafe==2.0.1", "jinja2==3.1.4 itsdangerous==2.2.0 werkzeug==3.0.4"
    ),
    "too-new-for-the-project": Case(
        "from werkzeug.security import safe_str_cmp", "werkzeug==3.0.4", files=(("requirements.txt", "werkzeug<2.1"),)
    ),
    "too-new-for-python": Case(
        "import tabulate, more_itertools",
        "tabulate",
        python=OLD_PYTHON,
        shell="uv pip install -q --python-version 3.11 --target .venv/lib/python3.7/site-packages more-itertools==10.5",
    ),
    # Library against library, with every declared requirement met.
    "flask-werkzeug": Case(FLASK, "flask==2.0.1 werkzeug==3.0.4"),
    "flask-werkzeug-conda": Case(FLASK, "flask=2.1 werkzeug=3.0", tool="conda"),
    "flask-held": Case(FLASK, "flask==2.1.3 werkzeug==3.0.4", files=(("requirements.txt", "flask==2.1.3"),)),
    "jinja2-markupsafe": Case("import jinja2", "jinja2==2.11.3 markupsafe==2.1.5", tool="uv"),
    "jinja2-markupsafe-old-python": Case("import jinja2", "jinja2==2.11.3 markupsafe==2.1.5", python=OLD_PYTHON),
    "toolbelt-urllib3": Case("import requests_toolbelt", "requests-toolbelt==0.10.1 urllib3==2.2.3"),
    "openai-httpx": Case("import openai; openai.OpenAI(api_key='none')", "openai==1.40.0 httpx==0.28.1", tool="uv"),
    "starlette-httpx": Case(
        "from starlette.testclient import TestClient; TestClient(None)", "starlette==0.27.0 httpx==0.28.1"
    ),
    "environs-marshmallow": Case("import environs", "environs==9.5.0 marshmallow==4.0.0"),
    "pyopenssl-cryptography": Case("import OpenSSL", "pyopenssl==22.0.0 cryptography==42.0.8"),
    "pandas-numpy": Case("import pandas", "pandas==2.0.3 numpy==2.1.3", tool="uv"),
    "tensorboardx-protobuf": Case("import tensorboardX", "tensorboardx==2.4 protobuf==4.25.5 six", tool="uv"),
    "too-old-for-python": Case("import networkx", "networkx==2.3"),
    "gensim-scipy": Case("import gensim", "gensim==4.3.2 scipy==1.13.1 numpy==1.26.4", tool="uv"),
    "diffusers-hub": Case("import diffusers", "diffusers==0.25.0 huggingface-hub==0.30.2", tool="uv"),
    # The job's own code against a library.
    "job-too-new": Case("from huggingface_hub import InferenceClient", "huggingface-hub==0.13.4", tool="uv"),
    "job-too-new-unknown-library": Case("from more_itertools import batched", "more-itertools==8.14.0", tool="uv"),
    # The caller has no newer release, which nothing on the machine can show.
    "abandoned": Case("import flask_script", "flask-script==2.0.6 flask==3.0.3"),
}


def shell(command, folder, check=True):
    done = subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, text=True, timeout=600)
    assert not (check and done.returncode), f"{command}\n{done.stdout}{done.stderr}"
    return done


def build(case, folder, pythons):
    """uv fills every environment, for speed. What tracekb sees is which tool made it."""
    python = sys.executable
    if case.python:
        python = pythons / case.python / "bin" / "python"
        if not python.exists():
            shell(f"micromamba create -qy -p {pythons / case.python} -c conda-forge python={case.python}", folder)
    make = {
        "pip": f"{python} -m venv --without-pip .venv",
        "uv": f"uv venv -q --python {python} .venv",
        "uv project": f"uv init -q --bare --name job --python {python} && uv sync -q --python {python}",
        "conda": f"micromamba create -qy -p ./.venv -c conda-forge python=3.11 pip {case.packages}",
    }
    shell(make[case.tool], folder)
    uv, packages = "uv pip {} -q --python .venv/bin/python {}".format, "pip " * (case.tool == "pip") + case.packages
    if packages and case.tool != "conda":
        shell(uv("install", packages), folder)
    if case.forced:
        shell(uv("install", f"--no-deps {case.forced}"), folder)
    if case.removed:
        shell(uv("uninstall", case.removed), folder)
    for name, text in (("job.py", case.job), *case.files):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    shell(case.shell, folder)


def complaints(folder):
    lines = shell("uv pip check --python .venv/bin/python", folder, check=False).stderr.splitlines()
    return {line for line in lines if line.startswith("The package")}


def outcome(case, folder, pythons, is_watched=False):
    """What went wrong, or None, and the step, which `run` gives if the job `is_watched` and else `match --here`."""
    build(case, folder, pythons)
    job = ".venv/bin/python job.py"
    assert shell(f"{job} 2> job.log", folder, check=False).returncode, "the job does not fail"
    before = complaints(folder)
    if is_watched:
        shell(f"{TRACEKB} run --json answer.json -- {job}", folder, check=False)
    else:
        shell(f"{TRACEKB} match --json --here --python .venv/bin/python job.log > answer.json", folder, check=False)
    step = json.loads((folder / "answer.json").read_text())["step"]
    if not step or not step["command"]:
        return f"no command for: {(folder / 'job.log').read_text().splitlines()[-1]}", step
    if (again := shell(f"{step['command']} && {job}", folder, check=False)).returncode:
        return f"still broken: {again.stderr.strip().splitlines()[-1:]}", step
    if (broken := complaints(folder) - before) and "This breaks" not in step["text"]:
        return f"broke without saying so: {broken}", step
    return None, step


def main(names):
    os.environ.pop("VIRTUAL_ENV", None)
    repaired = 0
    with tempfile.TemporaryDirectory() as pythons:
        for number, name in enumerate(names):
            with tempfile.TemporaryDirectory() as folder:
                problem, step = outcome(CASES[name], Path(folder), Path(pythons), is_watched=number % 2 == 0)
            repaired += problem is None
            print(f"{name}: {problem or 'repaired'}", flush=True)
            if step:
                print(f"    {step['text']}\n    $ {step['command']}".replace(f"{folder}/", ""), flush=True)
    print(f"{repaired} of {len(names)} environments were repaired")
    return repaired < WANTED_SHARE * len(names)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(CASES)))
