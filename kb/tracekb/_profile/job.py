"""What the log shows of the job. Each part is worked out when it is first asked for, and only once."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from tracekb._diagnosis.failure import Frame
from tracekb._profile.settings import Setting, setting_in
from tracekb._profile.stack import FRAMEWORKS, LAUNCHERS, SCHEDULERS, first_shown, paths_of, phase_of
from tracekb._releases.libraries import distribution_name
from tracekb._releases.versions import version_in


class JobProfile:
    """`frames` are those of the root and of the exceptions chained to it. A name that the log does not show is ""."""

    def __init__(self, read: Callable[[], str], frames: Sequence[Frame]) -> None:
        self._read, self.frames = read, frames
        self._settings: dict[str, Setting | None] = {}
        self._versions: dict[str, str | None] = {}
        # What was seen on the machine, where we may look: versions by distribution, and values for notes.
        self.installed: Mapping[str, str] = {}
        self.seen: Mapping[str, object] = {}

    @cached_property
    def text(self) -> str:
        """The start and the end of the logs. It is not masked."""
        return self._read()

    @cached_property
    def framework(self) -> str:
        return first_shown(FRAMEWORKS, self._paths, self.text)

    @cached_property
    def launcher(self) -> str:
        return first_shown(LAUNCHERS, self._paths, self.text)

    @cached_property
    def scheduler(self) -> str:
        return first_shown(SCHEDULERS, self._paths, self.text)

    @cached_property
    def phase(self) -> str:
        return phase_of(self.frames)

    @cached_property
    def _paths(self) -> str:
        return paths_of(self.frames)

    def uses(self, library: str) -> bool:
        """Whether a frame lies in the library, installed or cloned, or the log has its banner."""
        traits = [trait for trait in (*FRAMEWORKS, *LAUNCHERS) if trait.name == library]
        return f"/{library}/" in self._paths or bool(first_shown(traits, self._paths, self.text))

    def version(self, package: str) -> str | None:
        """The installed version, as the machine or else the log shows it."""
        name = distribution_name(package)
        if name not in self._versions:
            seen = (version for other, version in self.installed.items() if distribution_name(other) == name)
            self._versions[name] = next(seen, None) or version_in(self.text, name)
        return self._versions[name]

    def setting(self, *names: str) -> Setting | None:
        """The first of these settings that the job printed."""
        for name in names:
            if name not in self._settings:
                self._settings[name] = setting_in(self.text, name)
            if found := self._settings[name]:
                return found
        return None
