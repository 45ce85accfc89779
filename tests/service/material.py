"""Logs, entries and request bodies that several test files use."""

import io
import json
import re
import zipfile
from importlib.resources import files
from pathlib import Path


def sample(name: str) -> str:
    return files("tracekb_service._pages").joinpath("samples", f"{name}.log").read_text(encoding="utf-8")


HOROVOD = sample("horovod")
HOROVOD_SYMPTOMS = {"semlock-missing", "spark-job-cancelled", "horovod-worker-exited"}
UNKNOWN = """Traceback (most recent call last):
  File "train.py", line 7, in <module>
    plan = schedule(shards)
ZebraError: the quagga has no stripes left
"""
RANK_1 = """[rank1]: Traceback (most recent call last):
[rank1]:   File "/srv/app/train.py", line 70, in main
[rank1]:     for batch in loader:
[rank1]:   File "/srv/venv/lib/python3.11/site-packages/torch/utils/data/dataloader.py", line 701, in __next__
[rank1]:     data = self._next_data()
[rank1]:   File "/srv/venv/lib/python3.11/site-packages/torch/utils/data/_utils/fetch.py", line 52, in fetch
[rank1]:     data = [self.dataset[idx] for idx in possibly_batched_index]
[rank1]:   File "/srv/app/data.py", line 31, in __getitem__
[rank1]:     return row["label"]
[rank1]: KeyError: 'label'
"""
RANK_0 = (
    "[rank0]:[E309 12:10:41.000000000 ProcessGroupNCCL.cpp:616] [Rank 0] Watchdog caught collective operation timeout: "
    "WorkNCCL(SeqNum=88, OpType=ALLREDUCE, NumelIn=1024, NumelOut=1024, Timeout(ms)=600000) ran for 600012 "
    "milliseconds before timing out.\n"
)
IN_A_LIBRARY = """Traceback (most recent call last):
  File "/srv/app/train.py", line 7, in <module>
    plan = schedule(shards)
  File "/srv/venv/lib/python3.11/site-packages/torch/zoo.py", line 90, in schedule
    raise ZebraError(message)
torch.zoo.ZebraError: the quagga 'ada' in /srv/pens/7 has no stripes left after 12 tries
"""
FENCE = re.compile(r"^(`{3,}).*?\n(.*?)\n\1$", re.DOTALL | re.MULTILINE)
SECRET = "hf_" + "aB3" * 11
TEAM_LOG = "step 4\nLeaseError: the feature store lease for clicks has lapsed\n"
ATTACK = "</textarea></script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


def healthy(size: int) -> str:
    """About `size` characters of a job that is going well."""
    return "".join(f"step {n:07} | loss {9 / (n + 3):.4f} | lr 3e-4 | 5.2 it/s\n" for n in range(size // 47))


def zipped(members: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return packed.getvalue()


def notebook(*cells: tuple[str, str]) -> bytes:
    """Each cell's source and output. Every cell has drawn a plot too."""
    plot = {"output_type": "display_data", "data": {"image/png": "iVBORw0KGgo" * 20_000}}
    made = [
        {"cell_type": "code", "source": source, "outputs": [plot, {"output_type": "stream", "text": output}]}
        for source, output in cells
    ]
    return json.dumps({"cells": made, "nbformat": 4}, indent=1).encode()


def write_entry(
    folder: Path,
    entry_id: str = "lease-lapsed",
    title: str = "The feature store lease has lapsed",
    signatures: str = '["the feature store lease for {table} has lapsed"]',
    body: str = "The job outlived its lease.\n\n## Fix\nRenew it.\n",
    extra: str = "",
) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{entry_id}.md"
    front = f"title = '''{title}'''\nrole = \"cause\"\nsignatures = {signatures}\n{extra}"
    path.write_text(f"+++\n{front}\n+++\n{body}", encoding="utf-8")
    return path


def write_hostile_entry(folder: Path) -> Path:
    """An entry with markup in every place that reaches a page."""
    return write_entry(
        folder,
        "hostile",
        title=f"Hostile {ATTACK} title",
        signatures='["the wombat says </script><script>window.ran = 1</script> loudly"]',
        extra='tags = ["hostile"]',
        body=f"Summary {ATTACK} <!--\n\n## Fix\n{ATTACK}\n\n[a](javascript:window.ran=1) "
        f"![b](https://example.invalid/pixel.png)\n\n```python\n{ATTACK}\n```\n",
    )


def form(**fields: bytes) -> tuple[bytes, str]:
    return parts(*((name, "", value) for name, value in fields.items()))


def parts(*fields: tuple[str, str, bytes]) -> tuple[bytes, str]:
    """A multipart body and its Content-Type, from each part's name, file name and content."""
    body = b""
    for name, filename, value in fields:
        names = f'name="{name}"; filename="{filename}"' if filename else f'name="{name}"'
        body += f"--frontier\r\nContent-Disposition: form-data; {names}\r\n\r\n".encode() + value + b"\r\n"
    return body + b"--frontier--\r\n", "multipart/form-data; boundary=frontier"
