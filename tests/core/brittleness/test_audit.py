"""Audits of whole cases, through the contract."""

import json
import subprocess
import sys
import tomllib

import attrs
import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import chi2

import evidence_core as ec
from evidence_core.brittleness.audit.report import _side_by_side, audit_blocks, audit_sentences
from evidence_core.brittleness.audit.rounding import rounded_outward
from evidence_core.casework.examples import evaluate_example
from evidence_core.document.blocks import Figure, Paragraph, Table
from toy_models import Shares, Shift, Spectral, Toy

SCOPES = ("measurement", "assumptions", "combined")


class Formula(Toy):
    """Any function of a measurement and an assumption, each with a standard deviation of 1."""

    @attrs.frozen
    class inputs:
        x: float = ec.measurement("a reading", ec.REAL, ec.Normal(1.0))
        a: float = ec.assumption("an offset", ec.REAL, ec.Normal(1.0))

    name = "toy.formula"
    example = {"x": 0.0, "a": 0.0}

    def __init__(self, function):
        self.function = function

    def compute(self, q, fitted):
        return self.function(q.x, q.a)


def audit_of(function, uncertainty=None, **options):
    evaluation = ec.evaluate_inputs(Formula(function), Formula.example, uncertainty=uncertainty)
    result = ec.audit_evaluation(evaluation, **{"draws": 2000, **options})
    return json.loads(json.dumps(result, allow_nan=False))


def text_of(audit):
    blocks = audit_blocks(audit, figures=False)
    cells = [cell for b in blocks if isinstance(b, Table) for row in b.rows for cell in row]
    return " ".join([*(b.text for b in blocks if isinstance(b, Paragraph)), *cells])


def test_a_linear_model_has_every_figure_in_closed_form():
    audit = audit_of(lambda x, a: 1.5 + 0.6 * x - 0.8 * a, draws=50_000)
    for scope, sd in zip(SCOPES, (0.6, 0.8, 1.0), strict=True):
        found = audit[scope]
        assert found["distance_to_flip"] == pytest.approx(1.5 / sd, rel=1e-4)
        assert found["distance_to_band_change"] == pytest.approx(0.5 / sd, rel=1e-4)
        for key, known in [("flip", ndtr(-1.5 / sd)), ("band_change", 2 * ndtr(-0.5 / sd))]:
            error = found[f"{key}_probability_error"]
            assert error == pytest.approx(np.sqrt(known * (1 - known) / 50_000), rel=0.1)
            assert abs(found[f"{key}_probability"] - known) < 4 * error
        spread = found["spread"]
        assert spread["sd_error"] == pytest.approx(sd / np.sqrt(100_000), rel=0.05)
        assert abs(spread["sd"] - sd) < 4 * spread["sd_error"]
        low, error = spread["quantiles"]["p2.5"], spread["quantile_errors"]["p2.5"]
        assert abs(low - (1.5 - 1.96 * sd)) < 4 * error < 0.1
    sobol = audit["combined"]["sobol"]
    assert [sobol[name]["total"] for name in "xa"] == pytest.approx([0.36, 0.64], abs=0.005)
    assert [f["change_per_sd"] for f in audit["factors"]] == pytest.approx([0.6, -0.8])
    assert audit["factors"][0]["cliffs"]["flip"]["value"] == pytest.approx(-2.5, rel=1e-3)
    assert audit["figures"]["profile"]["cliffs"]["flip"] == pytest.approx(1.5 / 0.8)


def test_seheults_known_distance_and_flip_probability():
    inputs = {"control": 1.5182, "recovered": 1.5182, "sigma": 4e-5, "mu": 1.5182, "tau": 4e-3}
    found = ec.audit_evaluation(ec.evaluate_inputs("glass.seheult", inputs))["measurement"]
    assert found["distance_to_flip"] == pytest.approx(2.9186, rel=1e-3)
    assert found["flip_probability"] == pytest.approx(0.0035, abs=0.0006)


