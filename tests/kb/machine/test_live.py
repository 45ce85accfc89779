import runpy
import sys
import traceback
import types

import pytest

# Stands in for PyTorch, of which only the names of its types matter.
TORCH = """
class Tensor:
    __module__, dtype, device = "torch", "torch.float32", "cuda:0"
    def __init__(self, *shape): self.shape = shape
class Linear:
    def __init__(self): self._parameters = {"weight": Tensor(2, 8)}
"""


@pytest.fixture
def raised(seen, write):
    def raised(source):
        with pytest.raises(Exception) as caught:
            runpy.run_path(str(write("cell.py", source)))
        return seen("".join(traceback.format_exception(caught.value)), exception=caught.value)

    return raised


def test_the_arrays_of_a_statement_are_described(raised):
    found = raised(f"{TORCH}\nbatch, layer = {{'x': [Tensor(4, 3)]}}, Linear()\nint(\n    batch['x'][0],\n    layer)")
    assert found.facts == (
        "`batch['x'][0]` has shape [4, 3], dtype `torch.float32`, device `cuda:0`.",
        "`layer` has a weight of shape [2, 8], dtype `torch.float32`, device `cuda:0`.",
    )


def test_a_mapping_shows_its_keys_and_never_its_values(raised):
    found = raised(
        "import collections\nrow = collections.UserDict(text='private', labels=1)\nkey = 'Label'\nlen(row.data[key])"
    )
    assert found.facts == ("`row.data` has the keys `'text'`, `'labels'`.",)
    assert found.step.text == "`row.data` has no `'Label'`, but it has `'labels'`. Use that key."


def test_a_large_mapping_is_cut_short(raised):
    assert raised("ids = dict.fromkeys(range(5000))\nids['cat']").facts[0].endswith("`11`, 4,988 more.")


def test_no_code_of_the_users_runs(raised, tmp_path):
    source = f"""
calls = open({str(tmp_path / "calls")!r}, "a", buffering=1)
class Spy(dict):
    def __getitem__(self, key): print("item", file=calls)
    def __getattr__(self, name): print("attribute", file=calls)
    def __repr__(self): print("repr", file=calls)
    def keys(self): print("keys", file=calls)
    @property
    def shape(self): print("property", file=calls)
spy, empty = Spy(a=1), {{}}
empty["a"], spy["a"], spy.shape, spy.other, print("call", file=calls)
"""
    assert raised(source).facts == ("`empty` is empty.",) and (tmp_path / "calls").read_text() == ""


def test_a_library_that_was_upgraded_under_the_kernel_needs_a_restart(raised, env, monkeypatch):
    env.add("rivet", "2.0", "hammer = 1")
    loaded = types.ModuleType("rivet")
    loaded.__version__ = "1.0"
    monkeypatch.syspath_prepend(env.site)
    monkeypatch.setitem(sys.modules, "rivet", loaded)
    step = raised("from rivet import hammer").step
    assert step.text == "The kernel still runs rivet 1.0, but 2.0 has been installed since. Restart the kernel."


def test_a_variable_names_the_damaged_file(raised, write):
    path = write("store/a.pkl", b"\x80\x04\x95\x20\0\0\0\0\0\0\0]")
    write("store/b.pkl")
    found = raised(f"import pickle\npath = {str(path)!r}\npickle.load(open(path, 'rb'))")
    assert found.step.text.startswith("`store/a.pkl` is cut off. ")
