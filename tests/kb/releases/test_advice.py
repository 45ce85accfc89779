"""The steps that the bundled tables give. The releases here are those of the libraries' own release notes."""

import re
import subprocess
import sys

import pytest

import tracekb
from tracekb._diagnosis.step import MAX_WORDS
from tracekb._releases import store
from tracekb._releases.advising import WORDINGS, remedy_for
from tracekb._releases.libraries import PACKAGES
from tracekb._tracebacks.owners import package_of

BASE = tracekb.load()
CACHED_DOWNLOAD = "ImportError: cannot import name 'cached_download' from 'huggingface_hub'"


def log(error, *frames, python="3.11", listed=""):
    """A frame is `path: code`, and a path with a folder lies in site-packages."""
    lines = [listed, "Traceback (most recent call last):"] if frames else [listed]
    for frame in frames:
        path, _, code = frame.partition(": ")
        folder = f"/v/lib/python{python}/site-packages" if "/" in path else "/app"
        lines += [f'  File "{folder}/{path}", line 7, in run', f"    {code}"]
    return "\n".join([*lines, error, ""])


def step_of(text):
    step = BASE.match(text).step
    assert len(step.text.split()) <= MAX_WORDS
    return step


def installs(step):
    return step.command and step.command.removeprefix("python -m pip install ").replace('"', "")


@pytest.mark.parametrize("wording", WORDINGS, ids=lambda wording: wording.example[:40])
def test_each_wording_fits_its_example(wording):
    assert wording.words in wording.example and re.search(wording.pattern, wording.example)


@pytest.mark.parametrize(
    ("error", "words", "requirement"),
    [
        (CACHED_DOWNLOAD, "diffusers to 0.29", "huggingface_hub<0.26"),
        ("ImportError: cannot import name 'load_metric' from 'datasets'", "`evaluate.load`", "datasets<3.0"),
        (
            "ImportError: cannot import name 'Conv1D' from 'transformers.modeling_utils'",
            "Import it from",
            "transformers<",
        ),
        ("ModuleNotFoundError: No module named 'transformers.modeling_layers'", "4.52", "transformers>=4.52"),
        ("ModuleNotFoundError: No module named 'torch._six'", "torch 2.0 removed", "torch<2.0"),
        ("AttributeError: module 'torch' has no attribute 'compile'", "came in torch 2.0", "torch>=2.0"),
        ("AttributeError: module 'numpy' has no attribute 'float'.", "`float`", "numpy<1.24"),
        ("AttributeError: `np.Inf` was removed in the NumPy 2.0 release.", "`np.inf`", "numpy<2.0"),
        ("AttributeError: module 'PIL.Image' has no attribute 'ANTIALIAS'", "LANCZOS", "pillow<10.0"),
        ("AttributeError: module 'jax' has no attribute 'tree_map'", "`jax.tree.map`", "jax<0.6"),
        ("TypeError: permutation() got an unexpected keyword argument 'out_sharding'", "jax 0.6", "jax>=0.6"),
        ("AttributeError: 'coo_array' object has no attribute 'getformat'", "scipy 1.14 removed", "scipy<1.14"),
        ("AttributeError: 'DataFrame' object has no attribute 'append'", "concat", "pandas<2.0 numpy<2"),
        ("AttributeError: 'DynamicCache' object has no attribute 'get_max_length'", "4.49", "<4.49"),
        (
            "AttributeError: 'DecisionTreeClassifier' object has no attribute 'monotonic_cst'",
            "saved",
            "scikit-learn<1.4",
        ),
        (
            "AttributeError: 'AcmeForCausalLM' object has no attribute 'all_tied_weights_keys'",
            "5.0",
            "transformers<5.0",
        ),
        ("TypeError: LoraConfig.__init__() got an unexpected keyword argument 'use_dora'", "0.9", "peft>=0.9"),
        (
            "TypeError: SFTConfig.__init__() got an unexpected keyword argument 'evaluation_strategy'",
            "`eval_strategy`",
            "transformers<",
        ),
        (
            "TypeError: __init__() got an unexpected keyword argument 'evaluation_strategy'",
            "`eval_strategy`",
            "transformers",
        ),
        (
            "TypeError: Trainer.__init__() got an unexpected keyword argument 'gpus'",
            "2.0 removed",
            "pytorch-lightning<2.0",
        ),
        ("TypeError: hf_hub_download() got an unexpected keyword argument 'use_auth_token'", "`token`", "<1.0"),
        (
            "TypeError: LlamaForCausalLM.__init__() got an unexpected keyword argument 'attn_implementation'",
            "4.36",
            "transformers>=4.36",
        ),
        (
            "TypeError: AcmeTokenizer._pad() got an unexpected keyword argument 'padding_side'",
            "`padding_side=None`",
            "transformers<4.45",
        ),
        (
            "TypeError: LlamaAttention.forward() missing 1 required positional argument: 'position_embeddings'",
            "4.48",
            "transformers<4.48",
        ),
        (
            "ValueError: The checkpoint has model type `qwen3` but Transformers does not recognize this architecture.",
            "4.51",
            "transformers>=4.51",
        ),
        ("ValueError: Model architectures ['Gemma2ForCausalLM'] are not supported for now.", "0.5.1", "vllm>=0.5.1"),
        (
            "ImportError: tokenizers>=0.19,<0.20 is required for a normal functioning of this module",
            "restart",
            "tokenizers>=0.19,<0.20",
        ),
        ("ImportError: Numba needs NumPy 2.0 or less. Got NumPy 2.1.", "numpy<2.1", "numpy<2.1"),
        ("RuntimeError: The NVIDIA driver on your system is too old (found version 11040).", "525", "torch<2.1"),
        (
            "RTX 5090 with CUDA capability sm_120 is not compatible with the current PyTorch installation.",
            "sm_120",
            "torch>=2.8",
        ),
        (
            "RuntimeError: module compiled against API version 0x10 but this version of numpy is 0xe",
            "1.23",
            "numpy>=1.23,<2",
        ),
        (
            "ImportError: /v/flash_attn_2_cuda.so: undefined symbol: _ZN3c104cuda9SetDeviceEi",
            "anew",
            "--no-build-isolation",
        ),
    ],
)
def test_the_message_alone_names_the_release(error, words, requirement):
    step = step_of(error)
    assert step.basis == "releases" and words in step.text and requirement in installs(step)


