"""The served folder, and the laboratory's settings that apply to it."""

import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import attrs

import evidence_core as ec
from evidence_workbench.jobs import Job, Jobs, Work

MAX_ENTRIES_SEARCHED = 100_000

_SCRATCH = r"\.evidence-scratch-\w+"
# What a message says in a terminal, and what it says in a page, which has no options.
_REWORDED = {
    rf"{_SCRATCH}[/\\]+|^the case: | \(--[a-z-]+\)": "",
    _SCRATCH: "what was added",
    "; --(folder|record) .*": "; add it too",
    "`(?=evidence )": "the terminal command `",
    "may be read here": "the workbench may read; add it to the case, or name its folder under "
    "`data_folders` in the laboratory's settings",
}


@attrs.frozen
class Workspace:
    folder: Path
    laboratory: ec.Laboratory
    packages: tuple[Path, ...]
    laboratory_file: Path | None = None
    settings: ec.SettingsCache = attrs.Factory(ec.SettingsCache)
    jobs: Jobs = attrs.Factory(Jobs)

    @classmethod
    def of(cls, folder: ec.PathLike, laboratory: ec.Laboratory | ec.PathLike | None) -> "Workspace":
        file = None
        if not isinstance(laboratory, ec.Laboratory):
            # A pipe can be read only once.
            file = Path(laboratory) if laboratory and Path(laboratory).is_file() else None
            laboratory = ec.load_laboratory(laboratory)
        for each in (Path(folder), *laboratory.data_folders):
            if not each.is_dir():
                raise ec.InputError(f"{each}: there is no such folder")
        return cls(Path(folder).resolve(), laboratory, tuple(_packages()), file)

    def renewed(self) -> "Workspace":
        """With the laboratory's settings as a command would read them now."""
        if self.laboratory_file is None:
            return self
        return attrs.evolve(self, laboratory=ec.load_laboratory(self.laboratory_file))

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Every request and job runs inside this block."""
        readable = (*self.laboratory.data_folders, *self.packages)
        with ec.confined_to(self.folder, readable), ec.under_settings(self.laboratory):
            yield

    def start(self, template: str, work: Work) -> Job:
        def confined(advance: ec.Advance) -> dict[str, object]:
            with self.in_force():
                return work(advance)

        return self.jobs.start(template, confined)

    def path(self, name: str) -> Path:
        """A place inside the folder, from the name that a page gave."""
        if "\0" in name:
            raise ec.InputError("A file's name cannot hold a NUL.")
        ec.require_permitted(path := self.folder / name, "written")
        return Path(os.path.normpath(path))

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def shortened(self, message: str) -> str:
        """A message as a command gives it in the folder, with its advice suited to a page."""
        for spelling in (f"{self.folder}{os.sep}", repr(f"{self.folder}{os.sep}")[1:-1]):
            message = message.replace(spelling, "")
        for pattern, words in _REWORDED.items():
            message = re.sub(pattern, words, message)
        return message

    def model(self, name: object) -> ec.Model:
        return ec.installed().model(ec.checked_text(name), self.laboratory.approved)

    def models(self) -> list[ec.Model]:
        """The models that the laboratory allows."""
        allowed = []
        for name in ec.models():
            with suppress(ec.InputError):
                allowed.append(self.model(name))
        return allowed


def _packages() -> set[Path]:
    """Where core and the models keep their own scales and tables."""
    names = {type(model).__module__.partition(".")[0] for model in ec.models().values()}
    packages = [ec, *map(sys.modules.get, names)]
    return {Path(folder) for each in packages for folder in getattr(each, "__path__", ())}


def entries_beneath(folder: Path) -> Iterator[Path]:
    """Files and folders, nearest first. Hidden ones are passed over, and no link is entered."""
    pending, seen = deque([folder]), 0
    while pending and seen < MAX_ENTRIES_SEARCHED:
        with suppress(OSError), os.scandir(pending.popleft()) as listing:
            for entry in sorted(listing, key=lambda entry: entry.name.casefold()):
                seen += 1
                if not entry.name.startswith(".") and entry.name.isprintable():
                    yield Path(entry)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(Path(entry))
