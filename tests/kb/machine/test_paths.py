import pytest

from tracekb._machine.names import paths_in


def test_a_typo_in_the_middle_is_found(failing, write):
    write("data/images/a.png")
    write("data/labels/a.txt")
    found = failing("open('data/imges/a.png')")
    assert found.facts == ("`data` exists, but has no `imges`; the nearest there: `images`.",)
    assert "there is `data/images/a.png`" in found.step.text and found.step.command is None


def test_a_path_that_is_relative_to_the_script_says_where_to_start(failing, write, tmp_path):
    write("project/config.yaml")
    text = failing("open('config.yaml')", script="project/train.py").step.text
    assert f"is in `{tmp_path / 'project'}`, but the job ran in `{tmp_path}`" in text


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("open('~/data/a.csv')", "os.path.expanduser"),
        ("open('$HOME/data/a.csv')", "os.path.expandvars"),
        ("open('data/a.csv\\n')", ".strip()"),
        ("open('runs/7/a.csv', 'w')", "Create the folder `runs/7`"),
        ("open('dota/a.csv', 'w')", "Create the folder `dota`"),
        ("raise RuntimeError('Parent directory runs/7 does not exist.')", "Create the folder `runs/7`"),
        ("open('link/a.csv')", "`link` links to the missing `/no/such/mount`"),
        ("open('mount/a.csv')", "`mount` is empty"),
        ("open('data/a.csv/b')", "which is a file"),
        ("open('data/2024/march/b.csv')", "stops existing at `data/2024`"),
    ],
)
def test_each_way_of_missing_gets_its_own_step(failing, write, tmp_path, source, advice):
    write("data/a.csv")
    (tmp_path / "link").symlink_to("/no/such/mount")
    (tmp_path / "mount").mkdir()
    assert advice in failing(source, variables={"HOME": str(tmp_path)}).step.text


def test_another_number_is_no_typo(failing, write):
    for number in (500, 900, 1000):
        write(f"out/checkpoint-{number}/state.json")
    assert (
        "highest of its kind there is `checkpoint-1000`" in failing("open('out/checkpoint-1500/state.json')").step.text
    )


def test_a_missing_program_is_not_looked_for_in_the_folder(failing, write):
    write("ffmpeg2")
    assert failing("import subprocess; subprocess.run(['ffmpeg3'])").facts == ()


def test_a_name_from_the_disk_stays_text_and_is_masked(failing, write):
    token = "hf_" + "aB3" * 12
    write(f"data/report`\x1b[2J {token}.csv")
    fact = failing("open('data/report-2J-hf-aB3-aB3-aB3-aB3-aB3-aB3-aB3.csv')").facts[0]
    assert "`report' [2J" in fact and token not in fact


def test_a_forbidden_path_shows_its_owner_and_mode(seen, write):
    write("out/a.txt").parent.chmod(0o750)
    assert "/out` belongs to user" in (fact := seen("PermissionError: [Errno 13] Permission denied: 'out/b'").facts[0])
    assert "`drwxr-x---`" in fact


@pytest.mark.parametrize(
    ("message", "paths"),
    [
        ("FileNotFoundError: [Errno 2] No such file or directory: 'runs'", ["runs"]),
        ('FileNotFoundError: [Errno 2] No such file or directory: "it\'s.csv"', ["it's.csv"]),
        ("python: can't open file '/a b/t.py': [Errno 2] No such file or directory", ["/a b/t.py"]),
        ("cat: data/a.txt: No such file or directory", ["data/a.txt"]),
        ("a.b.LoadError: I/O failed, s3://bucket/key and ./out/model.bin.", ["./out/model.bin"]),
    ],
)
def test_the_paths_of_a_message(message, paths):
    assert paths_in(message) == paths
