"""The signatures of a base, compiled for the scan: one automaton finds all of their anchors in one pass."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, Implementation

from tracekb._entries.model import Entry, EntrySignature, signatures_of
from tracekb._lines import exit_status
from tracekb._lines.kinds import FRAME_WORD, STATUS_WORD
from tracekb._text.fold import letters_of
from tracekb._tracebacks import finder

_KINDS = ((STATUS_WORD, exit_status.ANCHORS), (FRAME_WORD, finder.ANCHORS))


class Anchors:
    """`kinds`, `targets` and `companions_of` take an anchor's number.

    A target is a rule's number and the anchor's offset in that rule's key. Where an anchor has companions, one of
    them must stand near it. Entries for plain bugs take no part in the scan.
    """

    def __init__(self, entries: Iterable[Entry]) -> None:
        pairs = ((entry, signature) for entry in entries for signature in signatures_of(entry))
        self.rules = [EntrySignature(entry, signature, number) for number, (entry, signature) in enumerate(pairs)]
        self.plain_bugs = [rule for rule in self.rules if rule.entry.plain_bug]
        self.by_signal: dict[int, list[EntrySignature]] = {}
        self.by_exception: dict[str, list[EntrySignature]] = {}
        self.is_wanted: Callable[[EntrySignature], bool] = bool
        kinds: dict[bytes, int] = {}
        for kind, words in _KINDS:
            for word in map(letters_of, words):
                kinds[word] = kinds.get(word, 0) | kind
        targets: dict[bytes, list[tuple[int, int]]] = {word: [] for word in kinds}
        for rule in self.rules:
            if rule.entry.plain_bug:
                continue
            signature = rule.signature
            if signature.signal:
                self.by_signal.setdefault(signature.signal, []).append(rule)
            for name in () if signature.text else signature.exception:
                self.by_exception.setdefault(name, []).append(rule)
            for start, end in signature.anchors:
                targets.setdefault(signature.key[start:end], []).append((rule.number, start))
        self._words = list(targets)
        self.targets = list(targets.values())
        self.kinds = [kinds.get(word, 0) for word in targets]
        self.companions_of = cache(self._companions_of)
        self._automaton = BytesAhoCorasick(self._words, implementation=Implementation.ContiguousNFA)

    def _companions_of(self, anchor: int) -> tuple[bytes, ...]:
        companions = {self.rules[number].signature.companion for number, _ in self.targets[anchor]}
        return () if self.kinds[anchor] or b"" in companions else tuple(companions)

    def find(self, folded: bytes) -> list[tuple[int, int, int]]:
        """Each anchor in the text, with its start and its end."""
        return self._automaton.find_matches_as_indexes(folded, overlapping=True)

    def spelled(self, *texts: str) -> list[EntrySignature]:
        """The rules whose whole text is one of these, for what is known as a fact and stands in no line."""
        return [rule for rule in self.rules if rule.signature.text in texts and self.is_wanted(rule)]

    def only(self, wanted: Callable[[EntrySignature], bool]) -> "Anchors":
        """The same automaton, blind to every other rule."""
        narrowed = copy(self)
        narrowed.is_wanted = wanted
        narrowed.by_signal = {key: list(filter(wanted, rules)) for key, rules in self.by_signal.items()}
        narrowed.by_exception = {key: list(filter(wanted, rules)) for key, rules in self.by_exception.items()}
        return narrowed
