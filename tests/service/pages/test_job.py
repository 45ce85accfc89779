from service.material import RANK_1, SECRET, UNKNOWN, healthy, zipped
from tracekb_service._pages.job import LINES_AROUND, PASTED, diagnosis_of, job_of, last_drawings, lines_around


def test_a_paste_has_a_name_only_beside_a_file():
    assert job_of({PASTED: b"text"}) == b"text"
    assert job_of({PASTED: b" \n", "a.log": b"a"}) == {"a.log": b"a"}
    assert job_of({PASTED: b"text", "a.log": b"a"}) == {PASTED: b"text", "a.log": b"a"}


def test_a_folders_script_and_checkpoint_are_passed_over_by_name(team_base):
    folder = {"job/run.sh": b"echo CUDA out of memory", "job/last.pt": b"\x80\x02}", "job/a/out.log": UNKNOWN.encode()}
    diagnosis = diagnosis_of(folder, team_base.match)
    assert diagnosis.root.source == "job/a/out.log"
    assert [warning.split()[0] for warning in diagnosis.warnings] == ["job/run.sh", "job/last.pt"]


def test_a_line_in_an_archive_comes_masked_and_with_its_neighbours(team_base):
    sent = {"logs.zip": zipped({"b.log": f"{healthy(50_000)}using {SECRET}\n{RANK_1}"})}
    root = diagnosis_of(sent, team_base.match).root
    lines = dict(lines_around(root.source, root.line, 2**20, sent, team_base.match)["lines"])
    assert lines[root.line] == "[rank1]: KeyError: 'label'"
    assert min(lines) == root.line - LINES_AROUND
    assert "using [masked]" in lines.values()


def test_only_a_bars_early_drawings_are_dropped():
    bar = [f"{done}%|#| {done}/100 [00:01<00:01, 9.5it/s]" for done in range(100)]
    assert last_drawings("\r".join(["KeyError: 'x'", *bar])).split("\r") == ["KeyError: 'x'", *bar[-4:]]
