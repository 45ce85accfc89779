"""`tracekb new`."""

import json
import resource
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

import tracekb as library
from command import COMMAND
from tracekb._cli import main

LOG = "step 1\nLedgerError: /data/run-7/book is sealed at revision 41\n"
NEXT_LOG = "step 1\nstep 2\nLedgerError: /mnt/other/book is sealed at revision 9000\n"
# An error as one run printed it, and as the next does. «a|b» is the part that differs.
SHAPES = [
    "LedgerError: run «sweep-lr|bert_base» has sealed its book twice",
    "LedgerError: the book of experiment_name=«warm_start|cold-start» is sealed",
    "LedgerError: shard «3|117» of «8|128» is sealed",
    "acme.ledger.SealedError: book «'/data/a b/run-7.db'|'/mnt/x.db'» is sealed for writing",
    "LedgerError: the book «'alpha'|'beta gamma'» is sealed for writing",
    'LedgerError: the book «"alpha"|"beta"» is sealed for writing',
    r"LedgerError: book «C:\Users\ada\new\t.db|D:\runs\9\b.db» is sealed for writing",
    "LedgerError: widget pool needs «2.00 GiB|512 MiB» more",
    "LedgerError: widget pool needs «2GiB|512 MiB» more than it has",
    "LedgerError: widget of «[32, 128]|[4, 3, 224, 224]» does not fit its slot",
    "LedgerError: widget of «torch.Size([32])|torch.Size([4, 3])» does not fit its slot",
    "LedgerError: lease «0b1f6c1e-7c1d-4e0a-9d55-3a1f0c2b9e77|aa1f6c1e-0000-4e0a-9d55-3a1f0c2b9e00» has lapsed",
    "LedgerError: <Book object at «0x7f3a2c|0x55d0aa»> was sealed twice",
    "LedgerError: keeper «10.0.0.12:5432|172.16.4.200:6000» has sealed the book",
    "LedgerError: keeper «[fe80::1a]:5432|[2001:db8::2]:6000» has sealed the book",
    "LedgerError: keeper «gpu-node-17.cluster.local|a100-3.eu.local» has sealed the book",
    "LedgerError: keeper «trainer-7d9f8b6c5-x2x4q|trainer-5c6b7f9d8-abcde» has sealed the book",
    "LedgerError: «s3://bucket/a/b?x=1|gs://other/c» is sealed for writing",
    "LedgerError: the book was sealed at «2025-03-09 12:00:41|2026-01-01 01:02:03» by its keeper",
    "LedgerError: the book was sealed at «2025-03-09T12:00:41+01:00|2026-01-01T01:02:03Z» by its keeper",
    "LedgerError: the book of «2025-03-09|2026-11-30» was sealed by its keeper",
    "LedgerError: the book was sealed on «Mon Mar  9 12:00:41 2025|Fri Dec 25 01:02:03 2026» by its keeper",
    "LedgerError: drift of «1.5e-03|-12.25» is over «5%|12.5%» of the balance",
    "LedgerError: the keeper was silent for «30s|1m12.5s», so the book is sealed",
    "LedgerError: the book of «ada@example.org|grace.h@example.com» is sealed for writing",
    "LedgerError: sealed book (rank=«3|12», step=«100|20000», path=«/a/b|/c/d/e»)",
    "LedgerError: {'code': «17|23», 'detail': 'the book is sealed', 'book': '«b-1|b-22»'}",
    "LedgerError: template {name} ... has no widget \\{slot} in book «1|2»",
    'LedgerError: ```sealed``` book """ +++ number «1|2»',
    "LedgerError: TODO: unseal the book number «1|2» first",
    "LedgerError: 账本 «3|12» 已封存，无法写入数据",
    "LedgerError: le livre n°«3|12» est scellé 🔒",
    "LedgerError: login with password=«hunter2abc|other9word» was turned down by the keeper",
    "LedgerError: these books are sealed for writing: «1, 2, 3|4, 5, 6, 7, 8»",
    "LedgerError: books «1, 2, 3|4, 5, 6, 7, 8» are sealed for writing",
    "LedgerError: the book is sealed: «" + "page-1 " * 80 + "|page-2»",
    "LedgerError: the book is sealed, " + "and its keeper is away " * 20 + "«1|2»",
    "«2025-03-09 12:00:41,137|2026-01-01 01:02:03,004» ERROR [ledger.«worker-1|main»] book «3|4» is sealed for writing",
    "«2025-03-09 12:00:41,137|2026-01-01 01:02:03,004» - ledger - ERROR - book «3|4» is sealed for writing",
    "«2025-03-09 12:00:41.137|2026-01-01 01:02:03.004» ¦ ERROR    ¦ ledger.io:write:«88|91» - the book is sealed",
    "ERROR:ledger.io:book «3|4» is sealed for writing",
    "«[rank3]: |»LedgerError: book «3|4» is sealed for writing",
    "F«0309 12:00:41.137000 911|1225 01:02:03.000004 7» ledger.cc:«88|90»] Check failed: book.open() («3|4» vs. 0)",
    "panic: ledger: book «3|4» is sealed for writing",
    "thread '«main|worker»' panicked at src/ledger.rs:«88:5|91:7»: the book is sealed",
    'Exception in thread "«main|pool-1»" com.acme.SealedException: book «3|4» is sealed',
    '{"level": "error", "ts": «1741521641.1|1767229323.9», "msg": "book «3|4» is sealed for writing"}',
    'time="«2025-03-09T12:00:41Z|2026-01-01T01:02:03Z»" level=error msg="book «3|4» is sealed for writing"',
    "\x1b[31mLedgerError\x1b[0m: book «3|4» is sealed for writing",
    "LedgerError: the book is sealed at pages " + "«1|2» " * 90,
    "acme.ledger.BookSealedError",
]