def withheld_where(log10_lr, rows):
    return ec.Outcome(log10_lr, withheld={"it is out of range": rows})


@pytest.mark.parametrize(
    ("function", "verdict", "words"),
    [
        (lambda x, a: 0.5 + x, "brittle", "favoured the other side in 3"),
        (
            lambda x, a: np.where(abs(x - 0.9) < 0.1, -1, 2),
            "brittle",
            "an error in one input of 0.8 ",
        ),
        (
            lambda x, a: np.where(np.hypot(x - 1.3, a - 1.3) < 0.3, -1, 2),
            "sensitive",
            "at most 1.1 t",
        ),
        (lambda x, a: np.where(abs(x - 1.5) + abs(a) < 0.01, -1, 2), "sensitive", "none of 2,000"),
        (lambda x, a: 8 + 2 * x, "sensitive", "at least 10 times weaker in 3"),
        (lambda x, a: withheld_where(3 + 0 * x, x > 0.5), "sensitive", "no likelihood ratio could"),
        (lambda x, a: 2.01 + x / 2, "robust", "same side in every trial with the inputs"),
        (lambda x, a: 2 + 9 * x.clip(min=0), "robust", "same side in every trial"),
        (lambda x, a: 2.2 + x, "robust", "same side in at least 98% of the trials"),
        (lambda x, a: -300 + 20 * x, "robust", "same side in every trial"),
        (lambda x, a: (3 + 9 * x).clip(max=2) + 0 * a, "brittle", "the other side in 3"),
        (lambda x, a: 0.1 + x, "neutral", "supports neither side"),
        (lambda x, a: x, "neutral", "one input of 0.3 times"),
        (lambda x, a: withheld_where(3 + x, x < 1), "withheld", "No likelihood ratio is given"),
    ],
)
def test_verdicts_and_their_sentences(function, verdict, words):
    audit = audit_of(function)
    assert audit["verdict"] == verdict
    assert audit["sentences"] == audit_sentences(audit)
    assert words in audit["sentences"][0]
    assert len(audit["sentences"]) <= 3
    assert verdict == "withheld" or "the model's default uncertainties" in text_of(audit)
    assert "not an error rate" in text_of(audit)
    for scope in SCOPES:
        missing = [key for key, value in audit[scope].items() if value is None]
        reasons = {key for key in missing if key.endswith(("_reason", "_cause", "_error", "_ci"))}
        assert all(audit[scope][f"{key}_reason"] for key in set(missing) - reasons)


def test_a_withheld_case_gives_the_chance_that_it_stays_so():
    found = audit_of(lambda x, a: withheld_where(3 + x, x < 1))["combined"]
    assert found["withheld_probability"] == pytest.approx(ndtr(1), abs=0.03)
    assert found["distance_to_withholding"] == pytest.approx(1, rel=1e-3)
    assert found["flip_probability"] is found["distance_to_flip"] is None


def test_a_withheld_lr_is_not_given_away():
    audit = audit_of(lambda x, a: withheld_where(7.77 + 0 * x, a < 1))
    assert audit["assumptions"]["spread"]
    assert "7.77" not in text_of(audit)
    assert [row["log10_lr"] for row in _side_by_side(audit)] == [None]


def test_a_bounded_lr_is_judged_as_stated_but_ranks_its_inputs_unbounded():
    def bounded(x, a):
        raw = 50 + 4 * x + 3 * a
        return ec.Outcome(raw.clip(max=2), raw_log10_lr=raw, bounded=raw > 2)

    audit = audit_of(bounded)
    assert audit["verdict"] == "robust"
    assert audit["combined"]["spread"]["sd"] == 0
    assert audit["combined"]["sobol"]["x"]["total"] == pytest.approx(0.64, abs=0.03)
    assert audit["combined"]["raw_spread"]["sd"] == pytest.approx(5, rel=0.05)
    assert "2.00 throughout" in text_of(audit)
    assert "held at a limit" in text_of(audit)


