"""`%load_ext tracekb`, in a real kernel."""

import nbformat
import pytest
from nbclient import NotebookClient

CELLS = {
    "load": "%load_ext tracekb\n%reload_ext tracekb",
    "known": "def read():\n    open('/no/such/file')\nread()",
    "key": "batch = {'labels': 'a private text', 'ids': 2}\nbatch['label']",
    "own": "raise Exception('the ledger is sealed')",
    "value": 'import tracekb\ntracekb.load().match("RuntimeError: can\'t start new thread")',
    "our fault": "tracekb._notebook.diagnose = None\nopen('/no/such/file')",
    "after": "%unload_ext tracekb\nprint('still here')",
}


@pytest.fixture(scope="module")
def outputs():
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    NotebookClient(notebook, allow_errors=True, startup_timeout=300).execute()
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


def kinds(outputs):
    return [output.output_type for output in outputs]


def test_the_diagnosis_stands_once_under_the_traceback(outputs):
    assert kinds(outputs["known"]) == ["error", "display_data"]
    data = outputs["known"][1].data
    assert "Cell In[2]:2, in read" in data["text/markdown"] and "[file-not-found]" in data["text/plain"]


def test_the_cells_variables_decide_the_step(outputs):
    shown = outputs["key"][1].data["text/markdown"]
    assert "has no `'label'`, but it has `'labels'`" in shown and "a private text" not in shown


def test_it_is_quiet_when_it_has_nothing_to_add(outputs):
    assert kinds(outputs["own"]) == ["error"]


def test_a_diagnosis_renders_as_a_cells_value(outputs):
    assert all("thread-limit" in outputs["value"][0].data[kind] for kind in ("text/markdown", "text/plain"))


def test_a_fault_of_ours_leaves_the_users_traceback_alone(outputs):
    assert kinds(outputs["our fault"]) == ["error"] and outputs["our fault"][0].ename == "FileNotFoundError"
    assert outputs["after"][0].text == "still here\n"
