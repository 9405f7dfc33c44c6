import json

import numpy as np
import pytest

from evidence_core import InputError, batch, evaluate_inputs
from evidence_core.brittleness.audit.auditing import audit_evaluation
from evidence_core.document.blocks import Figure
from evidence_core.json_values import to_json
from evidence_fire_debris.ensemble.prediction import predict
from evidence_fire_debris.model.opinion import FireOpinion


@pytest.fixture(scope="module")
def answers(lda_ensemble, validation_spectra):
    return predict(lda_ensemble, validation_spectra, decide=True)


@pytest.fixture(scope="module")
def middle_row(answers):
    """A sample on an inner segment of the hull."""
    inner = answers.log10_lr.between(answers.log10_lr.min(), answers.log10_lr.max(), "neither")
    return int(answers.score[inner].idxmax())


@pytest.fixture(scope="module")
def case(fire_files, validation_spectra):
    def case(row, uncertainty=None, **inputs):
        sample = {
            "file": fire_files / "validation.csv",
            "where": {"sample": validation_spectra.samples[row]},
        }
        given = {"ensemble": fire_files / "lda.npz", "sample": sample} | inputs
        return evaluate_inputs("fire.opinion", given, uncertainty=uncertainty)

    return case


def section(evaluation):
    return evaluation.model.section(json.loads(to_json(evaluation)))


def test_the_example_runs_and_is_marked(evidence, tmp_path):
    assert evidence("new", "fire.opinion", tmp_path).code == 0
    (result,) = evidence("evaluate", tmp_path / "case.toml", "--json").json["evaluations"]
    assert result["log10_lr"] > 1
    assert result["marks"][0].startswith("NOT FOR CASEWORK")
    assert "not the probability" in result["opinion_statement"]
    assert result["details"]["decision"] is None


def test_a_case_gives_what_predict_gives_and_shows_both_factors(case, answers, middle_row):
    evaluation, expected = case(middle_row), answers.iloc[middle_row]
    assert evaluation.log10_lr == pytest.approx(expected.log10_lr)
    assert evaluation.raw_log10_lr == pytest.approx(expected.score)
    assert evaluation.opinion.uncertainty == pytest.approx(expected.uncertainty)
    assert not evaluation.bounded
    factors = evaluation.to_dict()["details"]["factors"]
    product = factors["hull_slope"] * factors["eligibility_factor"]
    assert product == pytest.approx(10**evaluation.log10_lr)
    terms = evaluation.terms
    slope = terms["hull_segment_rise"] / terms["hull_segment_run"]
    assert slope * terms["eligibility_factor"] == pytest.approx(product)
    assert case(int(answers.score[answers.withheld == ""].idxmax())).bounded


def test_a_batch_gives_what_predict_gives(lda_ensemble, validation_spectra, answers):
    rows = batch("fire.opinion", validation_spectra.to_frame(), inputs={"ensemble": lda_ensemble})
    np.testing.assert_array_equal(rows.log10_lr, answers.log10_lr)
    assert rows.withheld.tolist() == answers.withheld.tolist()


def test_an_uncertain_sample_has_an_opinion_but_no_lr_and_no_decision(case, answers):
    evaluation = case(int(answers.uncertainty[~answers.outlier].idxmax()), decide=True)
    result = evaluation.to_dict()
    assert (result["log10_lr"], result["details"]["decision"]) == (None, None)
    assert "above the limit of 0.1" in result["statement"]
    assert result["opinion"]["uncertainty"] > 0.1
    assert "none is given" in result["notes"][0]
    assert "which is above the limit" in str(section(evaluation))
    assert evaluation.opinion_statement is None


