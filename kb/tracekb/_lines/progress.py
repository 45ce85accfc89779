"""The signs that a process is alive and well: a step, a start, a served request, a finish, a shutdown."""

from typing import Literal, NamedTuple

from tracekb._lines.origin import rank_named
from tracekb._lines.timestamps import Moment, moment_of
from tracekb._logs.cleanup import without_noise
from tracekb._text.fold import finder_of, letters_of
from tracekb._text.patterns import NamedPattern, any_of, regex

# A sign stands early in its line.
SIGN_REACH = 400

# These run on lower-cased text. A step's group is its counter.
STEPS = (
    NamedPattern(
        "counter",
        r"(?:epoch|step|iter(?:ation)?|batch)s?[\"']?[ :=#\[(]{0,4}(\d[\d.]*(?: ?/ ?\d+)?(?:\W{1,12}\d+)?)",
        "epoch 3/10",
    ),
    NamedPattern("padded counter", r"iteration +(\d+/ *\d+)", "iteration       40/  500000 |"),
    NamedPattern("tqdm", r"\| ?([1-9]\d*/\d+) \[\d", " 5%|▌ | 5/99 [00:01<01:00]"),
    NamedPattern("Keras", r"(/\d+ (?:\[[=>.]{3,}|━+|- \d+)[^a-z]{0,40})", "24/25 [=====>.] - eta"),
    NamedPattern("loss", r"loss[\"']?[ :=]{1,3}(\d+\.\d+)", "{'loss': 1.25}"),
    NamedPattern("Spark", r"job (\d+) finished: ", "job 3 finished: collect"),
)
# A server that refuses a bad request is working too. One whose engine has died still answers its probes.
SERVED = (
    NamedPattern(
        "access log", r'"(?:post|get) /(?!health|metrics|ping)\S* http/[\d.]+" [24]\d\d', '"POST /v1/a HTTP/1.1" 200'
    ),
    NamedPattern("vLLM", r"generation throughput: (?!0\.0)\d", "Avg generation throughput: 12.8 tokens/s"),
    NamedPattern("SGLang", r"(?:decode|prefill) batch\W.{0,40}#", "Decode batch. #running-req: 4"),
)
# What went wrong as a server started was not fatal, if it then says one of these.
READY = (
    NamedPattern("uvicorn", r"application startup complete", "INFO:     Application startup complete."),
    NamedPattern("SGLang", r"fired up and ready to roll", "The server is fired up and ready to roll!"),
    NamedPattern("TGI", r"server\.rs:\d+: connected$", "INFO router/src/server.rs:2266: Connected"),
)
FINISHES = (
    NamedPattern(
        "it is done",
        r"(?:training|evaluation|run|job|pipeline)(?: is| has| was)? (?:completed?|finished|done|took|succeeded)\b"
        r"(?! with)",
        "training complete",
    ),
    NamedPattern("done with it", r"(?:finished|completed|done) training|training is done", "finished training"),
    NamedPattern("success", r"(?:completed|finished|exits) successfully", "completed successfully"),
    NamedPattern("LSF", r"^successfully completed\.", "Successfully completed."),
    NamedPattern("Trainer's summary", r"train_runtime", "{'train_runtime': 81.2}"),
    NamedPattern("Lightning", r"fit` stopped: `max_\w+=\d+` reached", "`Trainer.fit` stopped: `max_epochs=9` reached."),
    NamedPattern("status 0", r"(?:exit|execution|return) ?(?:code|status)\W{1,3}0\b", "exit code: 0"),
)
# A server says these when it is asked to stop, and also after its engine has died.
SHUTDOWNS = (
    NamedPattern("uvicorn", r"info: +shutting down", "INFO:     Shutting down"),
    NamedPattern(
        "vLLM",
        r"shutdown (?:initiated|triggered)|shutting down fastapi|\[shutdown\] enginecore: trigger received",
        "Shutdown initiated (timeout=0)",
    ),
    NamedPattern("SGLang", r"draining requests and shutting down|gracefully exiting", "Gracefully exiting..."),
    NamedPattern("it ends", r"shutdown complete", "Application shutdown complete."),
)
_STEP, _SERVED, _READY, _FINISH, _SHUTDOWN = map(any_of, (STEPS, SERVED, READY, FINISHES, SHUTDOWNS))
# Every finish holds one of these in its coarse fold, and every sign but a progress bar holds one of the longer list.
_OF_A_FINISH = ("finished", "complete", "done", "took", "succe", "train_runtime", "fit stopped", "code", "status")
_may_be_finish = finder_of(*_OF_A_FINISH)
may_be_sign = finder_of(
    *_OF_A_FINISH, "epoch", "step", "iter", "loss", "batch", "http", "throughput", "shut", "exiting", "fired up",
    "rs: connected",
)  # fmt: skip
# `top1_error 0.3` and `error: 0.04` are metrics.
_TROUBLE = regex(
    r"error(?![\w@]*[\"']?[ :=]{1,3}\d*\.\d)|exception|fail|cancel|abort|nan\b(?! iter)|killed|retry|file \""
    r"|step \d+/\d+ : "
)
# A checkpoint's path counts nothing: `runs/2epochs1/model.pt`.
_PATH = regex(r"(?<![\w.~-])[\w.~-]*(?:/[\w.=-]+){2,}(?<!/s)")
# Programs say these of many things, so they are a finish only as a log's last words.
_LAST_WORDS = regex(r"(?i)\W*(?:all )?(?:done|finished|completed?|success)\W*")
_LAST_OF_ALL = regex(r"\b(\d+) ?/ ?\1\b")
_PREPARING = regex(r"(?i)load|fetch|captur|map\b|tokeniz|filter|generating \w+ split|warm")
# `Total steps: 560` is a setting, and `steps 40/560` a step.
_NUMBERED = regex(
    r"(?i)(?<![a-z])(step|iter(?:ation)?)(?:s(?=\W{0,12}\d+ ?/))?\W{0,12}(\d{1,12})|\| ?(\d{1,12})/\d+ \["
)
_EPOCH = regex(r"(?i)\b(epoch|batch)\W{0,12}(\d{1,12})")


