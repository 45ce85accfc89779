"""The lists in which a person browses the entries: one for each product, and one for each tag."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tracekb import Entry

PLAIN_BUG = "Python error"
# The headings of a list, in its order.
_KINDS = {"cause": "Causes", PLAIN_BUG: "Python errors", "symptom": "Follow-on errors", "harmless": "Harmless notices"}
# More causes than this fill two screens, so they are split by topic.
MAX_UNSPLIT = 20
# A topic with fewer entries gets no heading.
MIN_TOPIC = 3

# Names that are not their folder's with a capital first letter.
_SPELLINGS = {
    re.sub(r"\W+", "-", name.lower()): name
    for name in (
        *("CUDA", "DeepSpeed", "GPU", "HTTP", "JAX", "LLaMA-Factory", "MPI", "NCCL", "NumPy", "ONNX", "OpenCV", "PEFT"),
        *("PyTorch", "SGLang", "SSH", "TensorFlow", "TRL", "vLLM", "xFormers"),
        *("bitsandbytes", "conda", "pandas", "pip", "scikit-learn", "uv", "verl"),
    )
} | {
    "flash-attention": "FlashAttention",
    "huggingface": "Hugging Face",
    "huggingface-hub": "Hugging Face Hub",
    "wandb": "Weights & Biases",
}
# The folder of all the products that have a single entry.
_OTHER = "other"


@dataclass(frozen=True, slots=True)
class Shelf:
    """`page` is its page's name, such as `products/vllm`, and `groups` has its entries under their headings."""

    page: str
    title: str
    groups: Mapping[str, list[Entry]]

    @property
    def size(self) -> int:
        return sum(map(len, self.groups.values()))


def kind_of(entry: Entry) -> str:
    """The word on an entry's badge. One that explains an error of Python's own names no cause."""
    return PLAIN_BUG if entry.plain_bug else entry.role


def slug(name: str) -> str:
    """A team's folder or tag may have any name, and a page's must be a plain file name."""
    return re.sub(r"\W+", "-", name.lower()).strip("-") or _OTHER


def title_of(name: str) -> str:
    words = re.sub(r"[-_ ]+", " ", name)
    return _SPELLINGS.get(slug(name)) or words[:1].upper() + words[1:]


def products_of(entries: Iterable[Entry]) -> dict[str, Shelf]:
    """By slug, from A to Z."""
    by_product = _grouped((entry.area, entry) for entry in _ordered(entries))
    shelves = {
        name: Shelf(f"products/{name}", title_of(members[0].area), _groups_of(members, {*by_product}))
        for name, members in by_product.items()
    }
    return dict(sorted(shelves.items(), key=lambda item: (item[0] == _OTHER, item[1].title.lower())))


def tags_of(entries: Iterable[Entry]) -> dict[str, Shelf]:
    """By slug, from A to Z, each grouped by product."""
    by_tag = _grouped((tag, entry) for entry in _ordered(entries) for tag in entry.tags)
    return {name: Shelf(f"tags/{name}", name, _by_product(members)) for name, members in sorted(by_tag.items())}


def _ordered(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (list(_KINDS).index(kind_of(entry)), entry.title.lower(), entry.id))


def _grouped(named: Iterable[tuple[str, Entry]]) -> dict[str, list[Entry]]:
    groups: dict[str, dict[str, Entry]] = defaultdict(dict)
    for name, entry in named:
        groups[slug(name)][entry.id] = entry
    return {name: list(members.values()) for name, members in groups.items()}


def _by_product(entries: list[Entry]) -> dict[str, list[Entry]]:
    groups = _grouped((entry.area, entry) for entry in entries)
    return {title_of(members[0].area): members for _, members in sorted(groups.items())}


def _groups_of(entries: list[Entry], products: set[str]) -> dict[str, list[Entry]]:
    groups = {heading: [entry for entry in entries if kind_of(entry) == kind] for kind, heading in _KINDS.items()}
    if len(groups[_KINDS["cause"]]) > MAX_UNSPLIT:
        groups = _by_topic(groups.pop(_KINDS["cause"]), products) | groups
    return {heading: members for heading, members in groups.items() if members}


def _by_topic(causes: list[Entry], products: set[str]) -> dict[str, list[Entry]]:
    """An entry's topic is its most telling tag: the rarest one here that is no product's name and that others share."""
    counts = Counter(tag for entry in causes for tag in entry.tags if slug(tag) not in products)
    shared = [[tag for tag in entry.tags if counts[tag] >= MIN_TOPIC] for entry in causes]
    topics = [min(tags, key=counts.__getitem__, default="") for tags in shared]
    groups: dict[str, list[Entry]] = {title_of(topic): [] for topic in sorted(topics) if topic}
    groups["Other causes"] = []
    for entry, topic in zip(causes, topics, strict=True):
        groups[title_of(topic) if topic and topics.count(topic) >= MIN_TOPIC else "Other causes"].append(entry)
    return groups
