"""The default calibration, on families of substrate that were held out of training."""

import json
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest

from evidence_core import InputError
from evidence_core.tables import write_table
from evidence_core.validation import KnownScores
from evidence_fire_debris import Labels, Settings, load_ensemble, predict, simulate, train
from evidence_fire_debris.ensemble.assessment import BETWEEN_CLASSES, TOO_FEW_FAMILIES
from evidence_fire_debris.ensemble.calibration import Calibration
from evidence_fire_debris.ensemble.calibration_set import KnownDebris
from evidence_fire_debris.simulation.debris import simulate_spectra
from evidence_fire_debris.simulation.libraries import demonstration_library
from evidence_fire_debris.spectra.families import stated_families
from evidence_fire_debris.spectra.unmixing import Components
from evidence_fire_debris.training.held_out_families import family_folds
from evidence_fire_debris.training.material import prepare

QUICK = Settings(learner="lda", members=10)
STORED = Path(__file__).parents[1] / "stored"


def only(*families):
    whole = demonstration_library("substrates")
    rows = np.flatnonzero(np.isin(whole.classes, families))
    names, classes = (tuple(x[row] for row in rows) for x in (whole.names, whole.classes))
    return attrs.evolve(whole, names=names, classes=classes, spectra=whole.spectra[rows])


def tables(*families):
    return [
        simulate_spectra(rows, part=part, substrates=only(*families), seed=7)
        for rows, part in ((800, "training"), (300, "validation"))
    ]


def folds_of(training, validation, components=None):
    return family_folds(prepare(training, validation, QUICK, Labels()), components)


def test_an_unfamiliar_family_is_not_taken_for_a_liquid_as_it_is_under_the_papers_protocol():
    known, debris = (
        tables("wood", "carpet", "foam", "plastic"),
        simulate_spectra(200, substrates=only("paper")),
    )

    def share_found(settings):
        found = predict(train(*known, settings), debris, decide=True).decision == "liquid found"
        return found[~debris.labels].mean(), found[debris.il_ratio > 2].mean()

    forest = Settings(members=10, trees=50, mtry=5, max_uncertainty=1)
    false, true = share_found(forest)
    assert false <= 0.03 and true > 0.7
    assert share_found(attrs.evolve(forest, calibrate_on="familiar"))[0] > 0.2


def test_no_fold_trains_on_a_family_that_it_tests(training_spectra, validation_spectra):
    design = folds_of(training_spectra, validation_spectra)
    family_of = dict(zip(*attrs.astuple(demonstration_library("substrates"))[:2], strict=True))
    mixtures = [np.array(x.column("substrates")) for x in (training_spectra, design.spectra)]
    for fold in design.folds:
        trained, tested = (
            {family_of[name] for row in cells[rows] for name in row.split(";")}
            for cells, rows in zip(mixtures, (fold.training, fold.tested), strict=True)
        )
        assert tested and not trained & tested
    assert sum(fold.tested.astype(int) for fold in design.folds).max() == 1


@pytest.mark.parametrize(
    ("source", "origin", "joins"),
    [("n/a", "simulated", True), ("burn", "simulated", False), ("", "", False)],
)
def test_training_rows_join_only_simulated_validation(
    training_spectra, validation_spectra, source, origin, joins
):
    validation = validation_spectra.to_frame().assign(source=source, origin=origin)
    if source == "burn":
        validation["source"] += validation["sample"]
    design = folds_of(training_spectra, validation)
    assert bool({*design.spectra.samples} & {*training_spectra.samples}) == joins


def test_ten_burns_bound_the_lr_however_often_they_are_injected(training_spectra):
    burns = simulate(20, part="validation", seed=4).drop(columns="family")
    burns = burns.assign(source=burns["sample"], origin="")
    repeated = burns.loc[burns.index.repeat(10)].reset_index(drop=True)
    ions = repeated.filter(regex="^mz").columns
    repeated[ions] *= np.random.default_rng(0).lognormal(0, 0.01, repeated[ions].shape)
    ensemble = train(training_spectra, repeated, attrs.evolve(QUICK, max_uncertainty=1))
    assert "found by clustering" in ensemble.notes[-1]
    assert all(0 < x.calibrator.bounds[1] <= np.log10(11) for x in ensemble.calibrations.values())
    assert ensemble.calibration is not None


def test_two_families_give_an_lr_only_with_a_comparison():
    ensemble, debris = (
        train(*tables("wood", "carpet"), QUICK),
        simulate_spectra(8, substrates=only("wood")),
    )
    assert set(predict(ensemble, debris, allow_outliers=True).withheld) == {TOO_FEW_FAMILIES}
    comparison = debris.take([int(debris.labels.argmin())])
    assert predict(ensemble, debris, comparison=comparison).log10_lr.notna().any()


