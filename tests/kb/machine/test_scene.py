from types import SimpleNamespace

from tracekb._machine.packages.scene import versions_of


def test_versions_are_spelled_as_in_the_release_tables():
    installed = [SimpleNamespace(name=name, version="1.0") for name in ("huggingface-hub", "flash_attn")]
    assert versions_of(installed) == {"huggingface_hub": "1.0", "flash-attn": "1.0"}
