"""Saving an ensemble as one file of arrays and JSON, and loading it only if it is whole."""

import hashlib
import json
from pathlib import Path
from typing import Any

import attrs

from evidence_core import InputError, PathLike, explained, writing
from evidence_fire_debris.classes.trained import ClassEnsemble
from evidence_fire_debris.ensemble.archive import Arrays, part_of, read_archive, write_archive
from evidence_fire_debris.ensemble.calibration import Calibration
from evidence_fire_debris.ensemble.calibration_set import COMPARISONS, CalibrationSet
from evidence_fire_debris.ensemble.outliers import OutlierCheck
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.learners import Classifier, load_members
from evidence_fire_debris.spectra.pretreatment import Pretreatment
from evidence_fire_debris.spectra.provenance import Provenance
from evidence_fire_debris.spectra.unmixing import Components, learn_components

FORMAT = "evidence fire ensemble"
FORMAT_VERSION = 2


def require_storable(settings: Settings) -> None:
    if isinstance(settings.member(), Classifier):
        raise InputError(
            "an ensemble of scikit-learn classifiers is not saved, as that would need a pickle"
        )


def save_ensemble(ensemble: Ensemble, path: PathLike, force: bool = False) -> None:
    """Write the ensemble, whole or not at all."""
    require_storable(ensemble.settings)
    outliers, outlier_arrays = ensemble.outliers.to_parts()
    classes, class_arrays = ensemble.classes.to_parts() if ensemble.classes else (None, {})
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        **ensemble.description(),
        "outliers": outliers,
        "classes": classes,
        "calibrations": {str(n): one.to_json() for n, one in ensemble.calibrations.items()},
        "validations": {str(n): one for n, one in ensemble.validations.items()},
    }
    parts = {
        "members": ensemble.members.arrays(),
        "outliers": outlier_arrays,
        "classes": class_arrays,
        "components": ensemble.components.arrays(),
        "known": ensemble.known.arrays() if ensemble.known else {},
    }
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
    if header["format_version"] not in (1, FORMAT_VERSION):
        raise ValueError(
            f"it has format version {header['format_version']!r}, and this software reads "
            f"versions up to {FORMAT_VERSION}"
        )
    outliers = OutlierCheck.from_parts(header["outliers"], part_of(arrays, "outliers"))
    if header["format_version"] == 1:
        header, components = _from_format_1(header), learn_components(outliers.reference)
    else:
        components = Components.from_arrays(part_of(arrays, "components"))
    settings = Settings(**header["settings"])
    pretreatment = Pretreatment(**{key: tuple(x) for key, x in header["pretreatment"].items()})
    if any(type(ion) is not int for ion in pretreatment.ions):
        raise ValueError("its ions are not whole numbers")
    members = load_members(settings.learner, part_of(arrays, "members"), len(pretreatment.ions))
    if members.count != settings.members:
        raise ValueError(f"it holds {members.count} members, not {settings.members}")
    known, validated_on = part_of(arrays, "known"), header["validation_data"]
    calibrations = {int(n): Calibration.from_json(x) for n, x in header["calibrations"].items()}
    validations = {int(n): dict(results) for n, results in header["validations"].items()}
    if not set(calibrations) <= set(validations) <= set(COMPARISONS if known else (0,)):
        raise ValueError("its calibrations and validations do not fit together")
    return Ensemble(
        settings=settings,
        pretreatment=pretreatment,
        members=members,
        outliers=outliers,
        components=components,
        training_data=Provenance(**header["training_data"]),
        validation_data=validated_on and Provenance(**validated_on),
        calibrations=calibrations,
        validations=validations,
        known=CalibrationSet.from_arrays(known) if known else None,
        classes=header["classes"]
        and ClassEnsemble.from_parts(header["classes"], part_of(arrays, "classes")),
        notes=tuple(header["notes"]),
    )


def _from_format_1(header: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one calibration: of the opinion's score, on familiar substrates."""
    return header | {
        "classes": None,
        "settings": header["settings"] | {"calibrate_on": "familiar"},
        "calibrations": {"0": header["calibration"]} if header["calibration"] else {},
        "validations": {"0": header["validation"]} if header["validation"] else {},
    }
