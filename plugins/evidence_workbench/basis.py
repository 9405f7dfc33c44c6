"""What a finished piece of work was computed from, so that it is not shown once that changes."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import attrs

import evidence_core as ec
from evidence_workbench.case_files import CaseFile
from evidence_workbench.workspace import Workspace


@attrs.frozen
class Basis:
    """`hashes` has the SHA-256 of each file that was read."""

    laboratory: ec.Laboratory
    hashes: dict[Path, str]
    case: CaseFile | None = None

    @classmethod
    def of(
        cls, workspace: Workspace, case: CaseFile, evaluations: Iterable[ec.Evaluation]
    ) -> "Basis":
        files = (file for each in evaluations for file in each.to_dict()["files"])
        hashes = {case.path.parent / file["path"]: file["sha256"] for file in files}
        return cls(workspace.laboratory, hashes, case)

    def require_unchanged(self, workspace: Workspace) -> None:
        changed = [path.name for path, old in self.hashes.items() if _hash(path) != old]
        if self.case and CaseFile.read(self.case.path) != self.case:
            changed.append("The case")
        if workspace.laboratory != self.laboratory:
            changed.append("The laboratory's settings file")
        if changed:
            raise ec.InputError(f"{changed[0]} has changed since this was worked out.")


def _hash(path: Path) -> str | None:
    with suppress(ec.InputError):
        return ec.sha256_of(path)
    return None
