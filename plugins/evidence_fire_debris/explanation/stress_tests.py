"""Perturbations with chemical meaning: dilution in substrate, and evaporation."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from evidence_core import FloatArray, IntArray
from evidence_core.document import Block, Paragraph, blocks_from
from evidence_fire_debris.ensemble.calibration import LEAST_SUPPORT
from evidence_fire_debris.ensemble.outliers import OutlierCheck
from evidence_fire_debris.explanation import figures
from evidence_fire_debris.instruments.run import Run
from evidence_fire_debris.instruments.window import WHOLE_RUN, Window
from evidence_fire_debris.spectra.ions import without_background
from evidence_fire_debris.spectra.tables import Predict, Spectra, over, unit_signal, unnamed

# Fractions that can be said in words, as numerator and denominator.
DILUTIONS = ((1, 1), (9, 10), (3, 4), (2, 3), *((1, n) for n in (2, 3, 4, 5, 7, 10, 20, 50, 100)))
EVAPORATED = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
SUBSTRATES = 21
# Of the most liquid that a sample has room for, the share that is sure to leave some behind.
SURE_SHARE = 0.5


def stress_sample(
    sample: Spectra,
    check: OutlierCheck,
    predict: Predict,
    run: Run | None = None,
    window: Window = WHOLE_RUN,
    *,
    comparisons: Spectra | None = None,
    predict_from: Callable[[Spectra, float], Any] | None = None,
    liquid_share: float = 1.0,
) -> dict[str, Any]:
    """How far a sample can be diluted or evaporated before its conclusion changes, as JSON.

    The conclusion holds while the likelihood ratio is stated and supports the same proposition.
    For a sample with no likelihood ratio, the side to which the opinion leans is followed instead.

    The late part of a run may be substrate alone. `predict_from` allows for that, by comparison
    runs that start at the same minute. Without it, support for a liquid is followed only while
    the signal lost is well within `liquid_share`, the most that a liquid could give.
    """
    found = predict(sample)
    column = "score" if np.isnan(found["log10_lr"][0]) else "log10_lr"
    margin = 0.0 if column == "score" else math.log10(LEAST_SUPPORT)
    side = int(sides(np.asarray(found[column]), margin)[0])

    def values(ions: tuple[int, ...], spectra: FloatArray) -> FloatArray:
        flat = np.asarray(predict(unnamed(ions, spectra))[column], float)
        return flat.reshape(spectra.shape[:-1])

    ions = tuple(ion for ion in sample.ions if ion in check.reference.ions)
    if comparisons is None:
        rows = check.reference.spread_over(False, SUBSTRATES)
        substrates = check.reference.intensities(rows, ions)
    else:
        ions = tuple(ion for ion in ions if ion in comparisons.ions)
        substrates = comparisons.at(ions)
    shares = np.array([above / below for above, below in DILUTIONS])
    paths = values(ions, diluted(sample.at(ions), substrates, shares, ions))
    last = last_holding(sides(paths, margin), side)
    typical = int(np.argsort(last, kind="stable")[(len(last) - 1) // 2])
    findings: dict[str, Any] = {
        "follows": column,
        "side": side,
        "least_support": LEAST_SUPPORT,
        "dilution": {
            "shares": shares.tolist(),
            "substrates": len(paths),
            "in_comparisons": comparisons is not None,
            "paths": [_with_gaps(path) for path in paths],
            "holds_to": float(shares[last[typical]]),
            "holds_to_fraction": list(DILUTIONS[last[typical]]),
            "then": _then(sides(paths[typical], margin), last[typical]),
            "worst_holds_to": float(shares[last.min()]),
            "worst_holds_to_fraction": list(DILUTIONS[last.min()]),
        },
    }
    if run is not None:
        spectra, minutes, lost = evaporated(run, window.scans(run), sample.ions)
        cut_short = side > 0 and predict_from is None
        tried = lost <= (SURE_SHARE * liquid_share if cut_short else 1)
        spectra, minutes, lost = spectra[tried], minutes[tried], lost[tried]
        if predict_from is None:
            path = values(sample.ions, spectra)
        else:
            steps = zip(spectra, minutes.tolist(), strict=True)
            path = np.array([predict_from(unnamed(sample.ions, x), t)[column][0] for x, t in steps])
        step = int(last_holding(sides(path[None], margin), side)[0])
        findings["evaporation"] = {
            "lost": lost.tolist(),
            "cut_short": not tried.all(),
            "minutes": minutes.tolist(),
            "path": _with_gaps(path),
            "holds_to": float(lost[step]),
            "holds_to_minutes": float(minutes[step]),
            "then": _then(sides(path, margin), step),
        }
    return findings


def diluted(
    spectra: FloatArray, substrates: FloatArray, shares: FloatArray, ions: tuple[int, ...]
) -> FloatArray:
    """Mixtures, (substrates, shares, ions), in which a spectrum gives each share of the signal.

    `spectra` is one row, or one for each substrate. Air and eluent do not count as signal.
    """
    counted = np.isin(ions, without_background(ions))
    own, added = (unit_signal(rows * counted)[:, None] for rows in (spectra, substrates))
    # An ensemble may have been told to use a background ion, so the sample keeps its own.
    background = over(spectra * ~counted, (spectra * counted).sum(axis=1))[:, None]
    mixtures: FloatArray = shares[:, None] * own + (1 - shares[:, None]) * added + background
    return mixtures


def evaporated(
    run: Run, scans: slice, ions: tuple[int, ...]
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Spectra of the window less its earliest scans, the time each starts, and the share lost.

    The most volatile compounds elute first, and they are the first that a fire drives off.
    """
    signal = run.profile(without_background(ions), scans)
    before = np.cumsum(unit_signal(signal)) - unit_signal(signal)
    cuts = np.unique(np.searchsorted(before, EVAPORATED))
    cuts = cuts[cuts <= np.flatnonzero(signal).max(initial=0)]
    spectra = [run.spectrum(slice(scans.start + cut, scans.stop), ions) for cut in cuts]
    return np.array(spectra), run.minutes[scans][cuts], before[cuts]


def sides(values: FloatArray, margin: float) -> FloatArray:
    """1 for a liquid, -1 for none, 0 within `margin` of even, and NaN where withheld."""
    signs: FloatArray = np.sign(values) * (abs(values) >= margin)
    return signs


def last_holding(paths: FloatArray, side: int) -> IntArray:
    """The last step of each path of `sides` before it first leaves the given side."""
    steps: IntArray = np.cumprod(paths[:, 1:] == side, axis=1).sum(axis=1)
    return steps


def _then(path: FloatArray, last: int) -> str:
    if last == len(path) - 1:
        return "holds"
    if np.isnan(path[last + 1]):
        return "withheld"
    return "neutral" if path[last + 1] == 0 else "reverses"


def _with_gaps(path: FloatArray) -> list[float | str]:
    return ["withheld" if np.isnan(value) else float(value) for value in path]


def stress_sentences(findings: Mapping[str, Any]) -> list[str]:
    """The answers in words, one for dilution and one for evaporation."""
    blocks = blocks_from("evidence_fire_debris/chemistry/stress_answers.jinja", found=findings)
    return [block.text for block in blocks if isinstance(block, Paragraph)]


def stress_blocks(findings: Mapping[str, Any]) -> list[Block]:
    """The report's section for what `stress_sample` found."""
    draw = figures.captioned(figures.stress, 1.7)
    return blocks_from(
        "evidence_fire_debris/chemistry/stress.jinja", found=findings, stress_figure=draw
    )
