"""`glass.elemental`: the multivariate two-level model, as a model of the framework."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import (
    Choice,
    Domain,
    Factor,
    Model,
    Names,
    Outcome,
    PreparedCase,
    Quantities,
    Quantity,
    Reduction,
    Rows,
    Text,
    measurement,
    setting,
)
from evidence_core.document import Block
from evidence_core.tables import Table, write_table
from evidence_glass.elemental import audit, findings, section
from evidence_glass.elemental.fitting.background import Background, fit_background
from evidence_glass.elemental.fitting.scope import OUTSIDE
from evidence_glass.elemental.measurements import MAX_REPLICATES, SOURCE_COLUMNS, TRANSFORMS
from evidence_glass.elemental.scores.methods import MAX_BANDWIDTH, METHODS, MIN_BANDWIDTH
from evidence_glass.elemental.simulation import simulate_study

REPLICATES = Domain(1, MAX_REPLICATES, whole=True)


@attrs.frozen
class Inputs:
    control: Table = measurement(
        "Replicate measurements of the control glass, a column a variable", Rows(SOURCE_COLUMNS)
    )
    recovered: Table = measurement(
        "Replicate measurements of one recovered glass, in the same columns", Rows(SOURCE_COLUMNS)
    )
    background: Table = setting(
        "Replicate measurements of many other glasses, named in a column Item or Source",
        Rows(SOURCE_COLUMNS),
    )
    method: str | None = setting(
        "The method; by default, the one that cross-validates best on the background",
        Choice(*METHODS),
        default=None,
    )
    variables: tuple[str, ...] | None = setting(
        "The columns to compare; by default, all of the background's but its labels",
        Names(),
        default=None,
    )
    transform: str = setting(
        "What is done to the values of all three tables first; log10 suits raw concentrations",
        Choice(*TRANSFORMS),
        default="none",
    )
    bandwidth: float | None = setting(
        "The kernels' width h, as a share of the spread between items; fitted by default",
        Domain(MIN_BANDWIDTH, MAX_BANDWIDTH),
        default=None,
    )
    source: str | None = setting(
        "The column that names the items, if it is not Item or Source", Text(), default=None
    )


class Elemental(Model):
    name = "glass.elemental"
    version = "1"
    title = "Elemental composition of glass, by the two-level model"
    level = "source"
    prosecution = "the recovered glass and the control glass have one source"
    defence = "the recovered glass and the control glass have different sources"
    formula = (
        "LR = the raw value, calibrated and bounded on the background\n"
        "normal, kernel: raw = N(x - y; 0, U/m + U/n) F(w, m + n) / (F(x, m) F(y, n))\n"
        "heavy-tailed: raw = t(x - y; S/m + S/n) / sqrt(K(x, m) K(y, n))\n"
        "x, y: control_mean and recovered_mean, of m and n replicates\n"
        "w: mean of all the replicates\n"
        "U, S: covariance and scale of a replicate's error\n"
        "F, K: density of the background\n"
        "N, t: normal and Student densities\n"
        "The appendix gives the density of the difference, and F or K at w (pooled), x and y"
    )
    references = (
        "Aitken, C. G. G. and Lucy, D. (2004). Evaluation of trace evidence in the form of "
        "multivariate data. Applied Statistics 53, 109-122.",
        "Vergeer, P., van Es, A., de Jongh, A., Alberink, I. and Stoel, R. (2016). Numerical "
        "likelihood ratios outputted by LR systems are often based on extrapolation: when to stop "
        "extrapolating? Science and Justice 56, 482-491.",
    )
    assumptions = (
        "The background's items are different sources, and represent the glass that the "
        "recovered glass could otherwise have come from.",
        "The control, the recovered glass and the background were measured by one method, in the "
        "same units and with the same precision.",
        "The recovered replicates are all of one glass.",
        "Measurements of the control and the recovered glass, if they share a source, differ no "
        "more than a background item's replicates do.",
    )
    limits = (
        "The likelihood ratio is bounded by what the background can show; a larger background "
        "could justify a stronger one.",
        "The calibration rises in steps, so a small change of a measurement can change the "
        "likelihood ratio by a whole step, or not at all.",
        "Differences between days or instruments are allowed for only as far as the background's "
        "replicates contain them.",
    )
    inputs = Inputs
    example = MappingProxyType(
        {
            "control": "simulated_control.csv",
            "recovered": "simulated_recovered.csv",
            "background": "simulated_background.csv",
            "transform": "log10",
        }
    )
    reduced = MappingProxyType(
        {
            "control_mean": Quantity("mean of each variable in control, after the transform"),
            "control_count": Quantity("number of replicates in control", REPLICATES),
            "recovered_mean": Quantity("mean of each variable in recovered, after the transform"),
            "recovered_count": Quantity("number of replicates in recovered", REPLICATES),
        }
    )
    # Each draw visits every background item.
    draws = 20_000

    def fit(self, settings: Mapping[str, Any]) -> Background:
        options = dict(settings)
        return fit_background(options.pop("background"), **options)

    def prepare(self, inputs: Inputs, fitted: Background) -> Reduction:
        return findings.reduce_case(inputs.control, inputs.recovered, fitted)

    def batch_quantities(
        self, table: Table, shared: Mapping[str, Any], fitted: Background
    ) -> Mapping[str, ArrayLike]:
        return findings.reduce_batch(table, shared, fitted)

    def compute(self, q: Quantities, fitted: Background) -> Outcome:
        x, y = q.control_mean, q.recovered_mean
        outcome = fitted.system.compare(x, y, q.control_count, q.recovered_count)
        outside = fitted.scope.outside(x) | fitted.scope.outside(y)
        raw = np.where(outside, np.nan, np.asarray(outcome.raw_log10_lr))
        return attrs.evolve(outcome, raw_log10_lr=raw, withheld={OUTSIDE: outside})

    def factors(self, case: PreparedCase) -> Sequence[Factor]:
        return [audit.error_of_mean(side, case.fitted) for side in findings.SIDES]

    def stress(self, case: PreparedCase) -> Mapping[str, Any]:
        return audit.other_methods(case.quantities, case.fitted)

    def simulate(
        self, rng: np.random.Generator, size: int, prosecution: bool, case: PreparedCase
    ) -> Mapping[str, ArrayLike]:
        return audit.simulate_means(rng, size, prosecution, case.quantities, case.fitted)

    def section(self, evaluation: Mapping[str, Any]) -> Sequence[Block]:
        return section.blocks(evaluation)

    def write_example_files(self, folder: Path) -> None:
        study = simulate_study()
        write_table(folder / "simulated_background.csv", study["background"])
        for side, name in zip(findings.SIDES, ("controls", "recovered"), strict=True):
            table = study[name]
            first = {column: cells[table["item"] == 1] for column, cells in table.items()}
            write_table(folder / f"simulated_{side}.csv", first)
            write_table(folder / f"simulated_test_{name}.csv", table)
