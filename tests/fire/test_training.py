import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from evidence_core import InputError
from evidence_core.files import sha256_of
from evidence_fire_debris.ensemble import assessment, prediction
from evidence_fire_debris.ensemble.prediction import predict
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.ensemble.storage import save_ensemble
from evidence_fire_debris.simulation.debris import simulate
from evidence_fire_debris.training.fitting import Running
from evidence_fire_debris.training.train import train
from fire.run_files import write_andi

QUICK = Settings(learner="lda", members=10, calibrate_on="familiar")


def with_origin(spectra, origin):
    return attrs.evolve(spectra, columns={**spectra.columns, "origin": (origin,) * len(spectra)})


def test_the_stored_results_are_those_of_the_validation_set(
    lda_ensemble, validation_spectra, fire_files
):
    answers = predict(lda_ensemble, validation_spectra)
    given, labels = (answers.withheld == "").to_numpy(), validation_spectra.labels
    results = lda_ensemble.validation
    assert results["auc"] == pytest.approx(roc_auc_score(labels[given], answers.score[given]))
    assert results["auc"] > 0.75
    assert results["cllr_min"] < results["cllr"] < 1
    assert results["rates"]["liquid"]["withheld"] == pytest.approx(1 - given[labels].mean())
    assert [answers.log10_lr.min(), answers.log10_lr.max()] == results["elub"]
    assert lda_ensemble.training_data.sha256 == sha256_of(fire_files / "training.csv")


def test_only_an_eligible_sample_that_is_no_outlier_gets_an_lr_and_a_decision(
    lda_ensemble, validation_spectra
):
    answers = predict(lda_ensemble, validation_spectra, decide=True)
    assert (answers.eligible == (answers.uncertainty <= 0.1)).all()
    given = answers.eligible & ~answers.outlier
    assert 0 < given.mean() < 1
    for column in (answers.log10_lr.notna(), answers.withheld == "", answers.decision != ""):
        assert (column == given).all()
    found = answers.score[given] >= lda_ensemble.calibration.threshold.score
    found &= answers.log10_lr[given] >= np.log10(2)
    assert ((answers.decision[given] == "liquid found") == found).all()
    assert "decision" not in predict(lda_ensemble, validation_spectra)


def test_an_outlier_keeps_its_opinion_and_has_an_lr_only_on_request(lda_ensemble):
    lenient = attrs.evolve(lda_ensemble, settings=attrs.evolve(QUICK, max_uncertainty=1))
    table = pd.DataFrame([np.ones(131), np.eye(131)[3]], columns=range(30, 161))
    answers = predict(lenient, table)
    assert answers.withheld.tolist() == [assessment.OUTLIER, assessment.NO_SIGNAL]
    assert answers.uncertainty.notna().all() and answers.log10_lr.isna().all()
    allowed = predict(lenient, table, allow_outliers=True)
    assert allowed.log10_lr.notna().tolist() == [True, False]
    assert allowed.outlier.all()


def test_answers_depend_on_neither_scale_nor_order_nor_batch(
    lda_ensemble, validation_spectra, monkeypatch
):
    expected = predict(lda_ensemble, validation_spectra)
    frame = validation_spectra.to_frame().filter(regex="^mz").iloc[:, ::-1] * 9e5
    monkeypatch.setattr(prediction, "_BATCH_CELLS", 2000)
    again = predict(lda_ensemble, frame.rename(columns=lambda name: name.replace("mz", "X")))
    pd.testing.assert_frame_equal(again.iloc[:, 1:], expected.iloc[:, 1:])


def test_validation_data_has_no_part_in_the_opinions(training_spectra, validation_spectra):
    unvalidated = train(training_spectra, settings=QUICK)
    alone = predict(unvalidated, validation_spectra, decide=True)
    validated = predict(train(training_spectra, validation_spectra, QUICK), validation_spectra)
    assert alone.score.tolist() == validated.score.tolist()
    assert alone.log10_lr.isna().all() and (alone.decision == "").all()
    assert set(alone.withheld[~alone.outlier]) == {assessment.NOT_VALIDATED}


def test_too_few_eligible_samples_give_no_lrs(training_spectra, validation_spectra):
    settings = attrs.evolve(QUICK, max_uncertainty=1e-8)
    ensemble = train(training_spectra, validation_spectra, settings)
    assert ensemble.validation["rates"]["none"]["withheld"] == 1
    assert assessment.TOO_FEW_ANSWERED in set(predict(ensemble, validation_spectra).withheld)


def test_training_rows_never_calibrate(training_spectra, validation_spectra):
    with pytest.raises(InputError, match="also in the training table"):
        train(training_spectra, training_spectra, QUICK)
    mixed = pd.concat([validation_spectra.to_frame(), training_spectra.to_frame()[:7]])
    ensemble = train(training_spectra, mixed.drop(columns="part"), QUICK)
    assert ensemble.validation_data.rows == len(validation_spectra)
    assert "in the training table: 7." in ensemble.notes[-1]