def test_a_library_that_stopped_using_the_name_is_upgraded():
    frame = "diffusers/utils/dynamic_modules_utils.py: from huggingface_hub import cached_download"
    diagnosis = BASE.match(log(CACHED_DOWNLOAD, "train.py: import diffusers", frame, listed="diffusers==0.25.0"))
    assert (installs(diagnosis.step), diagnosis.versions) == ("diffusers>=0.29", {"diffusers": "0.25.0"})
    other_way = remedy_for(diagnosis.root, {"huggingface_hub": "0.30.1"}.get).otherwise
    assert other_way.command("/my env/python") == "'/my env/python' -m pip install \"huggingface_hub<0.26\" diffusers"


def test_an_old_provider_is_upgraded_and_not_its_caller():
    error = "ImportError: cannot import name 'clear_device_cache' from 'accelerate.utils.memory'"
    step = step_of(log(error, "peft/utils/other.py: from accelerate.utils.memory import clear_device_cache"))
    assert installs(step) == "accelerate>=0.32 peft"


def test_the_users_own_call_gets_the_edit_with_its_place():
    error = "TypeError: Trainer.__init__() got an unexpected keyword argument 'tokenizer'"
    step = step_of(log(error, "train.py: Trainer(model, tokenizer=t)"))
    assert "`processing_class` in its place in `train.py:7`" in step.text and "<5.0" in step.command


def test_the_users_override_gets_the_signature():
    error = "TypeError: Mine.compute_loss() got an unexpected keyword argument 'num_items_in_batch'"
    step = step_of(log(error, "transformers/trainer.py: self.compute_loss(m, x, num_items_in_batch=n)"))
    assert "`num_items_in_batch=None`" in step.text
    assert "`self, model, inputs, return_outputs, num_items_in_batch`" in step.text


@pytest.mark.parametrize(("installed", "requirement"), [("0.4.7", "trl>=0.7.10,<0.26"), ("1.2.0", "trl<0.26")])
def test_the_installed_version_tells_the_side(installed, requirement):
    error = "ImportError: cannot import name 'setup_chat_format' from 'trl'"
    assert installs(step_of(log(error, listed=f"trl {installed}"))) == requirement


def test_a_release_that_this_python_cannot_install_is_no_command():
    step = step_of(log("AttributeError: module 'numpy' has no attribute 'float'", "acme/a.py: np.float", python="3.12"))
    assert step.command is None and "Python 3.12" in step.text


def test_a_moved_name_is_offered_from_a_public_module():
    error = "ModuleNotFoundError: No module named 'huggingface_hub.utils._errors'"
    named = step_of(log(error, "a.py: from huggingface_hub.utils._errors import GatedRepoError"))
    assert "from `huggingface_hub.errors`" in named.text
    assert "import from" not in step_of(error).text.lower()


def test_a_name_that_no_release_had_blames_no_version():
    step = step_of(log("AttributeError: module 'torch.nn' has no attribute 'Linaer'", "a.py: nn.Linaer(1, 1)"))
    assert "`Linear`" in step.text and step.command is None


def test_a_name_that_the_installed_release_has_blames_no_version():
    step = step_of(log(CACHED_DOWNLOAD, listed="huggingface_hub 0.20.3"))
    assert "huggingface_hub 0.20.3 has" in step.reason and "Restart" in step.text and step.command is None


