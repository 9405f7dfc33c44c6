"""What an audit varies in Evett's and Walsh's models: inputs, choices and surveys."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray
from evidence_glass.models.transfer_terms import law_of, transfer_factors
from evidence_glass.surveys import SHARE, Survey
from evidence_glass.transfer import Circumstances

_SURVEYS = {"p_survey": "groups", "s_survey": "group sizes"}
_MEANINGS = {
    "p_survey": "how many groups of glass people carry by chance (the survey's fitted curve)",
    "s_survey": "how large the groups are that people carry by chance (the survey's fitted curve)",
}
# The 0.1% point of chi-square. Past this gain the counts rule the plain form out.
_DECISIVE_GAIN = 10.83
# The shape of Curran's law changes little with the hours; these set only that shape.
_TYPICAL_CIRCUMSTANCES = Circumstances(transferred=1, hours=3)


def factors(usual: Sequence[ec.Factor], case: ec.PreparedCase) -> list[ec.Factor]:
    table: dict[str, Any] = {"shift": _reweighted, "centre": 1.0, "domain": ec.Domain(1e-9, 1e9)}
    shares = [
        ec.Factor(
            f"{name}_share",
            "assumption",
            survey.share_uncertainty,
            domain=SHARE,
            meaning=case.model.declared_quantities[f"{name}_share"].meaning,
            input=name,
            group=name,
        )
        for name, survey in _surveys(case).items()
        if survey.share
    ]
    own = [attrs.evolve(one, **table) if one.name == "transfer" else one for one in usual]
    own = [attrs.evolve(one, meaning=_MEANINGS.get(one.name, one.meaning)) for one in own]
    return own + shares + transfer_factors(case.quantities)


def grouping_rules(case: ec.PreparedCase, purpose: str) -> Iterator[ec.Specification]:
    if case.inputs.grouping and sum(map(len, case.fitted.findings.groups)) > 1:
        for words, factor in (("stricter", 0.75), ("looser", 1.25)):
            limit = {"spread_limit": factor * case.inputs.spread_limit}
            yield ec.Specification(f"a {words} rule for {purpose}", limit)


def specifications(case: ec.PreparedCase) -> Iterator[ec.Specification]:
    yield from _transfer_laws(case)
    for name, survey in _surveys(case).items():
        other = survey.fitted("zeta" if survey.fit == "inflated" else "inflated")
        if other.fit != survey.fit and (other.share or survey.gain < _DECISIVE_GAIN):
            form = "inflated" if other.share else "plain"
            label = f"the {form} fit to the survey of {_SURVEYS[name]}"
            yield ec.Specification(label, quantities=_quantities(name, other))


def resampled(case: ec.PreparedCase, rng: np.random.Generator) -> dict[str, Any]:
    """The quantities of the case's surveys, drawn and fitted again."""
    quantities: dict[str, Any] = {}
    for name, survey in _surveys(case).items():
        quantities |= _quantities(name, survey.resampled(rng))
    return quantities


def _transfer_laws(case: ec.PreparedCase) -> Iterator[ec.Specification]:
    """The other laws with the same means. Poisson's is known to be too narrow, so is not one."""
    inputs, law = case.inputs, law_of(case.quantities, case.fitted)
    geometric = "the geometric law of transfer"
    if law == "curran":
        means = [one.mean for one in inputs.transfer]
        yield ec.Specification(geometric, {"transfer": None, "expected_fragments": means})
    elif law != "typed":
        typical = _TYPICAL_CIRCUMSTANCES
        transfer = [
            {"transferred": mean / typical.mean, "hours": typical.hours}
            for mean in inputs.expected_fragments.tolist()
        ]
        changes = {"transfer": transfer, "expected_fragments": None, "transfer_law": None}
        yield ec.Specification("Curran's law of transfer", changes)
    if law == "poisson":
        yield ec.Specification(geometric, {"transfer_law": "geometric"})


def _surveys(case: ec.PreparedCase) -> dict[str, Survey]:
    return {name: survey for name in _SURVEYS if (survey := getattr(case.inputs, name))}


def _quantities(name: str, survey: Survey) -> dict[str, Any]:
    return {f"{name}_shape": survey.shape, f"{name}_share": survey.share or np.nan}


def _reweighted(q: ec.Quantities, weights: FloatArray) -> Mapping[str, FloatArray]:
    """A transfer table with each term weighted, and scaled to stay a distribution."""
    weighted = q.transfer * weights.reshape(q.transfer.shape)
    return {"transfer": weighted / (1 + (weighted - q.transfer).sum(axis=-1, keepdims=True))}
