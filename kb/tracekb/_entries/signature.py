"""A signature: a message as a program prints it, split into literal pieces and the joints between them."""

from itertools import accumulate
from typing import NamedTuple

from tracekb._entries.pattern import Slot, runs_of
from tracekb._signals import WINDOWS_FAILURES
from tracekb._text.fold import WORD, letters_of

# No condition reaches further, in letters and digits: some forty frames of a traceback.
MAX_WITHIN = 6000
MAX_TEXT = 500
# Fewer letters would hit all over any log.
MIN_LETTERS = 3
# A short message has no room for a near wording that still means the same.
NEAR_MIN_WORDS = 3
NEAR_MIN_LETTERS = 15
# Long enough to be rare in healthy output, short enough that a typo leaves one anchor whole.
ANCHOR_LETTERS = 14
MIN_ANCHOR_LETTERS = 9
MAX_ANCHOR_LETTERS = 32
COMPANION_LETTERS = 6


class Joint(NamedTuple):
    """What stands between two pieces, or at an end: placeholders and gaps, in order."""

    slots: tuple[Slot, ...] = ()
    glued_left: bool = False
    glued_right: bool = False


class Pattern(NamedTuple):
    """`joints[i]` stands before `pieces[i]`, and the last joint after the last piece. `key` is the rarest piece."""

    pieces: tuple[str, ...]
    joints: tuple[Joint, ...]
    key: int


class Signature(NamedTuple):
    """One item of an entry's `signatures`. `anchors` are (start, end) offsets into `key`, its rarest piece folded.

    A short key is often an everyday word; its `companion` is another piece's letters, which must stand near it.
    """

    text: str = ""
    signal: int | None = None
    with_all: tuple[str, ...] = ()
    with_any: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    # How far the conditions reach, in letters. With None they reach over the error's own message and traceback.
    within: int | None = None
    whole_line: bool = False
    at_end: bool = False
    # Last names of classes, and texts in a frame's path or function; one of each must hold.
    exception: tuple[str, ...] = ()
    frame: tuple[str, ...] = ()
    raised_in: str | None = None
    line: int = 1
    key: bytes = b""
    anchors: tuple[tuple[int, int], ...] = ()
    companion: bytes = b""

    @property
    def is_conditional(self) -> bool:
        """Whether it asks for more than its text and its class, which makes it the more specific."""
        return bool(self.with_all or self.with_any or self.frame or self.raised_in)

    @property
    def label(self) -> str:
        if self.signal is None and not self.text:
            return f"exception {' or '.join(self.exception)}"
        if self.signal is None:
            return f'"{self.text}"'
        return f"status {self.signal:#x}" if self.signal in WINDOWS_FAILURES else f"signal {self.signal}"


def parse_pattern(text: str) -> Pattern:
    """Split a signature's text. Raises ValueError, with the reason, for one that cannot be used."""
    if len(text) > MAX_TEXT:
        raise ValueError(f"a signature may have {MAX_TEXT} characters at most; keep its distinctive part")
    pieces: list[str] = []
    joints: list[Joint] = []
    slots: list[Slot] = []
    glued_left = False
    for literal, slot in runs_of(text):
        if WORD.search(literal):
            joints.append(Joint(tuple(slots), glued_left, bool(slots) and _is_word_character(literal[0])))
            pieces.append(literal)
            slots = []
            glued_left = slot is not None and _is_word_character(literal[-1])
        if slot is not None:
            slots.append(slot)
    joints.append(Joint(tuple(slots), glued_left))
    sizes = [len(letters_of(piece)) for piece in pieces]
    if max(sizes, default=0) < MIN_LETTERS:
        raise ValueError(f"the signature {text!r} needs a literal run of at least {MIN_LETTERS} letters")
    # Two short words together are rarer than one long one.
    rarity = [size + 4 * len(piece.split()) * (size >= MIN_LETTERS) for size, piece in zip(sizes, pieces, strict=True)]
    return Pattern(tuple(pieces), tuple(joints), rarity.index(max(rarity)))


def allows_fuzzy(piece: str) -> bool:
    """Whether a piece is long enough for a near wording of it to count."""
    return len(piece.split()) >= NEAR_MIN_WORDS and len(letters_of(piece)) >= NEAR_MIN_LETTERS


def with_anchors(signature: Signature) -> Signature:
    """The signature with the anchors that the scan looks for: its key whole, or the key's start, middle and end."""
    pattern = parse_pattern(signature.text)
    piece = pattern.pieces[pattern.key]
    key = letters_of(piece)
    if signature.whole_line or not allows_fuzzy(piece):
        # What the key holds itself would always be found.
        others = [other for other in map(letters_of, pattern.pieces) if other[:COMPANION_LETTERS] not in key]
        companion = max(others, key=len, default=b"")[:COMPANION_LETTERS] if len(key) < ANCHOR_LETTERS else b""
        return signature._replace(key=key, anchors=((0, min(len(key), MAX_ANCHOR_LETTERS)),), companion=companion)
    size = min(ANCHOR_LETTERS, max(MIN_ANCHOR_LETTERS, len(key) // 2))
    seams = list(accumulate(len(letters_of(word)) for word in piece.split()))
    inner = [seam for seam in seams if 0 < seam < len(key)] or [0]
    # A single word, however long, is common in healthy output, so each anchor reaches into a second.
    anchors = {(0, min(len(key), max(size, inner[0] + 3))), (max(0, min(len(key) - size, inner[-1] - 3)), len(key))}
    if len(key) >= 3 * size - 4:
        anchors.add(((len(key) - size) // 2, (len(key) + size) // 2))
    return signature._replace(key=key, anchors=tuple(sorted(anchors)))


def _is_word_character(character: str) -> bool:
    return character.isalnum() or character == "_"
