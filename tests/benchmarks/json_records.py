"""`tracekb match` against grep, on rank-tagged steps and redrawn bars in which one line in twenty is a JSON record.

Usage: python tests/benchmarks/json_records.py [MEGABYTES]
"""

import json
import random
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from matching import GREP, MATCH, measure, show


def write_log(path: Path, size: int, has_records: bool) -> None:
    chance, step = random.Random(1), 0
    with path.open("w", newline="") as file:
        while file.tell() < size:
            step += 1
            now = (datetime(2025, 3, 9) + timedelta(seconds=step / 3)).isoformat()
            for rank in range(18):
                file.write(f"[rank{rank}]: {now} step {step} | loss {chance.random():.4f} | lr 3.0e-04\n")
            file.write("".join(f"\r{done}%|███   | {done}/100 [00:07<00:09, 3.1it/s]" for done in (10, 50, 90)) + "\n")
            record = {"timestamp": now, "level": "info", "event": "metrics", "step": step, "loss": chance.random()}
            text = json.dumps(record) if has_records else f"{now} metrics step={step} loss={record['loss']}"
            file.write(f"[rank0]: {text}\n" if step % 2 else f"{text}\n")
        file.write("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n")


def main(megabytes: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, has_records in (("with JSON records", True), ("the same as plain lines", False)):
            write_log(path := Path(folder, "job.log"), megabytes << 20, has_records)
            show(f"{megabytes} MB, {name} / grep", measure(*MATCH, path)[0], measure(*GREP, path)[0], 20)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
