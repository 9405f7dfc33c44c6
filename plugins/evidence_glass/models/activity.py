"""What Evett's and Walsh's models share: windows, groups, transfer and surveys."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core import BoolArray, FloatArray
from evidence_core.document import Block, blocks_from, text_from
from evidence_core.tables import Table
from evidence_glass import examinations
from evidence_glass.formulas.homogeneity import divide
from evidence_glass.grouping import split
from evidence_glass.models import activity_audit, transfer_terms
from evidence_glass.models.activity_inputs import GROUPS, at_most_one
from evidence_glass.models.base import BROKE, DID_NOT_BREAK, MIXTURE, GlassModel
from evidence_glass.models.findings import Findings
from evidence_glass.models.fitted import Fitted, outcome
from evidence_glass.models.kinds import RECOVERED
from evidence_glass.models.windows_and_groups import Measured, Sources

REFERENCES = (
    "Evett, I. W. and Buckleton, J. S. (1990). The interpretation of glass evidence: a practical "
    "approach. Journal of the Forensic Science Society 30(4).",
    "Triggs, C. M., Curran, J. M., Buckleton, J. S. and Walsh, K. A. J. (1997). The grouping "
    "problem in forensic glass analysis: a divisive approach. doi:10.1016/S0379-0738(96)02037-3",
)
GENERAL_SUM = (
    "With G groups or several windows, LR is a sum. Each way in which\n"
    "k groups may have come from k windows adds\n"
    "  its links · t0 of the other windows · p(G-k) (G-k)! / (p(G) G!)\n"
    "p: the list p0, p1, ... p(G)"
)
GENERAL_EQUATION = (
    r"\mathrm{LR} = \sum_{\mathrm{ways}} \dfrac{P_{G-k}\,(G-k)!}{P_G\,G!}"
    r"\,\prod_{k\ \mathrm{pairs}} L\ \prod_{\mathrm{other\ windows}} T_0"
)
NOTATION = {
    "t0": ("T₀", "probability that no fragment was transferred, kept and found"),
    "p": ("P", "probabilities that a person carries 0, 1, 2, ... groups of glass by chance"),
    "p0": ("P₀", "probability that a person carries no glass by chance"),
    "p1": ("P₁", "probability that a person carries one group of glass by chance"),
    "p_survey_shape": ("", "zeta shape fitted to the survey of groups"),
    "p_survey_error": ("", "standard error of the shape for groups"),
    "s_survey_shape": ("", "zeta shape fitted to the survey of group sizes"),
    "s_survey_error": ("", "standard error of the shape for group sizes"),
    "link": (
        "L",
        "weight of a group's having come from a window; the working has a line for each window",
    ),
    "t": ("t", "Welch's statistic for the difference of a window's and a group's means"),
    "df": ("", "degrees of freedom of Welch's statistic"),
    "G": ("G", "number of groups found; the sum is for several groups or windows"),
    "k": ("k", "number of groups that came from windows, in one way of accounting for them"),
}
TOO_ALIKE = (
    "Neither sample spreads by a tenth of sigma, so Welch's comparison would take them to be far "
    "more precise than they are. Give the measurements unrounded, or check sigma."
)
NO_SPREAD = (
    "Welch's comparison needs two or more control measurements, the standard deviation of each "
    "sample, and some spread on at least one side."
)
NO_P_TERM = "The fragments fall into more groups than the case gives P terms for."
_LEAST_SHARE_OF_SIGMA = 0.1
_FEWEST_SURVEY_TERMS = 5


@attrs.frozen(eq=False)
class Weighed:
    """The log LR with the windows taken as these `sources`, as reported and as published.

    `sizes` and each of `pairs` broadcast to (rows, sources, groups). The terms of the working are
    `terms` and the exponentials of `log_terms`, which only a single case needs.
    """

    log_lr: FloatArray
    log_published: FloatArray
    withheld: Mapping[str, ArrayLike]
    log_terms: Mapping[str, FloatArray]
    terms: Mapping[str, FloatArray]
    sources: Sources
    sizes: FloatArray
    pairs: Mapping[str, Any]
    held: ArrayLike = False


class ActivityModel(GlassModel):
    level = "activity"
    prosecution = BROKE
    defence = DID_NOT_BREAK
    # A draw groups and tests every fragment again, and the verdict needs no more than this.
    draws = 20_000
    assumptions: Sequence[str] = (
        "A window leaves at most one group of fragments, and windows do so independently. Windows "
        "whose glass cannot be told apart leave one group together.",
        "The glass that a person carries by chance is independent of the event. The P and S terms "
        "describe people like this person, and the groups' sizes and indices are independent.",
        "The transfer probabilities allow for the time and activity between the event and the "
        "search, and for the search itself.",
    )
    limits: Sequence[str] = (
        "A match means only that refractive index cannot tell two glasses apart. Many panes share "
        "one index.",
        "Transfer probabilities are an examiner's judgement, and can change the result greatly. "
        "Secondary transfer and contamination are not modelled.",
    )
    reduced: Mapping[str, ec.Quantity] = {
        **GlassModel.reduced,
        "poisson": ec.Quantity(
            "1 for the Poisson law and 0 for the geometric, in place of transfer_law",
            ec.Domain(0, 1, whole=True),
            optional=True,
        ),
    }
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
    #: What another `spread_limit` changes, for the label of a specification.
    spread_limit_decides = "grouping fragments"

    @abstractmethod
    def weigh(self, q: ec.Quantities, fitted: Fitted, measured: Measured) -> Weighed: ...

    def weighings(self, q: ec.Quantities, fitted: Fitted) -> list[tuple[FloatArray, Weighed]]:
        """The result of each way to pool the windows, with its weight. The first pools none."""
        poolings = Measured.of(q, fitted).poolings(fitted)
        return [(weight, self.weigh(q, fitted, measured)) for weight, measured in poolings]

    def compute(self, q: ec.Quantities, fitted: Fitted) -> ec.Outcome:
        return _combined(q, fitted, self.weighings(q, fitted))

    def checked(self, inputs: Any, fitted: Fitted) -> Fitted:
        if inputs.transfer_law and inputs.expected_fragments is None:
            raise ec.InputError("inputs.transfer_law: it applies to expected_fragments alone")
        return _with_groups(inputs.recovered, fitted)

    def own_quantities(self, fitted: Fitted) -> dict[str, Any]:
        findings, own = fitted.findings, dict[str, Any]()
        if findings.surfaces:
            own |= self.declared["control"].kind.reduce("control", findings.windows)
        if fitted.settings["grouping"] or findings.unweighed:
            own |= GROUPS.reduce("recovered", findings.groups)
        return own

    def tests_readings(self, side: str, fitted: Fitted) -> bool:
        samples, grouped = fitted.findings.samples(side), fitted.settings["grouping"]
        several = any(len(one) > 1 for one in samples) or (grouped and side == "recovered")
        return bool(several and fitted.findings.groups and not fitted.findings.withheld)

    def account(self, inputs: Any, q: ec.Quantities, fitted: Fitted) -> tuple[ec.Reduction, float]:
        weighings = self.weighings(q, fitted)
        result, main = _combined(q, fitted, weighings), _heaviest(weighings)
        for reason in self.refusals:
            if np.any(result.withheld.get(reason, False)):
                raise ec.InputError(reason)
        sizes = main.sizes[main.sizes > 0].astype(int).tolist()
        terms = max(_FEWEST_SURVEY_TERMS, len(sizes) + 1)
        details = {
            "window_count": sum(map(len, main.sources)),
            "sizes": sizes,
            "pairs": _pairs(main) if sizes and not fitted.findings.withheld else [],
            "poolings": [
                {"weight": float(weight[0]), "sources": [[w + 1 for w in s] for s in one.sources]}
                for weight, one in weighings
                if weight[0] > 0
            ],
            "grouped": inputs.grouping and not fitted.findings.withheld,
            "transfer": _transfer_details(inputs, transfer_terms.law_of(q, fitted)),
            "surveys": [fit.to_dict(terms) for fit in (inputs.p_survey, inputs.s_survey) if fit],
            "wide_windows": [
                number
                for number, window in enumerate(fitted.findings.windows, 1)
                if not fitted.is_one_glass(window)
            ],
        }
        background = fitted.population is not None
        log10_lr = float(np.ravel(result.log10_lr)[0])
        note = text_from(
            "evidence_glass/activity_note.jinja",
            **details,
            background=background,
            for_defence=log10_lr < 0,
        )
        reduction = ec.Reduction(details=details, notes=[note] * bool(note))
        if details["window_count"] != 1:
            reduction = attrs.evolve(
                reduction,
                prosecution="the person was close to the windows when they broke",
                defence="the person had nothing to do with the windows or their breaking",
            )
        return reduction, log10_lr

    def batch_quantities(
        self, table: Table, shared: Mapping[str, Any], fitted: Fitted
    ) -> Mapping[str, ArrayLike]:
        """Groups the shared fragments, since a batch need not have a whole case to prepare."""
        super().batch_quantities(table, shared, fitted)
        if not fitted.settings["grouping"]:
            return {}
        if any(name in table for name in ("recovered", *RECOVERED.names("recovered"))):
            raise ec.InputError(f"{table.source}: with grouping, give the fragments in the case")
        given = shared.get("recovered")
        findings = Findings(fitted.findings.sigma, groups=tuple(one.indices for one in given or ()))
        groups = _with_groups(given, attrs.evolve(fitted, findings=findings)).findings.groups
        # Terms typed for each group belong to these groups, and not to the list as it was given.
        typed = {n: np.squeeze(shared[n]) for n in ("f1", "s_n") if n in shared and n not in table}
        return ec.Quantities.of_case(GROUPS.reduce("recovered", groups) | typed)

    def factors(self, case: ec.PreparedCase) -> Sequence[ec.Factor]:
        return activity_audit.factors(super().factors(case), case)

    def inputs_giving(
        self, case: ec.PreparedCase, moved: Mapping[str, FloatArray]
    ) -> dict[str, Any] | None:
        inputs = super().inputs_giving(case, moved)
        if inputs and "recovered" in inputs and case.inputs.grouping:
            typed = any(name in case.quantities for name in ("f1", "s_n", "p0"))
            labels = divide(inputs["recovered"], *case.fitted.grouping_rule)
            # The terms that the case types are for its own groups.
            if typed and labels.max() != len(case.fitted.findings.groups):
                return None
        return inputs

    def specifications(self, case: ec.PreparedCase) -> Iterator[ec.Specification]:
        yield from super().specifications(case)
        yield from activity_audit.grouping_rules(case, self.spread_limit_decides)
        yield from activity_audit.specifications(case)

    def sister_applies(self, case: ec.PreparedCase) -> bool:
        inputs = case.inputs
        estimated = inputs.background is not None and inputs.s_survey is not None
        return estimated and bool(case.fitted.findings.groups) and "t_l" not in case.quantities

    def resampled(self, case: ec.PreparedCase, rng: np.random.Generator) -> ec.Specification | None:
        background, surveys = super().resampled(case, rng), activity_audit.resampled(case, rng)
        if not surveys:
            return background
        fitted = background.fitted if background else None
        return ec.Specification("the reference data drawn again", fitted=fitted, quantities=surveys)

    def terminal_section(self, evaluation: ec.RecordedEvaluation) -> Sequence[Block]:
        """How the fragments were grouped, which a report says among its findings."""
        details = evaluation["details"]
        if not details["grouped"] or sum(details["sizes"]) < 2:
            return ()
        return blocks_from("evidence_glass/grouping.jinja", sizes=details["sizes"])

    def simulate(
        self, rng: np.random.Generator, size: int, prosecution: bool, case: ec.PreparedCase
    ) -> Mapping[str, ArrayLike] | None:
        return examinations.of_one_group(rng, size, prosecution, case)

    def stand_ins(self, values: Mapping[str, Any], planned: Mapping[str, int]) -> dict[str, Any]:
        return examinations.stand_ins(self, values, planned)

    def examinations(
        self, rng: np.random.Generator, size: int, prosecution: bool, case: ec.PreparedCase
    ) -> Iterator[ec.Examinations]:
        return examinations.examinations(rng, size, prosecution, case)


def any_pair(marked: BoolArray) -> BoolArray:
    """The rows in which some pair of a source and a group is marked. Mostly there are none."""
    return np.asarray(marked.any(axis=(1, 2)) if np.count_nonzero(marked) else False)


def mixtures(fitted: Fitted, measured: Measured) -> dict[str, ArrayLike]:
    if measured.regrouped:
        # Grouping has applied the same test.
        return {}
    wide = fitted.is_mixture(measured.recovered_sd, measured.n, fitted.findings.sigma)
    return {MIXTURE: any_pair(wide)}


def too_alike(fitted: Fitted, measured: Measured) -> BoolArray:
    """The pairs whose spread is too small to believe, as where rounding has tied the values."""
    widest = np.fmax(measured.control_sd, measured.recovered_sd)
    alike: BoolArray = widest < _LEAST_SHARE_OF_SIGMA * fitted.findings.sigma
    return alike


def _combined(
    q: ec.Quantities, fitted: Fitted, weighings: Sequence[tuple[FloatArray, Weighed]]
) -> ec.Outcome:
    """The weighted mean of the log LRs. The published value keeps the windows apart."""
    apart = main = weighings[0][1]
    log_lr, held, withheld = apart.log_lr, apart.held, dict(apart.withheld)
    if len(weighings) > 1:
        main, log_lr, held, withheld = _heaviest(weighings), np.zeros(1), False, {}
        for weight, one in weighings:
            counts = weight > 0
            log_lr = log_lr + np.where(counts, weight * one.log_lr, 0)
            held = np.logical_and(counts, one.held) | held
            for reason, rows in one.withheld.items():
                withheld[reason] = np.logical_and(counts, rows) | withheld.get(reason, False)
    terms = {name: np.exp(log) for name, log in main.log_terms.items() if q.cases == 1}
    return outcome(q, fitted, log_lr, apart.log_published, held, withheld, {**terms, **main.terms})


def _heaviest(weighings: Sequence[tuple[FloatArray, Weighed]]) -> Weighed:
    return max(weighings, key=lambda weighing: weighing[0][0])[1]


def _pairs(one: Weighed) -> list[dict[str, Any]]:
    """One case's comparisons, as a record for each source and group."""
    shape = (1, len(one.sources), one.sizes.shape[2])
    return [
        {"window": source[0] + 1, "windows": [w + 1 for w in source], "group": group + 1}
        | {name: np.broadcast_to(a, shape)[0, index, group].item() for name, a in one.pairs.items()}
        for group in range(shape[2])
        for index, source in enumerate(one.sources)
    ]


def _transfer_details(inputs: Any, law: str) -> dict[str, Any]:
    given = inputs.transfer if law == "curran" else ()
    return {"law": law, "circumstances": [attrs.asdict(one) | {"mean": one.mean} for one in given]}


def _with_groups(recovered: Sequence[Any] | None, fitted: Fitted) -> Fitted:
    """With the measured groups: found here, or as given and each checked to be one glass."""
    given = fitted.findings.groups
    if not fitted.settings["grouping"]:
        for number, group in enumerate(given, 1):
            what = "the fragments" + f" of group {number}" * (len(given) > 1)
            advice = "Give a list for each group, or one list and grouping = true"
            fitted.require_one_glass(group, f"inputs.recovered: {what}", advice)
        return fitted
    if recovered is None or len(recovered) > 1:
        raise ec.InputError("inputs.grouping: it needs the recovered measurements as one list")
    groups = split(given[0], divide(given[0], *fitted.grouping_rule)) if given else ()
    return attrs.evolve(fitted, findings=attrs.evolve(fitted.findings, groups=groups))
