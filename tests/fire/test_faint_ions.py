"""Spectra that have lost their faint ions to an instrument's threshold, or to rounding."""

import attrs
import numpy as np
import pytest

import evidence_core as ec
from evidence_fire_debris import Settings, load_ensemble, predict, train
from evidence_fire_debris.ensemble.assessment import COMPARISON_LOST_IONS, LOST_IONS
from evidence_fire_debris.ensemble.outliers import OutlierCheck
from evidence_fire_debris.spectra.tables import scale_to_base_peak
from fire.test_controls import GASOLINE, WOOD, run_of, table


def cut(intensities, share=0.03):
    return np.where(scale_to_base_peak(intensities) < share, 0, intensities)


def thresholded(spectra):
    return attrs.evolve(spectra, intensities=cut(spectra.intensities))


@pytest.mark.parametrize("comparison", [None, table(control=WOOD)])
def test_no_liquid_is_missed_for_lost_ions(default_ensemble, validation_spectra, comparison):
    whole = validation_spectra.take(validation_spectra.labels)
    assert LOST_IONS not in set(predict(default_ensemble, whole, comparison=comparison).withheld)
    allowed, refused = (
        predict(default_ensemble, thresholded(whole), comparison=comparison, allow_outliers=allow)
        for allow in (True, False)
    )
    assert (allowed.log10_lr < -0.3).any()
    assert refused.log10_lr.isna().all() and LOST_IONS in set(refused.withheld)


def test_rounding_is_caught_and_a_whole_spectrums_zeros_are_not(default_ensemble):
    mixed = scale_to_base_peak(WOOD + GASOLINE)
    samples = table(rounded=(30 * mixed).round(), whole=mixed)
    assert (mixed == 0).any()
    assert predict(default_ensemble, samples).withheld.tolist() == [LOST_IONS, ""]


@pytest.mark.parametrize("which", [0, 1])
def test_a_laboratory_whose_known_debris_is_cut_alike_is_answered(
    training_spectra, validation_spectra, tmp_path, which
):
    tables = [training_spectra, validation_spectra.take(slice(200))]
    tables[which] = thresholded(tables[which])
    train(*tables, Settings(learner="lda", members=5), out=tmp_path / "cut.npz")
    unseen = thresholded(validation_spectra.take(slice(200, None)))
    assert load_ensemble(tmp_path / "cut.npz").outliers.lost_ions(unseen).mean() < 0.05


def test_an_older_file_takes_its_limit_from_training(default_ensemble, validation_spectra):
    settings, arrays = default_ensemble.outliers.to_parts()
    del settings["validated_loss"]
    older = OutlierCheck.from_parts(settings, arrays)
    assert older.lost_ions(thresholded(validation_spectra)).all()
    assert not older.lost_ions(validation_spectra).any()


def test_a_cut_comparison_cannot_support_a_liquid_but_a_blank_may_be_cut(default_ensemble):
    samples, control = table(clean=WOOD, doused=WOOD + GASOLINE), table(1e3, control=cut(WOOD))
    answers = predict(default_ensemble, samples, comparison=control)
    assert answers.log10_lr[0] < 0 and answers.withheld[1] == COMPARISON_LOST_IONS
    assert predict(default_ensemble, samples, blank=control).log10_lr[1] > 0


def test_an_audit_judges_the_loss_on_the_recorded_spectrum_alone(default_ensemble):
    whole = WOOD + GASOLINE
    for recorded, perturbed, lost in ((whole, cut(whole), False), (cut(whole), whole, True)):
        inputs = {"ensemble": default_ensemble, "sample": table(a=recorded)}
        case = ec.evaluate_inputs("fire.opinion", inputs).prepared
        changed = case.fitted["weighing"].quantities | {"spectrum": perturbed}
        quantities = ec.Quantities({name: np.array([x]) for name, x in changed.items()})
        outcome = case.model.compute(quantities, case.fitted)
        assert outcome.withheld[LOST_IONS].tolist() == [lost]


def test_evaporation_may_leave_a_spectrum_without_faint_ions(default_ensemble, tmp_path):
    sample, control = (
        run_of(tmp_path / "a.cdf", GASOLINE, cut(GASOLINE, 0.02), scale=1e9),
        run_of(tmp_path / "c.cdf", WOOD, cut(WOOD), scale=1e9),
    )
    inputs = {"ensemble": default_ensemble, "sample": sample, "comparison": control}
    evaluation = ec.evaluate_inputs("fire.opinion", inputs)
    assert "withheld" not in evaluation.model.stress(evaluation.prepared)["evaporation"]["path"]


@pytest.mark.parametrize(
    ("sample", "control", "cause"),
    [
        (cut(WOOD + GASOLINE), WOOD, "This spectrum lacks faint ions"),
        (WOOD + GASOLINE, cut(WOOD), "A comparison sample lacks faint ions"),
    ],
)
def test_a_loss_that_is_overridden_is_named(default_ensemble, sample, control, cause):
    inputs = {"sample": table(a=sample), "comparison": table(b=control), "allow_outliers": True}
    result = ec.evaluate_inputs("fire.opinion", {"ensemble": default_ensemble, **inputs})
    notes = " ".join(result.to_dict()["notes"])
    assert cause in notes and "is an outlier" not in notes
