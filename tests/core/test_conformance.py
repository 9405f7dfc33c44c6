import itertools
import math
from pathlib import Path

import attrs
import numpy as np
import pytest

import evidence_core as ec
from evidence_core.conformance import CHECKS
from toy_models import Shares, Shift, Spectral, registered


class NoLimits(Shift):
    limits = ()


class WithheldExample(Shares):
    example = {**Shares.example, "count": 99}


class JumpingFactor(Shift):
    def factors(self, case):
        return [ec.Factor("drift", "assumption", ec.Normal(1), shift=lambda q, z: {"shift": 2})]


class BrokenSection(Shift):
    def section(self, evaluation):
        return [ec.Paragraph(evaluation["details"]["absent"])]


class Anything(ec.Kind):
    def parse(self, raw, reader):
        return raw


class Lenient(Shift):
    @attrs.frozen
    class inputs(Shift.inputs):
        note: object = ec.setting("a note", Anything(), default=None)


class Scribbling(Shift):
    def prepare(self, inputs, fitted):
        inputs.readings[0] = 0
        return ec.Reduction()


class Drifting(Shift):
    calls = itertools.count()

    def compute(self, q, fitted):
        return super().compute(q, fitted) + 1e-9 * next(self.calls)


class Pooling(Shift):
    def compute(self, q, fitted):
        return super().compute(q.replace({"sigma": q.sigma.mean()}), fitted)


class Overflowing(Shift):
    def compute(self, q, fitted):
        same, other = (np.exp(-((q.readings_mean - mean) ** 2)) for mean in (q.shift, 0))
        return np.log10(same / other)


class Overstating(Shift):
    def compute(self, q, fitted):
        return super().compute(q, fitted) + math.log10(1.2)


FAULTY = {
    "metadata-whole": (NoLimits, "`limits`"),
    "example-evaluates": (WithheldExample, "withheld"),
    "example-audits": (JumpingFactor, "drift moves the LR"),
    "example-reports": (BrokenSection, "absent"),
    "bad-input-refused": (Lenient, "note = nan was accepted"),
    "inputs-unchanged": (Scribbling, "changed its input readings"),
    "results-repeat": (Drifting, "second time"),
    "batch-equals-rows": (Pooling, "in a batch"),
    "no-nan-in-domain": (Overflowing, "gave NaN"),
    "calibrated": (Overstating, "should agree"),
}


def check_of(model, name):
    return next(check for check in ec.checks_for(model) if check.name == name)


@pytest.mark.parametrize("name", CHECKS)
def test_each_check_catches_its_faulty_model(name):
    model, finding = FAULTY[name]
    with pytest.raises(AssertionError, match=finding) as failure:
        check_of(model(), name)()
    assert CHECKS[name][1] in str(failure.value)


@pytest.mark.parametrize("model", [Shift, Shares, Spectral])
def test_sound_models_pass(model):
    assert [result for result in ec.check_plugin(model()) if result.status == "failed"] == []


def test_a_declared_departure_is_excused_with_its_reason():
    class Declared(Overstating):
        departure = "It is a fifth too high."

    result = check_of(Declared(), "calibrated").run()
    assert result.status == "excused"
    assert "a fifth too high. Cllr 0.6" in result.message


def test_the_command_fails_where_a_check_does(evidence):
    with registered(NoLimits()):
        run = evidence("plugin", "check", "toy")
    assert run.code == 1
    assert "`limits` must be" in run.out


class Overwriting(Spectral):
    def write_example_files(self, folder):
        (folder / "weights.csv").write_text("weight\n" + "2\n" * 6000)

    def fit(self, settings):
        table = settings["weights"]
        table.columns["weight"] = table.columns["weight"].str.replace("2", "3")
        return np.array([2, 1])


class Rewriting(Spectral):
    def prepare(self, inputs, fitted):
        Path(inputs.weights.source).write_text("weight\n5\n1\n")
        return ec.Reduction()


class Flattening(Shift):
    example = {**Shift.example, "readings": [0.5, 1.5] * 3000}

    def prepare(self, inputs, fitted):
        inputs.readings[-1] = 0.5
        return ec.Reduction()


class Zeroing(Spectral):
    def fit(self, settings):
        return {"weights": super().fit(settings)}

    def compute(self, q, fitted):
        fitted["weights"][-1] = 0
        return super().compute(q, fitted["weights"])


@pytest.mark.parametrize("model", [Overwriting, Rewriting, Flattening, Zeroing])
def test_a_change_to_a_large_input_or_its_file_is_found(model):
    with pytest.raises(AssertionError, match="the model changed"):
        check_of(model(), "inputs-unchanged")()


def test_calibration_does_not_pass_where_no_case_misleads():
    class Squared(Shift):
        example = {**Shift.example, "shift": 9.0}

        def compute(self, q, fitted):
            return 2 * super().compute(q, fitted)

    result = check_of(Squared(), "calibrated").run()
    assert (result.status, "no power" in result.message) == ("excused", True)
    assert check_of(Shift(), "calibrated").run().status == "passed"


def test_a_model_that_simulates_only_whole_examinations_is_checked_on_them():
    class InTwoBatches(Overstating):
        def simulate(self, *_):
            return None

        def examinations(self, rng, size, prosecution, case):
            for part in (size // 2, size - size // 2):
                yield ec.Examinations(super().simulate(rng, part, prosecution, case))

    with pytest.raises(AssertionError, match="should agree"):
        check_of(InTwoBatches(), "calibrated")()
