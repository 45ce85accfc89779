"""Where the bundled entries lie."""

from pathlib import Path


def bundled_folder() -> Path:
    """Inside the wheel or, in a checkout, beside `kb/`."""
    package = Path(__file__).parents[1]
    return package / "entries" if (package / "entries").is_dir() else package.parents[1] / "entries"
