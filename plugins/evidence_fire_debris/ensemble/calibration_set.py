"""The scores that an ensemble was calibrated on, kept so that an audit can fit them again."""

from collections.abc import Mapping
from typing import Self

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, IntArray
from evidence_core.validation import KnownScores, splits
from evidence_fire_debris.ensemble.calibration import FOUND, Calibration, Score, lr_score

# The numbers of comparison samples that are calibrated for. A case takes the most that it has.
COMPARISONS = (0, 1, 3)
# With fewer answered samples of either class, there is no calibration.
MIN_ANSWERED = 10
# The share of known samples that are fitted too badly to be answered.
MISFIT_RATE = 0.005
# The share of liquid-free samples that would be suspected of a liquid as comparison samples.
SUSPECT_RATE = 0.01
# Families are ranked by the score that this share of their liquid-free samples stay below.
FAMILY_QUANTILE = 0.95


@attrs.frozen(eq=False)
class KnownDebris:
    """One kind of score on debris of known content, and each sample's family as a number.

    A new material may be as like a liquid as the hardest known family, whose errors would be lost
    in an average. So that family sets the threshold and, if it is `limiting`, limits the LR.
    """

    known: KnownScores
    families: IntArray
    score: Score
    limiting: bool

    def hardest(self, copies: IntArray) -> BoolArray:
        """The liquid-free rows of the family that scores highest. The next join a small one."""
        known = self.known
        rows = np.flatnonzero(~known.labels).repeat(copies[~known.labels])
        scores = np.where(known.answered, known.scores, -np.inf)[rows]
        families = self.families[rows]
        names, sizes = np.unique(families, return_counts=True)
        ranks = sizes.cumsum() - sizes + ((sizes - 1) * FAMILY_QUANTILE).astype(int)
        heights = scores[np.lexsort((scores, families))[ranks]]
        chosen = np.zeros(len(copies), bool)
        for name in names[np.argsort(heights, kind="stable")[::-1]]:
            chosen[rows[families == name]] = True
            sources, answered = known.sources.present(chosen).sum(), known.answered[chosen].sum()
            if min(sources, answered) >= MIN_ANSWERED:
                break
        return chosen

    def calibration(
        self, max_fpr: float, method: str = "hull", copies: IntArray | None = None
    ) -> Calibration:
        """Fitted to so many copies of each row; one by default."""
        known = self.known
        copies = np.ones(len(known.labels), int) if copies is None else copies
        calibrator = known.calibrator(method, copies)
        against_hardest = copies * (known.labels | self.hardest(copies))
        # A threshold states its rates over all families, as the hull does.
        clean = known.scores.repeat(copies * (known.answered & ~known.labels))
        fpr = float(known.threshold(max_fpr, against_hardest).decide(clean).mean())
        return Calibration(
            calibrator,
            attrs.evolve(known.threshold(min(fpr, max_fpr), copies), max_fpr=max_fpr),
            self.score,
            known.calibrator(method, against_hardest) if self.limiting else None,
        )

    def held_out(self, max_fpr: float, seed: int) -> tuple[FloatArray, BoolArray]:
        """Each row's log10 LR and whether a liquid is found, with its source held out."""
        known = self.known
        log10_lrs, found = np.zeros(len(known.labels)), np.zeros(len(known.labels), bool)
        for train, test in splits(known.labels, known.sources, seed=seed):
            # Where one class alone was answered, the LR stays neutral and nothing is found.
            if len(set(known.labels[train & known.answered].tolist())) == 2:
                rows = test & known.answered
                calibration = self.calibration(max_fpr, copies=train.astype(int))
                log10_lrs[rows] = calibration.log10_lrs(known.scores[rows])
                found[rows] = calibration.decisions(known.scores[rows], log10_lrs[rows]) == FOUND
        return log10_lrs, found


@attrs.frozen(eq=False)
class CalibrationSet:
    """A row a sample, with NaN for a score that it lacks.

    `answered` and `opinion` are the members'. `unmixing` and `misfit` have a column for each
    number of `COMPARISONS`.
    """

    labels: BoolArray
    sources: IntArray
    families: IntArray
    answered: BoolArray
    opinion: FloatArray
    unmixing: FloatArray
    misfit: FloatArray

    def scores(self, kind: Score, comparisons: int) -> FloatArray:
        return lr_score(kind, self.opinion, self.unmixing[:, COMPARISONS.index(comparisons)])

    def max_misfit(self, comparisons: int) -> float:
        misfit = self.misfit[:, COMPARISONS.index(comparisons)]
        return float(np.nanquantile(misfit, 1 - MISFIT_RATE))

    def highest_without_liquid(self) -> float:
        """The unmixing score, with no comparison, that few liquid-free samples exceed."""
        return float(np.quantile(self.unmixing[~self.labels, 0], 1 - SUSPECT_RATE))

    def known(self, kind: Score, comparisons: int) -> KnownDebris | None:
        """The rows that have this score; None where too few of a class are answered."""
        scores, answered = self.scores(kind, comparisons), self.answered
        rows = ~np.isnan(scores)
        if comparisons and rows.any():
            misfit = self.misfit[:, COMPARISONS.index(comparisons)]
            answered = misfit <= self.max_misfit(comparisons)
        if np.bincount(self.labels[rows & answered], minlength=2).min() < MIN_ANSWERED:
            return None
        known = KnownScores.of(scores[rows], self.labels[rows], self.sources[rows], answered[rows])
        limiting = kind != "opinion" and not comparisons
        return KnownDebris(known, self.families[rows], kind, limiting)

    def arrays(self) -> dict[str, Array]:
        return attrs.asdict(self, recurse=False)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        rows, wide = arrays["labels"].shape[:1], (*arrays["labels"].shape[:1], len(COMPARISONS))
        expected = list(zip("biibfff", [rows] * 5 + [wide] * 2, strict=True))
        known = cls(**arrays)
        if [(x.dtype.kind, x.shape) for x in known.arrays().values()] != expected:
            raise ValueError("the arrays of its calibration set do not fit together")
        return known
