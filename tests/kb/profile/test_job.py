import pytest

from small_base import STEPS, base_of, entry_text
from tracekb import Frame
from tracekb._profile.glimpse import END_BYTES, START_BYTES, Glimpse
from tracekb._profile.job import JobProfile
from tracekb._reading.job import Log

SITE = "/v/lib/python3.12/site-packages/"


def job(*calls, text=""):
    return JobProfile(lambda: text, [Frame(SITE + call.split()[0], 1, call.split()[1]) for call in calls])


@pytest.mark.parametrize(
    ("calls", "phase"),
    [
        (["transformers/modeling_utils.py from_pretrained"], "loading"),
        (["transformers/trainer.py _load_optimizer_and_scheduler", "torch/serialization.py load"], "resuming"),
        (["transformers/trainer.py training_step", "transformers/trainer.py _save_checkpoint"], "saving"),
        (["torch/optim/adam.py step", "torch/optim/adam.py _init_group"], "optimizer"),
        (["torch/optim/adam.py step", "torch/optim/adam.py _multi_tensor_adam"], "optimizer"),
        (["megatron/training/training.py train_step", "apex/optimizers/fused_adam.py step"], "optimizer"),
        (["megatron/training/training.py get_model"], "loading"),
        (["transformers/trainer.py evaluation_loop", "torch/nn/modules/linear.py forward"], "evaluating"),
        (["train.py log_validation", "torch/nn/modules/conv.py forward"], "evaluating"),
        (["torch/_tensor.py backward"], "step"),
        (["vllm/worker.py profile_run", "vllm/worker.py execute_model"], "warming_up"),
        (["vllm/worker.py execute_model", "vllm/model.py forward"], "serving"),
        (["importlib/__init__.py import_module"], "importing"),
        (["json/decoder.py decode"], ""),
    ],
)
def test_the_phase_is_that_of_the_innermost_activity(calls, phase):
    assert job(*calls).phase == phase


def test_the_framework_is_the_one_that_wraps_the_others():
    profile = job("vllm/engine.py step", text="overrides: ['actor_rollout_ref.rollout.n=8']\nsrun: error: n1: task 0")
    assert (profile.framework, profile.launcher, profile.scheduler) == ("verl", "srun", "slurm")
    assert profile.uses("vllm") and profile.uses("verl") and not profile.uses("sglang")


def test_a_glimpse_keeps_whole_lines_of_the_start_and_the_end_and_passes_all_on():
    chunks = [f"line {number:07}\n".encode() * 7 for number in range(20_000)]
    glimpse = Glimpse()
    assert [list(log.chunks) for log in glimpse.watching([Log(None, chunks)])] == [chunks]
    lines = glimpse.text().splitlines()
    assert (lines[0], lines[-1], {len(line) for line in lines}) == ("line 0000000", "line 0019999", {12})
    assert START_BYTES < len(glimpse.text()) <= START_BYTES + END_BYTES


def test_a_note_names_the_jobs_own_option_and_what_it_printed_long_before():
    note = """[[notes]]
printed = "the pool has {size:number} slots"
if = "launcher == 'torchrun' and setting('workers') > size"
say = "There are {size} slots."
fix = "Set `{option('workers')}={size}`{now('workers')}{now('threads')}."
"""
    base = base_of(pool=entry_text("pool exhausted").replace("+++\nIt", note + "+++\nIt"))
    start = "+ torchrun train.py data.workers=16 seed=1\nthe pool has 8 slots\n"
    step = base.match(start + STEPS * 50 + "RuntimeError: pool exhausted\n").step
    assert (step.text, step.basis, step.reason) == ("Set `data.workers=8` (now 16).", "log", "There are 8 slots.")
    assert base.match(STEPS + "RuntimeError: pool exhausted\n").step.basis == "place"
