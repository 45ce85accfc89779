"""The bot's call, against a real `tracekb serve` on loopback."""

import json
import socket
import subprocess
import sys

import pytest

from command import COMMAND
from processes import read_until, started


@pytest.fixture(scope="module")
def service():
    with started(COMMAND, "serve", "--port", "0", "--max-log-size", "64K", stderr=subprocess.DEVNULL) as server:
        read_until(server.stdout, b"http://")
        yield "http://" + read_until(server.stdout, b"/").decode().rstrip("/")


@pytest.fixture
def ask(recipes):
    def run(address: str, paste: str, *flags: str) -> str:
        command = [sys.executable, recipes / "chat_bot.py", address, *flags]
        return subprocess.run(
            command, input=paste, env={"no_proxy": "*"}, capture_output=True, text=True, check=True
        ).stdout

    return run


def test_a_paste_gets_its_cause_and_a_link_without_the_marker(ask, service):
    answer = ask(service, "help, what is this?\n```\nRuntimeError: can't start new thread\n```")
    assert answer.startswith("```text\nRuntimeError") and f"({service}/entries/thread-limit)" in answer
    assert "<!--" not in answer


def test_for_slack_the_reply_is_a_markdown_block(ask, service):
    paste = "RuntimeError: can't start new thread"
    assert json.loads(ask(service, paste, "--slack"))["blocks"] == [
        {"type": "markdown", "text": ask(service, paste).strip()}
    ]


@pytest.mark.parametrize(("paste", "words"), [("", "empty"), ("x" * 70_000, "limit")], ids=["empty", "too large"])
def test_a_paste_that_is_refused_gets_the_reason(ask, service, paste, words):
    assert words in ask(service, paste)


def test_a_service_that_is_down_gets_a_plain_reply(ask):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        assert ask(f"http://127.0.0.1:{not_listening.getsockname()[1]}", "x") == "tracekb cannot be reached.\n"
