"""Lints a folder of entries and tests their examples against the whole base."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

from tracekb._authoring.draft import DRAFT_MARK
from tracekb._authoring.trials import findings_in, is_shown, needless_terms, rules_hit
from tracekb._authoring.why_not import reasons_against
from tracekb._entries.body import Fence, decode_entry, fences
from tracekb._entries.bundled import bundled_folder
from tracekb._entries.loading import entry_paths, load_entries, make_entry, parse_file, read_entry_file
from tracekb._entries.model import EXAMPLE, LOOK_ALIKES, Entry, EntrySignature, format_of, notes_of, signatures_of
from tracekb._entries.signature import Signature
from tracekb._errors import EntryError
from tracekb._knowledge import Knowledge
from tracekb._pipeline import diagnose
from tracekb._reading.job import job_of_excerpt
from tracekb._text.markup import LINK, WEB_LINK, anchor_of, entry_link

HEALTHY_OUTPUT = Path(__file__).with_name("healthy_output.txt")

_INLINE_CODE = re.compile(r"`[^`]*`")
# [name]: target, which a link elsewhere in the entry refers to
_REFERENCE = re.compile(r""" {0,3}\[[^\]^][^\]]*\]: +(?P<target>\S+)(?: +["'(].*)? *$""")


@dataclass(frozen=True, slots=True, order=True)
class Problem:
    path: str
    line: int
    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.kind}: {self.message}"


@dataclass(frozen=True, slots=True)
class Report:
    checked: tuple[str, ...]
    replaced: tuple[str, ...]
    problems: tuple[Problem, ...]


def check(folders: Sequence[Path], beneath: Sequence[Path] = ()) -> Report:
    """Check the entries in `folders`, laid over the bundled ones and `beneath`. With no folder, the bundled ones."""
    own = [folder for folder in folders if folder.resolve() != bundled_folder().resolve()]
    known = {entry.id: entry for entry in load_entries(beneath)} if own else {}
    bundled = {path.stem for path in entry_paths(bundled_folder())}
    checked: dict[str, Entry] = {}
    problems: list[Problem] = []
    for folder in own or [bundled_folder()]:
        checked |= _read(folder, problems)
    broken = {Path(problem.path).stem for problem in problems}
    inherited = {
        (entry.id, signature._replace(line=0)) for entry in known.values() for signature in signatures_of(entry)
    }
    added = {
        signature
        for entry in checked.values()
        for signature in signatures_of(entry)
        if not entry.fallback and (entry.id, signature._replace(line=0)) not in inherited
    }
    checker = _Checker(Knowledge((known | checked).values()), checked, broken, added if own else set())
    for problem in checker.problems():
        # A broad signature hits many examples, and one is enough to show it.
        if problem.kind != "too-broad" or all(
            (p.path, p.line, p.kind) != (problem.path, problem.line, problem.kind) for p in problems
        ):
            problems.append(problem)
    return Report(tuple(checked), tuple(sorted(bundled & set(checked))) if own else (), tuple(sorted(set(problems))))


def _read(folder: Path, problems: list[Problem]) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    paths = entry_paths(folder)
    if not paths:
        raise EntryError(str(folder), None, "holds no entry; an entry is a file named <id>.md")
    for path in paths:
        try:
            file = read_entry_file(path, folder, entries)
            entries[file.id] = make_entry(file, parse_file(file), {})
        except EntryError as error:
            problems.append(Problem(error.path, error.line or 1, "malformed", error.problem))
    return entries


