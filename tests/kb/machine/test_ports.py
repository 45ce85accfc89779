import os
import re
import socket

import pytest


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def test_the_holder_is_named_and_the_offered_port_is_free(failing, port):
    found = failing(f"import socket\nsocket.create_server(('127.0.0.1', {port}))")
    assert found.facts[0].startswith(f"Port {port} is held by process {os.getpid()} (") and found.step.command is None
    socket.create_server(("127.0.0.1", int(re.search(r"port (\d+), which is free", found.step.text)[1]))).close()


def test_a_port_that_the_error_omits_is_taken_from_the_command_line(failing, port):
    source = "import socket, sys\nsocket.socket().bind(('127.0.0.1', int(sys.argv[2])))"
    assert f"Port {port} is held" in failing(source, arguments=("--port", str(port))).step.text


def test_or_from_the_jobs_code(failing, port):
    source = f"import socket\nMASTER_PORT = {port}\nsocket.socket().bind(('127.0.0.1', MASTER_PORT))"
    assert f"Port {port} is held" in failing(source).step.text


def test_a_port_that_is_free_again_gives_a_fact_and_no_step(seen):
    with socket.socket() as idle:
        idle.bind(("127.0.0.1", 0))
        port = idle.getsockname()[1]
        found = seen(f"RuntimeError: failed to listen. port: {port}, name: EADDRINUSE, message: address already in use")
    assert found.facts == (f"Nothing listens on port {port} now.",) and found.step.basis != "machine"