def test_an_lr_that_never_moves_has_no_indices_and_says_why():
    found = audit_of(lambda x, a: 2 + 0 * x)["combined"]
    assert found["sobol"] == {}
    assert "did not vary" in found["sobol_reason"]


def test_stated_uncertainties_replace_the_defaults():
    audit = audit_of(lambda x, a: 2 + x + a, {"x": {"sd": 0.5}, "a": {"sd": 0}})
    assert audit["combined"]["distance_to_flip"] == pytest.approx(4)
    assert audit["assumptions"]["verdict"] == "not assessed"
    assert audit["default_uncertainties"] == []
    assert "stated for this case" in audit["sentences"][-1]


def test_a_case_held_wholly_fixed_is_not_called_robust():
    audit = audit_of(lambda x, a: 2 + x, {"x": {"sd": 0}, "a": {"sd": 0}})
    assert audit["verdict"] == "not assessed"
    assert "nothing to vary" in text_of(audit)


def test_nan_in_some_draws_is_an_error_that_gives_the_inputs():
    with pytest.raises(ec.ModelError, match=r"NaN.*'x': [2-9]\.\d+"):
        audit_of(lambda x, a: np.where(x > 2, np.nan, 1 + a))


def test_seed_zero_repeats_like_any_other():
    first, again, other = (audit_of(lambda x, a: 1 + x * a, seed=seed) for seed in (0, 0, 1))
    assert first == again
    assert first["combined"]["spread"] != other["combined"]["spread"]


@pytest.mark.parametrize(
    "options", [{"draws": 0}, {"draws": 10**9}, {"draws": 1e3 + 0.5}, {"seed": -1}]
)
def test_senseless_options_are_refused(options):
    with pytest.raises(ec.InputError, match=next(iter(options))):
        audit_of(lambda x, a: x, **options)


@pytest.mark.parametrize(
    "model", [Shift(), Shares(), Spectral(), "glass.seheult", "glass.evett", "glass.walsh"]
)
def test_each_cliff_changes_the_conclusion_when_its_inputs_are_evaluated(model, tmp_path):
    path = ec.new_case(model, tmp_path)
    given = tomllib.loads(path.read_text())["evaluation"][0]["inputs"]
    given |= {"weights": tmp_path / "weights.csv"} if "weights" in given else {}
    case = ec.evaluate_inputs(model, given)
    audit = ec.audit_evaluation(case, draws=500)
    cliffs = [
        (change, audit[scope]["cliffs"][change])
        for scope in SCOPES
        for change in ("flip", "band_change")
        if audit[scope]["cliffs"][change]
    ]
    assert cliffs
    band = audit["combined"]["cliffs"]["band_change"]
    assert band["rounded_inputs"] or band["rounded_quantities"]
    for change, cliff in cliffs:
        there = ec.evaluate_inputs(model, given | cliff["inputs"]).log10_lr
        printed = there
        if typed := cliff["rounded_inputs"]:
            printed = ec.evaluate_inputs(model, given | {n: typed[n][1] for n in typed}).log10_lr
        elif cliff["rounded_quantities"]:
            rounded = ec.Quantities.of_case(cliff["rounded_quantities"])
            printed = case.prepared.run(case.prepared.quantities.replace(rounded)).log10_lr[0]
        assert there == pytest.approx(cliff["log10_lr"], abs=1e-8)
        judge = np.sign if change == "flip" else case.scale.signed_band
        assert judge(there) == judge(printed) != judge(case.log10_lr)
    for key in ("distance_to_flip", "distance_to_band_change"):
        alone = [audit[scope][key] for scope in SCOPES[:2] if audit[scope][key]]
        assert all(audit["combined"][key] <= distance + 1e-5 for distance in alone)


def test_rounding_goes_away_from_the_case_and_leaves_round_figures_alone():
    values, start = np.array([1.51844057, 0.30001, 5.0, 7.0]), np.array([1.518464, 0.2, 2.0, 7.0])
    assert rounded_outward(values, start, 3).tolist() == [1.5184405, 0.301, 5.0, 7.0]


