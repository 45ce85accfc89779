"""The Dockerfile as text. `.ci/container` builds it, and runs `tests/container.py` on the image."""

import subprocess
import sys
from pathlib import Path

from service.running import ROOT

DOCKERFILE = ROOT / "Dockerfile"


def instructions(text):
    lines = text.replace("\\\n", " ").splitlines()
    return [line.split(maxsplit=1) for line in lines if line and not line.startswith("#")]


def test_hadolint_finds_nothing():
    result = subprocess.run([Path(sys.executable).with_name("hadolint"), DOCKERFILE], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


def test_the_image_runs_as_a_numbered_user_other_than_root():
    assert int(dict(instructions(DOCKERFILE.read_text()))["USER"].partition(":")[0]) > 0
