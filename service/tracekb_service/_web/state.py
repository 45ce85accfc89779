"""What the routes of one app share."""

from dataclasses import dataclass
from functools import partial

from flask import current_app, request
from werkzeug.exceptions import BadRequest, NotFound

from tracekb import Entry, KnowledgeBase, SearchResult
from tracekb_service._settings import Settings
from tracekb_service._web.metrics import Metrics
from tracekb_service._web.reload import Current
from tracekb_service._web.tasks import T, Task, perform
from tracekb_service._web.upload import Upload
from tracekb_service._web.workers import Workers

# Room for a pasted line or two. Longer text is a log, and belongs in the matcher.
MAX_QUERY_LENGTH = 2000


@dataclass(slots=True)
class State:
    settings: Settings
    current: Current
    metrics: Metrics
    workers: Workers | None = None

    @property
    def base(self) -> KnowledgeBase:
        return self.current.pages.base

    @property
    def base_url(self) -> str:
        """The service's address, for links that leave the page."""
        return self.settings.base_url or request.url_root.rstrip("/")

    def run(self, task: Task[T], upload: Upload, context: int = 0) -> T:
        """In a worker if there are any. Another WSGI server has processes and timeouts of its own."""
        work = partial(perform, task, self.settings.max_log_bytes, upload.exit_code, context)
        return self.workers.run(self.base, work, upload.body) if self.workers else work(self.base, upload.body())

    def search(self, query: str, limit: int) -> list[SearchResult]:
        if len(query) > MAX_QUERY_LENGTH:
            raise BadRequest(f"The query 'q' is longer than {MAX_QUERY_LENGTH} characters. Diagnose it as a log.")
        return self.base.search(query, limit=limit) if query.strip() else []

    def entry(self, entry_id: str) -> Entry:
        if entry := self.base.entries.get(entry_id):
            return entry
        raise NotFound(f"There is no entry with the id {entry_id[:80]!r}.")


def state() -> State:
    """The state of the app that is answering this request."""
    found: State = current_app.extensions["tracekb"]
    return found