def test_a_decision_and_the_examiners_opinion_appear_on_request(case, answers, middle_row):
    own = {"belief": 0.6, "disbelief": 0.1, "uncertainty": 0.3}
    evaluation = case(middle_row, decide=True, examiner_opinion=own)
    result, expected = evaluation.to_dict(), answers.iloc[middle_row]
    assert evaluation.log10_lr == pytest.approx(expected.log10_lr)
    assert result["details"]["decision"] == expected.decision
    assert "of those that held none" in result["notes"][0]
    belief, uncertainty = expected.belief, expected.uncertainty
    consensus = result["details"]["consensus"]
    assert consensus["belief"] == pytest.approx(
        (belief * 0.3 + 0.6 * uncertainty) / (uncertainty + 0.3)
    )
    assert consensus["uncertainty"] == pytest.approx(2 * uncertainty * 0.3 / (uncertainty + 0.3))
    blocks = section(evaluation)
    captions = " ".join(block.caption for block in blocks if isinstance(block, Figure))
    for words in ("triangle", "fitted beta", "convex hull"):
        assert words in captions
    assert "Consensus" in str(blocks) and "eligibility factor" in str(blocks)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"examiner_opinion": {"belief": 0.6, "disbelief": 0.3, "uncertainty": 0.3}}, "sum to 1"),
        ({"examiner_opinion": {"belief": 0.6}}, "missing"),
        ({"start": 2.3}, "`sample` is a table"),
    ],
)
def test_inputs_that_make_no_sense_are_refused(case, inputs, message):
    with pytest.raises(InputError, match=message):
        case(0, **inputs)


def test_a_sample_is_one_spectrum_with_every_ion_needed(case, validation_spectra):
    frame = validation_spectra.to_frame()
    with pytest.raises(InputError, match="300 rows"):
        case(0, sample=frame)
    with pytest.raises(InputError, match="--without-ions 91"):
        case(0, sample=frame[:1].drop(columns="mz91"))


def test_noise_and_tilt_move_the_spectrum_as_described(case, lda_ensemble, middle_row):
    prepared = case(middle_row).prepared
    noise, tilt = prepared.factors
    base, ions = prepared.quantities.spectrum[0], prepared.quantities.spectrum_mz[0]
    scores = np.zeros((2, noise.dimensions + 1))
    scores[0, lda_ensemble.ions.index(91)], scores[1, -1] = 2, 1
    noisy, tilted = prepared.perturbed([noise, tilt], scores).spectrum
    np.testing.assert_allclose(noisy, base * np.where(ions == 91, 1.1, 1))
    np.testing.assert_allclose(tilted, base * 1.15 ** ((ions - 30) / 130))


def test_the_audit_follows_the_stated_noise_and_adds_dilution(case, middle_row):
    def audit(noise):
        uncertainty = {"ion_noise": {"relative": noise}, "mass_tilt": {"sd": 0}}
        return audit_evaluation(case(middle_row, uncertainty), draws=200)

    calm, rough = audit(1e-6), audit(0.5)
    assert calm["combined"]["flip_probability"] == 0 < rough["combined"]["flip_probability"]
    assert "share" in calm["stress"]["sentences"][0]


def test_a_run_is_cut_to_its_window_or_refused(shared, lda_ensemble):
    def evaluate(run, **window):
        inputs = {"ensemble": lda_ensemble, "sample": shared / "data/fire/runs" / run, **window}
        return evaluate_inputs("fire.opinion", inputs)

    expected = predict(lda_ensemble, shared / "data/fire/measured_tis.csv").score[0]
    assert evaluate("gasoline.cdf", start=2.3, end=25).raw_log10_lr == pytest.approx(
        expected, abs=0.05
    )
    with pytest.raises(InputError, match="solvent"):
        evaluate("gasoline.cdf")
    with pytest.raises(InputError, match="--without-ions 31"):
        evaluate("reaction_mixture.D", keep_solvent=True)


def test_a_projected_probability_is_never_printed_as_certainty(case, answers):
    assert answers.projected_probability.max() > 0.995
    blocks = section(case(int(answers.projected_probability.idxmax())))
    (text,) = (b.text for b in blocks if "projected probability is" in getattr(b, "text", ""))
    assert "1.00" not in text and "is not the probability that a liquid was present" in text


def test_air_in_a_sample_changes_neither_its_lr_nor_its_picture(lda_ensemble, validation_spectra):
    clean = validation_spectra.take([0]).to_frame()
    one, other = (
        evaluate_inputs("fire.opinion", {"ensemble": lda_ensemble, "sample": sample}).to_dict()
        for sample in (clean, clean.assign(mz28=80.0))
    )
    assert one["log10_lr"] == pytest.approx(other["log10_lr"])
    assert one["details"]["explanation"]["spectrum"] == other["details"]["explanation"]["spectrum"]
    assert one["marks"] == list(FireOpinion().marks({"ensemble": lda_ensemble}))
