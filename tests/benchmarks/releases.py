"""The CPU time of `tracekb match` on pastes that read the tables of releases, against one that does not.

python tests/benchmarks/releases.py
"""

import resource
import subprocess
import sys

RUNS = 9
PASTES = {
    "no version error": "RuntimeError: CUDA out of memory.",
    "an import": "ImportError: cannot import name 'cached_download' from 'huggingface_hub'",
    "a keyword": "TypeError: SFTConfig.__init__() got an unexpected keyword argument 'evaluation_strategy'",
    "an attribute": "AttributeError: 'LlamaForCausalLM' object has no attribute 'all_tied_weights_keys'",
    "a model type": "ValueError: The checkpoint has model type `qwen3` but Transformers does not recognize it.",
}


def seconds(paste):
    start = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "tracekb", "match"], input=paste, text=True, stdout=subprocess.DEVNULL)
    end = resource.getrusage(resource.RUSAGE_CHILDREN)
    return end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime


if __name__ == "__main__":
    rounds = [[seconds(paste) for paste in PASTES.values()] for _ in range(RUNS)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    for name, time in zip(PASTES, best, strict=True):
        print(f"{name:18} {time * 1000:5.0f} ms  {time / best[0]:.2f}")