def both_runs(shape: str) -> list[str]:
    parts = shape.replace("»", "«").split("«")
    runs = ("".join(part.split("|")[run] if at % 2 else part for at, part in enumerate(parts)) for run in (0, 1))
    return [run.replace("¦", "|") + "\n" for run in runs]


def new(log: str, folder: Path):
    """In this process, as there are many shapes."""
    return CliRunner().invoke(main, ["new", "drafted", "--from", "-", "--entries", str(folder)], input=log)


def alone(base: library.KnowledgeBase) -> library.KnowledgeBase:
    """The draft by itself."""
    return library.KnowledgeBase([base.entries["drafted"]])


def test_an_unknown_log_becomes_a_checked_entry_that_matches_the_next_run(tracekb, tmp_path):
    (tmp_path / "job.log").write_text(LOG)
    drafted = tracekb("new", "ledger-sealed", "--from", "job.log", "--entries", "our/entries", cwd=tmp_path)
    assert drafted.stdout.startswith("Drafted our/entries/ledger-sealed.md from line 2")
    team = {"env": {"TRACEKB_ENTRIES": "our/entries"}, "cwd": tmp_path}
    match = json.loads(tracekb("match", "--json", input=NEXT_LOG, **team).stdout)["matches"][0]
    assert (match["id"], match["evidence"][0]["values"]) == (
        "ledger-sealed",
        {"path": "/mnt/other/book", "number": "9000"},
    )
    assert [problem["kind"] for problem in json.loads(tracekb("check", "--json", **team).stdout)["problems"]] == [
        "draft"
    ] * 3
    entry = tmp_path / "our/entries/ledger-sealed.md"
    entry.write_text(entry.read_text().replace("TODO: ", ""))
    assert tracekb("check", **team).returncode == 0


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape[:70])
def test_a_draft_matches_its_own_example_and_the_next_run_and_no_other_error(tmp_path, shape):
    first, second = both_runs(shape)
    result = new(first, tmp_path)
    assert result.exit_code == 0, result.output
    base = library.load(tmp_path)
    example = base.entries["drafted"].sections["Example"].split("\n")[1]
    for log in (second, example):
        assert [match.id for match in base.match(log).matches[:1]] == ["drafted"], (tmp_path / "drafted.md").read_text()
    assert not alone(base).match("LedgerError: the widget 3 has no colour").matches


def test_a_name_in_quotes_is_kept_where_it_is_all_that_the_error_says(tmp_path):
    assert new("KeyError: 'ledger_book'\n", tmp_path).exit_code == 0
    base = library.load(tmp_path)
    assert base.match("KeyError: 'ledger_book'").matches and not alone(base).match("KeyError: 'label'").matches


