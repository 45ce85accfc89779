"""What is done with a body, in a worker or in the web process: the one call from the service into the matcher."""

import json
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from werkzeug.exceptions import BadRequest, RequestEntityTooLarge

from tracekb import Diagnosis, InputError, InputTooLargeError, KnowledgeBase
from tracekb_service._settings import format_size
from tracekb_service._web.body import Body, Logs, submission_in, too_large

T = TypeVar("T")

# Takes the logs and the way to diagnose them. It must be a module's own function, so that it can be sent to a worker.
Task = Callable[[Logs, Callable[[Logs], Diagnosis]], T]


class Answer(NamedTuple):
    """A diagnosis as the API sends it, and what the metrics count of it. Text is far cheaper to pickle than frames."""

    text: str
    verdict: str
    entry_ids: list[str]


def as_json(logs: Logs, diagnose: Callable[[Logs], Diagnosis]) -> Answer:
    diagnosis = diagnose(logs)
    return Answer(json.dumps(diagnosis.to_dict()) + "\n", diagnosis.verdict, entry_ids(diagnosis))


def as_markdown(base_url: str, logs: Logs, diagnose: Callable[[Logs], Diagnosis]) -> Answer:
    diagnosis = diagnose(logs)
    return Answer(diagnosis.to_markdown(base_url), diagnosis.verdict, entry_ids(diagnosis))


def entry_ids(diagnosis: Diagnosis) -> list[str]:
    return [match.id for match in diagnosis.matches]


def perform(task: Task[T], limit: int, exit_code: int | None, context: int, base: KnowledgeBase, body: Body) -> T:
    """An exit code in the body comes before `exit_code`. Bad input is raised as the HTTP error to answer with."""
    logs, own_code, _ = submission_in(body, limit)
    exit_code = exit_code if own_code is None else own_code
    try:
        return task(logs, lambda logs: base.match(logs, exit_code=exit_code, context=context, max_size=limit))
    except InputTooLargeError as error:
        is_own_limit = f"limit of {format_size(limit)}" in str(error)
        raise (too_large(limit) if is_own_limit else RequestEntityTooLarge(_sentence(error))) from None
    except InputError as error:
        raise BadRequest(_sentence(error)) from None


def _sentence(error: InputError) -> str:
    """A file's name at the start keeps its case."""
    message = str(error).rstrip(".")
    return f"{message[0].upper()}{message[1:]}." if message.startswith(("the ", "there ")) else f"{message}."
