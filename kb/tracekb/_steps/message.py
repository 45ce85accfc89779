"""A step in the library's own words, where its message says what to do. It is quoted, and never made a command."""

import re

from tracekb._diagnosis.failure import Failure
from tracekb._diagnosis.step import Step
from tracekb._steps.situation import Situation
from tracekb._text.excerpts import code
from tracekb._text.patterns import regex

# With the words that introduce it, a quotation stays within a step's 50.
MAX_QUOTED_WORDS = 42
MAX_QUOTED_CHARACTERS = 400
# Of 100. Below this, a listed value is not what was meant.
MIN_LIKENESS = 70

_VERBS = (
    "use|set|pass|add|install|reinstall|upgrade|update|downgrade|specify|provide|call|run|increase|decrease|reduce"
    "|lower|raise|enable|disable|switch|change|rename|convert|export|define|choose|select|retry|rerun|re-run|restart"
)
# "Please use `load_from_disk` instead.", "To fix this, set `x=1`.", "HINT: Did you call self.log()?"
_INSTRUCTION = regex(
    rf"(?i)\bplease\b|(?:^|[,;:] |[-;] )(?:either |first |instead,? )?"
    rf"(?:{_VERBS}) (?!by |in |on |got |to \d|failed|error)"
    r"|\btry (?:to |\w+ing |again|with )|\bconsider \w+ing\b|\b(?:make sure|ensure that|be sure to)\b|^ensure\b"
    r"|\byou (?:should|need|must|have to|can|could|may (?:want|need)|might (?:want|need)|are required|will need)\b"
    r"|\bdid you (?:mean|forget|call)\b|\bhint:|^(?!.*\b(?:got|found|received)\b).*\binstead[.!]?$"
)
# "`max_steps` has to be specified", "flash attention requires fp16", "offload is only supported with stage 3"
_REQUIREMENT = regex(
    r"(?i)\b(?:has to|have to|must|needs? to|should) (?:not )?(?:be|have|specify|provide|set|pass|contain)\b(?!\W*$)"
    r"|\b(?:is|are) required\b|\brequires (?:an? |the |that )?\S"
    r"|\bonly (?:supported|works|available) (?:with|for|on|when|in)\b|\bonly supports\b"
)
# These mend nothing, or would do harm: "Please report a bug", "Please check its log", "Delete the folder".
_NO_STEP = regex(
    r"(?i)\b(?:report|file|open|submit|raise|create) (?:this|it|an?|the) ?(?:\w+ )?(?:bug|issue|ticket|to|at)\b"
    r"|\b(?:check|see|read|inspect|scroll|look)\b.{0,40}\b(?:logs?|above|below|traceback|documentation|details)\b"
    r"|\b(?:for (?:more|further) (?:info|detail)|for debugging|to learn more|stack ?trace|contact|refer to|visit)"
    r"|\b(?:delete|discard|overwrite|overwriting|rm -|remove the (?:file|folder|directory)|please note)"
    r"|CUDA_LAUNCH_BLOCKING|TORCH_USE_CUDA_DSA|HYDRA_FULL_ERROR|TORCH_LOGS|TORCHDYNAMO_VERBOSE|NCCL_DEBUG"
    r"|weights_only\W+(?:set to\W+)?False|trust_remote_code|verify=False|suppress_errors|ignore_mismatched|--force\b"
    r"|--(?:skip|no)-[\w-]*(?:test|check|verify)|LEVEL=DEBUG|allow_unused"
)
_GOES_ON = regex(r"(?i)(?:for example|e\.g\.|example:|or |otherwise|alternatively|pip3? install|conda install)")
_SENTENCE_END = regex(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\.\.\.)\s+|\n")
# "Unknown optimizer 'adamw8'. Available: ['adam', 'adamw_8bit']"
_CHOICES = regex(
    r"(?i)\b(?:available|supported|valid|allowed|known|possible|choose from|one of|choices)\b[\w ]{0,30}:? ?"
    r"(?:dict_keys)?(?P<listed>[\[({'\"].{3,1500})"
)
_QUOTED = regex(r"""['"`]([\w./:+-]{2,80})['"`]""")


def from_message(situation: Situation) -> Step | None:
    message = _message_of(situation.root)
    return _instruction_in(message) or _nearest_choice(message) or _quoted(message, _REQUIREMENT, "Meet what it asks")


def speaks_for_itself(situation: Situation) -> bool:
    """Whether one of Python's own errors holds its author's advice: `AssertionError: size must be even`.

    Python's own requirements, such as "indices must be integers", are better explained by their entries.
    """
    root = situation.root
    is_assertion = root.exception is not None and root.exception.type == "AssertionError"
    return bool(from_message(situation) if is_assertion else _instruction_in(_message_of(root)))


def _instruction_in(message: str) -> Step | None:
    return _quoted(message, _INSTRUCTION, "Do as the message says")


def _message_of(root: Failure) -> str:
    if root.exception and root.exception.cut_off:
        return ""
    return root.exception.message if root.exception and root.exception.type else root.text


def _quoted(message: str, kind: re.Pattern[str], lead_in: str) -> Step | None:
    """The first sentence of that kind, with the example or the alternative that follows it."""
    sentences = [sentence.strip() for sentence in _SENTENCE_END.split(message) if sentence.strip()]
    for at, sentence in enumerate(sentences):
        if not kind.search(sentence) or _NO_STEP.search(sentence):
            continue
        for following in sentences[at + 1 : at + 3]:
            if not (sentence.endswith(":") or _GOES_ON.match(following)) or _NO_STEP.search(following):
                break
            sentence += " " + following
        if sentence.endswith(":"):  # "Make sure that:" only announces a step.
            continue
        short = " ".join(sentence.split()[:MAX_QUOTED_WORDS])[:MAX_QUOTED_CHARACTERS]
        return Step(f"{lead_in}: {code(short + '…' * (short != ' '.join(sentence.split())))}", None, "message")
    return None


def _nearest_choice(message: str) -> Step | None:
    if not (found := _CHOICES.search(message)):
        return None
    choices = _QUOTED.findall(found["listed"])
    given = [name for name in _QUOTED.findall(message[: found.start()]) if name not in choices]
    if not given or len(choices) < 2:
        return None
    from rapidfuzz import fuzz, process

    nearest = process.extractOne(given[-1], choices, scorer=fuzz.WRatio, processor=str.lower, score_cutoff=MIN_LIKENESS)
    hint = f"The nearest is {code(nearest[0])}." if nearest else f"They begin with {', '.join(map(code, choices[:4]))}."
    return Step(f"Replace {code(given[-1])} with one of the values that the message lists. {hint}", None, "message")
