"""Who is blamed for a missing attribute."""

import pytest

import tracekb

BASE = tracekb.load()
SITE = "/v/lib/python3.11/site-packages"
MISSING = "AttributeError: 'Tagger' object has no attribute 'crf'"


def frame(file, function, code):
    return f'  File "{file}", line 7, in {function}\n    {code}\n'


HOOK = frame(f"{SITE}/torch/nn/modules/module.py", "__getattr__", "raise AttributeError(")
WRAPPER = frame(f"{SITE}/peft/peft_model.py", "__getattr__", "return getattr(self.base_model, name)")


@pytest.mark.parametrize("hooks", [HOOK, WRAPPER + HOOK])
@pytest.mark.parametrize("error", [MISSING, f"torch.nn.modules.module.Module{MISSING}"])
def test_the_frame_that_read_the_attribute_is_at_fault(hooks, error):
    step = BASE.match(frame("/app/tagger.py", "forward", "return self.crf(x)") + hooks + error).step
    assert "tagger.py:7" in step.reason and "Assign `self.crf`" in step.text


@pytest.mark.parametrize(
    ("line", "is_of_self"),
    [("self.crf.decode(x)", True), ("self.head = Head(self.crf)", True), ("self.inner.crf(x)", False)],
)
def test_only_what_is_read_from_self_is_to_be_assigned_there(line, is_of_self):
    step = BASE.match(frame("/app/tagger.py", "forward", line) + HOOK + MISSING).step
    assert ("Assign `self.crf`" in step.text) == is_of_self


def test_a_library_that_read_it_is_named_and_not_the_hooks():
    step = BASE.match(frame(f"{SITE}/acme/run.py", "decode", "model.crf(x)") + WRAPPER + HOOK + MISSING).step
    assert "`acme`" in step.text and "torch" not in step.text and "peft" not in step.text


def test_a_hook_alone_blames_nobody():
    diagnosis = BASE.match(HOOK + MISSING)
    assert diagnosis.root.exception.at_fault is None
    assert "torch" not in diagnosis.step.reason + diagnosis.step.text


def test_another_error_in_a_hook_is_the_hooks_own():
    log = frame("/app/tagger.py", "forward", "self.crf") + HOOK + "KeyError: 'crf'"
    assert BASE.match(log).root.exception.at_fault.package == "torch"


@pytest.mark.parametrize("kind", ["MistralForCausalLM", "BertTokenizerFast", "TrainingArguments", "DynamicCache"])
def test_a_librarys_class_alone_shows_no_mismatch_of_releases(kind):
    diagnosis = BASE.match(f"AttributeError: '{kind}' object has no attribute 'shrink'")
    assert not diagnosis.matches and diagnosis.step.text.startswith("Print")