class _Checker:
    def __init__(
        self, knowledge: Knowledge, checked: dict[str, Entry], broken: set[str], added: set[Signature]
    ) -> None:
        self._knowledge, self._checked, self._broken = knowledge, checked, broken
        self._added = added
        # An entry's examples are asked about several times, and no other entry's in between.
        self._diagnose = lru_cache(maxsize=128)(lambda log: diagnose(knowledge, job_of_excerpt(log)))
        self._rules_hit = lru_cache(maxsize=128)(partial(rules_hit, knowledge.anchors))
        self._texts = {id_: decode_entry(Path(e.path).read_bytes(), e.path) for id_, e in knowledge.entries.items()}
        self._blocks = {id_: fences(text) for id_, text in self._texts.items()}
        self._healthy = HEALTHY_OUTPUT.read_text(encoding="utf-8")
        blocks = chain.from_iterable(self._blocks.values())
        self._known_logs = [*(block.text for block in blocks if block.section in (EXAMPLE, LOOK_ALIKES)), self._healthy]
        self._suspects = self._knowledge.anchors.only(lambda rule: rule.entry.id in checked)

    def problems(self) -> Iterator[Problem]:
        for entry in self._knowledge.entries.values():
            text, blocks = self._texts[entry.id], self._blocks[entry.id]
            examples = [block for block in blocks if block.section == EXAMPLE]
            if entry.id not in self._checked:
                # Few examples are hit by a team's entries at all, and ranking them all would take seconds.
                examples = [example for example in examples if rules_hit(self._suspects, example.text)]
            firsts = {example: self._first_rule(entry, example.text) for example in examples}
            if entry.id in self._checked:
                yield from self._prose(entry, text.split("\n"), blocks)
                yield from self._examples(entry, firsts)
                yield from self._notes(entry, examples)
                yield from self._look_alikes(entry, blocks)
                yield from self._needless(entry, blocks)
            yield from self._thefts(entry, firsts)
        for rule, finding in findings_in(self._knowledge.anchors, self._healthy):
            if rule.entry.id in self._checked and rule.entry.role != "harmless":
                yield _too_broad(rule.entry, rule.signature, f"healthy output: {finding.occurrences[0].text}")

    def _matching_ids(self, log: str) -> list[str]:
        diagnosis = self._diagnose(log)
        explanation = diagnosis.root and diagnosis.root.explanation
        return [*([explanation.id] if explanation else ()), *(match.id for match in diagnosis.matches)]

    def _first_rule(self, owner: Entry, log: str) -> EntrySignature | None:
        """A signature by which the entry that comes first hits the log. A symptom's example may show its cause too."""
        entries = self._knowledge.entries
        ids = [id_ for id_ in self._matching_ids(log) if owner.plain_bug or not entries[id_].plain_bug]
        return self._rule_of(ids[0], log) if ids else None

    def _rule_of(self, id_: str, log: str) -> EntrySignature | None:
        return next((rule for rule in self._rules_hit(log) if rule.entry.id == id_), None)

    def _notes(self, entry: Entry, examples: list[Fence]) -> Iterator[Problem]:
        unused = {note.line for note in notes_of(entry)}
        # An example may list several wordings, of which a diagnosis has notes for only one.
        logs = [example.text for example in examples]
        for log in (*logs, *(line for whole in logs for line in whole.split("\n"))):
            if not unused:
                break
            diagnosis = self._diagnose(log)
            for answer in (*diagnosis.matches, diagnosis.root and diagnosis.root.explanation):
                unused -= set(answer._note_lines if answer and answer.id == entry.id else ())
        for line in unused:
            yield Problem(entry.path, line, "no-example", f"this note applies to no log under '## {EXAMPLE}'")

    def _prose(self, entry: Entry, lines: list[str], blocks: list[Fence]) -> Iterator[Problem]:
        links_at = next((at for at, line in enumerate(lines, 1) if line.lstrip().startswith("explains")), 1)
        fenced = {at for block in blocks for at in range(block.line, block.line + block.text.count("\n") + 3)}
        links = [(links_at, id_) for id_ in entry.explains]
        front_matter_end = [at for at, line in enumerate(lines, 1) if line.strip() == "+++"][1]
        prose = [(at, line) for at, line in enumerate(lines, 1) if at > front_matter_end and at not in fenced]
        for at, written in (*prose, *((note.line, f"{note.say} {note.fix}") for note in notes_of(entry))):
            line = _INLINE_CODE.sub("", written)
            for link in filter(None, (*LINK.finditer(line), _REFERENCE.match(line))):
                target = link["target"].strip("<>")
                if other := entry_link(f"{entry.id}.md{target}" if target.startswith("#") else target):
                    links.append((at, other.id))
                    linked = self._knowledge.entries.get(other.id)
                    if linked and other.anchor and other.anchor not in map(anchor_of, linked.sections):
                        yield Problem(entry.path, at, "broken-link", f"{other.id} has no section #{other.anchor}")
                elif not WEB_LINK.match(target):
                    message = f"pages drop the link to {target or 'nothing'}; give a web address, or an entry's ID.md"
                    yield Problem(entry.path, at, "broken-link", message)
            if DRAFT_MARK in line:
                yield Problem(entry.path, at, "draft", "this is as it was drafted; write it, or remove it")
        for at, id_ in links:
            if id_ not in self._knowledge.entries and id_ not in self._broken:
                yield Problem(entry.path, at, "broken-link", f"there is no entry {id_}")
        for id_ in entry.explains:
            if id_ == entry.id or entry.id in self._knowledge.follows.get(id_, ()):
                yield Problem(entry.path, links_at, "cycle", f"{entry.id} explains {id_}, which leads back to it")

    def _examples(self, entry: Entry, firsts: dict[Fence, EntrySignature | None]) -> Iterator[Problem]:
        for example, first in firsts.items():
            if first is None or first.entry.id != entry.id:
                found = f"matches {first.entry.id} first" if first else "matches no entry"
                message = f"this example {found}. {self._why_not(entry, example.text)}"
                yield Problem(entry.path, example.line, "example-missed", message)
        logs = [example.text for example in firsts]
        shown = {rule.signature for log in logs for rule in self._rules_hit(log)}
        for signature in signatures_of(entry):
            if signature not in shown and not is_shown(entry, signature, logs):
                message = f"no fenced log under '## {EXAMPLE}' shows {signature.label}"
                yield Problem(entry.path, signature.line, "no-example", message)

    def _why_not(self, entry: Entry, log: str) -> str:
        reasons = reasons_against(self._knowledge, entry, job_of_excerpt(log), self._diagnose(log))
        return " ".join(map(_as_sentence, reasons))

    def _needless(self, entry: Entry, blocks: list[Fence]) -> Iterator[Problem]:
        """Format 1 did not ask this of its entries."""
        look_alikes = [block.text for block in blocks if block.section == LOOK_ALIKES]
        for term, signature in needless_terms(entry, look_alikes, self._known_logs) if format_of(entry) > 1 else ():
            message = f"""no look-alike needs unless "{term}"; show one under '## {LOOK_ALIKES}', or remove the term"""
            yield Problem(entry.path, signature.line, "needless-term", message)

    def _look_alikes(self, entry: Entry, blocks: list[Fence]) -> Iterator[Problem]:
        for block in blocks:
            is_matched = block.section == LOOK_ALIKES and entry.id in self._matching_ids(block.text)
            if is_matched and (rule := self._rule_of(entry.id, block.text)):
                message = f"this look-alike matches, by {rule.signature.label}"
                yield Problem(entry.path, block.line, "look-alike-matches", message)

    def _thefts(self, owner: Entry, firsts: dict[Fence, EntrySignature | None]) -> Iterator[Problem]:
        """Signatures that take another entry's example from it. One that a team added may not even hit it."""
        added = None
        if firsts and self._added:
            # Without the owner's signatures, which would take the line if they are the more specific.
            added = self._knowledge.anchors.only(
                lambda rule: (
                    rule.entry.id in self._checked and rule.entry is not owner and rule.signature in self._added
                )
            )
        for example, first in firsts.items():
            where = f"an example of {owner.id} ({owner.path}:{example.line})"
            for hit in rules_hit(added, example.text) if added else ():
                if hit.entry.id not in owner.explains:
                    yield _too_broad(hit.entry, hit.signature, where)
            if first and first.entry.id != owner.id and first.entry.id in self._checked:
                yield _too_broad(first.entry, first.signature, where)


def _as_sentence(reason: str) -> str:
    """`--why-not` prints each reason on a line of its own, and indents a line that it quotes."""
    return f"[{reason.strip()}]" if reason.startswith(" ") else reason.removesuffix(".") + "."


def _too_broad(entry: Entry, signature: Signature, where: str) -> Problem:
    return Problem(entry.path, signature.line, "too-broad", f"{signature.label} hits {where}")
