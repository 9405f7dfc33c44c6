"""Comparison samples, blanks and the least signal, in `predict`, in a case and in its audit."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import evidence_core as ec
from evidence_core.casework.specifications import reference_results, specification_results
from evidence_core.document import Figure
from evidence_core.json_values import to_json
from evidence_fire_debris import Settings, predict, train
from evidence_fire_debris.ensemble import assessment, controls
from evidence_fire_debris.model.examination import in_conflict
from evidence_fire_debris.simulation.libraries import demonstration_library
from evidence_fire_debris.spectra.tables import TABLE_IONS, unnamed
from fire.run_files import write_andi


def spectrum(kind, name):
    library = demonstration_library(kind)
    return library.spectra[library.names.index(name)]


GASOLINE, WOOD = spectrum("liquids", "regular gasoline 2"), spectrum("substrates", "oak 1")
# Like asphalt: a material that gives off what a distillate holds.
TARRY = 0.8 * spectrum("liquids", "diesel fuel 1") + 0.2 * WOOD


def table(signal=1e6, **spectra):
    rows = np.array(list(spectra.values()))
    rows = rows * np.random.default_rng(len(spectra)).lognormal(0, 0.04, rows.shape)
    frame = pd.DataFrame(rows, columns=[f"mz{ion}" for ion in TABLE_IONS])
    return frame.assign(sample=list(spectra), total_signal=signal)


def run_of(path, early, late, scale=1e5):
    """Ten scans of one spectrum and then ten of another."""
    rows = [early] * 10 + [late] * 10
    scans = [
        (1.0 + i, dict(zip(TABLE_IONS, scale * x + 1, strict=True))) for i, x in enumerate(rows)
    ]
    return write_andi(path, scans)


@pytest.fixture
def case(default_ensemble):
    return lambda **inputs: ec.evaluate_inputs(
        "fire.opinion", {"ensemble": default_ensemble, **inputs}
    )


def test_a_comparison_explains_a_substrate_that_looks_like_a_liquid(default_ensemble):
    samples = table(clean=TARRY, doused=TARRY + 2 * GASOLINE)
    assert predict(default_ensemble, samples).log10_lr[0] > 0.5
    answers = predict(default_ensemble, samples, comparison=table(control=TARRY), decide=True)
    assert answers.withheld[0] == assessment.SUSPECT_COMPARISON
    assert answers.decision.tolist() == ["", "liquid found"]


def test_a_clean_comparison_lets_the_lr_point_either_way(default_ensemble):
    samples = table(clean=WOOD, doused=WOOD + GASOLINE, noise=np.eye(131)[13] + np.eye(131)[120])
    answers = predict(default_ensemble, samples, comparison=table(control=WOOD), decide=True)
    assert answers.decision.tolist() == ["no liquid found", "liquid found", ""]
    assert answers.withheld[2] == assessment.UNEXPLAINED


def test_one_comparison_given_three_times_counts_once(default_ensemble):
    sample, control = table(a=WOOD + GASOLINE), table(control=WOOD)
    assert predict(default_ensemble, sample, comparison=[control] * 3).attrs["comparisons"] == 1


def test_repeat_runs_of_one_comparison_count_once(default_ensemble):
    sample, repeats = table(a=WOOD + GASOLINE), table(a=WOOD, b=WOOD, c=WOOD)
    others = table(**{x: spectrum("substrates", x) for x in ("oak 1", "oak 2", "oak 3")})
    answers = (predict(default_ensemble, sample, comparison=x) for x in (repeats, others))
    assert [one.attrs["comparisons"] for one in answers] == [1, 3]


def test_the_order_of_comparisons_does_not_change_their_count():
    # Each of the first three lies 0.1 from the next, and the last lies far from them all.
    angles = np.array([0.2, 0.3, 0.4, 1.2])
    rows = np.column_stack([np.cos(angles), np.sin(angles)]) ** 2
    for order in permutations(rows):
        assert controls.Controls(unnamed((43, 91), np.array(order))).distinct_comparisons == 2


def test_an_audits_noise_does_not_part_a_sample_from_its_own_spectrum(case):
    same = table(a=WOOD)
    audit = ec.audit_evaluation(case(sample=same, comparison=same), draws=100, jobs=1)
    assert audit["measurement"]["withheld_probability"] == 1


def test_too_few_ions_give_no_lr(default_ensemble):
    sample = table(a=WOOD + GASOLINE)[[f"mz{ion}" for ion in default_ensemble.ions]]
    assert predict(default_ensemble, sample).withheld[0] == assessment.TOO_FEW_IONS


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"blank": table(1.5e6, blank=WOOD)}, controls.NOT_ABOVE_BLANK),
        ({"blank": [table(10, a=WOOD), table(2e6, b=WOOD)]}, controls.NOT_ABOVE_BLANK),
        ({"blank": table(4e5, blank=GASOLINE)}, controls.LIKE_THE_BLANK),
        ({"blank": table(1e3, blank=GASOLINE)}, ""),
        ({"blank": table(1e8, blank=np.eye(131)[2] + 1e-6)}, ""),
        ({"least_signal": 2e6}, controls.UNDER_LEAST_SIGNAL),
        ({"least_signal": 1e6}, ""),
    ],
)
def test_a_sample_must_stand_above_its_blank_and_the_least_signal(
    default_ensemble, case, given, reason
):
    sample = table(a=0.3 * WOOD + GASOLINE)
    assert predict(default_ensemble, sample, **given).withheld[0] == reason
    evaluation = case(sample=sample, **given)
    assert (evaluation.log10_lr is None) == bool(reason)
    assert (evaluation.model.stress(evaluation.prepared) is None) == bool(reason)


@pytest.mark.parametrize(
    ("sample", "given"),
    [
        (GASOLINE, {"blank": table(1.5e6, blank=WOOD)}),
        (GASOLINE, {"blank": table(4e5, blank=GASOLINE)}),
        (GASOLINE, {"least_signal": 2e6, "comparison": table(b=WOOD)}),
        (TARRY, {"comparison": table(control=TARRY)}),
        (np.eye(131)[13] + np.eye(131)[61], {}),
    ],
)
def test_a_withheld_result_leaves_no_number_that_could_be_taken_for_one(
    default_ensemble, sample, given
):
    examiner = {"belief": 0.5, "disbelief": 0.1, "uncertainty": 0.4}
    inputs = {"sample": table(a=sample), "examiner_opinion": examiner, **given}
    evaluation = ec.evaluate_inputs("fire.opinion", {"ensemble": default_ensemble, **inputs})
    recorded = json.loads(to_json(evaluation))
    assert evaluation.withheld and recorded["details"]["opinion_set_aside"]
    assert evaluation.opinion_statement is None
    assert "consensus" not in " ".join(recorded["notes"])
    assert evaluation.model.stress(evaluation.prepared) is None
    blocks = [*evaluation.model.findings_section(recorded), *evaluation.model.section(recorded)]
    own = repr(blocks).split("How fire debris is weighed")[0]
    assert "Total ion spectrum" in own
    for word in ("belief", "score", "probability", "lean", "triangle", "drove", "gasoline"):
        assert word not in own
    assert "kept in this report's record" in own and "not an outlier" not in own


def test_the_defence_is_told_of_a_withheld_result_in_its_favour_and_a_doubtful_comparison(case):
    def notes(sample, control):
        both = table(a=sample, b=control)
        return " ".join(case(sample=both[:1], comparison=both[1:]).to_dict()["notes"])

    assert "withheld favoured the absence" in notes(TARRY, TARRY)
    assert "comparison sample itself looks" in notes(TARRY + 2 * GASOLINE, TARRY)
    assert not notes(WOOD + 2 * GASOLINE, WOOD) and not notes(WOOD, WOOD)


@pytest.mark.parametrize("blank", [GASOLINE, WOOD, np.eye(131)[2] + 1e-3])
def test_a_contaminated_blank_is_disclosed_though_the_sample_stands_above_it(case, blank):
    evaluation = case(sample=table(a=0.3 * WOOD + GASOLINE), blank=table(1e3, b=blank))
    assert evaluation.log10_lr > 0
    assert ("blank itself looks" in " ".join(evaluation.to_dict()["notes"])) == (blank is GASOLINE)


def test_a_control_that_covers_other_minutes_is_pointed_out(case, tmp_path):
    sample = run_of(tmp_path / "a.cdf", GASOLINE, WOOD)
    scan = dict(zip(TABLE_IONS, 1e5 * WOOD + 1, strict=True))
    longer = write_andi(tmp_path / "c.cdf", [(1.0 + minute, scan) for minute in range(35)])
    (note,) = case(sample=sample, comparison=longer).to_dict()["notes"]
    assert "covers 1.0 to 35.0 minutes and the sample 1.0 to 20.0." in note
    assert not case(sample=sample, comparison=longer, end=20).to_dict()["notes"]


def test_the_findings_do_not_say_that_liquids_improved_a_fit_which_used_none(case):
    sample = table(a=WOOD)
    # Each ion errs one way in one comparison and the other way in the other, so they fit exactly.
    ions, errors = sample.filter(like="mz"), 0.01 * (-1) ** np.arange(len(TABLE_IONS))
    compared = pd.concat([ions * (1 + errors), ions * (1 - errors)])
    evaluation = case(sample=sample, comparison=compared)
    text = evaluation.model.findings_section(json.loads(to_json(evaluation)))[0].text
    assert "did not improve the fit. That is more usual in debris without" in text


def test_a_chromatograms_caption_says_what_cannot_be_seen_and_what_was_left_out(case, tmp_path):
    sample = run_of(tmp_path / "a.cdf", GASOLINE, WOOD)

    def caption(scale, **window):
        control = run_of(tmp_path / f"{scale}.cdf", WOOD, WOOD, scale)
        evaluation = case(sample=sample, comparison=control, **window)
        return evaluation.model.findings_section(json.loads(to_json(evaluation)))[1].caption

    assert caption(1e5) == "Chromatogram of “a” and its controls, on one scale."
    assert caption(1e8, start=3).endswith(
        "too weak to be seen on this scale. Only the part from 3.00 to 20.00 minutes was used."
    )


def test_an_ensemble_with_no_validation_offers_its_opinion_unless_the_sample_is_unfit(
    training_spectra,
):
    ensemble = train(training_spectra, settings=Settings(learner="lda", members=5))

    def set_aside(**given):
        inputs = {"ensemble": ensemble, "sample": table(a=GASOLINE), **given}
        return ec.evaluate_inputs("fire.opinion", inputs).to_dict()["details"]["opinion_set_aside"]

    assert not set_aside()
    assert set_aside(least_signal=2e6) and set_aside(blank=table(4e5, blank=GASOLINE))


def test_a_substrate_that_looks_like_a_liquid_does_not_lift_a_sample_above_its_blank(
    default_ensemble,
):
    sample, blank = table(a=TARRY + 0.6 * GASOLINE), table(2e5, blank=GASOLINE)
    assert predict(default_ensemble, sample, comparison=table(b=TARRY)).log10_lr[0] > 0
    answers = predict(default_ensemble, sample, comparison=table(b=TARRY), blank=blank)
    assert answers.withheld[0] == controls.LIKE_THE_BLANK


def test_a_blank_needs_the_absolute_signal_and_a_batch_keeps_the_least(default_ensemble):
    samples = table([10, 1e6], a=GASOLINE, b=GASOLINE)
    with pytest.raises(ec.InputError, match="total_signal"):
        predict(default_ensemble, samples.drop(columns="total_signal"), blank=table(b=WOOD))
    with pytest.raises(ec.InputError, match="lacks most"):
        predict(default_ensemble, samples, blank=table(b=WOOD)[["mz43", "total_signal"]])
    rows = ec.batch(
        "fire.opinion", samples, inputs={"ensemble": default_ensemble, "least_signal": 99}
    )
    assert rows.log10_lr.isna().tolist() == [True, False]
    with pytest.raises(ec.InputError, match="fire predict"):
        ec.batch(
            "fire.opinion", samples, inputs={"ensemble": default_ensemble, "blank": table(b=WOOD)}
        )


def test_the_command_takes_runs_and_gives_what_a_case_gives(evidence, default_file, case, tmp_path):
    sample, control = (
        run_of(tmp_path / "a.cdf", GASOLINE, WOOD),
        run_of(tmp_path / "c.cdf", WOOD, WOOD),
    )
    blank = run_of(tmp_path / "b.cdf", WOOD, WOOD, 100)
    options = "--comparison", control, "--blank", blank, "--out", tmp_path / "o.csv", "--json"
    rows = evidence("fire", "predict", default_file, sample, blank, *options).json["predictions"]
    assert [row["sample"] for row in rows] == ["a", "b"]
    assert rows[1]["withheld"] == controls.NOT_ABOVE_BLANK
    evaluation = case(sample=sample, comparison=[control], blank=blank)
    assert evaluation.log10_lr == pytest.approx(rows[0]["log10_lr"]) and evaluation.log10_lr > 0.5
    recorded = json.loads(to_json(evaluation))
    text, picture = evaluation.model.findings_section(recorded)
    assert "comparison sample “c”" in text.text and "times that of the blank “b”" in text.text
    assert isinstance(picture, Figure) and "its controls" in picture.caption


def test_evaporation_does_not_take_the_substrates_own_score_for_the_liquids(case, tmp_path):
    sample, control = (
        run_of(tmp_path / "a.cdf", GASOLINE * 3, TARRY),
        run_of(tmp_path / "c.cdf", WOOD, TARRY),
    )
    for given in ({}, {"comparison": control}):
        evaluation = case(sample=sample, **given)
        assert evaluation.log10_lr > 0.5
        # The gasoline is the first three quarters of the signal.
        assert 0 < evaluation.model.stress(evaluation.prepared)["evaporation"]["holds_to"] < 0.74


def test_specifications_and_resampling_refit_the_calibration(case, default_ensemble):
    compared = table(one=WOOD, two=spectrum("substrates", "oak 2"))
    sample = table(a=WOOD + 0.25 * GASOLINE)
    evaluation = case(sample=sample, comparison=compared)
    others = {label: x.log10_lr[0] for label, x in specification_results(evaluation.prepared)}
    assert len(others) == 4 and np.isfinite(list(others.values())).all()
    alone = predict(default_ensemble, sample, comparison=compared[1:]).log10_lr[0]
    assert others["the comparison sample “one” left out"] == pytest.approx(alone)
    drawn = [x.log10_lr[0] for x in reference_results(evaluation.prepared, 40, seed=0)]
    assert min(drawn) < evaluation.log10_lr < max(drawn) and len(set(drawn)) > 10


@pytest.mark.parametrize(
    ("examiner", "conflict"),
    [((0.05, 0.85, 0.1), True), ((0.6, 0.1, 0.3), False), ((0.0, 0.1, 0.9), False)],
)
def test_conflict_needs_opposite_leanings_that_are_both_held_with_some_certainty(
    examiner, conflict
):
    assert in_conflict(ec.Opinion(0.95, 0.04, 0.01), ec.Opinion(*examiner)) == conflict


def test_a_conflicting_examiner_is_flagged_and_not_averaged(case):
    against = {"belief": 0.05, "disbelief": 0.85, "uncertainty": 0.1}
    result = case(sample=table(a=GASOLINE), examiner_opinion=against).to_dict()
    assert result["details"]["consensus"] is None and "conflicts" in result["notes"][0]


def test_the_composed_case(shared, default_file):
    def exhibit(name):
        return shared / f"data/fire/exhibits/{name}.cdf"

    samples = [exhibit(name) for name in ("strong", "none", "trace")]
    answers = predict(
        default_file, samples, comparison=exhibit("comparison"), blank=exhibit("blank"), decide=True
    )
    assert answers.decision.tolist() == ["liquid found", "no liquid found", ""]
    assert answers.withheld[2] == controls.NOT_ABOVE_BLANK
