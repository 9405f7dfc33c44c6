import json

import attrs
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from evidence_core.errors import InputError
from evidence_fire_debris.ensemble import outliers
from evidence_fire_debris.ensemble.outliers import OutlierCheck, fit_outlier_check
from evidence_fire_debris.ensemble.prediction import predict
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.simulation.debris import simulate_spectra
from evidence_fire_debris.spectra.reading import read_spectra
from evidence_fire_debris.spectra.tables import TABLE_IONS, unnamed
from evidence_fire_debris.training.train import train

COMPARED = [ion for ion in TABLE_IONS if ion not in (32, 40, 44, 76)]


@pytest.fixture(scope="module")
def training():
    return simulate_spectra(600, part="training")


@pytest.fixture(scope="module")
def check(training):
    return fit_outlier_check(training)


@pytest.fixture(scope="module")
def unseen():
    return simulate_spectra(400, part="validation")


def distances(a, b, ions=COMPARED):
    return cdist(*(np.sqrt(x / x.sum(axis=1, keepdims=True)) for x in (a.at(ions), b.at(ions))))


def test_scores_are_distances_to_the_nearest_training_spectrum(training, check, unseen):
    expected = distances(unseen, training).min(axis=1)
    np.testing.assert_allclose(check.scores(unseen) * check.limits.threshold, expected, atol=0.005)


def test_the_threshold_leaves_out_every_shared_ingredient(training, check):
    cells = zip(training.column("liquid"), training.column("substrates"), strict=True)
    made_of = [{liquid, *mixture.split(";")} - {""} for liquid, mixture in cells]
    related = np.array([[bool(a & b) for b in made_of] for a in made_of])
    held_out = np.where(related, np.inf, distances(training, training)).min(axis=1)
    assert check.limits.split_by == "ingredients"
    assert check.limits.threshold == pytest.approx(np.sort(held_out)[594], abs=0.005)


@pytest.mark.parametrize("columns", [{}, {"substrates": ("pine",) * 1200}])
def test_without_ingredients_rows_are_left_out_with_their_copies(training, columns):
    twice = attrs.evolve(training.take(np.arange(1200) % 600), columns=columns)
    alone = np.sort(distances(training, training), axis=1)[:, 1]
    check = fit_outlier_check(twice)
    assert check.limits.split_by == "rows"
    assert check.limits.threshold == pytest.approx(np.sort(alone)[594], abs=0.005)


def test_scores_ignore_scale_air_and_batch(check, unseen):
    scores = check.scores(unseen)
    changed = unseen.intensities * np.logspace(-200, 200, len(unseen))[:, None]
    changed[:, TABLE_IONS.index(32)] *= 50
    np.testing.assert_allclose(check.scores(unnamed(TABLE_IONS, changed)), scores, atol=1e-6)
    np.testing.assert_allclose(check.scores(unseen.take([7])), scores[7], atol=1e-9)


def test_missing_ions_get_a_threshold_of_their_own(training, check, unseen):
    ions = tuple(range(50, 130))
    refitted = fit_outlier_check(training, without=set(TABLE_IONS) - set(ions))
    fewer = unnamed(ions, unseen.at(ions))
    assert abs(refitted.limits.threshold - check.limits.threshold) > 0.01
    np.testing.assert_allclose(check.scores(fewer), refitted.scores(unseen), atol=0.02)


def nonsense(training):
    rng = np.random.default_rng(0)
    singles = np.delete(np.eye(131), training.intensities.argmax(axis=1), axis=0)
    return unnamed(TABLE_IONS, np.vstack([np.ones(131), rng.random((200, 131)), singles]))


def test_nonsense_is_withheld_and_unseen_debris_is_not(training, check, unseen):
    assert (check.scores(nonsense(training)) > 1).all()
    assert check.scores(unnamed(TABLE_IONS, np.zeros(131)))[0] > 1
    assert (check.scores(unseen) > 1).mean() < 0.05