def test_a_substrate_with_no_family_is_asked_for(training_spectra, validation_spectra):
    table = validation_spectra.to_frame()
    row = int(table.label.argmin())
    table.loc[row, "family"] = "?"
    with pytest.raises(InputError, match=f"{table['sample'][row]}', column 'family'"):
        folds_of(training_spectra, table)


def test_a_family_is_one_however_it_is_typed(validation_spectra):
    spellings = ["Nylon carpet.", " nylon  carpet", "nylon_carpet", "\uff4eylon carpet;"]
    table = attrs.evolve(validation_spectra.take(slice(4)), columns={"family": spellings})
    assert stated_families(table) == [{"nylon carpet"}] * 4


def test_families_in_different_words_are_not_trusted(
    training_spectra, validation_spectra, default_ensemble
):
    table = validation_spectra.to_frame()
    table["family"] = "burnt " + table["family"].str.replace(";", ";burnt ")
    assert folds_of(training_spectra, table, default_ensemble.components).found


def test_the_rates_are_given_by_class_by_family_and_for_familiar_substrates(
    default_ensemble, validation_spectra
):
    results = default_ensemble.validation
    assert results["families"] == ["carpet", "foam", "paper", "plastic", "wood"]
    assert (
        sum(x["samples"] for x in results["rates_by_class"].values())
        == results["rates"]["liquid"]["samples"]
    )
    answers = predict(default_ensemble, validation_spectra, decide=True)
    given = answers.decision[validation_spectra.labels & answers.log10_lr.notna()]
    assert results["familiar_rates"]["liquid"]["decided_liquid"] == pytest.approx(
        (given == "liquid found").mean()
    )
    assert len(default_ensemble.marks) == 1


def debris_of(*families, limiting=True):
    """200 liquids at score 1 and 200 at -1; and each family's numbers of clean samples at those."""
    counts = np.ravel([(200, 200), *families])
    numbers = np.repeat(np.arange(len(families) + 1).repeat(2), counts)
    known = KnownScores.of(np.repeat(np.resize([1.0, -1], len(counts)), counts), numbers == 0)
    return KnownDebris(known, numbers, "both", limiting)


def test_one_family_that_is_like_a_liquid_is_not_lost_among_many_that_are_not():
    families, scores = [(0, 100)] * 9 + [(20, 80)], np.array([1.0, -1.0])
    averaged = debris_of(*families, limiting=False).calibration(0.05)
    cautious = Calibration.from_json(debris_of(*families).calibration(0.05).to_json())
    # Half the liquids against 20 in 1,000, or 20 in 100; the bounds add a misleading sample.
    assert 10 ** averaged.log10_lrs(scores)[0] == pytest.approx(200 / 401 * 1001 / 21)
    assert 10 ** cautious.log10_lrs(scores)[0] == pytest.approx(200 / 401 * 101 / 21)
    assert cautious.log10_lrs(scores)[1] == averaged.log10_lrs(scores)[1] < 0
    # The false positive rate is 2% on average, but 20% for that family.
    assert not averaged.threshold.decide(scores).any()
    log10_lrs, found = debris_of(*families).held_out(0.05, seed=0)
    assert log10_lrs.max() < np.log10(4) and not found.any()


def test_a_family_that_outscores_the_liquids_takes_away_support_but_gives_none_for_absence():
    debris = debris_of(*[(0, 100)] * 9, (80, 20))
    for method in ("hull", "logistic"):
        assert debris.calibration(0.05, method).log10_lrs(np.ones(1))[0] == 0


def test_a_small_family_is_joined_by_the_next_and_a_redraw_chooses_again():
    debris = debris_of((0, 50), (3, 0), (0, 0), (1, 19))
    copies = np.ones(len(debris.families), int)
    assert set(debris.families[debris.hardest(copies)]) == {2, 4}
    assert set(debris.families[debris.hardest(copies * (debris.families != 4))]) == {1, 2}


def test_decisions_follow_the_lr(default_ensemble):
    calibration = default_ensemble.calibration
    high, low = calibration.threshold.score + 1, calibration.threshold.score - 1
    scores = np.array([high, high, high, low, low, high])
    log10_lr = np.log10([10, 1, 0.4, 3, 0.4, np.nan])
    assert Calibration.decisions(calibration, scores, log10_lr).tolist() == [
        *("liquid found", "inconclusive", "no liquid found", "inconclusive", "no liquid found", ""),
    ]


