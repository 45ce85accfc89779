"""Tables that tell a job's framework, launcher, scheduler and phase. In each, the first row that fits counts."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tracekb._diagnosis.failure import Frame


class Trait(NamedTuple):
    """`folders` are parts of a frame's path, and `words` are what the program prints."""

    name: str
    folders: tuple[str, ...]
    words: tuple[str, ...] = ()


# Those that wrap others come first: verl's options set vLLM's, and LLaMA-Factory's set the Trainer's.
FRAMEWORKS = (
    Trait("verl", ("/verl/",), ("actor_rollout_ref", "verl.trainer.")),
    Trait("llamafactory", ("/llamafactory/", "/llmtuner/"), ("llamafactory.", "llamafactory-cli", "llmtuner.")),
    Trait("axolotl", ("/axolotl/",), ("[axolotl.",)),
    Trait("megatron", ("/megatron/",), ("-- end of arguments --", "initializing megatron")),
    Trait("trl", ("/trl/trainer/", "/trl/experimental/")),
    Trait("transformers", ("/transformers/trainer",), ("***** Running training *****", "TrainingArguments(")),
    Trait("lightning", ("/pytorch_lightning/", "/lightning/pytorch/"), ("TPU available: False, using",)),
    Trait("sglang", ("/sglang/",), ("server_args=ServerArgs(", "sglang.launch_server")),
    Trait("vllm", ("/vllm/",), ("LLM engine (v", "vLLM API server", "(EngineCore", "(APIServer pid", "vllm serve")),
    Trait("deepspeed", ("/deepspeed/runtime/",), ("DeepSpeed info: version", "DeepSpeedEngine configuration")),
    Trait("keras", ("/keras/",)),
)
# accelerate starts its processes through torchrun's code or DeepSpeed's, and any of them may run under srun.
LAUNCHERS = (
    Trait("accelerate", ("/accelerate/commands/",), ("accelerate launch", "accelerate/commands/")),
    Trait("deepspeed", ("/deepspeed/launcher/",), ("deepspeed.launcher", ":sigkill_handler]", "[launch.py:")),
    Trait("torchrun", ("/distributed/elastic/",), ("torchrun", "torch.distributed.run", "torch.distributed.launch",
                                                  "distributed.elastic", "distributed/elastic", "distributed/run.py",
                                                  "distributed/launch.py")),
    Trait("ray", ("/ray/_private/", "/ray/train/", "/ray/tune/"), ("Ray instance", "Ray cluster", "ray::", "(raylet")),
    Trait("mpirun", (), ("mpirun", "mpiexec", "prterun", "horovodrun", "MPI_ABORT")),
    Trait("spawn", ("/torch/multiprocessing/spawn",), ("torch.multiprocessing.spawn",)),
    Trait("srun", (), ("srun: ", "srun -")),
)  # fmt: skip
SCHEDULERS = (
    Trait("slurm", (), ("slurmstepd", "srun: ", "SLURM_", "sbatch", "slurm_script", "/slurmd/")),
    Trait("pbs", (), ("PBS: ", "PBS_JOBID", "/mom_priv/")),
    Trait("lsf", (), ("LSF System", "LSBATCH", "LSB_JOBID")),
    Trait("kubernetes", (), ("kubectl ", "kubelet", "KUBERNETES_", "OOMKilled", ".svc.cluster.local")),
    Trait("sagemaker", (), ("/opt/ml/", "sagemaker")),
)

# Sought in `path function` of each frame. A phase that runs inside another comes before it: a checkpoint is saved
# inside the training loop, and its weights are loaded inside a resume.
PHASES = {
    "importing": r"<frozen importlib|/importlib/__init__\.py import_module |(?m: import$)",
    "resuming": r" (?:_?load_(?:from_)?checkpoint|_load_optimizer\w*|_load_rng_state|load_(?:accelerator_)?state"
    r"|\w*resume\w*|restore_(?:model|training_state|optimizers\w*)|deepspeed_load_checkpoint) "
    r"|/optim/\w+\.py load_state_dict ",
    "saving": r" (?:_?save_(?:checkpoint|model|pretrained|state|file|ckpt)\w*|_save) |serialization\.py save ",
    "optimizer": r"/optim/\w+\.py (?:__init__|_init_group|_multi_tensor_\w+) |/fused_adam\.py step "
    r"| (?:_?configure_\w*optimizers?|create_optimizer\w*|get_megatron_optimizer|initialize_optimizer_states"
    r"|build_optimizer) ",
    "loading": r" (?:from_pretrained|_?load_(?:model|weights|state_dict|file)|_initialize_model|model_provider) "
    r"|/modules/module\.py _apply |serialization\.py load |/megatron/\S+ get_model ",
    "warming_up": r" (?:profile_run|determine_available_memory|determine_num_available_blocks|_?initialize_kv_caches?"
    r"|capture_model|compile_or_warm_up_model|init_memory_pool|init_(?:cuda|device)_graphs|_dummy_(?:sampler_)?run) ",
    "serving": r"/(?:vllm|sglang)/\S+ (?:execute_model|run_busy_loop|event_loop_\w+|create_\w*completion|generate"
    r"|add_request|output_handler|generate_request|forward) ",
    "evaluating": r" (?:_?evaluate\w*|evaluation_loop|prediction_step|(?:_|log_|run_)?validat(?:e|ion)(?:_step|_epoch)?"
    r"|eval|(?:eval|val|test)_(?:step|epoch|one_epoch|model|loop)) ",
    "step": r" (?:train(?:ing)?_(?:step|batch|epoch|one_epoch)|backward|forward|optimizer_step|compute_loss) "
    r"|/optim/\w+\.py step ",
}


def first_shown(traits: Iterable[Trait], paths: str, text: str) -> str:
    """The name of the first trait that the frames' paths or the log's text show, or an empty text."""
    shown = (trait for trait in traits if any(map(paths.__contains__, trait.folders)) or _stands_in(trait, text))
    return next((trait.name for trait in shown), "")


def _stands_in(trait: Trait, text: str) -> bool:
    return any(map(text.__contains__, trait.words))


def paths_of(frames: Iterable[Frame]) -> str:
    return "".join(f"/{frame.file}\n" for frame in frames).replace("\\", "/")


def _call(frame: Frame) -> str:
    """`path function `, and for an import statement its keyword too."""
    is_import = frame.code and frame.code.startswith(("import ", "from "))
    return f"/{frame.file} {frame.function} {'import' if is_import else ''}".replace("\\", "/")


def phase_of(frames: Sequence[Frame]) -> str:
    calls = "\n".join(map(_call, frames))
    return next((name for name, pattern in PHASES.items() if re.search(pattern, calls)), "")
