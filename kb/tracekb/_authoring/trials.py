"""Tries signatures on a small log, without ranking what they find."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain

from tracekb._entries.model import Entry, EntrySignature, signatures_of
from tracekb._entries.pattern import longest_literal
from tracekb._entries.signature import Signature
from tracekb._matching.plain_bugs import explaining
from tracekb._reading.job import job_of_excerpt
from tracekb._scanning.anchors import Anchors
from tracekb._scanning.cores import scan
from tracekb._scanning.findings import Finding
from tracekb._scanning.scanner import Options
from tracekb._text.fold import letters_of

# Every example is searched for every `unless` term.
_letters = lru_cache(maxsize=8192)(letters_of)


def findings_in(anchors: Anchors, log: str) -> list[tuple[EntrySignature, Finding]]:
    findings = [finding for file in scan(anchors, job_of_excerpt(log).logs, Options()) for finding in file.all()]
    found = [(anchors.rules[finding.rule], finding) for finding in findings if finding.rule is not None]
    for finding in findings:
        if finding.rule is None and (traceback := finding.occurrences[0].traceback):
            found += [
                (rule, finding) for rule, _ in explaining(filter(anchors.is_wanted, anchors.plain_bugs), traceback)
            ]
    return found


def rules_hit(anchors: Anchors, log: str) -> list[EntrySignature]:
    return [rule for rule, _ in findings_in(anchors, log)]


def is_shown(entry: Entry, signature: Signature, logs: Iterable[str]) -> bool:
    """Alone, a signature cannot lose its line to another."""
    anchors = Anchors([replace(entry, _signatures=(signature,))])
    return any(rules_hit(anchors, log) for log in sorted(logs, key=lambda log: signature.key not in _letters(log)))


def needless_terms(entry: Entry, look_alikes: list[str], others: list[str]) -> Iterator[tuple[str, Signature]]:
    """Each `unless` term that keeps the entry off none of these logs, with the first signature that has it."""
    signatures = signatures_of(entry)
    terms = dict.fromkeys(term for signature in signatures for term in signature.unless)
    anchors = {one.key[start:end] for one in signatures for start, end in one.anchors or [(0, 0)]}

    def logs_with(letters: bytes) -> Iterator[str]:
        for log in (log for log in chain(look_alikes, others) if letters in _letters(log)):
            if log in look_alikes or any(anchor in _letters(log) for anchor in anchors):
                # A log may list several messages, one on each line.
                yield from dict.fromkeys([*(line for line in log.split("\n") if letters in letters_of(line)), log])

    for term in terms:
        if not _is_needed(entry, term, logs_with(letters_of(longest_literal(term)))):
            yield term, next(signature for signature in signatures if term in signature.unless)


def _is_needed(entry: Entry, term: str, logs: Iterable[str]) -> bool:
    """Whether the term stops a hit: one that the other terms let through, or one that they would stop too."""
    pairs = (
        (_keeping(entry, lambda _: True), _keeping(entry, lambda other: other != term)),
        (_keeping(entry, lambda other: other == term), _keeping(entry, lambda _: False)),
    )
    return any(_hits(without, log) - _hits(with_it, log) for log in logs for with_it, without in pairs)


def _keeping(entry: Entry, is_kept: Callable[[str], bool]) -> Anchors:
    signatures = (one._replace(unless=tuple(filter(is_kept, one.unless))) for one in signatures_of(entry))
    return Anchors([replace(entry, _signatures=tuple(signatures))])


def _hits(anchors: Anchors, log: str) -> set[int]:
    return {rule.number for rule in rules_hit(anchors, log)}
