"""Whether other releases could mend a failure, and which distribution lacks what another wants of it."""

import re

from tracekb._machine.packages.environment import Installed, locate
from tracekb._machine.packages.scene import Scene

# The search for who defines a name reads this many source files of each candidate.
MAX_SOURCES = 300

# `Client.__init__() got an unexpected keyword argument 'proxies'`, `'Engine' object has no attribute 'execute'`
_CALLEE = re.compile(
    r"(\w+)(?:\.\w+)?\(\) (?:got an unexpected keyword|missing \d+ required|takes .* positional)"
    r"|'(?!NoneType)([A-Z]\w+)' (?:object )?has no attribute"
)


def is_about_releases(scene: Scene) -> bool:
    """A missing file or a wrong key is not, whatever is installed."""
    trouble = scene.trouble
    if "versions" in trouble.tags or scene.lack or trouble.kinds & {"ImportError", "PackageNotFoundError"}:
        return True
    return set(trouble.tags) <= {"python"} and bool(fails_in_import(scene) or provider_of(scene))


def provider_of(scene: Scene) -> Installed | None:
    """The distribution that lacks the module, name, attribute or parameter, or that the entry is about."""
    if scene.lack:
        return scene.environment.provider(scene.lack.module)
    if found := _CALLEE.search(scene.trouble.message):
        definition = re.compile(rf"(?m)^\s*(?:class|def) {found[1] or found[2]}\b".encode())
        # The callee may be an override, in a library further out in the traceback.
        candidates = (*imported_where_it_failed(scene), *scene.libraries[1:])
        return next((one for one in candidates if _holds(one, definition)), None)
    subjects = re.findall(r"[\w-]+", scene.trouble.title.lower()) if "versions" in scene.trouble.tags else []
    required = {demand.name for library in scene.libraries for demand in scene.demands.of(library)}
    return next((scene.environment.installed.get(name) for name in subjects if name in required), None)


def is_callers_own_wish(scene: Scene, provider: Installed | None) -> bool:
    """Whether the calling library itself wants what is lacking. It may only pass on what it was given:

    File "site-packages/hydra/_internal/utils.py", line 644, in _locate
        obj = getattr(obj, part)
    AttributeError: module 'torch.optim' has no attribute 'Adamm'
    """
    # The provider failed to import itself, which no other release of its caller would change.
    if any(owner is provider is not None and frame.function == "<module>" for frame, owner in scene.owners):
        return False
    # The log is older than the environment.
    if scene.lack and not scene.lack.name and locate(scene.lack.module, scene.environment.path):
        return False
    if callee := re.search(r"(\w+)\(\) (?:missing \d+ required|takes .* positional)", scene.trouble.message):
        call = scene.owners[-1][0].code or ""
        return f"{callee[1]}(" in call and "*" not in call
    lack, keyword = scene.lack, re.search(r"keyword argument '(\w+)'", scene.trouble.message)
    wanted = (lack.name or lack.module.rpartition(".")[2]) if lack else keyword and keyword[1]
    return fails_in_import(scene) or bool(wanted and re.search(rf"\b{wanted}\b", _failing_source(scene, provider)))


def fails_in_import(scene: Scene) -> bool:
    """Whether it failed in a library's import, where the job's own arguments play no part."""
    importing = (frame for frame, owner in scene.owners[1:] if owner and frame.function == "<module>")
    return any("__main__" not in frame.file for frame in importing)


def imported_where_it_failed(scene: Scene) -> list[Installed]:
    """The other distributions that the failing file imports."""
    modules = dict.fromkeys(re.findall(r"(?m)^\s*(?:from|import) (\w[\w.]*)", _failing_source(scene, None)))
    providers = dict.fromkeys(map(scene.environment.provider, modules))
    return [one for one in providers if one and one is not scene.caller_of(None)]


def _failing_source(scene: Scene, provider: Installed | None) -> str:
    """The text of the innermost file that is not the provider's."""
    files = [scene.machine.path(frame.file) for frame, owner in scene.owners if owner is None or owner is not provider]
    is_source = files and files[-1].suffix == ".py" and files[-1].is_file()
    return files[-1].read_text("utf-8", "replace") if is_source else ""


def _holds(one: Installed, definition: re.Pattern[bytes]) -> bool:
    files = sorted(re.findall(r"\n([^\n,]+\.py),", one.record), key=lambda file: file.count("/"))[:MAX_SOURCES]
    return any(definition.search(path.read_bytes()) for file in files if (path := one.folder / file).is_file())
