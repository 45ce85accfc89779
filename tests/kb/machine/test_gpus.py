"""Against a stand-in for NVML's functions. The errors and the structures are nvidia-ml-py's own."""

import os
import subprocess
import sys
import time

import pynvml
import pytest

from tracekb._machine.model import Peaks

GIB = 2**30
OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 80.00 GiB"


@pytest.fixture
def install_cards(monkeypatch):
    def install(*holders, cuda=12040):
        """An 80 GiB card for each mapping from pid to GiB."""
        functions = {
            "Init": lambda: None,
            "Shutdown": lambda: None,
            "DeviceGetCount": lambda: len(holders),
            "DeviceGetHandleByIndex": lambda number: number,
            "DeviceGetUUID": lambda card: f"GPU-{card}abc",
            "DeviceGetName": lambda _: "NVIDIA H100",
            "DeviceGetMemoryInfo": lambda card: pynvml.c_nvmlMemory_t(
                80 * GIB, (80 - sum(holders[card].values())) * GIB
            ),
            "DeviceGetComputeRunningProcesses": lambda card: [
                pynvml.c_nvmlProcessInfo_t(pid, size * GIB) for pid, size in holders[card].items()
            ],
            "SystemGetCudaDriverVersion": lambda: cuda,
            "SystemGetDriverVersion": lambda: "550.54",
        }
        for name, function in functions.items():
            monkeypatch.setattr(pynvml, f"nvml{name}", function)

    return install


@pytest.fixture
def neighbour():
    with subprocess.Popen(
        [sys.executable, "-c", "input()", "serve.py", "--key=hunter2"], stdin=subprocess.PIPE
    ) as other:
        yield other.pid
        other.kill()


def test_without_a_driver_the_diagnosis_stands(seen, monkeypatch):
    def absent():
        raise pynvml.NVMLError(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)

    monkeypatch.setattr(pynvml, "nvmlInit", absent)
    found = seen(OOM)
    assert found.lead.id == "cuda-out-of-memory" and found.facts == ()


def test_the_holder_of_the_jobs_card_is_named_and_a_free_card_offered(seen, install_cards, neighbour):
    install_cards({}, {}, {neighbour: 70})
    found = seen(OOM, variables={"CUDA_VISIBLE_DEVICES": "GPU-2a,1"})
    assert found.facts[0] == "The machine has 3 × `NVIDIA H100` (80.0 GiB), and driver 550.54 supports CUDA up to 12.4."
    assert f"70.0 GiB of GPU 2's 80.0 GiB is held by process {neighbour} (" in found.step.text
    assert "serve.py" in found.step.text and "CUDA_VISIBLE_DEVICES=1" in found.step.text
    assert "hunter2" not in str(found.to_dict())


def test_the_jobs_own_memory_and_a_small_holder_give_no_step(seen, install_cards, neighbour):
    install_cards({os.getpid(): 70, neighbour: 1})
    assert seen(OOM).step.basis != "machine"
    install_cards({neighbour: 70})
    assert seen(OOM, peaks=Peaks(time.time() - 60)).step.basis != "machine"


def test_hidden_and_missing_cards(seen, install_cards):
    install_cards({}, {})
    hidden = seen("RuntimeError: No CUDA GPUs are available", variables={"CUDA_VISIBLE_DEVICES": "4,0"})
    assert "hides every card" in hidden.step.text
    assert "highest device is `cuda:1`" in seen("RuntimeError: CUDA error: invalid device ordinal").step.text


@pytest.mark.parametrize(
    ("build", "advice"), [("'13.0'", "needs a driver for CUDA 13"), ("None", "without CUDA"), ("'12.8'", None)]
)
def test_the_driver_is_held_against_the_installed_build(seen, install_cards, env, build, advice):
    install_cards({})
    env.add("torch", "2.9.0", files={"torch/version.py": f"cuda: Optional[str] = {build}\n"})
    step = seen("RuntimeError: The NVIDIA driver on your system is too old (found version 12040).", env.python).step
    assert advice in step.text if advice else step.basis != "machine"