class Sign(NamedTuple):
    """`row` is its place in its log. `counter` tells a step from the same step drawn again."""

    kind: Literal["step", "served", "ready", "finish", "shutdown"]
    row: int
    text: str
    counter: str = ""
    moment: Moment | None = None

    @property
    def is_last(self) -> bool:
        """Whether the work is over: it is a finish, a shutdown, or the last of a known number of steps."""
        if self.kind == "step":
            return _LAST_OF_ALL.search(self.text) is not None and not _PREPARING.search(self.text)
        return self.kind in ("finish", "shutdown")

    @property
    def numbered(self) -> tuple[str, int] | None:
        """What a step counts, and its number: `("iteration", 40)`."""
        found = _NUMBERED.search(self.text) or _EPOCH.search(self.text) if self.kind == "step" else None
        if found is None or (found[1] is None and _PREPARING.search(self.text)):
            return None
        return (found[1] or "step").lower(), int(found[found.lastindex or 0])

    @property
    def rank(self) -> int | None:
        return rank_named(self.text)


def sign_of(row: int, raw: bytes) -> Sign | None:
    text = without_noise(raw[: 2 * SIGN_REACH])[:SIGN_REACH]
    lowered = text.lower()
    if _SERVED.search(lowered):
        return Sign("served", row, text, str(row), moment_of(raw))
    if _READY.search(lowered):
        return Sign("ready", row, text, "", moment_of(raw))
    counter = "" if is_bookkeeping(text) else " ".join(map("".join, _STEP.findall(lowered)))
    if counter and lowered.count("/") > 1:
        counter = " ".join(map("".join, _STEP.findall(_PATH.sub("", lowered))))
    is_finish = _may_be_finish(letters_of(lowered)) and _FINISH.search(lowered)
    is_shutdown = "shut" in lowered or "exiting" in lowered
    if not (counter or is_finish or (is_shutdown and _SHUTDOWN.search(lowered))) or _TROUBLE.search(lowered):
        return None
    return Sign("finish" if is_finish else "step" if counter else "shutdown", row, text, counter, moment_of(raw))


def is_step(text: str) -> bool:
    lowered = text[:SIGN_REACH].lower()
    return _STEP.search(lowered) is not None and not _TROUBLE.search(lowered)


def speaks_of_trouble(text: str) -> bool:
    return _TROUBLE.search(text.lower()) is not None


def says_done(text: str) -> bool:
    return _LAST_WORDS.fullmatch(text) is not None


def is_bookkeeping(text: str) -> bool:
    """Weights & Biases prints its uploads and the last metrics as a job ends, whether it finished or died."""
    return "wandb:" in text
