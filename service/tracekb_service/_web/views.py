"""The routes for people."""

from functools import partial
from typing import Any

from flask import Blueprint, Response, jsonify, request
from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.http import HTTP_STATUS_CODES

from tracekb_service._pages.excerpt import excerpt_of
from tracekb_service._pages.job import diagnosis_of, lines_around
from tracekb_service._pages.links import Links
from tracekb_service._pages.packaged import MEDIA_TYPES, SERVICE_SCRIPTS, SHARED_ASSETS, packaged_text, samples
from tracekb_service._pages.result import CONTEXT_LINES
from tracekb_service._web.state import state
from tracekb_service._web.tasks import Task, entry_ids
from tracekb_service._web.upload import Upload, read_page_upload

SEARCH_RESULTS = 20

views = Blueprint("views", __name__)


def _page(template: str, status: int = 200, **values: Any) -> Response:
    current = state().current
    links = Links("service", depth=request.path.count("/") - 1)
    return Response(current.pages.render(template, links, reload_error=current.error, **values), status)


def error_page(status: int, detail: str) -> Response:
    return _page("error.html", status, heading=HTTP_STATUS_CODES[status], detail=detail)


@views.route("/", methods=["GET", "POST"])
def home() -> Response:
    service = state()
    if request.method == "POST" and "excerpt" in request.args:
        return _for_the_script(excerpt_of)
    if request.method == "POST" and (line := request.args.get("line", type=int)):
        source = request.args.get("source", "")
        return _for_the_script(partial(lines_around, source, min(max(line, 1), 2**31), service.settings.max_log_bytes))
    upload = diagnosis = refusal = None
    status = 200
    try:
        if request.method == "POST":
            upload = read_page_upload(request, service.settings.max_log_bytes)
        elif sample := samples().get(request.args.get("sample", "")):
            upload = Upload(sample.log.encode(), typed=sample.log)
        if upload:
            diagnosis = service.run(diagnosis_of, upload, CONTEXT_LINES)
            service.metrics.count_diagnosis(diagnosis.verdict, entry_ids(diagnosis))
    except HTTPException as error:
        refusal, status = error.description, error.code or 400
    # The page's script asks for the result alone, and so keeps the paste where it is.
    has_box = "result" not in request.args
    response = _page(
        "index.html" if has_box else "result.html",
        status,
        typed=upload.typed if upload and has_box else "",
        diagnosis=diagnosis,
        comment=diagnosis.to_markdown(service.base_url, whole=True) if diagnosis else "",
        refusal=refusal,
        max_bytes=service.settings.max_log_bytes,
    )
    response.cache_control.no_store = request.method == "POST"
    return response


def _for_the_script(task: Task[dict[str, Any]]) -> Response:
    """JSON about the posted logs: the lines for a shared link, or those around one line."""
    service = state()
    try:
        upload = read_page_upload(request, service.settings.max_log_bytes)
        response = jsonify(service.run(task, upload))
    except HTTPException as error:
        response = jsonify(refusal=error.description)
        response.status_code = error.code or 400
    response.cache_control.no_store = True
    return response


@views.get("/search")
def search() -> Response:
    query = request.args.get("q", "")
    return _page("search.html", query=query, results=state().search(query, SEARCH_RESULTS))


@views.get("/entries", strict_slashes=False)
def entries() -> Response:
    return _page("entries.html")


@views.get("/tags")
def tags() -> Response:
    return _page("tags.html")


@views.get("/<any(products, tags):kind>/<name>")
def shelf(kind: str, name: str) -> Response:
    pages = state().current.pages
    if found := (pages.products if kind == "products" else pages.tags).get(name):
        return _page("shelf.html", shelf=found)
    raise NotFound


@views.get("/entries/<entry_id>")
def entry(entry_id: str) -> Response:
    return _page("entry.html", entry=state().entry(entry_id))


@views.get("/assets/<name>")
def asset(name: str) -> Response:
    if name not in (*SHARED_ASSETS, *SERVICE_SCRIPTS):
        raise NotFound
    response = Response(packaged_text("assets", name), mimetype=MEDIA_TYPES[name.rpartition(".")[2]])
    response.cache_control.no_cache = True
    response.add_etag()
    response.make_conditional(request)
    return response
