"""What a report says of a sample's chemistry: its run, its spectrum, its drivers and neighbours."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from evidence_core import FloatArray
from evidence_core.document import Block, blocks_from
from evidence_fire_debris.ensemble.controls import Controls
from evidence_fire_debris.ensemble.outliers import OutlierCheck
from evidence_fire_debris.explanation import figures
from evidence_fire_debris.explanation.driving_ions import driving_ions
from evidence_fire_debris.instruments.run import Run
from evidence_fire_debris.instruments.window import WHOLE_RUN, Window
from evidence_fire_debris.spectra.ions import ION_CLASSES, PROFILE_CLASSES
from evidence_fire_debris.spectra.tables import (
    TABLE_IONS,
    Predict,
    Spectra,
    root_shares,
    scale_to_base_peak,
)

NEIGHBOURS = 5
TRACE_POINTS = 900


def explain_sample(
    sample: Spectra,
    check: OutlierCheck,
    features: tuple[int, ...],
    predict: Predict,
    run: Run | None = None,
    window: Window = WHOLE_RUN,
) -> dict[str, Any]:
    """The findings, as JSON, for one sample and the run that it was summed from."""
    comparison = check.comparison(sample)
    point = root_shares(sample.at(comparison.ions))
    rows, distances = comparison.neighbours(point[0], NEIGHBOURS)
    limit = float(comparison.allowed(point)[0])
    nearest = check.reference.intensities(rows[:1], comparison.ions)[0]
    # Water and nitrogen would dwarf all that the ensemble looks at.
    shown = [ion for ion in sample.ions if ion in TABLE_IONS or ion in features]
    return {
        "spectrum": {
            "ions": shown,
            "intensities": _rounded(scale_to_base_peak(sample.at(shown)[0])),
            "features": list(features),
            "nearest_ions": list(comparison.ions),
            "nearest": _rounded(scale_to_base_peak(nearest)),
        },
        "outlier": {
            "score": float(distances[0] / limit),
            "distance": float(distances[0]),
            "limit": limit,
            **attrs.asdict(comparison.limits),
            "false_alarm_rate": check.false_alarm_rate,
            "ions_compared": len(comparison.ions),
            "training_samples": len(check.reference),
        },
        "nearest": [
            neighbour | {"distance": float(distance)}
            for neighbour, distance in zip(check.reference.describe(rows), distances, strict=True)
        ],
        "drivers": driving_ions(sample, check.reference, features, predict),
        **({} if run is None else {"run": _traces(run, window, sample)}),
    }


def control_findings(
    sample: Spectra,
    controls: Controls,
    comparison: Sequence[Spectra | Run] | None,
    blank: Sequence[Spectra | Run] | None,
    window: Window,
) -> dict[str, Any]:
    """The controls, as JSON, with what a figure needs to lay them over the sample."""
    findings: dict[str, Any] = {
        "least_signal": controls.least_signal,
        "times_the_blank": controls.blanks and controls.times_the_blank(sample)[0],
    }
    for kind, spectra, given in (
        ("comparison", controls.comparisons, comparison),
        ("blank", controls.blanks, blank),
    ):
        runs = [_traces(one, window, sample) for one in given or () if isinstance(one, Run)]
        ions = [ion for ion in spectra.ions if ion in TABLE_IONS] if spectra else []
        findings[kind] = spectra and {
            "samples": spectra.samples,
            "ions": ions,
            "intensities": [_rounded(row) for row in scale_to_base_peak(spectra.at(ions))],
            "runs": runs,
        }
    return findings


def explanation_blocks(
    findings: Mapping[str, Any], controls: Mapping[str, Any] | None = None, no_result: bool = False
) -> list[Block]:
    """The report's sections for what `explain_sample` and `control_findings` found."""
    return blocks_from(
        "evidence_fire_debris/chemistry/explanation.jinja",
        **{"run": None, **findings},
        no_result=no_result,
        compared=bool(controls and controls.get("comparison")),
        **figures.by_name(findings, controls),
    )


def _traces(run: Run, window: Window, sample: Spectra) -> dict[str, Any]:
    scans = window.scans(run)
    total = run.profile(TABLE_IONS)
    profiles = []
    for name in PROFILE_CLASSES:
        ions = tuple(ion for ion in ION_CLASSES[name] if ion in sample.ions)
        if ions:
            profile = _thinned(run.profile(ions, scans), np.maximum)
            profiles.append({"class": name, "ions": list(ions), "signal": _rounded(profile)})
    return {
        "scans": len(run.minutes),
        "scans_used": scans.stop - scans.start,
        "start": float(run.minutes[scans.start]),
        "end": float(run.minutes[scans.stop - 1]),
        "note": sample.column("note")[0],
        "unscanned": [ion for ion in TABLE_IONS if ion not in sample.ions],
        "minutes": _rounded(_thinned(run.minutes, np.minimum)),
        "signal": _rounded(_thinned(total, np.maximum)),
        "tallest_in_window": float(total[scans].max()),
        "profile_minutes": _rounded(_thinned(run.minutes[scans], np.minimum)),
        "profiles": profiles,
    }


def _thinned(values: FloatArray, pick: np.ufunc) -> FloatArray:
    """At most `TRACE_POINTS` values. The maximum of each stretch keeps a peak's height."""
    step = -(-len(values) // TRACE_POINTS)
    thinned: FloatArray = pick.reduceat(values, np.arange(0, len(values), step))
    return thinned


def _rounded(values: FloatArray) -> list[float]:
    return [float(f"{value:.5g}") for value in values]
