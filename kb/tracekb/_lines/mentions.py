"""Tells a mention of an error from the error: source code, advice, a list of possible causes, a guess."""

import re

from tracekb._logs.passage import Passage
from tracekb._text.patterns import NamedPattern, any_of, regex

# How far back a hedge still governs a hit, in characters.
REACH = 420

_END = r"$(?!\n)"
_SENTENCE = rf":?(?:(?![.!?:]\s)[^\n]){{0,160}}{_END}"

# Each is searched for in the lower-cased text before a hit.
BEFORE = (
    NamedPattern(
        "code",
        r"\b(?:raise [\w.]+\(|throw new \w+\(|(?:print|printf|warn|(?:logger|logging|log)\.\w+)\()"
        r"\s*[a-z]?[\"'][^\"\n)]*$(?!\n)"
        r"|\b(?:except \(?(?:[\w.]+, )*|raise |catch \(|isinstance\(\w+, \(?|^\s*class |^\s*import )[\w.]*$(?!\n)",
        'raise RuntimeError("',
    ),
    NamedPattern(
        "guess",
        r"\b(?:(?:may|might|could|can) (?:also |be |have been |often |sometimes )*"
        r"(?:caused by|due to|because|indicate|mean|lead to|cause|result in|happen|occur)"
        r"|(?:might|could) be (?:an?|the|that|related)"
        r"|i (?:think|guess|suspect|believe|assume|wonder|thought)|maybe|perhaps|is (?:this|it) an?"
        r"|my guess|could (?:this|it) be"
        rf"|(?:is|it's) (?:probably|likely|possibly)|not sure (?:if|whether)|for example|such as)\b{_SENTENCE}",
        "This could be caused by a ",
    ),
    NamedPattern(
        "advice",
        r"\b(?:if you (?:see|get|encounter|hit|run into|experience|are (?:seeing|getting)|meet)|to (?:avoid|prevent)"
        rf"|in case of|tip(?=:)|make sure|check (?:if|whether|that|for)|risk of)\b{_SENTENCE}",
        "If you see ",
    ),
    NamedPattern(
        "list of causes",
        r"\b(?:possible|potential|common|likely) (?:root )?(?:causes|reasons)\b"
        r"(?:(?!error: |traceback)[\s\S]){0,400}(?:\(\d\)|\s\d[.)]|\n\s*[-*•]) [^\n]{0,160}$(?!\n)"
        rf"|\b(?:possible|potential|common) (?:root )?(?:causes|reasons)\b{_SENTENCE}",
        "There are some potential root causes. (1) The process is ",
    ),
    NamedPattern("condition", rf"\b(?:if|whether) (?:the |your |an? )?{_END}", "we skip the batch if the "),
    NamedPattern("denial", r"\b(?:no|not|not an?|never|without|n't|n't an?) $(?!\n)", "There was no "),
)
# Matched against the lower-cased text after a hit.
AFTER = r"""["'`]?\s?[:=]\s?["']?(?:false|none|null)\b|\s?\?(?:\s|$)"""

_BEFORE = any_of(BEFORE)
_AFTER = regex(AFTER)


def is_mention(passage: Passage, start: int, end: int) -> bool:
    """Whether the hit from `start` to `end` only speaks of an error."""
    return (
        _AFTER.match(passage.lowered, end) is not None
        or _BEFORE.search(passage.lowered[max(0, start - REACH) : start]) is not None
    )


def mention_rule(passage: Passage, start: int, end: int) -> str | None:
    """The name of the rule by which the hit is a mention, if it is one."""
    if not is_mention(passage, start, end):
        return None
    before = passage.lowered[max(0, start - REACH) : start]
    return next((rule.name for rule in BEFORE if re.search(rule.pattern, before)), "setting or question")
