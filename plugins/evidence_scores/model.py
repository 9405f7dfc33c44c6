"""A score turned into a bounded likelihood ratio by the scores of known pairs."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core import document, tables
from evidence_scores.known import Calibration, calibration_of

METHODS = {"hull": "calibration by the convex hull", "logistic": "logistic calibration"}
_TOLERATED_COST, _SMALL_COST = 1.25, 0.02
_UNLIKE = (
    "The score lies far outside the scores of the known pairs, so they say nothing about it. "
    "Check that it comes from the same system, on the same scale and with the same sign."
)
_SIGN = (
    "has the opposite sign to every known score, and would lie among them with theirs; give it "
    "as the known scores are given, and a distance with its minus sign"
)
_IN_GAP = (
    "The score lies in a gap between the known pairs: those below it support two sources, those "
    "above it one, and none is like it. Add known pairs, or use the method 'logistic'."
)
_RELATED = (
    "This figure does not hold against a source that is more closely related than those of the "
    "known pairs, such as a relative or a product of the same factory: that can score as highly."
)
_NO_SOURCES = (
    "The table of known pairs names no sources, so each row was taken for an independent test. If "
    "rows share a source, the bounds are too wide: name those columns in the input 'sources'."
)


@attrs.frozen
class Inputs:
    score: float = ec.measurement(
        "score of the comparison (higher is more alike)",
        ec.Domain(-1e300, 1e300),
        lambda q: ec.Normal(q.same_source_spread),
    )
    known: ec.Table = ec.setting(
        "pairs of known origin: a score, a label of 1 for one source or 0 for two, and the sources",
        ec.Rows(("score", "label")),
    )
    method: str = ec.setting("the curve from score to LR", ec.Choice(*METHODS), default="hull")
    sources: tuple[str, ...] | None = ec.setting(
        "the columns that name each pair's sources, unless they are source_a and source_b",
        ec.Names(),
        default=None,
    )


class CalibratedScore(ec.Model):
    name = "score.calibrated"
    version = "2"
    title = "A comparison score, calibrated on known pairs"
    level = "source"
    prosecution = "the two items came from the same source"
    defence = (
        "the two items came from different sources, no more alike than those of the known pairs"
    )
    formula = (
        "LR = P(score | same source) / P(score | different sources)\n"
        "estimated from the known pairs by a rising curve, and held within\n"
        "the empirical bounds that their number supports"
    )
    references = (
        "Fawcett, T. and Niculescu-Mizil, A. (2007). PAV and the ROC convex hull. Machine "
        "Learning 68, 97-106.",
        "Vergeer, P., van Es, A., de Jongh, A., Alberink, I. and Stoel, R. (2016). Numerical "
        "likelihood ratios outputted by LR systems are often based on extrapolation: when to stop "
        "extrapolating? Science & Justice 56, 482-491.",
    )
    assumptions = (
        "The known pairs were scored by the same system as the case, under like conditions.",
        "The different-source pairs represent the population of the defence proposition.",
        "A higher score is never weaker evidence of a common source than a lower one.",
    )
    limits = (
        "The result weighs the score alone. Whatever the score leaves out, such as how rare the "
        "shared features are, is not weighed, and could strengthen or weaken the result.",
        "The bounds reflect the number of known pairs, and not how well they represent this case. "
        "Related sources, such as two products of one factory, can score as one source does.",
    )
    inputs = Inputs
    reduced: Mapping[str, ec.Quantity] = {
        "same_source_spread": ec.Quantity(
            "spread of the known same-source scores", ec.NON_NEGATIVE, depends_on=()
        )
    }
    example: Mapping[str, Any] = {"score": 2.5, "known": "simulated_pairs.csv"}

    def write_example_files(self, folder: Path) -> None:
        """Each of 200 sources is compared with itself, and with the next five."""
        first, step = np.divmod(np.arange(1200), 6)
        scores = np.random.default_rng(0).normal(np.where(step == 0, 2, -2)).round(3)
        pairs = {"source_a": first + 1, "source_b": (first + step) % 200 + 1}
        columns = {**pairs, "label": (step == 0).astype(int), "score": scores}
        tables.write_table(folder / "simulated_pairs.csv", columns)

    def fit(self, settings: Mapping[str, Any]) -> Calibration:
        with ec.located("inputs.known"):
            return calibration_of(settings["known"], settings["method"], settings["sources"])

    def prepare(self, inputs: Inputs, fitted: Calibration) -> ec.Reduction:
        if fitted.lacks_its_sign(inputs.score):
            raise ec.InputError(f"inputs.score: {inputs.score:g} {_SIGN}")
        same = fitted.same.percentiles
        # For normal scores this is their standard deviation, but outliers do not widen it.
        spread = (same[84] - same[16]) / 2 or fitted.same.scores.std()
        result = self.compute(ec.Quantities.of_case({"score": inputs.score}), fitted)
        supports = np.all(np.greater(result.log10_lr, 0)) and not any(result.withheld.values())
        return ec.Reduction(
            quantities={"same_source_spread": spread},
            details={"same": same, "different": fitted.different.percentiles},
            validation=fitted.summary,
            notes=fitted.summary["notes"] + ([] if fitted.known.sources.named else [_NO_SOURCES]),
            caveats=[_RELATED] if supports else [],
        )

    def batch_quantities(
        self, table: ec.Table, shared: Mapping[str, Any], fitted: Calibration
    ) -> Mapping[str, ArrayLike]:
        # Not withheld in `compute`, since an audit rightly moves a small distance past 0.
        if "score" in table:
            table.refuse(fitted.lacks_its_sign(table.numbers("score")), "score", _SIGN)
        return {}

    def compute(self, q: ec.Quantities, fitted: Calibration) -> ec.Outcome:
        same, different = fitted.same.percentiles, fitted.different.percentiles
        raw, log10_lr = fitted.calibrator.unbounded(q.score), fitted.calibrator.apply(q.score)
        # Beyond either class by as much again as that class spans.
        above, below = same.max() + np.ptp(same), different.min() - np.ptp(different)
        unlike = (q.score > above) | (q.score < min(below, same.min()))
        return ec.Outcome(
            log10_lr,
            # The hull's end segments have no finite slope.
            raw_log10_lr=np.where(np.isinf(raw), log10_lr, raw),
            bounded=log10_lr != raw,
            withheld={_UNLIKE: unlike, _IN_GAP: fitted.in_gap(q.score)},
        )

    def specifications(self, case: ec.PreparedCase) -> Iterator[ec.Specification]:
        # No redrawn table has a more extreme pair than this one, though the next real pair may be.
        score, method = case.inputs.score, case.inputs.method
        same_source = case.fitted.calibrator.apply([score])[0] < 0
        label = f"one more known pair of {'one source' if same_source else 'two sources'}"
        against = case.fitted.with_pair(method, score, same_source)
        yield ec.Specification(f"{label} at this score", fitted=against)
        # The other curve, unless the known pairs show that it fits these scores far worse.
        worst = _TOLERATED_COST * case.fitted.summary["cllr"] + _SMALL_COST
        for other, label in METHODS.items():
            if other != method and case.fitted.held_out_cllr(other) <= worst:
                yield ec.Specification(label, fitted=case.fitted.refitted(other))

    def resampled(self, case: ec.PreparedCase, rng: np.random.Generator) -> ec.Specification:
        redrawn = case.fitted.refitted(case.inputs.method, case.fitted.known.redrawn(rng))
        return ec.Specification("the known pairs drawn again", fitted=redrawn)

    def stand_ins(self, values: Mapping[str, Any], planned: Mapping[str, int]) -> dict[str, Any]:
        # The example's score could be refused for its sign, and 0 has none.
        return dict.fromkeys(super().stand_ins(values, planned), 0.0)

    def simulate(
        self, rng: np.random.Generator, size: int, prosecution: bool, case: ec.PreparedCase
    ) -> Mapping[str, ArrayLike]:
        known = case.fitted.same if prosecution else case.fitted.different
        return {"score": rng.choice(known.scores, size)}

    def findings_section(self, evaluation: ec.RecordedEvaluation) -> Sequence[document.Block]:
        score, details = evaluation["quantities"]["score"], evaluation["details"]

        def draw(canvas: document.Canvas) -> None:
            axes = canvas.subplots()
            axes.plot(details["same"], range(101), label="known pairs of one source")
            axes.plot(details["different"], range(101), label="known pairs of two sources")
            axes.axvline(score, color="black", linestyle=":", label="this case")
            axes.set(xlabel="Score", ylabel="Pairs that score\nno higher (%)")
            canvas.legend(loc="outside upper center", ncols=3)

        return [
            document.Paragraph(f"The comparison gave a score of {score:.6g}."),
            document.figure(draw, "The case's score among those of the known pairs.", (6.3, 2.3)),
        ]
