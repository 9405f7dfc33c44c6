"""The table of known pairs: read, calibrated and validated once for a case or a batch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import validation


@attrs.frozen(eq=False)
class ClassScores:
    """The known scores under one proposition, with each of their percentiles from 0 to 100."""

    scores: ec.FloatArray
    percentiles: ec.FloatArray

    @classmethod
    def of(cls, scores: ec.FloatArray) -> "ClassScores":
        return cls(scores, np.quantile(scores, np.linspace(0, 1, 101)))


@attrs.frozen(eq=False)
class Calibration:
    """The known scores, the curve that was fitted to them, and its held-out performance."""

    known: validation.KnownScores
    calibrator: validation.Calibrator
    summary: Any
    same: ClassScores
    different: ClassScores

    def in_gap(self, scores: ec.FloatArray) -> ec.BoolArray:
        return self.known.in_gap(self.calibrator, scores) & (self.calibrator.method == "hull")

    def lacks_its_sign(self, scores: ec.FloatArray | float) -> ec.BoolArray:
        """Where a score has a sign that no known score has, and is among them with the other."""
        low, high = self.known.scores.min(), self.known.scores.max()
        mirrored = ec.Domain(-high, -low).contains(scores) & np.not_equal(scores, 0)
        if low >= 0:
            # A similarity can honestly fall a little below 0, where either sign means "unlike".
            return np.asarray(mirrored & (self.calibrator.apply(np.abs(np.ravel(scores))) > 0))
        return np.asarray(mirrored & (high <= 0))

    def refitted(self, method: str, copies: ec.IntArray | None = None) -> "Calibration":
        return attrs.evolve(self, calibrator=self.known.calibrator(method, copies))

    def with_pair(self, method: str, score: float, same_source: bool) -> "Calibration":
        """Fitted with one more pair, whose sources are new."""
        known, new = self.known, self.known.sources.count
        sources = np.column_stack([known.sources.first, known.sources.second])
        more = validation.KnownScores.of(
            np.append(known.scores, score),
            np.append(known.labels, same_source),
            np.vstack([sources, [new, new + (not same_source)]]),
        )
        return attrs.evolve(self, calibrator=more.calibrator(method))

    def held_out_cllr(self, method: str) -> float:
        return validation.cllr(self.known.held_out_lrs(method), self.known.labels)


def calibration_of(table: ec.Table, method: str, sources: Sequence[str] | None) -> Calibration:
    # A record holds the names of files, and never their folders.
    table = attrs.evolve(table, source=Path(table.source).name)
    column = "log10_lr" if "log10_lr" in table and "score" not in table else "score"
    checked = ec.validate(table, score=column, source=sources or (), method=method, strict=True)
    if checked.summary["auc"] < 0.5:
        raise ec.InputError(
            f"{table.source}: higher scores go with different sources here. If the scores are "
            "distances, give each as minus its size, and the case's too; or check the labels"
        )
    scores, labels = checked.validation.scores, checked.validation.labels
    known = validation.KnownScores.of(scores, labels, checked.validation.sources)
    same, different = (ClassScores.of(scores.compress(rows)) for rows in (labels, ~labels))
    return Calibration(known, known.calibrator(method), checked.summary, same, different)