@pytest.mark.parametrize(
    ("trained_on", "validated_on", "causes"),
    [
        ("demonstration", "", ["demonstration library"]),
        ("simulated", "simulated", ["validated on simulated data"]),
        ("simulated", "", []),
    ],
)
def test_marks_follow_the_datas_origin(
    training_spectra, validation_spectra, trained_on, validated_on, causes
):
    tables = (
        with_origin(training_spectra, trained_on),
        with_origin(validation_spectra, validated_on),
    )
    *marks, familiar = train(*tables, QUICK).marks
    assert "familiar substrates only" in familiar
    assert len(marks) == len(causes)
    for mark, cause in zip(marks, causes, strict=True):
        assert mark.startswith("NOT FOR CASEWORK") and mark.endswith(cause)


def test_any_classifier_can_be_the_member_but_is_not_saved(
    training_spectra, validation_spectra, tmp_path
):
    settings = Settings(learner=GaussianNB(), members=5, max_uncertainty=1, calibrate_on="familiar")
    ensemble = train(training_spectra, validation_spectra, settings)
    assert ensemble.validation["auc"] > 0.6
    with pytest.raises(InputError, match="pickle"):
        save_ensemble(ensemble, tmp_path / "e.npz")
    with pytest.raises(InputError, match="pickle"):
        running = Running(progress=lambda *_: pytest.fail("it trained first"))
        train(training_spectra, settings=settings, running=running, out=tmp_path / "e.npz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "wrong",
    [
        {"learner": "forest"},
        {"members": 1},
        {"trees": 0},
        {"max_uncertainty": 0},
        {"max_uncertainty": float("nan")},
        {"max_fpr": 1},
        {"calibrate_on": "all"},
    ],
)
def test_settings_out_of_range_are_refused(wrong):
    with pytest.raises(InputError):
        Settings(**wrong)


def test_predictions_depend_on_neither_batches_nor_threads(
    default_ensemble, validation_spectra, monkeypatch
):
    whole, calls = predict(default_ensemble, validation_spectra, jobs=1), []
    monkeypatch.setattr(prediction, "_BATCH_ROWS", 128)
    parts = predict(
        default_ensemble, validation_spectra, jobs=2, advance=lambda *step: calls.append(step)
    )
    pd.testing.assert_frame_equal(parts, whole, rtol=1e-9)
    # Reading is the first half, and the batches of 128, 128 and 44 rows are the second.
    assert calls == [(500, 1000), (713, 1000), (927, 1000), (1000, 1000)]


def test_predict_shows_progress_through_a_folder_of_runs(default_ensemble, tmp_path):
    scan, calls = dict.fromkeys(range(30, 161), 5), []
    for name in "ab":
        write_andi(tmp_path / f"{name}.cdf", [(1.0 + minute, scan) for minute in range(9)])
    predict(default_ensemble, tmp_path, advance=lambda done, total: calls.append(done / total))
    assert calls == [0.25, 0.5, 0.75, 1]


def test_progress_rises_to_its_total(training_spectra, validation_spectra):
    trained, mixed = [], []
    running = Running(progress=lambda *step: trained.append(step))
    settings = Settings(learner="lda", members=4, classes=True)
    train(training_spectra, validation_spectra, settings, running=running)
    simulate(2500, advance=lambda *step: mixed.append(step))
    for steps in (trained, mixed):
        done, totals = zip(*steps, strict=True)
        assert list(done) == sorted(done) and set(totals) == {done[-1]} and done[-2] < done[-1]


def test_predict_repeats_the_note_on_a_dominant_peak(default_ensemble, tmp_path):
    scan = dict.fromkeys(range(30, 161), 5)
    for name, peak in (("even", scan), ("spiked", scan | {98: 1e6})):
        write_andi(
            tmp_path / f"{name}.cdf", [(1.0 + n, peak if n == 4 else scan) for n in range(9)]
        )
    even, spiked = predict(default_ensemble, tmp_path)["note"]
    assert not even and "internal standard" in spiked


def test_one_comparison_at_three_scales_is_one(default_ensemble, validation_spectra):
    clean = validation_spectra.take(~validation_spectra.labels).take([0] * 3)
    scaled = attrs.evolve(clean, intensities=clean.intensities * [[1], [100], [999]])
    answers = predict(default_ensemble, validation_spectra.take([0]), comparison=scaled)
    assert answers.attrs["comparisons"] == 1


def test_a_sample_is_not_cleared_by_comparison_with_itself(default_ensemble, validation_spectra):
    liquids = validation_spectra.take(validation_spectra.labels).take(range(20))
    compared = attrs.evolve(liquids, intensities=999 * liquids.intensities).take(range(10))
    withheld = predict(default_ensemble, liquids, comparison=compared)["withheld"]
    assert list(withheld.str.contains("own spectrum")) == [True] * 10 + [False] * 10
