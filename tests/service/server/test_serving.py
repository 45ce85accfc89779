import os
import signal
import socket
import sys
import time
from contextlib import ExitStack

import pytest

from command import PATIENCE
from service.material import HOROVOD, TEAM_LOG, form, healthy, write_entry
from service.running import ENVIRONMENT, read_answer, run, serving, started

LOG = HOROVOD.encode()


def assert_one_line_error(result, words):
    assert result.returncode == 2
    assert len(result.stderr.splitlines()) == 1
    assert words in result.stderr.decode()


def test_a_taken_port_gets_one_line(server):
    assert_one_line_error(run("serve", "--port", server.port), f"port {server.port} on 127.0.0.1 is already in use")


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--max-log-size", "lots", "such as 500K or 32M"),
        ("--max-log-size", "0", "above zero"),
        ("--workers", "0", "from 1 to"),
        ("--deadline", "soon", "seconds above zero"),
        ("--base-url", "example.org/kb", "must look like https://"),
        ("--entries", "no-such-folder", "no-such-folder"),
    ],
)
def test_a_bad_setting_gets_one_line(option, value, words):
    assert_one_line_error(run("serve", "--port", "0", option, value), words)


def test_a_log_over_the_default_limit_is_refused_before_it_is_sent(server):
    with server.begin_upload(33 * 2**20) as connection:
        answer = read_answer(connection)
    assert answer.status == 413
    assert "32 MiB" in answer.json["detail"]


def test_a_client_that_asks_first_is_not_told_to_go_ahead(server):
    with server.begin_upload(2**40, "Expect: 100-continue\r\n") as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_refused_body_is_not_read_as_further_requests(small_server):
    with small_server.begin_upload(2**20) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n" * 100)
        assert connection.makefile("rb").read().count(b"HTTP/1.1 ") == 1


def test_stalled_uploads_do_not_block_others(server):
    with ExitStack() as stalled:
        for _ in range(150):
            stalled.enter_context(server.begin_upload(10_000)).sendall(b"the start of a log")
        assert server.match(LOG).json["verdict"] == "cause"


def wait_until_refused(port):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        try:
            socket.create_connection(("127.0.0.1", port)).close()
        except ConnectionError:
            return
        time.sleep(0.01)
    pytest.fail("the server still accepts connections")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_finishes_the_requests_in_flight(tmp_path, number):
    log = healthy(1_000_000).encode() + LOG
    with serving(tmp_path, "--workers", 2) as server, ExitStack() as stack:
        # More than there are workers, so that some are still queued.
        connections = [stack.enter_context(server.begin_upload(len(log))) for _ in range(6)]
        for connection in connections:
            connection.sendall(log[:-10])
        assert server.get("/healthz").status == 200
        server.process.send_signal(number)
        wait_until_refused(server.port)
        for connection in connections:
            connection.sendall(log[-10:])
        assert [read_answer(connection).json["verdict"] for connection in connections] == ["cause"] * 6
        assert server.process.wait(PATIENCE) == 0
    assert "Traceback" not in server.log.read_text()


def test_after_a_signal_a_kept_connection_gets_one_more_answer_and_is_told_to_close(tmp_path):
    request = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with serving(tmp_path) as server, socket.create_connection(("127.0.0.1", server.port), PATIENCE) as connection:
        connection.sendall(request)
        assert read_answer(connection).headers["Connection"] is None
        connection.sendall(request[:10])
        server.process.terminate()
        wait_until_refused(server.port)
        connection.sendall(request[10:])
        answer = read_answer(connection)
        assert (answer.status, answer.headers["Connection"]) == (200, "close")
        assert server.process.wait(PATIENCE) == 0


def test_a_script_has_its_own_signal_handlers_again_after_serve(tmp_path):
    script = (
        "import signal; from tracekb_service import *; serve(create_app(), '127.0.0.1', 0)\n"
        "assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL\n"
    )
    with started([sys.executable, "-c", script], tmp_path, ENVIRONMENT) as server:
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0


def test_an_upload_that_is_cut_off_is_not_diagnosed(server):
    for length in (f"Content-Length: {len(LOG) + 1}\r\n\r\n", f"Transfer-Encoding: chunked\r\n\r\n{len(LOG):x}\r\n"):
        with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as connection:
            connection.sendall(f"POST /api/v1/match HTTP/1.1\r\nHost: localhost\r\n{length}".encode() + LOG)
            connection.shutdown(socket.SHUT_WR)
            assert connection.recv(100) == b""


def test_the_access_log_holds_no_paste(server):
    server.match("quokka " + HOROVOD)
    server.match('{"log": "quokka', "application/json")
    body, content_type = form(log=b"quokka")
    server.request("POST", "/", body, {"Content-Type": content_type})
    for path in ("/search?q=quokka", "/api/v1/search?q=quokka", "/entries/quokka", "/quokka"):
        server.get(path)
    written = server.log.read_text()
    assert "POST /api/v1/match 200" in written
    assert "GET /search 200" in written
    assert "quokka" not in written


def test_the_base_url_sets_the_prefix_and_the_links_in_comments(tmp_path):
    with serving(tmp_path, "--base-url", "https://example.org/tools/kb/", "--no-access-log") as server:
        # A proxy may pass the prefix on, or strip it.
        for prefix in ("/tools/kb", ""):
            assert server.get(f"{prefix}/entries/thread-limit").status == 200
            comment = server.request("POST", f"{prefix}/api/v1/match?format=markdown", LOG).text
            assert "https://example.org/tools/kb/entries/thread-limit" in comment
        assert server.get("/tools/kb").headers["Location"] == "kb/"
        assert server.get("/api/v1/openapi.json").json["servers"] == [{"url": "https://example.org/tools/kb"}]
    assert server.log.read_text() == ""


def test_reload_follows_edits_and_outlasts_a_broken_one(tmp_path):
    folder = tmp_path / "team"
    write_entry(folder, "other", signatures='["the pangolin has left the cluster"]')
    with serving(tmp_path, "--reload", TRACEKB_ENTRIES=str(folder)) as server:

        def titles():
            return [match["title"] for match in server.match(TEAM_LOG).json["matches"]]

        assert titles() == []
        path = write_entry(folder, title="First title")
        assert titles() == ["First title"]

        path.write_text("+++\ntitle = \n+++\n")
        assert titles() == ["First title"]
        assert "lease-lapsed.md:2" in server.get("/healthz").json["reload_error"]
        assert "lease-lapsed.md:2" in server.get("/entries/lease-lapsed").text
        assert server.log.read_text().count("lease-lapsed.md:2") == 1

        path.unlink()
        os.mkfifo(path)
        assert titles() == ["First title"]
        assert "not a regular file" in server.get("/healthz").json["reload_error"]
        path.unlink()

        write_entry(folder, title="Second title")
        assert titles() == ["Second title"]
        assert "did not load" not in server.get("/").text

        path.unlink()
        assert server.get("/entries/lease-lapsed").status == 404
