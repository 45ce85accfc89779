"""The image that `.ci/container` has built. Its name keeps this file out of `make test`."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from service.material import HOROVOD, TEAM_LOG, write_entry
from service.running import ENVIRONMENT, started


def buildah(*arguments):
    return subprocess.run(["buildah", *arguments], check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture(scope="module")
def settings():
    return json.loads(buildah("inspect", "--type", "image", "tracekb"))["Docker"]["config"]


@pytest.fixture(scope="module")
def container():
    return buildah("from", "--pull-never", "tracekb")


@contextmanager
def service(container, settings, folder, *options):
    """The image's own command, as its own user, but on a free loopback port: it shares this machine's network."""
    start = [{"0.0.0.0": "127.0.0.1", "8000": "0"}.get(word, word) for word in settings["Entrypoint"] + settings["Cmd"]]
    with started(["buildah", "run", *options, container, "--", *start], folder, ENVIRONMENT) as server:
        inside = psutil.Process(server.process.pid).children(recursive=True)
        (process,) = (one for one in inside if "serve" in one.cmdline() and "python" in one.cmdline()[0])
        try:
            yield server, process
        finally:
            os.kill(process.pid, signal.SIGTERM)
            assert server.process.wait(60) == 0


def test_the_service_runs_as_the_images_user_is_healthy_and_diagnoses_a_log(container, settings, tmp_path):
    with service(container, settings, tmp_path) as (server, process):
        assert process.uids().real == 10001
        health = [word.replace("8000", str(server.port)) for word in settings["Healthcheck"]["Test"][1:]]
        buildah("run", container, "--", *health)
        diagnosis = server.match(HOROVOD).json
        assert diagnosis["root"]["entry"] == "thread-limit" and diagnosis["step"]["text"]
        for path in ("/?sample=horovod", "/assets/style.css", "/api/v1/openapi.json", "/search?q=thread"):
            assert server.get(path).status == 200
    assert "no worker can start" not in server.log.read_text()


def test_a_teams_entries_can_be_mounted(container, settings, tmp_path):
    write_entry(tmp_path / "team")
    with service(container, settings, tmp_path, "--volume", f"{tmp_path}/team:/team-entries:ro") as (server, _):
        assert server.match(TEAM_LOG).json["root"]["entry"] == "lease-lapsed"
