"""Runs the app on waitress until it is told to stop.

waitress takes in a whole upload, to disk if it is large, before it gives the request a thread. Under gunicorn, cheroot
or uvicorn with a2wsgi, stalled uploads take every thread, and Hypercorn holds them all in memory. Its own `serve`
drops an upload in progress at a signal, so the loop is run from here.
"""

import errno
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server

from tracekb import TracekbError
from tracekb._workers import WorkerLostError
from tracekb_service._server.channel import channel_class
from tracekb_service._server.lanes import Lanes
from tracekb_service._settings import path_prefix, read_deadline, read_workers
from tracekb_service._web.state import State
from tracekb_service._web.workers import MAX_WAITING, Workers

# These are left when every place is taken, to say that the service is full.
_REFUSING_THREADS = 4
# A stalled upload holds a connection but no thread. Each may also hold a file, and 1,024 descriptors are usual.
_MAX_CONNECTIONS = 480
_IDLE_SECONDS = 60
# Below the 30 s after which Kubernetes kills a pod.
_GRACE_SECONDS = 25
# At shutdown, a connection that has been silent this long is not waited for.
_STALLED_SECONDS = 3

_log = logging.getLogger("tracekb.service")


def serve(
    app: Flask,
    host: str,
    port: int,
    *,
    access_log: bool = True,
    workers: int | str | None = None,
    deadline: float | str | None = None,
) -> None:
    """Serves an app from `create_app` until SIGTERM or Ctrl+C, then finishes the requests in flight.

    Logs are matched in up to `workers` processes, and each request has `deadline` seconds. Left out, they are read
    from TRACEKB_WORKERS and TRACEKB_DEADLINE.
    """
    state: State = app.extensions["tracekb"]
    pool = Workers(read_workers(workers), read_deadline(deadline))
    listener = _listen(host, port)
    _set_up_logging(access_log)
    try:
        pool.start(state.base)
        state.workers = pool
    except (OSError, WorkerLostError) as error:
        _log.warning("Matching on one core and with no deadline, since no worker can start: %s", error)
    try:
        _serve(app, host, listener, Lanes(pool.count + MAX_WAITING + _REFUSING_THREADS if state.workers else 1))
    finally:
        state.workers = None
        pool.stop()


def _serve(app: Flask, host: str, listener: socket.socket, lanes: Any) -> None:
    state: State = app.extensions["tracekb"]
    prefix = path_prefix(state.settings.base_url)
    sockets: dict[int, Any] = {}
    server: Any = create_server(
        app,
        map=sockets,
        sockets=[listener],
        ident="tracekb",
        _dispatcher=lanes,
        url_prefix=unquote(prefix, "latin-1"),
        connection_limit=_MAX_CONNECTIONS,
        channel_timeout=_IDLE_SECONDS,
        cleanup_interval=5,
        recv_bytes=2**16,
        max_request_body_size=sys.maxsize,  # The channel below enforces the limit.
    )
    server.channel_class = channel_class(state.settings.max_log_bytes)

    address = f"[{host}]" if ":" in host else host
    url = f"http://{address}:{server.effective_port}{prefix}/"
    with _stop_signals(server.pull_trigger) as signals:
        print(f"Serving {len(state.base.entries)} entries on {url}", flush=True)
        while not signals:
            wasyncore.loop(timeout=1, use_poll=True, map=sockets, count=1)

        # Not server.close(), which also closes the pipe by which threads wake this loop.
        wasyncore.dispatcher.close(server)
        server.adj.channel_timeout = _STALLED_SECONDS
        deadline = time.monotonic() + _GRACE_SECONDS
        while server.active_channels and len(signals) < 2 and time.monotonic() < deadline:
            server.maintenance(time.time())  # Closes the connections that are past `channel_timeout`.
            wasyncore.loop(timeout=0.05, use_poll=True, map=sockets, count=1)
    lanes.shutdown(timeout=1)


@contextmanager
def _stop_signals(wake: Callable[[], None]) -> Iterator[list[int]]:
    """Collects SIGTERM and SIGINT, and then gives the calling program its own handlers back."""
    received: list[int] = []

    def collect(number: int, _frame: object) -> None:
        received.append(number)
        wake()

    previous = {number: signal.signal(number, collect) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        address = socket.getaddrinfo(host or None, port, family, socket.SOCK_STREAM, flags=socket.AI_PASSIVE)[0][4]
        return socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise TracekbError(f"cannot listen on {host!r}: it is not a known host name or address") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise TracekbError(f"port {port} on {host} is already in use; choose another with --port") from None
        raise TracekbError(f"cannot listen on {host} port {port}: {os.strerror(error.errno or 0)}") from None


def _set_up_logging(access_log: bool) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    _log.setLevel(logging.INFO)
    logging.getLogger("tracekb.access").setLevel(logging.INFO if access_log else logging.WARNING)
    # It warns whenever a request waits for a thread, which is normal under load.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
