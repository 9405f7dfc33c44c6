"""Saving an ensemble as one file of arrays and JSON, and loading it only if it is whole."""

import hashlib
import json
from pathlib import Path
from typing import Any

import attrs

from evidence_core import InputError, PathLike, explained, writing
from evidence_fire_debris.ensemble.archive import Arrays, read_archive, write_archive
from evidence_fire_debris.ensemble.calibration import Calibration
from evidence_fire_debris.ensemble.outliers import OutlierCheck
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.learners import Classifier, load_members
from evidence_fire_debris.spectra.pretreatment import Pretreatment
from evidence_fire_debris.spectra.provenance import Provenance

FORMAT = "evidence fire ensemble"
FORMAT_VERSION = 1


def require_storable(settings: Settings) -> None:
    if isinstance(settings.member(), Classifier):
        raise InputError(
            "an ensemble of scikit-learn classifiers is not saved, as that would need a pickle"
        )


def save_ensemble(ensemble: Ensemble, path: PathLike, force: bool = False) -> None:
    """Write the ensemble, whole or not at all."""
    require_storable(ensemble.settings)
    outliers, outlier_arrays = ensemble.outliers.to_parts()
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        **ensemble.description(),
        "outliers": outliers,
        "calibration": ensemble.calibration.to_json() if ensemble.calibration else None,
        "validation": ensemble.validation,
    }
    parts = {"members": ensemble.members.arrays(), "outliers": outlier_arrays}
    arrays = {f"{part}/{name}": x for part, named in parts.items() for name, x in named.items()}
    with writing(path, force) as scratch, scratch.open("wb") as stream:
        write_archive(stream, header | {"sha256": _digest(header, arrays)}, arrays)


def load_ensemble(path: PathLike) -> Ensemble:
    """Map an ensemble file. A damaged or foreign one is refused before anything indexes by it."""
    with explained(path):
        try:
            header, arrays = read_archive(Path(path))
            ensemble = _assembled(header, arrays)
            if header.pop("sha256") != _digest(header, arrays):
                raise ValueError("its header was changed after it was written")
            return attrs.evolve(ensemble, source=str(path))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{path}: damaged, or not an ensemble file that this software wrote ({cause})"
            ) from None


def _digest(header: Any, arrays: Arrays) -> str:
    """A zip tool renews the checksums of what was edited, so the header has a hash of its own."""
    shapes = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    return hashlib.sha256(json.dumps([header, shapes], sort_keys=True).encode()).hexdigest()


def _assembled(header: Any, arrays: Arrays) -> Ensemble:
    if header["format"] != FORMAT:
        raise ValueError(f"its format is {header['format']!r}")
    if header["format_version"] != FORMAT_VERSION:
        raise ValueError(
            f"it has format version {header['format_version']!r}, and this software reads "
            f"version {FORMAT_VERSION}"
        )
    settings = Settings(**header["settings"])
    pretreatment = Pretreatment(**{key: tuple(x) for key, x in header["pretreatment"].items()})
    if any(type(ion) is not int for ion in pretreatment.ions):
        raise ValueError("its ions are not whole numbers")
    members = load_members(settings.learner, _part(arrays, "members"), len(pretreatment.ions))
    if members.count != settings.members:
        raise ValueError(f"it holds {members.count} members, not {settings.members}")
    ensemble = Ensemble(
        settings=settings,
        pretreatment=pretreatment,
        members=members,
        outliers=OutlierCheck.from_parts(header["outliers"], _part(arrays, "outliers")),
        training_data=Provenance(**header["training_data"]),
        notes=tuple(header["notes"]),
    )
    if header["validation"] is None:
        return ensemble
    calibration = header["calibration"]
    return attrs.evolve(
        ensemble,
        validation_data=Provenance(**header["validation_data"]),
        validation=dict(header["validation"]),
        calibration=None if calibration is None else Calibration.from_json(calibration),
    )


def _part(arrays: Arrays, part: str) -> dict[str, Any]:
    prefix = f"{part}/"
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}
