"""A secret that stands anywhere in a job's log, or in its name, reaches no output."""

import io
import json
import re
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tracekb._cli import main
from tracekb_service import create_app

# Only what stands beside it shows that this is a secret. No four of its letters stand together in our own text.
CHOSEN = "zqxjvkwzqjx"
GENERATED = "Zq7Xj2Vk9Wz4Qj8Xv3Kq"
FORMS = (
    f"db_password={CHOSEN}",
    f"--hf-token {CHOSEN}",
    f"{{'api_key': ['{CHOSEN}']}}",
    f"'https://ada:{CHOSEN}@db.example/x'",
    f"ada:{CHOSEN}@proxy:80",
    f"Authorization: Bearer {CHOSEN}7",
    f'"secret": "two {CHOSEN} words"',
    f"\x1b[1mpassword\x1b[0m: \x1b[32m{CHOSEN}\x1b[0m",
    f"- name: DB_PASSWORD\n  value: {CHOSEN}",
    f"db_password\n  Extra inputs are not permitted [type=extra_forbidden, input_value='{CHOSEN}', input_type=str]",
    "-----BEGIN " + f"PRIVATE KEY-----\n{GENERATED * 3}\n{CHOSEN}\n-----END PRIVATE KEY-----",
    GENERATED,
    "hf" + f"_{GENERATED}",
)
# `§` is a place for the secret. Between them, these logs fill every part of a diagnosis.
STACK = 'Traceback (most recent call last):\n  File "/proj/train.py", line 70, in main\n    run(§)\n'
STEPS = "".join(f"step {number} | loss 0.5\n" for number in range(20))
LOGS = (
    f"args §\n{STACK}LedgerError: the book is sealed § today\n§\n",
    f"§\n{STACK}FileNotFoundError: [Errno 2] No such file or directory: § \n§\n",
    f"{STACK}ValueError: invalid literal for int() with base 10: § \n",
    f"{STACK}OSError: § \n\nThe above exception was the direct cause of the following exception:\n\n{STACK}KeyError: §",
    f"ERROR lost the lease § \n{STEPS}§ RuntimeError: CUDA out of memory. § \n§\nERROR giving up § \n",
    f"{STACK}AssertionError: Please set § and try again\n",
    f"{STACK}pydantic_core._pydantic_core.ValidationError: 1 validation error for Settings\n§\n",
)
# A line or a message is cut to about these lengths somewhere.
CUTS = (100, 300, 400, 2000, 17 << 10)
paddings = st.just(0) | st.builds(int.__add__, st.sampled_from(CUTS), st.integers(-90, 5))


@pytest.fixture(scope="module")
def client():
    return create_app().test_client()


def command(*arguments) -> str:
    done = CliRunner().invoke(main, list(map(str, arguments)))
    assert done.exit_code in (0, 1, 2) and isinstance(done.exception, SystemExit | None), done.exception
    return done.output


def outputs_of(log: Path, client) -> dict[str, str]:
    def posted(address):
        answer = client.post(address, data={"log": (io.BytesIO(log.read_bytes()), log.name)})
        assert answer.status_code == 200, answer.text
        return answer.text

    page, entries = log.parent.parent / "page.html", log.parent.parent / "entries"
    outputs = {f"match {flag}": command("match", flag, log) for flag in ("--", "--all", "--json", "--markdown")}
    outputs["why not"] = command("match", "--why-not", "cuda-out-of-memory", log)
    outputs |= {f"triage {flag}": command("triage", flag, log.parent) for flag in ("--json", "--markdown")}
    outputs["triage"] = command("triage", "--html", page, log.parent) + page.read_text()
    outputs["draft"] = command("new", "drafted", "--from", log, "--entries", entries)
    outputs["draft"] += "".join(path.read_text() for path in entries.glob("*.md"))
    return outputs | {"page": posted("/?result"), "link": posted("/?excerpt"), "API": posted("/api/v1/match")}


def planted(form: str, log: str, place: int = 0, padding: int = 0, prefix: str = "", is_json: bool = False) -> str:
    pieces = log.split("§")
    at = 1 + place % (len(pieces) - 1)
    # The end of a tagged line of over 16 KiB is not kept with its message, so it cannot name the next line's value.
    gap = "\n" if prefix and "\n" in form and padding > 16 << 10 else " "
    text = "x".join(pieces[:at]) + ("so on " * padding)[:padding] + f"{gap}{form} " + "x".join(pieces[at:])
    return "".join(f"{prefix}{json.dumps({'message': line}) if is_json else line}\n" for line in text.splitlines())


def leak_in(output: str) -> str | None:
    parts = (secret[at : at + 4] for secret in (CHOSEN, GENERATED) for at in range(len(secret) - 3))
    found = re.search("|".join(parts), output)
    return found and output[max(0, found.start() - 60) : found.end()]


prefixes = st.sampled_from(["", "[rank3]: ", "2025-03-09T01:12:00Z "])
logs = st.builds(planted, *map(st.sampled_from, (FORMS, LOGS, range(5))), paddings, prefixes, st.booleans())


@settings(max_examples=300)
@given(logs)
def test_a_secret_reaches_no_field_of_the_diagnosis(bundled, text):
    """This is quick, so it tries many more places than the next."""
    diagnosis = bundled.match(text, context=3)
    assert diagnosis.root and not leak_in(repr(diagnosis))


@settings(max_examples=10)
@given(logs)
@example(planted(FORMS[8], LOGS[4], place=2, prefix="[rank3]: "))
@example(planted(FORMS[9], LOGS[6], place=1))
@example(planted(FORMS[3], LOGS[0], place=2, padding=1950))
def test_a_secret_reaches_no_output(client, text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "logs", f"lr=0.1,api_key={CHOSEN}.log")
        path.parent.mkdir()
        path.write_text(text)
        outputs = outputs_of(path, client)
    assert json.loads(outputs["match --json"])["root"] and "[masked]" in outputs["match --json"]
    assert not {name: leak for name, output in outputs.items() if (leak := leak_in(output))}
