"""A kind of model that the installed library cannot load."""

from tracekb._releases import lookup
from tracekb._releases.callers import Caller
from tracekb._releases.mending import Mismatch, mend
from tracekb._releases.model import Case, Remedy
from tracekb._text.excerpts import code


def for_model_type(case: Case, kind: str) -> Remedy | None:
    return _for_model(case, lookup.of_model(kind, "transformers"), f"the model type {code(kind)}")


def for_architecture(case: Case, kind: str) -> Remedy | None:
    return _for_model(case, lookup.of_model(kind, "vllm"), f"the architecture {code(kind)}")


def for_class(case: Case, kind: str) -> Remedy | None:
    found = lookup.of_name("transformers", kind)
    if (
        found
        and not found.has
        and (near := lookup.nearest("transformers", kind, found.lacks))
        and near.lower() == kind.lower()
    ):
        reason = f"Transformers spells that class {code(near)}."
        return Remedy(reason, f"Write {code(near)} for `tokenizer_class` in the checkpoint's `tokenizer_config.json`.")
    return _for_model(case, found, f"the class {code(kind)}") if found else None


def _for_model(case: Case, found: lookup.Presence, thing: str) -> Remedy | None:
    if found.has:
        return mend(Mismatch(case, found, Caller("model"), thing))
    name, newest = found.library.name, found.library.releases[-1]
    reason = f"No release of {name} up to {newest.name} has {thing}."
    text = (
        f"{reason} Install and import the model's own package, or pass `trust_remote_code=True` if it brings its code. "
        f"For a model from after {newest.date[:7]}, upgrade {name}."
    )
    return Remedy(reason, text)
