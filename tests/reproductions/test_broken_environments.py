"""Environments that are really broken. Each must work after the step's command has been run as it is printed."""

import os
import shutil
import subprocess
import venv

import pytest

pytestmark = pytest.mark.skipif(
    os.environ.get("TRACEKB_REPRODUCE_ALL") != "1", reason="installs packages, so only .ci/reproductions runs it"
)

GEMMA = """\
import pathlib, transformers
pathlib.Path("config.json").write_text('{"model_type": "gemma"}')
transformers.AutoConfig.from_pretrained(".")"""

# What to install, one `pip install` for each string, and the job.
TOO_NEW = {
    "a removed function": (["huggingface_hub==0.26.5"], "from huggingface_hub import cached_download"),
    "a removed class": (["huggingface_hub==1.0.1"], "from huggingface_hub import HfFolder"),
    "an old caller": (["diffusers==0.25.0 huggingface_hub==0.26.5"], "import diffusers"),
    "a removed constant": (["pillow==10.4.0"], "from PIL import Image\nImage.ANTIALIAS"),
    "a removed alias": (["numpy==1.26.4"], "import numpy as np\nnp.float"),
    "a name that NumPy 2 removed": (["numpy==2.1.3"], "import numpy as np\nnp.Inf"),
    "a removed method": (["pandas==2.2.3"], "import pandas as pd\npd.DataFrame().append({'a': 1}, ignore_index=True)"),
    "a build for NumPy 1": (["pandas==2.0.3 numpy==2.1.3"], "import pandas"),
    "a removed module": (["gymnasium==1.0.0"], "import gymnasium.wrappers.frame_stack"),
    "a rewritten library": (["pydantic==2.9.2"], "from pydantic.fields import ModelField"),
}
TOO_OLD = {
    "a new module": (["huggingface_hub==0.20.3"], "import huggingface_hub.errors"),
    "a new keyword": (["pillow==9.5.0"], "from PIL import ImageFont\nImageFont.load_default(size=12)"),
    "a new function": (["numpy==1.26.4"], "import numpy as np\nnp.unique_values(np.ones(2))"),
    "a new method": (["pydantic==1.10.13"], "import pydantic\npydantic.BaseModel.model_json_schema"),
    "a new model type": (["transformers==4.37.2"], GEMMA),
    "a stated requirement": (["transformers==4.40.2", "tokenizers==0.15.2"], "import transformers"),
}
CASES = TOO_NEW | TOO_OLD


@pytest.fixture(scope="module")
def empty_environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    venv.create(folder, with_pip=True, symlinks=True)
    return folder


@pytest.mark.parametrize("case", CASES)
def test_the_command_mends_the_environment(bundled, empty_environment, tmp_path, case):
    installs, job = CASES[case]
    environment = shutil.copytree(empty_environment, tmp_path / "venv", symlinks=True)
    variables = os.environ | {"PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}", "PIP_COMPILE": "false"}

    def shell(command):
        return subprocess.run(command, shell=True, cwd=tmp_path, env=variables, capture_output=True, text=True)

    for packages in installs:
        shell(f"python -m pip install {packages}").check_returncode()
    (tmp_path / "job.py").write_text(job)
    broken = shell("python job.py")
    assert broken.returncode != 0

    step = bundled.match(broken.stderr).step
    assert (step.basis, bool(step.command)) == ("releases", True), broken.stderr
    install = shell(step.command)
    assert install.returncode == 0, f"{step.command}\n{install.stderr}"
    mended = shell("python job.py")
    assert mended.returncode == 0, f"{step.command}\n{mended.stderr}"
    shutil.rmtree(environment)
