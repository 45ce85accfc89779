import pytest

from small_base import base_of, entry_text
from tracekb._releases.versions import STATEMENTS, python_in, version_in


@pytest.mark.parametrize("row", STATEMENTS, ids=lambda row: row.name)
def test_each_statement_is_read(row):
    assert version_in(row.example, "trl") == "0.8.6"


@pytest.mark.parametrize(
    ("text", "package", "version"),
    [
        ("PyTorch version: 2.4.0+cu121", "torch", "2.4.0"),
        ("torchvision 0.19.0\npytorch-lightning 2.1.0\nrotary-torch 0.3", "torch", None),
        ("huggingface-hub           0.25.2          pypi_0    pypi", "huggingface_hub", "0.25.2"),
        ("sentence-transformers==3.0.1", "transformers", None),
        ("==((====))==  Unsloth 2025.3.1: Fast patching. Transformers: 4.49.0. vLLM: 0.7.3.", "vllm", "0.7.3"),
        ("INFO Initializing a V1 LLM engine (v0.8.5.post1) with config:", "vllm", "0.8.5.post1"),
        ("[INFO] DeepSpeed info: version=0.14.2, git-hash=unknown", "deepspeed", "0.14.2"),
        ("trl==0.8.6\nSuccessfully installed trl-0.9.4", "trl", "0.9.4"),
        ("Please run pip install trl==0.8.6", "trl", None),
        ("Collecting trl==0.8.6", "trl", None),
        ("peft 0.9.0 requires trl==0.8.6, but you have trl 0.7.1 which is incompatible.", "trl", "0.7.1"),
        ('  "transformers_version": "4.31.0",', "transformers", None),
    ],
)
def test_only_what_is_installed_counts(text, package, version):
    assert version_in(text, package) == version


def test_python_is_known_by_its_folder():
    assert [python_in(path) for path in ("/v/lib/python3.12/a.py", r"C:\Python39\a.py", "/a.py")] == [
        "3.12",
        "3.9",
        None,
    ]


def test_a_note_compares_versions_as_numbers():
    note = "[[notes]]\nif = \"version('trl') < '0.12'\"\nsay = \"trl {version('trl')} is old.\"\n+++\nIt"
    base = base_of(failed=entry_text("the trainer broke").replace("+++\nIt", note))
    notes = [
        base.match(f"{listed}\nError: the trainer broke").matches[0].notes for listed in ("trl 0.9.6", "trl 0.12.0", "")
    ]
    assert notes == [("trl `0.9.6` is old.",), (), ()]
