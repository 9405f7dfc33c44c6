"""What a record keeps of a refractive-index case beside its LR: the findings and the cautions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import evidence_core as ec
from evidence_core.document import text_from
from evidence_glass.fragments import Fragments
from evidence_glass.grouping import summaries
from evidence_glass.models.fitted import Fitted
from evidence_glass.readings import readings_notes


def describe_case(
    inputs: Any,
    controls: Sequence[Fragments],
    recovered: Sequence[Fragments],
    fitted: Fitted,
    log10_lr: float,
) -> ec.Reduction:
    findings, samples = fitted.findings, [*controls, *recovered]
    details = _details(inputs, controls, recovered, fitted)
    due = {
        "surface": log10_lr < 0 and findings.within_surface_reach(findings.groups),
        "unweighed": bool(findings.unweighed),
        "unassigned": any(one.unassigned for one in samples),
        "unmeasured": details["found"] > details["measured"],
    }
    caveats = _sentences("caveats", due, **details)
    return ec.Reduction(details=details, notes=_notes(inputs, samples, fitted), caveats=caveats)


def fragments_measured(inputs: Any, recovered: Sequence[Fragments]) -> int:
    counted = getattr(inputs, "fragments", None)
    return sum(map(len, recovered)) if counted is None else int(counted.sum())


def _details(
    inputs: Any, controls: Sequence[Fragments], recovered: Sequence[Fragments], fitted: Fitted
) -> dict[str, Any]:
    """The measurements and the background, for the record."""
    findings, kernel = fitted.findings, fitted.population
    layers = (one.surface != findings.surfaces for one in controls)
    aside = [
        one.indices[rows] for one, rows in zip(controls, layers, strict=True) if not rows.all()
    ]
    return {
        "windows": summaries(findings.windows),
        "groups": summaries(findings.groups),
        "window_items": [", ".join(one.items) for one in controls],
        "recovered_items": list(dict.fromkeys(item for one in recovered for item in one.items)),
        "surfaces": findings.surfaces,
        "sigma": findings.sigma,
        "unweighed": sorted(np.concatenate([[], *findings.unweighed]).tolist()),
        "control_aside": sorted(np.concatenate([[], *aside]).tolist()),
        "repeats": [repeat for one in (*controls, *recovered) for repeat in one.repeats()],
        "measured": (measured := fragments_measured(inputs, recovered)),
        "found": inputs.fragments_found or measured,
        "counted": bool(fitted.settings.get("count_unmeasured")),
        "background": kernel and {"size": kernel.size, "bandwidth": kernel.bandwidth},
    }


def _notes(inputs: Any, samples: Sequence[Fragments], fitted: Fitted) -> list[str]:
    """Notes on readings, and on findings that are possible, but more often a slip."""
    findings, background = fitted.findings, inputs.background
    low, high = fitted.population.extent if fitted.population else (-np.inf, np.inf)
    due = {
        "identical": any(
            len(group) > 2 and np.array_equal(np.sort(window), np.sort(group))
            for window in findings.windows
            for group in findings.groups
        ),
        "beyond": any(not low <= window.mean() <= high for window in findings.windows),
        "runs": background and background.in_runs,
    }
    rejected = [row for one in samples for row in one.rejected]
    rejected += background.rejected if background else []
    counts = {"rows": len(background.indices), "glasses": background.size} if background else {}
    return _sentences("cautions", due, low=low, high=high, **counts) + readings_notes(
        rejected, any(one.repeats() for one in samples)
    )


def _sentences(template: str, due: Mapping[str, Any], **values: Any) -> list[str]:
    name = f"evidence_glass/{template}.jinja"
    return [text_from(name, note=note, **values) for note in due if due[note]]
