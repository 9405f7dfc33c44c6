"""One case's LR: as it is computed, in other reasonable ways, and on redrawn validation samples."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_fire_debris.ensemble.assessment import Assessment, assess
from evidence_fire_debris.ensemble.calibration import Calibration, Score
from evidence_fire_debris.ensemble.calibration_set import KnownDebris
from evidence_fire_debris.ensemble.controls import Controls
from evidence_fire_debris.spectra.tables import Spectra, unnamed

# These are read by a jury, as in "The result is weakest with ...".
_SMOOTH = "a smooth curve, in place of steps, to turn the findings into a likelihood ratio"
_OTHER_SCORE: Mapping[Score, tuple[Score, str]] = {
    "both": ("unmixing", "the fit to known liquids alone, without the trained computer programs"),
    "unmixing": ("both", "the view of computer programs trained on known debris counted as well"),
}


@attrs.frozen(eq=False)
class Weighing:
    """What `prepare` found, so that another calibration costs no new pass through the members."""

    spectrum: Spectra
    controls: Controls
    found: Assessment
    known: KnownDebris | None

    @property
    def quantities(self) -> dict[str, ec.Array]:
        rows = quantities_of(self.spectrum, self.controls)
        return {name: np.asarray(values)[0] for name, values in rows.items()}


def quantities_of(spectra: Spectra, controls: Controls) -> dict[str, ArrayLike]:
    signal = {"total_signal": spectra.total_signal()} if controls.need_signal else {}
    return {"spectrum": spectra.intensities, "spectrum_mz": [spectra.ions], **signal}


def outcome_of(q: ec.Quantities, fitted: Mapping[str, Any]) -> ec.Outcome:
    found = _assessed(q, fitted)
    opinions, calibration = found.opinions, found.calibration
    terms: dict[str, ArrayLike] = {
        "alpha": opinions.alpha,
        "beta": opinions.beta,
        "score": opinions.score,
        "outlier_score": found.outlier_score,
    }
    if found.unmixed:
        terms |= {"unmixing_score": found.unmixed.score, "lr_score": found.score}
    bounded = np.zeros(q.cases, dtype=bool)
    if calibration is not None:
        terms |= calibration.terms(found.score)
        bounded = abs(calibration.calibrator.unbounded(found.score)) > abs(found.log10_lr)
    return ec.Outcome(
        found.log10_lr,
        withheld=found.reasons,
        raw_log10_lr=found.score,
        bounded=bounded,
        opinion=opinions.opinion,
        terms=terms,
    )


def _assessed(q: ec.Quantities, fitted: Mapping[str, Any]) -> Assessment:
    case: Weighing | None = fitted.get("weighing")
    if case and all(np.array_equal(q[name], [x]) for name, x in case.quantities.items()):
        return case.found
    spectra = unnamed(tuple(q.spectrum_mz[0].astype(int).tolist()), q.spectrum)
    if "total_signal" in q:
        spectra = attrs.evolve(spectra, columns={"total_signal": tuple(map(str, q.total_signal))})
    controls = case.controls if case else Controls(least_signal=fitted["least_signal"])
    found = assess(
        fitted["ensemble"],
        spectra,
        controls,
        allow_outliers=fitted["allow_outliers"],
        recorded=case.found if case else None,
    )
    return attrs.evolve(found, calibration=case.found.calibration) if case else found


def specifications(fitted: Mapping[str, Any]) -> Iterator[ec.Specification]:
    """The other calibrator, the other score, and each comparison sample left out.

    The members' score alone and the familiar calibration are not among them: on an unfamiliar
    substrate both are known to mislead.
    """
    case: Weighing = fitted["weighing"]
    ensemble, calibration = fitted["ensemble"], case.found.calibration
    if calibration is None or case.known is None:
        return
    max_fpr = ensemble.settings.max_fpr
    logistic = case.known.calibration(max_fpr, "logistic")
    yield _recalibrated(_SMOOTH, fitted, logistic)
    if calibration.score in _OTHER_SCORE:
        score, label = _OTHER_SCORE[calibration.score]
        if known := ensemble.known.known(score, case.found.comparisons):
            yield _recalibrated(label, fitted, known.calibration(max_fpr))
    if (compared := case.controls.comparisons) is not None and len(compared) > 1:
        for row, name in enumerate(compared.samples):
            rest = compared.take(np.arange(len(compared)) != row)
            controls = attrs.evolve(case.controls, comparisons=rest)
            found = assess(
                ensemble, case.spectrum, controls, allow_outliers=fitted["allow_outliers"]
            )
            without = attrs.evolve(case, controls=controls, found=found)
            label = f"the comparison sample “{name}” left out"
            yield ec.Specification(label, fitted={**fitted, "weighing": without})


def resampled(fitted: Mapping[str, Any], rng: np.random.Generator) -> ec.Specification | None:
    """The hull, its bounds and the hardest family found again. The scores stay as they are."""
    case: Weighing = fitted["weighing"]
    if case.found.calibration is None or case.known is None:
        return None
    copies = case.known.known.redrawn(rng)
    calibration = case.known.calibration(fitted["ensemble"].settings.max_fpr, copies=copies)
    return _recalibrated("the validation samples drawn again", fitted, calibration)


def _recalibrated(label: str, fitted: Mapping[str, Any], other: Calibration) -> ec.Specification:
    case: Weighing = fitted["weighing"]
    weighing = attrs.evolve(case, found=attrs.evolve(case.found, calibration=other))
    return ec.Specification(label, fitted={**fitted, "weighing": weighing})