def test_noise_is_withheld_however_wide_odd_substrates_make_the_threshold(training):
    odd = training.intensities.copy()
    odd[:20] = np.eye(131)[100:120]
    check = fit_outlier_check(attrs.evolve(training, intensities=odd))
    noise = nonsense(training).take(slice(201))
    assert distances(noise, training).min(axis=1).max() < check.limits.threshold
    assert (check.scores(noise) > 1).all()


def test_false_alarms_stay_rare_where_the_training_spectra_are_nearly_flat(training):
    rng = np.random.default_rng(0)
    flat = attrs.evolve(training, intensities=rng.uniform(1, 2, (600, 131)), columns={})
    scores = fit_outlier_check(flat).scores(unnamed(TABLE_IONS, rng.uniform(1, 2, (2000, 131))))
    assert 0 < (scores > 1).mean() < 0.03


def test_an_outlier_keeps_its_opinion_and_loses_its_lr_and_decision(training, unseen):
    ensemble = train(
        training,
        unseen,
        Settings(learner="lda", members=20, max_uncertainty=1, calibrate_on="familiar"),
    )
    flat = unnamed(TABLE_IONS, np.ones(131))
    answer = predict(ensemble, flat, decide=True).iloc[0]
    assert answer["belief"] + answer["disbelief"] + answer["uncertainty"] == pytest.approx(1)
    assert (np.isnan(answer["log10_lr"]), answer["decision"]) == (True, "")
    assert "outlier" in answer["withheld"]


def test_stored_parts_give_the_same_check(training, check, unseen):
    settings, arrays = check.to_parts()
    again = OutlierCheck.from_parts(json.loads(json.dumps(settings)), arrays)
    np.testing.assert_array_equal(again.scores(unseen), check.scores(unseen))
    (sample,) = again.reference.describe([5])
    assert sample["sample"] == training.samples[5]
    assert sample["substrates"] == training.columns["substrates"][5]


def test_damaged_parts_are_refused(check):
    settings, arrays = check.to_parts()
    for name, wrong in [("threshold", 9.0), ("threshold", "1"), ("ions", [30]), ("ions", None)]:
        with pytest.raises(InputError, match="outlier check"):
            OutlierCheck.from_parts(settings | {name: wrong}, arrays)
    for name, array in arrays.items():
        for wrong in (array[:-1], array.astype(float), array[None]):
            with pytest.raises(InputError, match="outlier check"):
                OutlierCheck.from_parts(settings, arrays | {name: wrong})


def test_rates_on_the_public_libraries(shared):
    folder = shared / "data/fire"
    libraries = {kind: folder / f"{kind}.csv" for kind in ("liquids", "substrates")}
    debris = simulate_spectra(3000, **libraries)
    for_training = np.array(debris.columns["part"]) == "training"
    check = fit_outlier_check(debris.take(for_training))
    assert check.scores(read_spectra(folder / "measured_tis.csv"))[0] < 1
    assert (check.scores(nonsense(debris)) > 1).mean() >= 0.99
    assert (check.scores(debris.take(~for_training)) > 1).mean() <= 0.05


@pytest.mark.parametrize("columns", ["named", "none", "one substrate in most"])
def test_limits_found_from_a_part_of_the_table_are_those_of_every_pair(
    training, columns, monkeypatch
):
    if columns != "named":
        common = {"substrates": ("pine",) * 590 + ("oak",) * 10}
        training = attrs.evolve(training, columns={} if columns == "none" else common)
    every_pair = attrs.astuple(fit_outlier_check(training).limits)
    monkeypatch.setattr(outliers, "_FIRST_ROWS", 20)
    monkeypatch.setattr(outliers, "_AT_ONCE", 2)
    assert attrs.astuple(fit_outlier_check(training).limits) == pytest.approx(every_pair)


def test_the_check_on_some_rows_is_the_one_that_they_alone_give(training, check):
    rows = np.random.default_rng(0).random(len(training)) < 0.5
    part, alone = check.on_rows(rows), fit_outlier_check(training.take(rows))
    assert part.limits == alone.limits
    assert part.reference.describe([0, 7, 200]) == alone.reference.describe([0, 7, 200])
