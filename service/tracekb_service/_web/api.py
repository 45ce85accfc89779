"""The routes for programs. `openapi.json` describes them."""

import json
import re
from functools import partial
from importlib.resources import files
from typing import Any

from flask import Blueprint, Response, request
from werkzeug.exceptions import BadRequest
from werkzeug.http import HTTP_STATUS_CODES

import tracekb
from tracekb_service._web import metrics as _metrics
from tracekb_service._web.state import state
from tracekb_service._web.tasks import as_json, as_markdown
from tracekb_service._web.upload import read_api_upload

DEFAULT_RESULTS = 10
MAX_RESULTS = 100
_MEDIA_TYPES = {"json": "application/json", "markdown": "text/markdown; charset=utf-8"}

api = Blueprint("api", __name__)


def _json(document: Any, status: int = 200, media_type: str = "application/json") -> Response:
    return Response(json.dumps(document) + "\n", status, content_type=media_type)


def problem(status: int, detail: str) -> Response:
    """An error in the form of RFC 9457."""
    document = {"type": "about:blank", "title": HTTP_STATUS_CODES[status], "status": status, "detail": detail}
    return _json(document, status, "application/problem+json")


def _parameter(name: str, default: str | None = None) -> str:
    values = request.args.getlist(name)
    if len(values) > 1:
        raise BadRequest(f"The parameter {name!r} is given more than once.")
    if values:
        return values[0]
    if default is None:
        raise BadRequest(f"The parameter {name!r} is missing.")
    return default


@api.post("/api/v1/match")
def match() -> Response:
    service = state()
    form = _parameter("format", "json")
    if form not in _MEDIA_TYPES:
        raise BadRequest("The parameter 'format' must be json or markdown.")
    task = as_json if form == "json" else partial(as_markdown, service.base_url)
    answer = service.run(task, read_api_upload(request, service.settings.max_log_bytes))
    service.metrics.count_diagnosis(answer.verdict, answer.entry_ids)
    return Response(answer.text, content_type=_MEDIA_TYPES[form])


@api.get("/api/v1/search")
def search() -> Response:
    limit = _parameter("limit", str(DEFAULT_RESULTS))
    if not re.fullmatch(r"[0-9]{1,3}", limit) or not 1 <= int(limit) <= MAX_RESULTS:
        raise BadRequest(f"The parameter 'limit' must be an integer from 1 to {MAX_RESULTS}.")
    return _json({"results": [result.to_dict() for result in state().search(_parameter("q"), int(limit))]})


@api.get("/api/v1/entries")
def entries() -> Response:
    return _json({"entries": [entry.to_brief_dict() for entry in state().base.entries.values()]})


@api.get("/api/v1/entries/<entry_id>")
def entry(entry_id: str) -> Response:
    return _json(state().entry(entry_id).to_dict())


@api.get("/api/v1/openapi.json")
def openapi() -> Response:
    document = json.loads(files(__package__).joinpath("openapi.json").read_bytes())
    document["info"]["version"] = tracekb.__version__
    document["servers"] = [{"url": state().base_url}]
    return _json(document)


@api.get("/healthz")
def health() -> Response:
    service = state()
    base = service.base
    return _json(
        {
            "status": "ok",
            "version": tracekb.__version__,
            "kb_version": base.version,
            "entries": len(base.entries),
            "reload_error": service.current.error,
        }
    )


@api.get("/metrics")
def metrics() -> Response:
    return Response(state().metrics.exposition(), content_type=_metrics.CONTENT_TYPE)