def test_a_release_beyond_the_tables_is_said_to_be_so():
    step = step_of(log("ImportError: cannot import name 'Zzyzx' from 'peft'", listed="peft 99.0.0"))
    assert "newer than tracekb's tables" in step.text and step.command is None


def test_an_extension_is_matched_to_the_installed_torch():
    step = step_of(
        log("RuntimeError: operator torchvision::nms does not exist", listed="torch 2.4.1\ntorchvision 0.20.0")
    )
    assert installs(step) == "torchvision==0.19.1"


def test_libraries_from_different_years_are_pinned_to_one_time():
    frames = "train.py: t.train()", "trl/a.py: a()", "trl/b.py: b()", "transformers/trainer.py: rows['ids']"
    step = step_of(log("TypeError: list indices must be integers", *frames, listed="trl 0.8.6\ntransformers 4.57.1"))
    assert installs(step) == "transformers<4.40.1 trl"


@pytest.mark.parametrize(
    "text",
    [
        "ImportError: cannot import name 'load_metric' from 'datasets' (/app/datasets/__init__.py)",
        "ModuleNotFoundError: No module named 'torch._C._distributed_c10d'; 'torch._C' is not a package",
        "ModuleNotFoundError: No module named 'peft'",
        "AttributeError: 'DataParallel' object has no attribute 'generate'",
        "AttributeError: partially initialized module 'torch' has no attribute 'compile'",
        "ImportError: evil-package>=1.0 is required for a normal functioning of this module",
        log("TypeError: train() got an unexpected keyword argument 'resume'", "a.py: train(resume=1)"),
        log("AttributeError: 'Trainer' object has no attribute 'tokenizer'", "a.py: self.tokenizer(x)"),
        log("TypeError: 'int' object is not callable", "trl/a.py: a()", "transformers/b.py: b()", "a.py: f()"),
    ],
)
def test_what_no_release_explains_gets_no_such_step(text):
    assert step_of(text).basis != "releases"


@pytest.mark.parametrize(
    ("file", "package"),
    [
        ("/work/transformers/src/transformers/models/llama/modeling_llama.py", "transformers"),
        ("/vllm-workspace/vllm/engine/llm_engine.py", "vllm"),
        ("/work/datasets-main/src/datasets/load.py", "datasets"),
        ("/work/transformers/examples/pytorch/run_clm.py", None),
        ("/work/peft/finetune.py", None),
        ("/work/detector/src/datasets/builder.py", None),
        ("/home/ray/train/loop.py", None),
    ],
)
def test_a_clone_is_known_by_its_modules(file, package):
    assert package_of(file) == package


def test_the_tables_cover_the_list_and_fit_the_wheel():
    assert {path.stem for path in store.FOLDER.glob("*.xz")} == {*PACKAGES, "names"}
    assert sum(path.stat().st_size for path in store.FOLDER.rglob("*.xz")) <= 8_000_000


def test_another_kind_of_error_reads_no_table():
    script = """
import sys, tracekb
for error in ("RuntimeError: CUDA out of memory.", "KeyError: 'label'", "TypeError: 'int' object is not callable"):
    tracekb.load().match(error)
assert "tracekb._releases.store" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_name_that_no_release_has_is_not_swapped_for_another_that_only_looks_alike(bundled):
    text = bundled.match("ImportError: cannot import name 'StableDiffusionInkwashPipeline' from 'diffusers'").step.text
    assert "modified diffusers" in text and "Inpaint" not in text


def test_a_name_with_several_definitions_is_offered_from_the_package_that_chose_one(bundled):
    step = bundled.match("ImportError: cannot import name 'load_image' from 'diffusers'").step
    assert step.text == "Import `load_image` from `diffusers.utils`."


def test_a_pin_for_a_paste_without_frames_says_that_the_caller_may_be_a_package(bundled):
    text = bundled.match("AttributeError: module 'scipy.misc' has no attribute 'central_diff_weights'").step.text
    assert "upgrade that" in text


@pytest.mark.parametrize(
    ("module", "typo", "meant"),
    [
        ("torch.utils.data", "Dataloader", "DataLoader"),
        ("torch.utils.data", "DataSet", "Dataset"),
        ("accelerate", "Accelerater", "Accelerator"),
        ("transformers", "pipline", "pipeline"),
        ("transformers", "Trainr", "Trainer"),
        ("datasets", "load_datasets", "load_dataset"),
    ],
)
def test_a_typo_gets_the_name_that_was_meant_and_not_a_module_like_it(module, typo, meant):
    error = f"ImportError: cannot import name '{typo}' from '{module}'"
    step = step_of(log(error, f"train.py: from {module} import {typo}"))
    assert step.text.endswith(f"the nearest in `{module}` is `{meant}`.")
