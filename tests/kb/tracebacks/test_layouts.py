"""Layouts whose printers are not at hand, and damage that printers do not do themselves."""

import pytest

from small_base import base_of, entry_text, ids, traceback
from tracekb._tracebacks.owners import package_of

BASE = base_of(oom=entry_text("out of memory"))
LIBRARY = '  File "/v/lib/python3.11/site-packages/torch/a.py", line 5, in call\n    return f()\n'
OWN = '  File "/app/data.py", line 31, in load\n    return row["label"]\n'
HEADER = "Traceback (most recent call last):\n"
ERROR = "KeyError: 'label'\n"
LAYOUTS = {
    "no header": OWN + LIBRARY + ERROR,
    "no indentation": (HEADER + OWN + LIBRARY + ERROR).replace("  ", ""),
    "flattened": " ".join((HEADER + OWN + LIBRARY + ERROR).split()),
    "output in between": HEADER + OWN + "saving\nstill saving\n" + LIBRARY + ERROR,
    "a statement of several lines": HEADER + OWN + "        a,\n    ...<7 lines>...\n    )\n    ^\n" + LIBRARY + ERROR,
    "DataLoader": HEADER
    + LIBRARY
    + "KeyError: Caught KeyError in DataLoader worker process 2.\nOriginal "
    + HEADER
    + OWN
    + ERROR,
    "spawn": HEADER
    + LIBRARY
    + "torch.ProcessRaisedException: \n\n-- Process 0 terminated with the following error:\n"
    + HEADER
    + OWN
    + ERROR,
    "Ray": HEADER
    + LIBRARY
    + "ray.exceptions.RayTaskError(KeyError): ray::f() (pid=1, ip=10.0.0.1)\n     ^^^\n"
    + OWN
    + ERROR,
    "torchrun's summary": HEADER + LIBRARY + "torch.ChildFailedError: \n====\nRoot Cause (first observed failure):\n"
    "[0]:\n  rank : 0\n  traceback : " + HEADER + OWN + "  " + ERROR,
    "raised anew by a library": HEADER
    + LIBRARY
    + ERROR
    + "\nThe above exception was the direct cause of the following exception:\n\n"
    + HEADER
    + OWN
    + LIBRARY
    + ERROR,
    "AutoGraph": HEADER
    + LIBRARY
    + 'KeyError: in user code:\n\n    /app/data.py:31 load  *\n        return row["label"]\n\n    '
    + ERROR,
    "AutoGraph, newer": HEADER
    + LIBRARY
    + "KeyError: in user code:\n\n  "
    + OWN.replace("load\n", "load  *\n    ")
    + "\n    "
    + ERROR,
    "IPython 7": "KeyError      Traceback (most recent call last)\n"
    '/app/data.py in load(row)\n     30     x = "out of memory"\n---> 31     return row["label"]\n\n' + ERROR,
    "Colab": "KeyError      Traceback (most recent call last)\n3 frames\n"
    '[/app/data.py](https://localhost:8080/#) in load(row)\n---> 31     return row["label"]\n\n' + ERROR,
    "VS Code": "KeyError      Traceback (most recent call last)\n"
    "File [/app/data.py:31](file:///app/data.py:31), in load(row)\n"
    '---> [31](file:///app/data.py:31)     return row["label"]\n\n' + ERROR,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_users_frame_is_found(layout):
    diagnosis = BASE.match(LAYOUTS[layout])
    root = diagnosis.root
    assert (ids(diagnosis), root.text, root.exception.cut_off) == ([], "KeyError: 'label'", False)
    assert (root.where.file, root.where.line, root.where.code) == ("/app/data.py", 31, 'return row["label"]')


def test_a_notebooks_frame_has_its_cell_as_its_file():
    log = (
        "-" * 75
        + "\n"
        + "KeyError".ljust(42)
        + "Traceback (most recent call last)\nCell In[3], line 2\n----> 2 row['label']\n\n"
        + ERROR
    )
    diagnosis = BASE.match(log)
    assert (diagnosis.root.where.file, diagnosis.root.where.line, len(diagnosis.unexplained)) == ("Cell In[3]", 2, 1)


def test_a_java_stack_leads_with_its_last_cause():
    log = (
        'Exception in thread "main" org.apache.spark.SparkException: Job aborted\n'
        "\tat org.apache.spark.Dag.run(Dag.scala:1)\nCaused by: java.lang.IllegalStateException: closed\n"
        "\tat java.base/java.util.Map.get(Map.java:7)\n\tat com.acme.Job.map(Job.java:12)\n\t... 3 more\n"
    )
    root = BASE.match(log).root
    assert (root.exception.type, root.where.file, root.where.line) == (
        "java.lang.IllegalStateException",
        "Job.java",
        12,
    )


def test_a_cut_off_traceback_asks_for_the_rest():
    diagnosis = BASE.match(HEADER + OWN + LIBRARY)
    assert (diagnosis.root.exception.cut_off, diagnosis.root.where.line) == (True, 31)
    assert "rest of" in str(diagnosis) and "rest of" in diagnosis.to_markdown()


def test_a_message_keeps_its_detail_and_not_the_output_after_it():
    root = BASE.match(traceback("acme.ValidationError: 2 errors\nlr\n  not a number\nbs\n  required\nbye\nall")).root
    assert root.exception.message == "2 errors\nlr\n  not a number\nbs\n  required"


def test_a_deep_stack_is_bounded_and_keeps_the_users_frame():
    root = BASE.match(HEADER + LIBRARY * 100 + OWN + LIBRARY * 100 + ERROR).root
    assert len(root.exception.frames) < 70 and root.where.line == 31


def test_the_members_of_a_group_are_separate_failures():
    log = (
        '  + Exception Group Traceback (most recent call last):\n  |   File "a.py", line 6, in <module>\n'
        "  | ExceptionGroup: two (2 sub-exceptions)\n  +-+---------------- 1 ----------------\n"
        "    | ValueError: no labels\n    +---------------- 2 ----------------\n    | OSError: out of memory\n"
    )
    diagnosis = BASE.match(log)
    assert [one.line for one in (diagnosis.root, *diagnosis.beside)] == [5, 7] and ids(diagnosis) == ["oom"]


@pytest.mark.parametrize(
    ("file", "package"),
    [
        ("/app/train.py", None),
        ("/app/bin/train.py", None),
        ("<ipython-input-3-abc>", None),
        (r"C:\v\Lib\site-packages\torch\a.py", "torch"),
        (r"C:\Python39\lib\json\decoder.py", "stdlib"),
        ("/usr/lib/python3/dist-packages/six.py", "six"),
        ("<frozen importlib._bootstrap>", "stdlib"),
        ("pandas/_libs/index.pyx", "pandas"),
        ("/opt/conda/bin/vllm", "vllm"),
    ],
)
def test_whose_code_a_file_is(file, package):
    assert package_of(file) == package


@pytest.mark.parametrize(
    ("signature", "expected"),
    [
        ({"exception": "KeyError"}, True),
        ({"exception": "IndexError"}, False),
        ({"exception": "KeyError", "frame": "torch/"}, True),
        ({"exception": "KeyError", "frame": "pandas"}, False),
        ({"text": "label", "raised_in": "library"}, True),
        ({"text": "label", "raised_in": "own"}, False),
    ],
)
def test_conditions_on_the_traceback(signature, expected):
    assert bool(base_of(one=entry_text(signature)).match(HEADER + OWN + LIBRARY + ERROR).matches) is expected


def test_a_flattened_exception_without_a_message_is_told_from_the_output_after_it():
    root = BASE.match(" ".join((HEADER + OWN + "AssertionError\nsyncing the run").split())).root
    assert (root.text, root.where.line) == ("AssertionError", 31)


def test_a_function_that_is_named_like_an_exception_is_a_frame():
    root = BASE.match(HEADER + OWN.replace("in load", "in to_LoadError") + ERROR).root
    assert (root.exception.type, root.where.function) == ("KeyError", "to_LoadError")


def test_a_message_is_masked_before_it_is_cut(bundled):
    message = "w " * 985 + "https://user:hunter2hunter2@example.com/data"
    log = f'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    f()\nRuntimeError: {message}\n'
    assert "hunter" not in str(bundled.match(log).to_dict())


def test_the_stack_at_which_a_graphs_node_was_defined_is_no_exception_of_its_own(bundled):
    stack = (
        "Detected at node 'next' defined at (most recent call last):\n" + '    File "a.py", line 3, in fit\n      f()\n'
    )
    diagnosis = bundled.match(f"OutOfRangeError: Graph execution error:\n\n{stack}Node: 'next'\nthe end\n")
    assert (diagnosis.root.exception.type, diagnosis.root.where.line, diagnosis.chain) == ("OutOfRangeError", 3, ())
