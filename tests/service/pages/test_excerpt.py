import lzma

import pytest

import tracekb
from service.material import RANK_0, RANK_1, SECRET, UNKNOWN, healthy, notebook, write_entry, zipped
from tracekb_service._pages.excerpt import MAX_CHARACTERS, excerpt_of

PASSWORD = "c0rrect-h0rse-9"
KEY_LINES = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7" + f"{number:012}" for number in range(30)]
KEY = ["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "c2hvcnQ=", "-----END PRIVATE KEY-----"]


def files_for(logs, base):
    return dict(excerpt_of(logs.encode() if isinstance(logs, str) else logs, base.match)["files"])


def lines_of(text):
    return [line for line in text.split("\n") if line]


def test_an_excerpt_keeps_its_line_numbers_and_drops_the_rest(team_base):
    log = healthy(50_000) + UNKNOWN
    text = files_for(log, team_base)["log"]
    assert team_base.match(text).root == team_base.match(log).root
    assert len(lines_of(text)) <= 14


def test_it_reaches_further_when_a_traceback_is_longer(team_base):
    frames = "".join(f'  File "m{n}.py", line 1, in f\n    g()\n' for n in range(12))
    log = UNKNOWN.replace("ZebraError", frames + "ZebraError")
    assert files_for(log, team_base) == {"log": log}


def test_it_holds_the_far_line_that_the_step_rests_on_and_not_its_neighbours(tmp_path):
    note = """[[notes]]
if = "setting('lease_hours') > 1"
say = "The lease was short."
fix = "Raise `lease_hours` from {setting('lease_hours')}."
"""
    write_entry(tmp_path, extra=note)
    base, settings = tracekb.load(tmp_path), "Namespace(epochs=3, lease_hours=6)"
    log = f"our private plan\n{settings}\n{healthy(50_000)}LeaseError: the feature store lease for ads has lapsed\n"
    text = files_for(log, base)["log"]
    assert base.match(text).step.text == "Raise `lease_hours` from 6."
    assert lines_of(text)[0] == settings


@pytest.mark.parametrize(
    ("before", "hidden"),
    [
        (f"using {SECRET[:9]}\x1b[1m{SECRET[9:]}", SECRET[9:]),
        (f"using {SECRET[:9]}\n{SECRET[9:]} today", SECRET[9:]),
        (f'{{"note": "using\\n{SECRET}"}}', SECRET),
        (f"  - name: DB_PASSWORD\n    value: {PASSWORD}", PASSWORD),
        ("\n".join(f"[rank0]: {line}" for line in KEY), "c2hvcnQ="),
    ],
    ids=["colour code inside", "wrapped", "after an escaped line break", "name on the line above", "end of a key"],
)
def test_a_secret_beside_the_error_does_not_travel(team_base, before, hidden):
    text = files_for(f"{before}\nZebraError: the quagga has no stripes left\n", team_base)["log"]
    assert "[masked]" in text
    assert hidden not in text


def test_a_secret_in_a_files_name_does_not_travel(team_base):
    assert files_for({f"{SECRET}.log": UNKNOWN.encode()}, team_base) == {"[masked].log": UNKNOWN}


def test_files_keep_their_names_and_one_without_an_error_stays_out(team_base):
    files = {"a.log": "our private plan\n", "b.log": UNKNOWN}
    assert files_for({name: text.encode() for name, text in files.items()}, team_base) == {"b.log": UNKNOWN}


def test_a_packed_log_travels_as_its_text(team_base):
    assert files_for(lzma.compress(UNKNOWN.encode()), team_base) == {"log": UNKNOWN}
    files = files_for({"logs.zip": zipped({"a.log": RANK_0, "b.log": RANK_1})}, team_base)
    assert files["logs.zip/b.log"] == RANK_1


def test_of_a_notebook_only_the_failed_cells_output_travels(team_base):
    cells = notebook((f"login('{PASSWORD}')", "welcome\n"), ("plan = schedule(shards)", UNKNOWN))
    assert files_for(cells, team_base) == {"cell 2": UNKNOWN}


def test_there_is_no_link_where_no_short_excerpt_would_do(team_base):
    log = "ZebraError: " + "stripe " * MAX_CHARACTERS
    assert "No excerpt" in excerpt_of(log.encode(), team_base.match)["refusal"]
