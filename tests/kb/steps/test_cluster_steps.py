"""The step that the bundled entries give jobs on GPUs and clusters, where several of an entry's notes could apply."""

import pytest

OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.50 GiB."
FRAGMENTED = (
    f"{OUT_OF_MEMORY} GPU 0 has a total capacity of 40.00 GiB of which 1.00 GiB is free. Of the allocated memory "
    "31.00 GiB is allocated by PyTorch, and 7.50 GiB is reserved by PyTorch but unallocated. If reserved but "
    "unallocated memory is large try setting PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True to avoid fragmentation."
)
PORT_TAKEN = (
    "torch.distributed.DistNetworkError: The server socket has failed to listen on any local network address. "
    "port: 6000, useIpv6: false, code: -98, name: EADDRINUSE, message: address already in use"
)


def log(error, *calls, printed=""):
    """`calls` are the traceback's library frames, as `path function`."""
    frames = [f'  File "/env/site-packages/{path}", line 7, in {name}' for path, name in map(str.split, calls)]
    own = '  File "/proj/run.py", line 12, in main'
    return "\n".join([printed, "Traceback (most recent call last):", own, *frames, error])


@pytest.mark.parametrize(
    ("printed", "calls", "words"),
    [
        ("", ["vllm/worker.py load_model"], "doubling its tensor parallel size"),
        ("", ["vllm/worker.py init_device", "torch/cuda/memory.py mem_get_info"], "`nvidia-smi`"),
        (
            "non-default args: {'model': 'm', 'gpu_memory_utilization': 0.97, 'max_num_seqs': 64}",
            ["vllm/worker.py execute_model"],
            "`--gpu-memory-utilization` (now 0.97)",
        ),
        (
            "server_args=ServerArgs(model_path='m', mem_fraction_static=0.88, tp_size=2)",
            ["sglang/srt/scheduler.py event_loop_normal"],
            "`--mem-fraction-static` (now 0.88)",
        ),
        (
            "python -m verl.trainer.main_ppo actor_rollout_ref.rollout.gpu_memory_utilization=0.7 a.b=1 c.d=2",
            ["verl/workers.py rollout_mode", "vllm/cumem.py wake_up"],
            "`actor_rollout_ref.rollout.gpu_memory_utilization` (now 0.7)",
        ),
        ("", ["vllm/models/llama.py forward"], "`--gpu-memory-utilization`"),
        ("INFO Initializing a V1 LLM engine (v0.11.0)", ["torch/_tensor.py backward"], "Halve the batch"),
        ("  micro_batch_size ........ 8", ["megatron/training.py train_step"], "`--micro-batch-size 4`"),
        (
            "  micro_batch_size ........ 8",
            ["megatron/training.py train_step", "apex/optimizers/fused_adam.py step"],
            "`--use-distributed-optimizer`",
        ),
        (
            "[INFO|trainer.py:2416] >>   Instantaneous batch size per device = 6",
            ["transformers/trainer.py training_step"],
            "`per_device_train_batch_size` from 6 to 3",
        ),
        (
            "per_device_train_batch_size=6,",
            ["transformers/trainer.py evaluation_loop", "transformers/trainer.py prediction_step"],
            "`per_device_eval_batch_size`",
        ),
        (
            "train_batch_size ........ 64\ntrain_micro_batch_size_per_gpu ........ 4",
            ["deepspeed/runtime/engine.py forward"],
            "`train_micro_batch_size_per_gpu` from 4 to 2",
        ),
        ("+ python run.py --batch-size 32 --lr 0.1 --epochs 3", ["torch/_tensor.py backward"], "from 32 to 16"),
        ("+ python run.py --batch-size 32 --lr 0.1 --epochs 3", ["torch/nn/modules/module.py _apply"], "16 bits"),
    ],
)
def test_running_out_of_gpu_memory_has_a_step_for_each_framework_and_phase(bundled, printed, calls, words):
    assert words in bundled.match(log(OUT_OF_MEMORY, *calls, printed=printed)).step.text


def test_expandable_segments_are_not_advised_where_they_break_the_engines_sleep_mode(bundled):
    assert "expandable_segments:True" in bundled.match(log(FRAGMENTED, "torch/_tensor.py backward")).step.text
    assert "expandable_segments" not in bundled.match(log(FRAGMENTED, "verl/actor.py update_policy")).step.text


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("accelerate launch run.py", "`--main_process_port 6011`"),
        ("python -m deepspeed.launcher.launch run.py", "`--master_port=6011` after `deepspeed`"),
        ("torchrun run.py", "`--master_port=6011`"),
    ],
)
def test_a_taken_port_gets_the_launchers_own_option_and_another_number(bundled, command, option):
    assert option in bundled.match(log(PORT_TAKEN, printed=f"+ {command}")).step.text


