"""The bundled entries: their examples, their look-alikes, their prose and how search finds them."""

import re
from collections import defaultdict

import pytest

from tracekb._authoring import check as _check
from tracekb._authoring.outdated import outdated_fixes
from tracekb._entries.bundled import bundled_folder
from tracekb._entries.front_matter import FORMAT
from tracekb._entries.loading import entry_paths
from tracekb._entries.model import REPRODUCE, SECTIONS, format_of
from tracekb._entries.printed import read_record
from tracekb._search.documents import class_names_of
from tracekb._search.index import SearchIndex
from tracekb._search.terms import terms_of

IDS = [path.stem for path in entry_paths(bundled_folder())]

# Written for this test in the words of someone who has not read the entry.
DESCRIPTIONS = {
    "my job was killed with no error message": "killed-sigkill",
    "uploading the docker image takes forever": "image-push-slow",
    "too many threads": "thread-limit",
    "gpu ran out of memory while training": "cuda-out-of-memory",
    "loss turned into nan": "loss-nan",
    "another program is using the port": "address-in-use",
    "no room left on the disk": "disk-full",
    "dataloader crashes in docker because of shared memory": "shm-too-small",
    "slurm stopped my job after its wall time": "slurm-time-limit",
    "distributed training hangs and then times out": "nccl-timeout",
    "pytorch cannot see my gpu": "cuda-no-device",
    "checkpoint keys do not fit the model": "state-dict-mismatch",
    "checkpoint file was only partly downloaded": "checkpoint-corrupt",
    "one tensor on cpu and one on gpu": "tensor-device-mismatch",
    "pod stuck in pending": "k8s-unschedulable",
    "opencv import fails in slim container": "libgl-missing",
    "cannot download llama from hugging face without access": "hf-gated-repo",
    "spark driver ran out of heap": "jvm-heap-space",
    "pip cannot resolve conflicting versions": "pip-dependency-conflict",
    "prompt is too long for the model": "context-length-exceeded",
    "aws token expired": "cloud-credentials-expired",
    "notebook kernel keeps dying": "jupyter-kernel-died",
    "spot instance was taken away": "job-preempted",
    "proxy certificate is not trusted": "ssl-certificate-verify",
}


def first_three(base, query):
    return [result.id for result in base.search(query, 3)]


@pytest.mark.slow
def test_examples_match_first_and_look_alikes_do_not():
    assert [str(problem) for problem in _check.check([]).problems] == []


@pytest.mark.parametrize("id_", IDS)
def test_a_bundled_entry_is_complete(bundled, id_):
    entry = bundled.entries[id_]
    assert {"Example", "Fix", "Sources"} <= entry.sections.keys()
    written = [name for name in entry.sections if name != REPRODUCE]
    assert written == [name for name in SECTIONS if name in written]
    assert "](https://" in entry.sections["Sources"]
    assert entry.tags
    assert (entry.action == "ignore") == (entry.role == "harmless")


def test_every_bundled_entry_has_the_newest_format(bundled):
    assert [entry.id for entry in bundled.entries.values() if format_of(entry) != FORMAT] == []


def test_no_first_fix_gives_a_name_that_its_library_has_dropped(bundled):
    record = read_record(bundled_folder())
    assert record["name", "gradient_accumulation_steps"].last == ""
    assert list(outdated_fixes(bundled.entries.values(), record)) == []


def test_an_entry_knows_the_releases_that_hold_its_messages(bundled):
    printed_in = bundled.entries["rope-scaling-too-new"].printed_in
    assert printed_in["`rope_scaling` must be a dictionary with ... two fields"] == "transformers 4.31 to 4.57"


def test_search_finds_an_entry_by_its_title_and_by_its_summary(bundled):
    index = SearchIndex(bundled.entries, bundled.version)
    texts = [(entry.id, text) for entry in bundled.entries.values() for text in (entry.title, entry.summary)]
    assert [(id_, text) for id_, text in texts if id_ not in dict(index.ranked(terms_of(text))[:3])] == []


@pytest.mark.parametrize("description", DESCRIPTIONS)
def test_search_finds_an_entry_by_a_plain_description(bundled, description):
    assert DESCRIPTIONS[description] in first_three(bundled, description)


def test_search_finds_an_entry_for_every_class_name_in_the_examples(bundled):
    shown_by = defaultdict(set)
    for entry in bundled.entries.values():
        for name in class_names_of(entry):
            shown_by[name].add(entry.id)
    assert {"SSLCertVerificationError", "DistBackendError", "ConnectionRefusedError"} <= shown_by.keys()
    missed = [name for name, ids in shown_by.items() if ids.isdisjoint(result.id for result in bundled.search(name))]
    assert missed == []


def test_no_sentence_is_shared_between_entries(bundled):
    owners = defaultdict(set)
    for entry in bundled.entries.values():
        texts = [entry.summary, *(text for name, text in entry.sections.items() if name not in ("Sources", REPRODUCE))]
        prose = re.sub(r"(?s)```.*?```", "", "\n".join(texts))
        for sentence in re.split(r"(?<=[.:])\s+|\n", prose):
            if len(sentence.split()) >= 8:
                owners[sentence].add(entry.id)
    assert {sentence: ids for sentence, ids in owners.items() if len(ids) > 1} == {}
