import io
import json
import os
import pickle
import zipfile

import pytest

from tracekb._machine.formats import state_of

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 440473133\n"
CUT_OFF = "RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory"
PICKLE = pickle.dumps(list(range(500)))


def archive():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        file.writestr("archive/data.pkl", PICKLE)
    return buffer.getvalue()


def tensors():
    header = json.dumps({"__metadata__": {}, "w": {"dtype": "F32", "shape": [100], "data_offsets": [0, 400]}}).encode()
    return len(header).to_bytes(8, "little") + header + bytes(400)


WHOLE = {
    "a.pt": archive(),
    "a.safetensors": tensors(),
    "a.pkl": PICKLE,
    "a.npy": b"\x93NUMPY\x01\x00v\x00" + b"{'descr': '<f4', 'fortran_order': False, 'shape': (3, 5), }".ljust(118 + 60),
    "a.h5": (b"\x89HDF\r\n\x1a\n".ljust(40, b"\0") + (800).to_bytes(8, "little")).ljust(800),
    "a.parquet": b"PAR1" + bytes(90) + b"PAR1",
}


@pytest.mark.parametrize("name", WHOLE)
def test_each_format_is_whole_until_it_is_cut(write, name):
    data = WHOLE[name]
    states = [state_of(write(name, data[:length])) for length in (len(data), len(data) - 5, 9, 0)]
    assert states == ["whole", "cut off", "cut off", "empty"]


def test_the_named_file_is_judged_and_the_newest_whole_one_is_offered(failing, write):
    for age, name in enumerate(["model-10.pkl", "model-9.pkl", "optimizer-11.pkl"]):
        os.utime(write(f"out/{name}", PICKLE), (0, 1000 + (age == 2)))
    write("out/model-11.pkl", PICKLE[:300])
    write("out/model-12.pkl")
    found = failing("import pickle\npickle.load(open('out/model-11.pkl', 'rb'))")
    assert found.facts[0] == "`out/model-11.pkl` is cut off (300 bytes)."
    assert "Load `out/model-10.pkl` instead" in found.step.text and "likely" not in found.step.text


def test_a_checkpoint_folder_is_replaced_by_the_newest_that_has_no_damage(seen, write):
    for number in (500, 1000, 1500, 2000):
        write(f"out/checkpoint-{number}/model-00001-of-00002.safetensors", tensors())
        write(f"out/checkpoint-{number}/model-00002-of-00002.safetensors", tensors()[: -5 if number == 2000 else None])
        write(f"out/checkpoint-{number}/optimizer.pt", archive() * (number != 1500))
    text = seen(CUT_OFF, command=("python", "train.py", "--resume=out/checkpoint-2000")).step.text
    assert "`out/checkpoint-2000/model-00002-of-00002.safetensors` is cut off" in text
    assert "Load `out/checkpoint-1000` instead" in text


def test_a_file_that_nothing_names_is_only_likely(seen, write):
    write("runs/a/last.ckpt", archive()[:99])
    write("venv/pyvenv.cfg")
    write("venv/lib/empty.pth")
    found = seen(CUT_OFF)
    assert len(found.facts) == 1 and "`runs/a/last.ckpt` is cut off, and is likely" in found.step.text


def test_a_file_outside_the_jobs_folder_is_found_by_the_code_or_the_log(failing, seen, write, tmp_path_factory):
    write("stray.pkl")
    (path := tmp_path_factory.mktemp("store") / "model.pkl").touch()
    in_code = failing(f"import pickle\npath = {str(path)!r}\npickle.load(open(path, 'rb'))")
    in_log = seen(f"Resuming from {path.parent}.\n{CUT_OFF}")
    assert in_code.facts == in_log.facts == (f"`{path}` is empty.",)


def test_a_stray_file_is_not_blamed_when_the_named_one_is_whole(seen, write):
    write("stray.pt")
    write("model.pt", archive())
    assert seen(CUT_OFF, command=("python", "train.py", "model.pt")).facts == ()


@pytest.mark.parametrize(
    "log",
    [
        "PIL.UnidentifiedImageError: cannot identify image file 'a.jpg'",
        'Traceback (most recent call last):\n  File "a.py", line 2, in load_data\n    input()\n'
        "EOFError: EOF when reading a line",
    ],
)
def test_nor_for_a_failure_of_another_kind(seen, write, log):
    write("stray.pt")
    assert seen(log).facts == ()


def test_a_pointer_is_fetched_with_git_lfs(failing, write, tmp_path):
    write("bert/.git/HEAD")
    write("bert/model.bin", POINTER)
    step = failing("import pickle\npickle.load(open('bert/model.bin', 'rb'))").step
    assert "is a Git LFS pointer" in step.text and step.command == f"git -C {tmp_path / 'bert'} lfs pull"


def test_nothing_is_unpickled_and_no_pipe_is_opened(seen, write, tmp_path):
    write("epoch1.pkl", b"\x80\x02cos\nmkdir\n(V" + bytes(tmp_path / "was run") + b"\ntR.")
    write("epoch2.pkl")
    os.mkfifo(tmp_path / "epoch3.pkl")
    assert "Load `epoch1.pkl`" in seen(CUT_OFF).step.text and not (tmp_path / "was run").exists()