def test_a_section_has_its_three_figures():
    audit = ec.audit_evaluation(evaluate_example(Shift()), draws=500)
    figures = [block for block in audit_blocks(audit) if isinstance(block, Figure)]
    assert [figure.png[1:4] for figure in figures] == [b"PNG"] * 3


def test_the_command_follows_the_laboratorys_rule(evidence, toys, tmp_path):
    case, lab = ec.new_case("toy.shift", tmp_path), tmp_path / "lab.toml"
    lab.write_text("[verdict]\nbrittle_within = 0.1\nsensitive_within = 0.2\nfold_change = 1000\n")
    assert "This conclusion is brittle" in evidence("audit", case, "--draws", 200).out
    out = tmp_path / "audit.md"
    run = evidence("audit", case, "--draws", 200, "--lab", lab, "--json", "--out", out)
    (result,) = run.json["evaluations"]
    assert result["audit"]["verdict"] == "robust"
    assert result["log10_lr"] == pytest.approx(1.5 / np.log(10))
    assert "This conclusion is robust" in out.read_text(encoding="utf-8")
    assert evidence("audit", case, "--out", out).code == 2


def test_the_written_audit_has_the_laboratorys_letterhead(evidence, toys, tmp_path):
    case, lab, out = ec.new_case("toy.shift", tmp_path), tmp_path / "lab.toml", tmp_path / "a.md"
    lab.write_text('name = "Northern Trace Unit"')
    assert evidence("audit", case, "--draws", 200, "--lab", lab, "--out", out).code == 0
    assert "Northern Trace Unit" in out.read_text(encoding="utf-8")


def test_an_lr_past_a_billion_is_drawn_where_it_lies():
    figures = audit_of(lambda x, a: 40 + 5 * x)["figures"]
    assert figures["histogram"]["case"] == figures["profile"]["case"][1] == 40
    assert np.ptp(figures["profile"]["log10_lr"]) > 20


def test_many_inputs_that_each_move_little_are_judged_by_their_draws():
    class Ball(Toy):
        @attrs.frozen
        class inputs:
            d: np.ndarray = ec.measurement("differences", ec.Vector(), ec.Normal(1.0))

        name = "toy.ball"

        def compute(self, q, fitted):
            return 2.5 - (q.d**2).sum(axis=1) / (2 * np.log(10))

    audit = ec.audit_evaluation(ec.evaluate_inputs(Ball(), {"d": [0.0] * 18}), draws=4000)
    known = chi2.sf(5 * np.log(10), 18)
    assert audit["combined"]["flip_probability"] == pytest.approx(known, abs=0.02)
    assert audit["combined"]["distance_to_flip"] > 3
    assert audit["verdict"] == "brittle"


@pytest.mark.parametrize("seed", range(8))
def test_a_jump_too_rare_for_the_sobol_points_still_lies_in_their_interval(seed):
    audit = audit_of(lambda x, a: 3 + 0.2 * a - 4 * (x > 2.6), draws=500, seed=seed)
    jump = 16 * ndtr(-2.6) * ndtr(2.6)
    for name, known in [("x", jump / (jump + 0.04)), ("a", 0.04 / (jump + 0.04))]:
        index = audit["combined"]["sobol"][name]
        assert index["total_ci"][0] < known < index["total_ci"][1]
        assert index["first_ci"][0] <= index["first"] <= index["total"]


def test_a_factor_cannot_be_a_setting():
    class Slipped(Shift):
        def factors(self, case):
            return [ec.Factor("shift", "setting", ec.Normal(1))]

    with pytest.raises(ec.ModelError, match="shift must have the role"):
        ec.evaluate_inputs(Slipped(), Shift.example)


def test_an_audit_loads_neither_of_scipys_slow_packages():
    program = (
        "import sys, evidence_core as ec; model = ec.installed().model('glass.seheult');"
        "ec.audit_evaluation(ec.evaluate_inputs(model, model.example), draws=200);"
        "sys.exit('scipy.stats' in sys.modules or 'scipy.optimize' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
