"""Groups the outcomes of many jobs by failure, and compares them with an earlier report."""

import json
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from tracekb._diagnosis.fingerprint import FINGERPRINT_VERSION
from tracekb._errors import InputError
from tracekb._folders import natural_order
from tracekb._text.secrets import mask
from tracekb._triage.jobs import Outcome

# One host is named when it has this many of a failure, and more than half.
MIN_ON_ONE_HOST = 3
MAX_BASELINE_BYTES = 256 << 20

# The JSON form, and one of its groups.
Report = dict[str, Any]
Group = dict[str, Any]


def report_of(outcomes: Iterable[Outcome]) -> Report:
    """Totals, the groups with the largest first, and the jobs that could not be read."""
    members: dict[tuple[str, str, str], list[Outcome]] = {}
    errors = []
    for outcome in sorted(outcomes, key=lambda one: natural_order(one.job)):
        if outcome.error:
            errors.append({"job": mask(outcome.job), "error": mask(outcome.error)})
        else:
            members.setdefault((outcome.verdict, outcome.fingerprint, outcome.ending), []).append(outcome)
    groups = sorted(map(_group, members.values()), key=lambda group: -group["count"])
    totals = dict.fromkeys(("failed", "finished", "stopped", "silent"), 0)
    for group in groups:
        totals[group["ending"]] += group["count"]
    totals = {"jobs": sum(totals.values()) + len(errors), **totals, "unread": len(errors)}
    return {"totals": totals, "groups": groups, "errors": errors, "fingerprint_version": FINGERPRINT_VERSION}


def _group(outcomes: list[Outcome]) -> Group:
    # The jobs of one failure can have different steps, such as other numbers. The commonest speaks for them.
    steps = Counter(outcome.step and outcome.step.text for outcome in outcomes)
    first = max(outcomes, key=lambda outcome: steps[outcome.step and outcome.step.text])
    times = [outcome.time or _last_written(outcome.job) for outcome in outcomes]
    hosts = Counter(outcome.host for outcome in outcomes if outcome.host)
    places = Counter(outcome.where for outcome in outcomes if outcome.where)
    actions = {outcome.action for outcome in outcomes}
    host, count = next(iter(hosts.most_common(1)), (None, 0))
    return {
        "id": first.id,
        "fingerprint": first.fingerprint,
        "count": len(outcomes),
        "jobs": [mask(outcome.job) for outcome in outcomes],
        "verdict": first.verdict,
        "title": first.title,
        "message": first.message,
        "step": first.step and first.step.to_dict(),
        "reason": first.step and first.step.reason,
        "owner": first.owner,
        "explanation": first.explanation,
        "example": mask(first.job),
        "ending": first.ending,
        "action": actions.pop() if len(actions) == 1 else "investigate",
        "where": places.most_common(1)[0][0].to_dict() if places else None,
        "places": len({(place.file, place.function) for place in places}),
        "hosts": dict(hosts.most_common()),
        "main_host": host
        if first.ending == "failed" and count >= MIN_ON_ONE_HOST and 2 * count > len(outcomes)
        else None,
        "first_seen": min(filter(None, times), default=None),
        "last_seen": max(filter(None, times), default=None),
        "times": times,
        "messages": [outcome.message for outcome in outcomes],
        "steps": [outcome.step and outcome.step.text for outcome in outcomes],
        "job_places": [outcome.where and outcome.where.place for outcome in outcomes],
        "warnings": [f"{mask(outcome.job)}: {warning}" for outcome in outcomes for warning in outcome.warnings],
    }


def _last_written(job: str) -> str | None:
    """Most logs print no date. A job's last write is then the best guess at when it ended."""
    try:
        times = [path.stat().st_mtime for path in (Path(job).iterdir() if Path(job).is_dir() else [Path(job)])]
        return datetime.fromtimestamp(max(times)).isoformat(timespec="seconds")
    except (OSError, ValueError, OverflowError):
        return None


def read_baseline(path: str) -> Report:
    """Raises InputError unless it is what an earlier `triage --json` printed."""
    try:
        with Path(path).open("rb") as file:
            baseline = json.loads(file.read(MAX_BASELINE_BYTES))
        groups = [
            {"id": group["id"] and str(group["id"]), "count": int(group["count"])}
            | {key: mask(str(group[key])) for key in ("fingerprint", "verdict", "title")}
            | {"message": mask(str(group.get("message") or group["title"]))}
            for group in baseline["groups"]
        ]
        return {"groups": groups, "fingerprint_version": baseline.get("fingerprint_version")}
    except OSError as error:
        raise InputError(f"the baseline {path} cannot be read: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        raise InputError(f"the baseline {path} is not what `tracekb triage --json` prints") from None


def compared(report: Report, baseline: Report) -> Report:
    """Marks each failure as `new` or not, and lists those that have `gone`.

    With another release's fingerprints only entries can be compared, and `new` is null for an unknown error.
    """
    is_comparable = baseline["fingerprint_version"] == FINGERPRINT_VERSION

    def key(group: Group) -> str | None:
        if group["verdict"] in ("harmless", "no_error"):
            return None
        return cast(str | None, group["fingerprint"] if is_comparable else group["id"])

    before, now = ({key(group) for group in one["groups"]} for one in (baseline, report))
    groups = [
        group | {"new": key(group) not in before if key(group) else None if group["ending"] == "failed" else False}
        for group in report["groups"]
    ]
    gone = [group for group in baseline["groups"] if key(group) and key(group) not in now]
    return report | {"groups": groups, "gone": gone, "baseline_is_comparable": is_comparable}
