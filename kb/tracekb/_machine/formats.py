"""Whether a saved file is whole, judged by its first and last bytes. Nothing is unpickled or unpacked."""

import json
import math
import re
import struct
import zipfile
from pathlib import Path
from typing import BinaryIO, Literal

State = Literal["whole", "unknown", "empty", "cut off", "a Git LFS pointer", "a web page", "filled with zeros"]

SUFFIXES = frozenset(
    """.pt .pth .ckpt .bin .safetensors .distcp .pkl .pickle .joblib .npy .npz .h5 .hdf5 .keras .gguf .onnx .model
    .zip .tar .gz .tgz .parquet""".split()  # noqa: SIM905
)
# More than the longest header that is read from the start of a file, a NumPy array's.
HEAD = 1024
# The safetensors library refuses a longer one.
MAX_SAFETENSORS_HEADER = 100_000_000
# Before 1.6, `torch.save` wrote this pickled number first and raw tensors last, so the end says nothing.
_OLD_TORCH = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"


def state_of(path: Path) -> State:
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(HEAD)
        if not head:
            return "empty"
        if head.startswith(b"version https://git-lfs"):
            return "a Git LFS pointer"
        if re.match(rb"\s*<(?:!doctype html|html|\?xml)", head, re.IGNORECASE):
            return "a web page"
        # A .bin may be raw numbers, which can start with any amount of zeros.
        if not head.strip(b"\0") and path.suffix != ".bin":
            return "filled with zeros"
        is_whole = _is_whole(file, head, size, path.suffix)
    return "unknown" if is_whole is None else "whole" if is_whole else "cut off"


def _is_whole(file: BinaryIO, head: bytes, size: int, suffix: str) -> bool | None:
    if head.startswith(b"PK\x03\x04"):
        return zipfile.is_zipfile(file)
    if suffix == ".safetensors":
        return _holds_its_tensors(file, int.from_bytes(head[:8], "little"), size)
    if head.startswith(b"\x93NUMPY"):
        return _holds_its_array(head, size)
    if head.startswith(b"\x89HDF\r\n\x1a\n"):
        # The superblock has the file's length, at a place that depends on its version.
        place = {0: 40, 1: 44}.get(head[8], 28) if size > 8 else 0
        return size >= max(place + 8, int.from_bytes(head[place : place + 8], "little"))
    file.seek(max(0, size - 4))
    if head.startswith(b"PAR1"):
        return size > 4 and file.read() == b"PAR1"
    if re.match(rb"\x80[\x02-\x05]", head) and _OLD_TORCH not in head[:32]:
        return file.read().endswith(b".")
    return None


def _holds_its_tensors(file: BinaryIO, length: int, size: int) -> bool | None:
    if length > MAX_SAFETENSORS_HEADER:
        return None
    if size < 8 + length:
        return False
    file.seek(8)
    try:
        tensors = json.loads(file.read(length))
        ends = [tensor["data_offsets"][1] for name, tensor in tensors.items() if name != "__metadata__"]
        return bool(size >= 8 + length + max(ends, default=0))
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _holds_its_array(head: bytes, size: int) -> bool | None:
    if size < 12:
        return False
    start = 10 + struct.unpack("<H", head[8:10])[0] if head[6] == 1 else 12 + struct.unpack("<I", head[8:12])[0]
    if size < start:
        return False
    found = re.search(rb"'descr': '.[biufc](\d+)'.*'shape': \(([\d, ]*)\)", head)
    return size >= start + int(found[1]) * math.prod(map(int, re.findall(rb"\d+", found[2]))) if found else None