def test_unmixing_recovers_a_known_mixture():
    rng = np.random.default_rng(0)
    parts = rng.dirichlet(np.full(60, 0.3), 4)
    components = Components(tuple(range(41, 101)), parts[:1], parts[1:3])
    spectra = np.array([[1, 0, 0, 0], [0.6, 0, 0.4, 0], [0.5, 0, 0, 0.5]]) @ parts * 1e6
    alone, compared = components.unmix(spectra), components.unmix(spectra, parts[3:])
    np.testing.assert_allclose(compared.liquid_share, [0, 0.4, 0], atol=1e-6)
    assert compared.score[[0, 2]] == pytest.approx(0, abs=1e-6) and compared.score[1] > 0.3
    assert alone.misfit[2] > 0.1 > 0.01 > compared.misfit[2]
    assert 0.4 <= components.room(spectra)[1, 1] < 0.5


def test_one_stray_clean_sample_among_the_liquids_does_not_hide_the_gap():
    scores = np.r_[np.linspace(0, 1, 50), 9.5, np.linspace(9, 10, 50)]
    known = KnownScores.of(scores, np.arange(101) > 50)
    debris = KnownDebris(known, np.zeros(101, int), "unmixing", limiting=False)
    in_gap = known.in_gap(debris.calibration(0.05).calibrator, np.array([-1, 0.5, 8, 9.2, 11]))
    assert in_gap.tolist() == [False, False, True, False, False]


def test_a_score_in_the_gap_between_the_classes_is_no_support_for_absence():
    rng = np.random.default_rng(0)
    parts = rng.dirichlet(np.ones(30), 7)

    def debris(shares):
        rows = parts[np.arange(len(shares)) % 3] + np.outer(shares, parts[6])
        frame = pd.DataFrame(rows * rng.lognormal(0, 0.03, rows.shape), columns=range(45, 75))
        families = np.resize(list("abc"), len(shares))
        return frame.assign(label=(shares > 0).astype(int), family=families)

    known = [debris(np.resize([0, 4.0], 120)) for _ in range(2)]
    ensemble = train(*known, attrs.evolve(QUICK, ions=range(45, 55), max_uncertainty=1))
    samples = debris(np.array([0, 1.5, 9]))
    answers = predict(ensemble, samples, comparison=debris(np.zeros(3)))
    assert answers.withheld[1] == BETWEEN_CLASSES
    assert answers.log10_lr[0] < -1


def narrowed(table):
    table = table.copy()
    table.loc[3, [f"mz{ion}" for ion in range(30, 35)]] = np.nan
    return table


def test_one_narrow_run_does_not_take_ions_from_a_library(training_spectra, tmp_path):
    write_table(tmp_path / "t.csv", narrowed(training_spectra.to_frame()))
    message = r"t\.csv, row 5.*--without-ions 30,31,32,33,34"
    with pytest.raises(InputError, match=message):
        train(tmp_path / "t.csv", settings=QUICK)
    with pytest.raises(InputError, match=message):
        simulate(10, liquids=tmp_path / "t.csv")
    assert train(tmp_path / "t.csv", settings=attrs.evolve(QUICK, without_ions=range(30, 35)))


def test_one_narrow_run_changes_no_other_rows_answer(default_ensemble, validation_spectra):
    table = validation_spectra.to_frame()[:6]
    narrow = table.assign(mz160=[1, 1, 1, np.nan, 1, 1] * table.mz160)
    one, other = (predict(default_ensemble, x).drop(index=3) for x in (table, narrow))
    np.testing.assert_allclose(one.lr_score, other.lr_score, rtol=1e-9)


def test_format_1_is_marked_and_takes_no_comparison(validation_spectra):
    ensemble, sample = load_ensemble(STORED / "version_1/lda.npz"), validation_spectra.take([0])
    assert "familiar substrates only" in predict(ensemble, sample).caution[0]
    with pytest.raises(InputError, match="train it again"):
        predict(ensemble, sample, comparison=sample)


def test_format_2_gives_its_stored_answers():
    folder, samples = STORED / "version_2", STORED / "version_1/samples.csv"
    stored = json.loads((folder / "ensemble_answers.json").read_text())
    for name, comparison in (("alone", None), ("compared", folder / "comparison.csv")):
        answers = predict(folder / "ensemble.npz", samples, comparison=comparison)
        for column, values in stored[name].items():
            np.testing.assert_allclose(answers[column], np.array(values, float), atol=1e-5)
