"""Checks that a model's example goes all the way to a report."""

import numpy as np

from evidence_core.brittleness.audit.auditing import audit_evaluation
from evidence_core.conformance.example_cases import ExampleCases
from evidence_core.document.blocks import Document, Paragraph
from evidence_core.errors import ModelError
from evidence_core.json_values import to_json
from evidence_core.registry import installed

_DRAWS = 1000


def example_evaluates(given: ExampleCases) -> str:
    to_json(given.example)
    if given.example.excluded:
        return "an exclusion"
    if given.example.log10_lr is None:
        raise ModelError(f"the example's LR is withheld: {given.example.withheld}")
    return f"log10 LR {given.example.log10_lr:.3f}"


def example_audits(given: ExampleCases) -> str:
    case = given.case
    for factor in case.factors:
        unmoved = case.run(case.perturbed([factor], np.zeros((1, factor.dimensions))))
        if not np.allclose(unmoved.log10_lr, case.run().log10_lr, atol=1e-6, equal_nan=True):
            raise ModelError(f"the factor {factor.name} moves the LR at a score of 0")
    audit = audit_evaluation(given.example, seed=given.seed, draws=min(given.model.draws, _DRAWS))
    return str(audit["verdict"])


def example_reports(given: ExampleCases) -> str:
    as_recorded = given.example.to_dict()
    method = as_recorded["method"]
    texts = [given.example.statement, method["title"], method["formula"], *as_recorded["notes"]]
    texts += [*method["assumptions"], *method["limits"], *method["references"]]
    blocks = (
        *(Paragraph(text) for text in texts if text),
        *given.model.findings_section(as_recorded),
        *given.model.section(as_recorded),
    )
    renderers = installed().renderers
    for renderer in renderers.values():
        renderer.render(Document(given.name, blocks))
    return ", ".join(renderers)