@pytest.mark.parametrize(("rank", "limit"), [(17, 32), (32, 32), (48, 64), (300, 320)])
def test_a_lora_rank_is_rounded_up_to_a_limit_that_vllm_takes(bundled, rank, limit):
    step = bundled.match(f"ValueError: LoRA rank {rank} is greater than max_lora_rank 16.").step
    assert f"`--max-lora-rank {limit}`" in step.text


def test_a_lora_rank_above_every_limit_is_merged(bundled):
    assert "merge" in bundled.match("ValueError: LoRA rank 1024 is greater than max_lora_rank 16.").step.text


@pytest.mark.parametrize(("node_rank", "is_blamed"), [("0", True), ("$SLURM_NODEID", False)])
def test_srun_is_blamed_only_if_it_gave_every_node_the_first_rank(bundled, node_rank, is_blamed):
    printed = f"+ srun torchrun --nnodes=4 --nproc_per_node=8 --node_rank={node_rank} run.py"
    error = "torch.distributed.DistStoreError: Timed out after 901 seconds waiting for clients. 1/4 clients joined."
    assert ("srun bash -c" in bundled.match(log(error, printed=printed)).step.text) == is_blamed


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (
            "ValueError: Free memory on device (30.0/40.0 GiB) on startup is less than desired GPU memory "
            "utilization (0.9, 36.0 GiB).",
            "from 0.9 to 0.73",
        ),
        (
            "AssertionError: global batch size (100) is not divisible by micro batch size (4) times data parallel "
            "size (8)",
            "`--global-batch-size 128`",
        ),
        ("AssertionError: world size (12) is not divisible by total_model_size (total_model_size=8)", "Launch 16"),
        ("ValueError: max_num_seqs (256) exceeds available Mamba cache blocks (161).", "`--max-num-seqs 161`"),
        ("FileNotFoundError: [Errno 2] No such file or directory: '/my data/$a'", "`namei '/my data/$a'`"),
    ],
)
def test_a_step_is_worked_out_from_the_messages_values(bundled, error, words):
    assert words in bundled.match(log(error)).step.text


@pytest.mark.parametrize(
    ("line", "command"),
    [
        (
            "slurmstepd: error: *** JOB 77 ON n3 CANCELLED AT 2025-01-01T10:00:00 ***",
            "sacct -X -j 77 -o JobID,State%30,Elapsed,Timelimit",
        ),
        ("OSError: Cannot save file into a non-existent directory: 'my runs/a'", "mkdir -p 'my runs/a'"),
        ("serve-7d9c   0/1   CrashLoopBackOff   4   3m", "kubectl logs serve-7d9c --previous --all-containers"),
    ],
)
def test_a_command_has_the_jobs_own_names(bundled, line, command):
    assert bundled.match(line).step.command == command


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ("RuntimeError: Torch is not able to use GPU; add --skip-torch-cuda-test to disable this check", "nvidia-smi"),
        ("RuntimeError: Failed to infer device type, please set `VLLM_LOGGING_LEVEL=DEBUG` to debug", "nvidia-smi"),
    ],
)
def test_an_entrys_fix_beats_a_message_that_would_only_hide_the_failure(bundled, error, words):
    assert words in bundled.match(log(error)).step.text


def test_weights_that_fill_the_card_are_not_blamed_on_the_context(bundled):
    error = f"{OUT_OF_MEMORY} GPU 0 has a total capacity of 16.00 GiB of which 0.10 GiB is free."
    full, half = (
        bundled.match(log(error, "vllm/worker.py profile_run", printed=f"INFO Model loading took {size} GiB memory"))
        for size in (15.2, 8.1)
    )
    assert "quantized" in full.step.text and "`--max-model-len`" in half.step.text


def test_a_call_in_the_users_code_is_not_a_librarys_for_the_launchers_lines_after_it(bundled):
    report = "E0101 10:00:00.1 7 site-packages/torch/distributed/elastic/api.py:8] done"
    diagnosis = bundled.match(log(f"TypeError: save() got an unexpected keyword argument 'best'\n{report}"))
    assert "rename or remove `best`" in diagnosis.step.text
