"""Reads and validates an entry's TOML front matter."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, get_args

from tracekb._entries import format1, notes
from tracekb._entries.model import Action, Role
from tracekb._entries.pattern import kinds_in
from tracekb._entries.signature import MAX_WITHIN, Signature, with_anchors
from tracekb._errors import EntryError
from tracekb._signals import SIGNALS, WINDOWS_FAILURES, WINDOWS_STATUSES
from tracekb._text.fold import fold

# The newest format. An entry that names none has format 1.
FORMAT = 2
_FLAGS = ("fallback", "runs_on", "follows_any", "plain_bug")
_KEYS = (
    "format", "title", "role", "action", "tags", "keywords", "explains", "signatures", *_FLAGS, "owner", "values",
    "command", "notes", "unless",
)  # fmt: skip
_CONDITION_KEYS = ("with", "with_any", "unless")
_SIGNATURE_KEYS = (
    "text",
    "signal",
    *_CONDITION_KEYS,
    "within",
    "whole_line",
    "at_end",
    "exception",
    "frame",
    "raised_in",
)
_NOTE_HEADER = re.compile(r"\s*\[\[\s*notes\s*\]\]")
_NOTE_FORM = "each note starts with a line [[notes]], after all other keys"
_DEFAULT_ACTIONS = {"cause": "fix", "symptom": "investigate", "harmless": "ignore"}


class FrontMatter:
    def __init__(self, lines: list[str], start: int, end: int, path: str) -> None:
        self._lines, self._start, self._end, self._path = lines, start, end, path
        self._cursor = start
        self._format = 1

    def fields(self) -> dict[str, Any]:
        table = self._parse()
        self._format = version = table.get("format", 1)
        if type(version) is not int or not 1 <= version <= FORMAT:
            raise self._error("format", f"format {version!r} is not known to this release, which reads up to {FORMAT}")
        self._known_keys(table, _KEYS)
        for key, example in (("title", '"What failed"'), ("role", '"cause"'), ("signatures", '["the message"]')):
            if key not in table:
                raise self._error(key, f"{key} is missing; add a line such as: {key} = {example}")
        if not isinstance(table["title"], str) or not table["title"].strip():
            raise self._error("title", 'title must be text, as in: title = "What failed"')
        role = self._choice(table, "role", get_args(Role), "")
        signatures = table["signatures"]
        if not isinstance(signatures, list) or not signatures:
            raise self._error("signatures", 'signatures must be a list, as in: signatures = ["the message"]')
        fields: dict[str, Any] = {
            "title": " ".join(table["title"].split()),
            "role": role,
            "action": self._choice(table, "action", get_args(Action), _DEFAULT_ACTIONS[role]),
            **{key: self._texts(table, key) for key in ("tags", "keywords", "explains")},
            **{key: self._flag(table, key) for key in _FLAGS},
            "owner": " ".join(" ".join(self._texts(table, "owner")).split()) or None,
            "_format": version,
        }
        unless = self._conditions(table, "unless")
        self._cursor = self._line_of("signatures") - 1
        fields["signatures"] = tuple(tuple(self._signature(item, unless)) for item in signatures)
        if fields["plain_bug"] and not all(Signature._make(item).exception for item in fields["signatures"]):
            raise self._error("", 'each signature of a plain_bug entry names its class, as in: exception = "KeyError"')
        names = set(kinds_in(item[0] for item in fields["signatures"]))
        self._cursor = self._start
        return {**fields, "command": self._command(table, names), "notes": self._notes(table, names)}

    def _command(self, table: dict[str, Any], names: set[str]) -> str:
        command = table.get("command", "")
        if not isinstance(command, str) or "\n" in command or "`" in command:
            raise self._error("command", 'command is one line with no backtick, as in: command = "ulimit -n 65536"')
        with self._blaming("command"):
            notes.check_sentence(command, names)
        return command.strip()

    def _notes(self, table: dict[str, Any], names: set[str]) -> tuple[tuple[object, ...], ...]:
        self._cursor = self._start
        values = self._values(table.get("values", []), names)
        listed = table.get("notes", [])
        if not isinstance(listed, list) or not all(isinstance(note, dict) for note in listed):
            raise self._error("notes", _NOTE_FORM)
        starts = [at for at in range(self._start, self._end) if _NOTE_HEADER.match(self._lines[at])]
        if len(starts) != len(listed):
            raise self._error("notes", _NOTE_FORM)
        found = []
        # While a note is read, a key's line is sought in that note alone.
        for note, (start, end) in zip(listed, pairwise([*starts, self._end]), strict=True):
            self._cursor, self._end = start, end
            found.append(tuple(self._note(note, names)._replace(values=values)))
        return tuple(found)

    def _values(self, listed: object, names: set[str]) -> tuple[tuple[str, str], ...]:
        """Adds the names that they give to `names`."""
        self._cursor = self._line_of("values") - 1
        values: list[tuple[str, str]] = []
        for item in listed if isinstance(listed, list) else [None]:
            pairs = list(item.items()) if isinstance(item, dict) else [("", item)]
            for name, text in pairs:
                if not isinstance(text, str) or not fold(text):
                    raise self._error("", 'values lists patterns and formulas: ["got {a} of {b}", { rest = "b - a" }]')
                self._advance_to(name + text)
                with self._blaming(""):
                    if name:
                        notes.check_formula(text, names)
                    names |= {name} if name else set(kinds_in([text]))
                values.append((name, text if name else self._note_pattern(text)))
        return tuple(values)

    def _note(self, table: dict[str, Any], names: set[str]) -> notes.Note:
        self._known_keys(table, notes.KEYS)
        for key in ("say", "fix", "if"):
            text = table.get(key, "")
            if not isinstance(text, str) or (key == "say" and not text.strip()):
                raise self._error(key, f'a note needs {key} as one text, as in: {key} = "..."')
        when, near, printed, unless, frame = (
            self._texts(table, key, str.strip) for key in ("when", "near", "printed", "unless", "frame")
        )
        for key, patterns in (("when", when), ("near", near), ("printed", printed), ("unless", unless)):
            with self._blaming(key):
                given = set(kinds_in(patterns))
            names = names if key == "unless" else names | given
        when, near, printed, unless = (tuple(map(self._note_pattern, one)) for one in (when, near, printed, unless))
        condition, say, fix = (" ".join(table.get(key, "").split()) for key in ("if", "say", "fix"))
        with self._blaming("if"):
            notes.check_formula(condition or "1", names)
        for key, sentence in (("say", say), ("fix", fix)):
            with self._blaming(key):
                notes.check_sentence(sentence, names)
        raised_in, proves = self._raised_in(table), self._flag(table, "proves")
        if (command := self._command(table, names)) and not fix:
            raise self._error("command", "a note with a command needs a fix that says what the command does")
        line = self._cursor + 1
        return notes.Note(when, near, printed, unless, frame, raised_in, condition, say, fix, command, proves, line)

    def _note_pattern(self, text: str) -> str:
        return format1.note_pattern(text) if self._format == 1 else text

    def _conditions(self, table: dict[str, Any], key: str) -> tuple[str, ...]:
        texts = self._texts(table, key)
        if self._format == 1:
            return tuple(map(format1.condition, texts))
        with self._blaming(key):
            kinds_in(texts)
        return texts

    @contextmanager
    def _blaming(self, key: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise self._error(key, str(error)) from None

    def _raised_in(self, table: dict[str, Any]) -> str | None:
        return self._choice(table, "raised_in", ("own", "library"), "") if "raised_in" in table else None

    def _parse(self) -> dict[str, Any]:
        import tomllib

        try:
            return tomllib.loads("\n".join(self._lines[self._start + 1 : self._end]))
        except RecursionError:
            raise EntryError(self._path, self._start + 1, "the front matter is nested too deeply") from None
        except tomllib.TOMLDecodeError as error:
            place = re.search(r" \(at line (\d+), column \d+\)", str(error))
            line = self._start + 1 + int(place[1]) if place else self._end
            problem = str(error)[: place.start()] if place else str(error)
            hint = "write key = \"value\", and put text with backslashes in 'single quotes'"
            raise EntryError(self._path, line, f"the front matter is not valid TOML ({problem}); {hint}") from None
        except ValueError:
            raise EntryError(self._path, self._start + 1, "the front matter holds a number that is too long") from None

    def _signature(self, item: object, shared_unless: tuple[str, ...]) -> Signature:
        table = {"text": item} if isinstance(item, str) else item
        if not isinstance(table, dict):
            raise self._error("signatures", 'a signature is "text" or a table such as { text = "...", with = ["..."] }')
        text = table.get("text", "")
        self._advance_to(text if isinstance(text, str) and text else "exception" if "exception" in table else "signal")
        self._known_keys(table, _SIGNATURE_KEYS)
        if ("text" in table or "exception" in table) == ("signal" in table) or not isinstance(text, str):
            raise self._error("", 'a signature needs either text = "the message", exception = "KeyError" or signal = 9')
        within = table.get("within", format1.WITHIN if self._format == 1 else None)
        if within is not None and (type(within) is not int or not 0 < within <= MAX_WITHIN):
            raise self._error("within", f"within must be a whole number from 1 to {MAX_WITHIN}")
        with_all, with_any, unless = (self._conditions(table, key) for key in _CONDITION_KEYS)
        signature = Signature(
            text=format1.signature(text) if self._format == 1 else text,
            signal=self._signal(table["signal"]) if "signal" in table else None,
            with_all=with_all,
            with_any=with_any,
            unless=(*unless, *shared_unless),
            within=within,
            whole_line=self._flag(table, "whole_line"),
            at_end=self._flag(table, "at_end"),
            exception=tuple(name.rpartition(".")[2] for name in self._texts(table, "exception")),
            frame=self._texts(table, "frame"),
            raised_in=self._raised_in(table),
            line=self._cursor + 1,
        )
        try:
            return with_anchors(signature) if "text" in table else signature
        except ValueError as error:
            raise self._error("", str(error)) from None

    def _signal(self, value: object) -> int:
        number = SIGNALS.get(value.upper().removeprefix("SIG")) if isinstance(value, str) else value
        if type(number) is not int or not (0 < number < 32 or number in WINDOWS_FAILURES):
            forms = 'a number from 1 to 31, a name such as "SIGKILL", or a Windows status such as 0xC0000135'
            raise self._error("signal", f"signal must be {forms}")
        return WINDOWS_STATUSES.get(number, number)

    def _known_keys(self, table: dict[str, Any], known: tuple[str, ...]) -> None:
        for key in table:
            if key not in known:
                from difflib import get_close_matches

                near = get_close_matches(key.lower(), known, 1)
                hint = f"did you mean {near[0]} = ...?" if near else f"the keys are {', '.join(known)}"
                raise self._error(key, f"unknown key {key!r}; {hint}")

    def _choice(self, table: dict[str, Any], key: str, choices: tuple[str, ...], default: str) -> str:
        value = table.get(key, default)
        if value not in choices:
            raise self._error(key, f"{key} is {value!r}, and must be one of: {', '.join(choices)}")
        return str(value)

    def _texts(self, table: dict[str, Any], key: str, content: Callable[[str], str] = fold) -> tuple[str, ...]:
        """`content` gives the part of a text that counts, which may not be empty."""
        value = table.get(key, [])
        texts = [value] if isinstance(value, str) else value
        if not isinstance(texts, list) or not all(isinstance(text, str) and content(text) for text in texts):
            raise self._error(key, f'{key} must list texts with letters or digits, as in: {key} = ["one", "two"]')
        return tuple(texts)

    def _flag(self, table: dict[str, Any], key: str) -> bool:
        value = table.get(key, False)
        if not isinstance(value, bool):
            raise self._error(key, f"{key} must be true or false, without quotes")
        return value

    def _advance_to(self, text: str) -> None:
        """Move to the line of the next signature. tomllib gives no positions, so it is found by its text."""
        wanted = fold(text)
        for at in range(self._cursor, self._end):
            if wanted in fold(self._lines[at]):
                self._cursor = at
                return

    def _line_of(self, key: str) -> int:
        assignment = re.compile(rf"(?:^|[{{,])\s*[\"']?{re.escape(key)}[\"']?\s*=")
        found = (at for at in range(self._cursor, self._end) if key and assignment.search(self._lines[at]))
        return next(found, self._cursor) + 1

    def _error(self, key: str, problem: str) -> EntryError:
        return EntryError(self._path, self._line_of(key), problem)
