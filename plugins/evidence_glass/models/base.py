"""What the four models share: their settings, the guard against mixtures and the report section."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core import BoolArray, FloatArray
from evidence_core.document import Block, text_from
from evidence_glass import indices
from evidence_glass.formulas import LN_10
from evidence_glass.formulas.homogeneity import too_wide
from evidence_glass.formulas.population import SMALLEST_BANDWIDTH, KernelPopulation
from evidence_glass.grouping import summaries
from evidence_glass.models.kinds import Background

BROKE = "the person was close to the window when it broke"
DID_NOT_BREAK = "the person had nothing to do with the window or its breaking"
MIXTURE = "The recovered fragments spread too widely to be one glass: they are a mixture."


@attrs.frozen(slots=False)
class Settings:
    background: FloatArray | None = ec.setting(
        "refractive indices of other glass, one a glass", Background(), default=None
    )
    bandwidth: float | None = ec.setting(
        "width of the background's kernel, in place of Silverman's rule",
        ec.Domain(SMALLEST_BANDWIDTH, 0.1),
        default=None,
    )
    spread_limit: float = ec.setting(
        "how many times sigma the fragments of one glass may spread",
        indices.SPREAD_LIMIT,
        default=indices.USUAL_SPREAD_LIMIT,
    )
    spread_significance: float = ec.setting(
        "significance level of the test for a mixture",
        indices.SIGNIFICANCE,
        default=indices.USUAL_SPREAD_SIGNIFICANCE,
    )


@attrs.frozen
class Fitted:
    settings: Mapping[str, Any]
    population: KernelPopulation | None

    def is_mixture(self, sd: ArrayLike, n: ArrayLike, sigma: ArrayLike) -> BoolArray:
        tolerated_sd = np.multiply(self.settings["spread_limit"], sigma)
        return too_wide(sd, n, tolerated_sd, self.settings["spread_significance"])

    def is_one_glass(self, values: FloatArray, sigma: float) -> bool:
        return len(values) < 2 or not self.is_mixture(values.std(ddof=1), len(values), sigma)

    def require_one_glass(self, values: FloatArray, sigma: float, what: str, advice: str) -> None:
        if not self.is_one_glass(values, sigma):
            sd, limit = values.std(ddof=1), self.settings["spread_limit"]
            raise ec.InputError(
                f"{what} are a mixture, not one glass: the standard deviation of these "
                f"{len(values)}, {sd:.3g}, is significantly above {limit:g} "
                f"times sigma ({sigma:g}). {advice}"
            )

    def details(
        self, windows: Sequence[FloatArray], groups: Sequence[FloatArray]
    ) -> dict[str, Any]:
        """The measurements and the background, for the record."""
        kernel = self.population
        return {
            "windows": summaries(windows),
            "groups": summaries(groups),
            "background": kernel and {"size": kernel.size, "bandwidth": kernel.bandwidth},
        }

    def cautions(self, windows: Sequence[FloatArray], groups: Sequence[FloatArray]) -> list[str]:
        """Notes on findings that are possible, but more often a slip."""
        low, high = self.population.extent if self.population else (-np.inf, np.inf)
        due = {
            "identical": any(
                len(group) > 2 and np.array_equal(np.sort(window), np.sort(group))
                for window in windows
                for group in groups
            ),
            "beyond": any(not low <= window.mean() <= high for window in windows),
        }
        return [
            text_from("evidence_glass/cautions.jinja", note=name, low=low, high=high)
            for name in due
            if due[name]
        ]


class GlassModel(ec.Model):
    version = "1"

    def fit(self, settings: Mapping[str, Any]) -> Fitted:
        background, bandwidth = settings["background"], settings["bandwidth"]
        if background is None and bandwidth is not None:
            raise ec.InputError("inputs.bandwidth: it applies to a background, and none is given")
        population = None if background is None else KernelPopulation(background, bandwidth)
        return Fitted(settings, population)

    def section(self, evaluation: Mapping[str, Any]) -> Sequence[Block]:
        from evidence_glass.presentation import findings_blocks

        return findings_blocks(evaluation)


def outcome(
    q: ec.Quantities,
    log_lr: FloatArray,
    withheld: Mapping[str, ArrayLike],
    terms: Mapping[str, FloatArray],
) -> ec.Outcome:
    """A natural log LR, its guards and its terms, each spread over all the cases again."""

    def spread(values: ArrayLike) -> ArrayLike:
        # An axis of only one window or one group is left out.
        rest = [length for length in np.shape(values)[1:] if length != 1]
        return np.broadcast_to(np.squeeze(values), (q.cases, *rest))

    return ec.Outcome(
        spread(log_lr / LN_10),
        withheld={reason: spread(rows) for reason, rows in withheld.items()},
        terms={name: spread(term) for name, term in terms.items()},
    )