@pytest.mark.parametrize("log", ["KeyError: 17", "RuntimeError: /data/run-7", "AssertionError", "ERROR: 42"])
def test_an_error_that_says_too_little_is_refused_since_its_draft_would_match_others(tmp_path, log):
    result = new(log, tmp_path)
    assert result.exit_code == 2 and "too little" in result.output
    assert not list(tmp_path.iterdir())


def test_a_draft_holds_no_secret(tmp_path):
    token = "hf_" + "aB3" * 11
    assert new(f"LedgerError: the keeper turned {token} down today", tmp_path).exit_code == 0
    assert "aB3" not in (tmp_path / "drafted.md").read_text()


@pytest.mark.parametrize("existing", ["taken.md", "deeper/taken.md"])
def test_an_entry_is_never_overwritten_or_shadowed(tracekb, tmp_path, existing):
    text = '+++\ntitle = "Ours"\nrole = "cause"\nsignatures = ["our own message"]\n+++\nOurs.\n'
    (tmp_path / "deeper").mkdir()
    (tmp_path / existing).write_text(text)
    done = tracekb("new", "taken", "--from", "-", "--entries", tmp_path, input=LOG)
    assert done.returncode == 2 and "already exists" in done.stderr
    assert [path.read_text() for path in tmp_path.rglob("*.md")] == [text]


@pytest.mark.parametrize(
    ("arguments", "log", "message"),
    [
        ("thread-limit --entries ours", LOG, "already exists"),
        ("../escape --entries ours", LOG, "cannot be an id"),
        ("fresh", LOG, "--entries DIR"),
        ("fresh --entries ours", "step 1\n", "it shows no error"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tracekb, tmp_path, arguments, log, message):
    done = tracekb("new", "--from", "-", *arguments.split(), input=log, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
    assert message in done.stderr


def raised_in(function: str, error: str) -> str:
    return f'Traceback (most recent call last):\n  File "/app/shards.py", line 9, in {function}\n    go()\n{error}\n'


MISSING = "FileNotFoundError: [Errno 2] No such file or directory: "
SIZES = "RuntimeError: The size of tensor a ({}) must match the size of tensor b (4) at non-singleton dimension 1"
RANGE = "IndexError: list index out of range"


@pytest.mark.parametrize(
    ("log", "again", "other"),
    [
        (
            f"{MISSING}'/mnt/store/day.db'",
            raised_in("a", f"{MISSING}'/scratch/run-b/day.db'"),
            f"{MISSING}'/a/b'",
        ),
        (raised_in("mix", SIZES.format(3)), raised_in("mix", SIZES.format(7)), raised_in("fit", SIZES.format(3))),
        (raised_in("pick", RANGE), raised_in("pick", RANGE), raised_in("fit", RANGE)),
    ],
)
def test_a_draft_beats_a_general_entry_on_its_own_failure_and_on_no_other(tmp_path, log, again, other):
    assert new(log, tmp_path).exit_code == 0
    base = library.load(tmp_path)
    assert base.match(again).root.entry == "drafted"
    assert base.match(other).root.entry != "drafted"


def test_a_draft_beats_a_bundled_entry_that_matched_wrongly_and_then_is_not_drafted_again(tmp_path):
    log = "LedgerError: the keeper can't start new thread of entries in a sealed book\n"
    assert library.load().match(log).root.entry == "thread-limit"
    assert new(log, tmp_path).exit_code == 0
    base = library.load(tmp_path)
    assert base.match(log).root.entry == "drafted"
    assert base.match("RuntimeError: can't start new thread").root.entry == "thread-limit"
    again = CliRunner().invoke(main, ["new", "other", "--from", "-", "--entries", str(tmp_path)], input=log)
    assert again.exit_code == 2 and "drafted already explains it" in again.output


def test_a_draft_that_cannot_be_narrowed_says_so(tmp_path):
    assert "as broad as that of tensor-shape-mismatch" in new(SIZES.format(3), tmp_path).output


def test_a_write_that_fails_leaves_no_entry(tmp_path):
    done = subprocess.run(
        [COMMAND, "new", "drafted", "--from", "-", "--entries", tmp_path],
        input=LOG,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
    )
    assert (done.returncode, done.stderr.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
