"""The conformance kit: named checks that any model must pass.

With pytest:

    @pytest.mark.parametrize("check", checks_for(MyModel()), ids=str)
    def test_conformance(check):
        check()
"""

from collections.abc import Callable
from typing import Literal

import attrs

from evidence_core.conformance import casework, declarations, numerics
from evidence_core.conformance.example_cases import ExampleCases, Excused
from evidence_core.contract.model import Model
from evidence_core.errors import ModelError, unknown
from evidence_core.registry import installed

# Each check, with how to mend a model that fails it.
CHECKS: dict[str, tuple[Callable[[ExampleCases], str | None], str]] = {
    "metadata-whole": (
        declarations.metadata_whole,
        "Set these on the model or its inputs: a report prints them.",
    ),
    "example-evaluates": (
        casework.example_evaluates,
        "Give `example` inputs that lead to an LR, and write its files in `write_example_files`.",
    ),
    "example-audits": (
        casework.example_audits,
        "Each factor must leave the case as it is at a score of 0, and keep it computable.",
    ),
    "example-reports": (
        casework.example_reports,
        "`section` must build its blocks from the evaluation's plain data alone.",
    ),
    "bad-input-refused": (
        declarations.bad_input_refused,
        "The input's kind must raise InputError for a value that it cannot take.",
    ),
    "inputs-unchanged": (
        numerics.inputs_unchanged,
        "Work on a copy: write `x = x * 2`, not `x *= 2`.",
    ),
    "results-repeat": (
        numerics.results_repeat,
        "Keep no state between calls, and draw only from a seeded or the given generator.",
    ),
    "batch-equals-rows": (
        numerics.batch_equals_rows,
        "A row must not depend on the others: look for a sum, mean or `if` over the first axis.",
    ),
    "no-nan-in-domain": (
        numerics.no_nan_in_domain,
        "Narrow the domain, work in log space, or withhold such rows with a reason.",
    ),
    "calibrated": (
        numerics.calibrated,
        "Mend the formula or the simulator, or give the known reason in `departure`.",
    ),
}


@attrs.frozen
class CheckResult:
    model: str
    check: str
    status: Literal["passed", "failed", "excused"]
    message: str


@attrs.frozen
class Check:
    """One check of one model. Calling it raises AssertionError where the model fails."""

    name: str
    given: ExampleCases

    def run(self) -> CheckResult:
        check, mend = CHECKS[self.name]
        model = self.given.name
        try:
            return CheckResult(model, self.name, "passed", check(self.given) or "")
        except Excused as excuse:
            return CheckResult(model, self.name, "excused", str(excuse))
        except Exception as error:  # Whatever a faulty model raises is a finding.
            kind = "" if isinstance(error, ModelError) else f"{type(error).__name__}: "
            return CheckResult(model, self.name, "failed", f"{kind}{error}. {mend}")

    def __call__(self) -> None:
        if (result := self.run()).status == "failed":
            raise AssertionError(f"{self}: {result.message}")

    def __str__(self) -> str:
        return f"{self.given.name}:{self.name}"


def checks_for(target: str | Model, seed: int = 0) -> list[Check]:
    """Every check of a model, or of all the models of a plugin or distribution."""
    examples = [ExampleCases(model, seed) for model in _models(target)]
    return [Check(name, given) for given in examples for name in CHECKS]


def check_plugin(target: str | Model, seed: int = 0) -> list[CheckResult]:
    """Run every check of a model, or of all the models of a plugin or distribution."""
    return [check.run() for check in checks_for(target, seed)]


def _models(target: str | Model) -> list[Model]:
    if not isinstance(target, str):
        return [target]
    registry = installed()
    by_name: dict[str, list[Model]] = {}
    for name, model in registry.models.items():
        origin = registry.origin(name)
        for key in {name, origin.plugin, origin.distribution} if origin else {name}:
            by_name.setdefault(key, []).append(model)
    for failure in registry.failures:
        if target in (failure.origin.plugin, failure.origin.distribution):
            raise ModelError(f"the plugin {failure.origin} failed to load: {failure.cause}")
    if target not in by_name:
        raise unknown("model or installed plugin", target, sorted(by_name))
    return by_name[target]
