"""Where each page is, as seen from another. Every link is relative, so the pages work under any path."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

Form = Literal["service", "folder", "single-file"]


@dataclass(frozen=True, slots=True)
class Links:
    """Addresses for a page that lies `depth` folders below the top of the site."""

    form: Form
    depth: int = 0

    @property
    def root(self) -> str:
        return "../" * self.depth or "./"

    @property
    def home(self) -> str:
        return self.root if self.form == "service" else self.page("index")

    def page(self, name: str, anchor: str = "") -> str:
        """The address of `index`, `entries`, `entries/<id>` or another page, or of a place in it."""
        if self.form == "single-file":
            return "#" + quote(self.anchor(name, anchor) if anchor else name)
        suffix = ".html" if self.form == "folder" else ""
        return self.root + quote(name) + suffix + (f"#{quote(anchor)}" if anchor else "")

    def entry(self, entry_id: str, anchor: str = "") -> str:
        return self.page(f"entries/{entry_id}", anchor)

    def anchor(self, page: str, name: str) -> str:
        """The id of a place in a page. In a single file, all the pages share one set of ids."""
        return f"{page}/{name}" if self.form == "single-file" else name

    def asset(self, name: str) -> str:
        return f"{self.root}assets/{name}"
