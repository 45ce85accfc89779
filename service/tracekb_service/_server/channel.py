"""One connection to a client. waitress has no setting for what this changes, so it overrides undocumented methods.

On its own, waitress refuses an oversized upload in plain text, tells a client that asks first to go ahead, and closes
the connection while the client is still sending, so that most clients see a reset and never the answer.
"""

import socket
import time
from contextlib import suppress

from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from tracekb_service._web.body import body_limit

# How long a refused client may go on sending before it is cut off.
_DRAIN_SECONDS = 30


class _Request(HTTPRequestParser):
    """An oversized request goes to the app without its body, for the app to answer with 413."""

    max_log_bytes: int
    is_oversized = False

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        if not self.headers_finished or self.error or self.body_rcv is None:
            return consumed
        size = len(self.body_rcv) if self.chunked else self.content_length
        if size <= body_limit(self.headers.get("CONTENT_TYPE", ""), self.max_log_bytes):
            return consumed
        self.close()
        self.body_rcv = None
        self.headers = {**self.headers, "CONTENT_LENGTH": str(size)}
        self.is_oversized = self.completed = True
        self.expect_continue = False
        return len(data)


class _Channel(HTTPChannel):
    _has_refused = False
    _drain_until: float | None = None

    def writable(self) -> bool:
        # A thread sends its own answer, and wakes the loop when it is done. Were the loop to poll meanwhile, it would
        # spin and keep the interpreter lock from that thread. Only a thread that waits for room needs it.
        if self.requests and self.total_outbufs_len <= self.adj.outbuf_high_watermark and not self.will_close:
            return False
        return bool(super().writable())

    def service(self) -> None:
        request = self.requests[0]
        self._has_refused = isinstance(request, _Request) and request.is_oversized
        # At shutdown, a proxy would otherwise send more requests on this connection until one was cut off.
        if self._has_refused or not self.server.accepting:
            request.headers = {**request.headers, "CONNECTION": "close"}
        super().service()

    def handle_close(self) -> None:
        """After a refusal only our half closes, and the rest of the upload is read and dropped."""
        if self._has_refused and self.will_close and self.socket:
            self._has_refused = self.will_close = False
            self._drain_until = time.monotonic() + _DRAIN_SECONDS
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_WR)
        else:
            super().handle_close()

    def received(self, data: bytes) -> bool:
        if self._drain_until is None:
            return super().received(data)
        self.will_close = time.monotonic() > self._drain_until
        return False


def channel_class(max_log_bytes: int) -> type[HTTPChannel]:
    """waitress takes a class and passes it none of our settings, so the limit is bound in a subclass."""
    request_class = type("Request", (_Request,), {"max_log_bytes": max_log_bytes})
    return type("Channel", (_Channel,), {"parser_class": request_class})
