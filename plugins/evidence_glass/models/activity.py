"""What Evett's and Walsh's models share: windows, groups, transfer and surveys."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core import BoolArray, FloatArray, located, reduce_inputs
from evidence_core.document import text_from
from evidence_core.tables import Table
from evidence_glass.grouping import group_fragments
from evidence_glass.models.activity_inputs import GROUPS, at_most_one, reweighted, standard_error
from evidence_glass.models.base import BROKE, DID_NOT_BREAK, MIXTURE, Fitted, GlassModel
from evidence_glass.models.kinds import RECOVERED
from evidence_glass.models.windows_and_groups import Measured

EVETT_AND_BUCKLETON = (
    "Evett, I. W. and Buckleton, J. S. (1990). The interpretation of glass evidence: a practical "
    "approach. Journal of the Forensic Science Society 30, 215-223."
)
GENERAL_SUM = (
    "With G groups or several windows, LR is a sum. Each way in which\n"
    "k groups may have come from k windows adds\n"
    "  its links · t0 of the other windows · p(G-k) (G-k)! / (p(G) G!)\n"
    "p: the list p0, p1, ... p(G)"
)
TOO_ALIKE = (
    "Neither sample spreads by a tenth of sigma, so Welch's comparison would take them to be far "
    "more precise than they are. Give the measurements unrounded, or check sigma."
)
_LEAST_SHARE_OF_SIGMA = 0.1
NO_SPREAD = (
    "Welch's comparison needs two or more control measurements, the standard deviation of each "
    "sample, and some spread on at least one side."
)


class ActivityModel(GlassModel):
    level = "activity"
    prosecution = BROKE
    defence = DID_NOT_BREAK
    assumptions: Sequence[str] = (
        "A window leaves at most one group of fragments, and windows do so independently.",
        "The glass that a person carries by chance is independent of the event. The P and S terms "
        "describe people like this person, and the groups' sizes and indices are independent.",
        "The transfer probabilities allow for the time and activity between the event and the "
        "search, and for the search itself.",
    )
    limits: Sequence[str] = (
        "Transfer probabilities are an examiner's judgement, and can change the result greatly.",
        "Secondary transfer and contamination are not modelled.",
        "The audit moves each group's mean, and keeps the grouping as it is.",
    )
    alternatives: tuple[ec.Either, ...] = (
        ec.Either(("p0", "p1"), ("p0", "p1", "p2"), ("p_survey",)),
    )
    constraints: tuple[ec.Constraint, ...] = (
        at_most_one("p0", "p1"),
        at_most_one("p0", "p1", "p2"),
        at_most_one("transfer"),
    )
    #: Reasons for withholding a row that are grounds to refuse a whole case.
    refusals: tuple[str, ...] = (NO_SPREAD, TOO_ALIKE)

    def prepare(self, inputs: Any, fitted: Fitted) -> ec.Reduction:
        groups = _groups(inputs.recovered, fitted)
        regrouped = GROUPS.reduce("recovered", groups) if inputs.grouping else {}
        q = ec.Quantities.of_case(
            reduce_inputs(self, attrs.asdict(inputs, recurse=False)) | regrouped
        )
        with located("inputs"), np.errstate(all="ignore"):
            withheld = self.compute(q, fitted).withheld
            for reason in self.refusals:
                if np.any(withheld.get(reason, False)):
                    raise ec.InputError(reason)
            comparisons = self.comparisons(q, fitted)
        windows, terms = inputs.control or (), max(3, len(comparisons["sizes"]) + 1)
        details = {
            **fitted.details(windows, groups),
            **comparisons,
            "grouped": inputs.grouping,
            "surveys": [fit.to_dict(terms) for fit in (inputs.p_survey, inputs.s_survey) if fit],
            "wide_windows": [
                number
                for number, window in enumerate(windows, 1)
                if not fitted.is_one_glass(window, inputs.sigma)
            ],
        }
        note = text_from("evidence_glass/activity_note.jinja", **details)
        notes = [note] * bool(note) + fitted.cautions(windows, groups)
        reduction = ec.Reduction(quantities=regrouped, details=details, notes=notes)
        if comparisons["window_count"] == 1:
            return reduction
        return attrs.evolve(
            reduction,
            prosecution="the person was close to the windows when they broke",
            defence="the person had nothing to do with the windows or their breaking",
        )

    def batch_quantities(
        self, table: Table, shared: Mapping[str, Any], fitted: Fitted
    ) -> Mapping[str, ArrayLike]:
        """Groups the shared fragments, since a batch need not have a whole case to prepare."""
        if not fitted.settings["grouping"]:
            return {}
        if any(name in table for name in ("recovered", *RECOVERED.names("recovered"))):
            raise ec.InputError(f"{table.source}: with grouping, give the fragments in the case")
        groups = _groups(shared.get("recovered"), fitted)
        # Terms typed for each group belong to these groups, and not to the list as it was given.
        typed = {n: np.squeeze(shared[n]) for n in ("f1", "s_n") if n in shared and n not in table}
        return ec.Quantities.of_case(GROUPS.reduce("recovered", groups) | typed)

    @abstractmethod
    def compute(self, q: ec.Quantities, fitted: Fitted) -> ec.Outcome: ...

    @abstractmethod
    def comparisons(self, q: ec.Quantities, fitted: Fitted) -> dict[str, Any]:
        """For one case: `window_count`, `sizes` of groups, and `pairs` of a window and a group."""

    def factors(self, case: ec.PreparedCase) -> Sequence[ec.Factor]:
        changes: dict[str, dict[str, Any]] = {
            side: {"uncertainty": partial(standard_error, side, sigma=case.inputs.sigma)}
            for side in ("control", "recovered")
        }
        changes["transfer"] = {"shift": reweighted, "centre": 1.0, "domain": ec.Domain(1e-9, 1e9)}
        return [attrs.evolve(f, **changes.get(f.name, {})) for f in super().factors(case)]


def mixtures(fitted: Fitted, measured: Measured) -> dict[str, ArrayLike]:
    wide = fitted.is_mixture(measured.recovered_sd, measured.n, fitted.settings["sigma"])
    return {MIXTURE: wide.any(axis=(1, 2))}


def too_alike(fitted: Fitted, measured: Measured) -> BoolArray:
    """The pairs whose spread is too small to believe, as where rounding has tied the values."""
    widest = np.fmax(measured.control_sd, measured.recovered_sd)
    alike: BoolArray = widest < _LEAST_SHARE_OF_SIGMA * fitted.settings["sigma"]
    return alike


def tolerated_error(fitted: Fitted, measured: Measured) -> FloatArray:
    """The standard error of each difference of means, for the widest spread that one glass has."""
    tolerated_sd = fitted.settings["spread_limit"] * fitted.settings["sigma"]
    error: FloatArray = tolerated_sd * np.sqrt(1 / measured.m + 1 / measured.n)
    return error


def pairs_of(**columns: Any) -> list[dict[str, Any]]:
    """One case's arrays of (1, windows, groups), as a record for each window and group."""
    arrays = dict(zip(columns, np.broadcast_arrays(*columns.values()), strict=True))
    _, windows, groups = next(iter(arrays.values())).shape
    return [
        {"window": window + 1, "group": group + 1}
        | {name: array[0, window, group].item() for name, array in arrays.items()}
        for group in range(groups)
        for window in range(windows)
    ]


def _groups(recovered: tuple[FloatArray, ...] | None, fitted: Fitted) -> tuple[FloatArray, ...]:
    """The measured groups: found here, or as given and each checked to be one glass."""
    given, settings = recovered or (), fitted.settings
    if not settings["grouping"]:
        for number, group in enumerate(given, 1):
            what = "the fragments" + f" of group {number}" * (len(given) > 1)
            advice = "Give a list for each group, or one list and grouping = true"
            fitted.require_one_glass(group, settings["sigma"], f"inputs.recovered: {what}", advice)
        return given
    if recovered is None or len(given) > 1:
        raise ec.InputError("inputs.grouping: it needs the recovered measurements as one list")
    rule = ("sigma", "spread_limit", "spread_significance", "grouping_significance")
    return group_fragments(given[0] if given else [], **{key: settings[key] for key in rule}).groups
