"""`glass.elemental`: the multivariate two-level model, as a model of the framework."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import (
    NON_NEGATIVE,
    Choice,
    Domain,
    Either,
    Factor,
    File,
    Flag,
    InputError,
    Model,
    Names,
    Outcome,
    PreparedCase,
    Quantities,
    Quantity,
    Reduction,
    Rows,
    Specification,
    Text,
    located,
    measurement,
    setting,
)
from evidence_core.document import Block
from evidence_core.tables import Table, write_table
from evidence_glass.elemental.items import REDRAWS, SIDES
from evidence_glass.elemental.matching.criteria import (
    CRITERIA,
    LEAST_RSDS,
    MULTIPLIERS,
    CaseCriterion,
    Criterion,
)
from evidence_glass.elemental.measurements import MAX_REPLICATES, SOURCE_COLUMNS, TRANSFORMS
from evidence_glass.elemental.scores.methods import MAX_BANDWIDTH, METHODS, MIN_BANDWIDTH

# Every command that names a model loads this module, so the numerics are imported when used.
if TYPE_CHECKING:
    from evidence_glass.elemental.fitting.background import Background

FITTING = ("method", "variables", "transform", "bandwidth", "source")
REPLICATES = Domain(1, MAX_REPLICATES, whole=True)


@attrs.frozen
class Inputs:
    control: Table = measurement("Readings of the control glass", Rows(SOURCE_COLUMNS))
    recovered: Table = measurement("Readings of the recovered glass", Rows(SOURCE_COLUMNS))
    background: Table | None = setting(
        "Replicate measurements of many other glasses, named in a column Item or Source",
        Rows(SOURCE_COLUMNS),
        default=None,
    )
    system: Path | None = setting(
        "The fitted system, in place of a background", File(), default=None
    )
    method: str | None = setting(
        "The method; by default, the one that does best in trials on the background",
        Choice(*METHODS),
        default=None,
    )
    variables: tuple[str, ...] | None = setting(
        "The columns to compare; by default, all of the background's but its labels",
        Names(),
        default=None,
    )
    transform: str | None = setting(
        "What is done to the values of all three tables first; log10 suits raw concentrations",
        Choice(*TRANSFORMS),
        default=None,
    )
    bandwidth: float | None = setting(
        "The kernels' width h, as a share of the spread between items; fitted by default",
        Domain(MIN_BANDWIDTH, MAX_BANDWIDTH),
        default=None,
    )
    source: str | None = setting(
        "The column that names the items, if it is not Item or Source", Text(), default=None
    )
    criterion: str = setting(
        "The match criterion that is set beside the LR, where there are readings enough",
        Choice(*CRITERIA),
        default="e2927",
    )
    multiplier: float | None = setting(
        "The criterion's half-width in standard deviations", MULTIPLIERS, default=None
    )
    least_rsd: float | None = setting(
        "The criterion's least standard deviation, as a share of the mean", LEAST_RSDS, default=None
    )
    logarithms: bool | None = setting(
        "Whether the tables hold base-10 logarithms, which the criterion must know",
        Flag(),
        default=None,
    )
    unit: str | None = setting(
        "The unit of the concentrations, which a report prints", Text(), default=None
    )


def _of_side(side: str) -> dict[str, Quantity]:
    return {
        "mean": Quantity(f"mean of each variable in {side}, after the transform"),
        "count": Quantity(f"number of fragments in {side}", REPLICATES),
        "readings": Quantity(
            f"readings of a fragment in {side} (harmonic mean)",
            Domain(1, MAX_REPLICATES),
            optional=True,
        ),
        "spread": Quantity(
            f"scatter of the fragments in {side}, as a multiple of the background's",
            NON_NEGATIVE,
            optional=True,
        ),
    }


class Elemental(Model):
    name = "glass.elemental"
    version = "3"
    title = "Elemental composition of glass, by the two-level model"
    level = "source"
    prosecution = "the recovered glass and the control glass have one source"
    defence = "the recovered glass and the control glass have different sources"
    formula = (
        "LR = the smaller of two, each calibrated and bounded on the background: that of the "
        "score, and that of the closeness\n"
        "closeness: the first factor of the raw value, which is the density of x - y\n"
        "score: the raw value. Neither is raised by more fragments than the trials had\n"
        "normal, kernel: raw = N(x - y; 0, U/m + U/n) F(w, m + n) / (F(x, m) F(y, n))\n"
        "heavy-tailed: raw = t(x - y; S/m + S/n) / sqrt(K(x, m) K(y, n))\n"
        "x, y: control_mean and recovered_mean, of m and n fragments\n"
        "w: mean of all the fragments\n"
        "U, S: covariance and scale of a fragment's error\n"
        "F, K: density of the background\n"
        "N, t: normal and Student densities\n"
        "unlikeness: from 0, where the background is of the case's kind, to 1, where it is not\n"
        "The appendix gives the density of the difference, and F or K at w (pooled), x and y"
    )
    equations = (
        r"\mathrm{LR} = \min\left(c_1(s),\ c_2(d)\right)"
        r"\ \ \text{(for several pairs, the mean of this)}",
        r"s = d\ \dfrac{F(w)}{F(x)\,F(y)}\ \ \text{(normal, kernel)}"
        r"\qquad s = \dfrac{d}{\sqrt{F(x)\,F(y)}}\ \ \text{(heavy-tailed)}",
    )
    notation = MappingProxyType(
        {
            "c1": ("c₁, c₂", "the calibrations, which trials on the background give"),
            "control_mean": ("x", "mean of each variable in the control, after the transform"),
            "recovered_mean": ("y", "the same in the recovered glass"),
            "control_count": ("m", "number of control fragments"),
            "recovered_count": ("n", "number of recovered fragments"),
            "log10_difference": ("", "log₁₀ of the density of x - y, in the variables' units"),
            "log10_pooled": ("log₁₀ F(w)", "density of the background at the mean of both glasses"),
            "log10_control": ("log₁₀ F(x)", "density of the background at the control"),
            "log10_recovered": ("log₁₀ F(y)", "density of the background at the recovered glass"),
            "log10_score": ("log₁₀ s", "score, which weighs closeness and rarity together"),
            "log10_closeness": ("log₁₀ d", "closeness: the density of x - y, in units of error"),
            "log10_lr_of_score": ("log₁₀ c₁(s)", "likelihood ratio of the score"),
            "log10_lr_of_closeness": ("log₁₀ c₂(d)", "likelihood ratio of the closeness"),
            "log10_lower_bound": ("", "log₁₀ of the least likelihood ratio for this case"),
            "log10_upper_bound": ("", "log₁₀ of the greatest likelihood ratio for this case"),
            "unlikeness": ("", "how unlike the case the background is, from 0 to 1"),
            "log10_lr_of_strongest_pair": ("", "log₁₀ of the strongest pair's likelihood ratio"),
        }
    )
    references = (
        "Aitken, C. G. G. and Lucy, D. (2004). Evaluation of trace evidence in the form of "
        "multivariate data. Applied Statistics. doi:10.1046/j.0035-9254.2003.05271.x",
        "Vergeer, P., van Es, A., de Jongh, A., Alberink, I. and Stoel, R. (2016). Numerical "
        "likelihood ratios outputted by LR systems are often based on extrapolation: when to stop "
        "extrapolating? Science and Justice. doi:10.1016/j.scijus.2016.06.003",
    )
    assumptions = (
        "The background's items are different sources, and represent the glass that the "
        "recovered glass could otherwise have come from.",
        "The control, the recovered glass and the background were measured by one method, in the "
        "same units and with the same precision.",
        "Each control is one glass, and so is each group of recovered fragments.",
        "Measurements of the control and the recovered glass, if they share a source, differ no "
        "more than a background item's replicates do.",
    )
    limits = (
        "Panes that one plant made within days of each other can be too alike to tell apart. The "
        "likelihood ratio allows for them only as often as the background holds such pairs.",
        "The likelihood ratio is bounded by what the background can show; a larger background "
        "could justify a stronger one.",
        "The calibration rises in steps, so a small change of a measurement can change the "
        "likelihood ratio by a whole step, or not at all.",
        "Differences between days or instruments are allowed for only as far as the background's "
        "replicates contain them.",
    )
    inputs = Inputs
    alternatives = (Either(("background",), ("system",)),)
    example = MappingProxyType(
        {
            "control": "simulated_control.csv",
            "recovered": "simulated_recovered.csv",
            "background": "simulated_background.csv",
            "transform": "log10",
            "unit": "µg/g",
        }
    )
    reduced = MappingProxyType(
        {f"{side}_{name}": q for side in SIDES for name, q in _of_side(side).items()}
        | {
            "criterion_result": Quantity(
                "for the audit: -1 where the criterion tells a pair apart, and 1 where it cannot",
                Domain(-1, 1, whole=True),
                optional=True,
            )
        }
    )
    # Each draw visits every background item.
    draws = 10_000
    resamples = REDRAWS

    def fit(self, settings: Mapping[str, Any]) -> "Background":
        from evidence_glass.elemental.fitting.background import fit_background
        from evidence_glass.elemental.fitting.stored import load_system

        self.alternatives[0].check([name for name, value in settings.items() if value is not None])
        options = {name: settings[name] for name in FITTING if settings[name] is not None}
        if settings["system"] is None:
            return fit_background(settings["background"], **options)
        background = load_system(settings["system"])
        if options.get("transform") == background.layout.transform:
            del options["transform"]
        if options:
            with located(f"inputs.{min(options)}"):
                raise InputError("a fitted system has its own; leave this out")
        return background

    def prepare(self, inputs: Inputs, fitted: "Background") -> Reduction:
        from evidence_glass.elemental import findings

        transformed = fitted.layout.transform == "log10"
        if transformed and inputs.logarithms:
            with located("inputs.logarithms"):
                raise InputError("tables of logarithms take no log10 transform")
        rule = Criterion.of(inputs.criterion, inputs.multiplier, inputs.least_rsd)
        criterion = CaseCriterion(rule, transformed or inputs.logarithms)
        return findings.reduce_case(inputs.control, inputs.recovered, fitted, criterion)

    def batch_quantities(
        self, table: Table, shared: Mapping[str, Any], fitted: "Background"
    ) -> Mapping[str, ArrayLike]:
        from evidence_glass.elemental import findings

        return findings.reduce_batch(table, shared, fitted)

    def compute(self, q: Quantities, fitted: "Background") -> Outcome:
        from evidence_glass.elemental.matrix import compare_cases

        return compare_cases(q, fitted)

    def factors(self, case: PreparedCase) -> Sequence[Factor]:
        from evidence_glass.elemental import audit

        return [audit.error_factor(side, case) for side in SIDES]

    def specifications(self, case: PreparedCase) -> Iterable[Specification]:
        from evidence_glass.elemental import audit

        return audit.specifications(case)

    def resampled(self, case: PreparedCase, rng: np.random.Generator) -> Specification:
        return Specification("the background drawn again", fitted=case.fitted.resampled(rng))

    def simulate(
        self, rng: np.random.Generator, size: int, prosecution: bool, case: PreparedCase
    ) -> Mapping[str, ArrayLike]:
        from evidence_glass.elemental import audit

        return audit.simulate_means(rng, size, prosecution, case.quantities, case.fitted)

    def terminal_section(self, evaluation: Mapping[str, Any]) -> Sequence[Block]:
        from evidence_glass.elemental import section

        return section.matrix_blocks(evaluation)

    def findings_section(self, evaluation: Mapping[str, Any]) -> Sequence[Block]:
        from evidence_glass.elemental import section

        return section.findings_blocks(evaluation)

    def section(self, evaluation: Mapping[str, Any]) -> Sequence[Block]:
        from evidence_glass.elemental import section

        return section.annex_blocks(evaluation)

    def write_example_files(self, folder: Path) -> None:
        from evidence_glass.elemental.simulation import simulate_examination, simulate_study

        study = simulate_study()
        write_table(folder / "simulated_background.csv", study["background"])
        for side, name in zip(SIDES, ("controls", "recovered"), strict=True):
            table = study[name]
            first = {column: cells[table["item"] == 1] for column, cells in table.items()}
            write_table(folder / f"simulated_{side}.csv", first)
            write_table(folder / f"simulated_test_{name}.csv", table)
        for name, table in simulate_examination().items():
            write_table(folder / f"simulated_{name}.csv", table)
