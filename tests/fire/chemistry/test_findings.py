import json
from functools import partial

import attrs
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure as Canvas

from evidence_core.document.blocks import Figure, Paragraph, Table
from evidence_fire_debris.ensemble.outliers import fit_outlier_check
from evidence_fire_debris.ensemble.prediction import predict
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.explanation import figures
from evidence_fire_debris.explanation.driving_ions import shapley_steps
from evidence_fire_debris.explanation.sample_chemistry import explain_sample, explanation_blocks
from evidence_fire_debris.explanation.stress_tests import (
    stress_blocks,
    stress_sample,
    stress_sentences,
)
from evidence_fire_debris.instruments.formats import read_run
from evidence_fire_debris.instruments.spectrum import total_ion_spectrum
from evidence_fire_debris.instruments.window import Window
from evidence_fire_debris.simulation.debris import simulate_spectra
from evidence_fire_debris.spectra.tables import Spectra, unnamed
from evidence_fire_debris.study.series import run_series, series_blocks
from evidence_fire_debris.training.train import train
from fire.run_files import simulated_gasoline, write_andi

IONS = (32, 57, 91, 104)
# The liquid is toluene's ion, and the substrate is styrene's.
TOY = fit_outlier_check(
    Spectra(
        IONS,
        np.array([[0, 0, 1.0, 0], [0, 0, 0, 1.0]] * 3),
        tuple("abcdef"),
        labels=np.array([True, False] * 3),
    )
)


def by_toluene(above, then=-1.0, stated=1.0):
    """A stand-in ensemble that finds a liquid while m/z 91 has more than a share of the signal."""

    def judge(spectra):
        share = spectra.at([91])[:, 0] / spectra.at([57, 91, 104]).sum(axis=1).clip(1e-9)
        score = np.where(share > above, 1.0, then)
        return pd.DataFrame(
            {"score": score, "log10_lr": score * stated, "projected_probability": share}
        )

    return judge


def as_stored(findings):
    return json.loads(json.dumps(findings, allow_nan=False))


def words(blocks):
    return " ".join(block.text for block in blocks if isinstance(block, Paragraph))


@pytest.mark.parametrize(
    ("judge", "answer"),
    [
        (by_toluene(0.3), "conclusion holds until the liquid's share falls to a third of what"),
        (by_toluene(0.3), "below that, it turns toward no liquid"),
        (by_toluene(0.45, np.nan), "a half of what it is now; below that, the likelihood ratio is"),
        (by_toluene(0.15, 0.2), "a fifth of what it is now; below that, it favours neither"),
        (by_toluene(0.95), "does not hold even when the liquid's share falls only to nine tenths"),
        (by_toluene(0), "owes more to the substrate"),
        (by_toluene(2), "still holds when the sample's share falls to a hundredth"),
        (by_toluene(0.3, stated=np.nan), "the opinion's leaning holds until"),
        (by_toluene(0.3, stated=0.1), "no conclusion for dilution or evaporation to undo"),
    ],
)
def test_dilution_answers(judge, answer):
    # Air is no part of the signal, however much of it there is.
    sample = unnamed(IONS, np.array([900.0, 0, 50, 0]))
    (sentence,) = stress_sentences(as_stored(stress_sample(sample, TOY, judge)))
    assert answer in sentence


def test_dilution_gives_the_middle_and_the_worst_substrate():
    mixed = np.array([[0, 0, 1.0, 0], [0, 0, 0, 1], [0, 0, 0.2, 0.8], [0, 0, 0.25, 0.75]])
    check = fit_outlier_check(Spectra(IONS, mixed, tuple("abcd"), labels=np.arange(4) == 0))
    found = stress_sample(unnamed(IONS, mixed[0]), check, by_toluene(0.3))
    # With 0.2 in the substrate, share + 0.2 (1 - share) reaches 0.3 at an eighth.
    assert (found["dilution"]["holds_to"], found["dilution"]["worst_holds_to"]) == (1 / 7, 1 / 3)
    assert "With the least favourable of them, it holds to a third." in stress_sentences(found)[0]


def test_evaporation_removes_the_start_of_the_window(tmp_path):
    scans = [(1.0 + i, {32: 999, 91 if i < 14 else 104: 8}) for i in range(18)]
    run = read_run(write_andi(tmp_path / "run.cdf", scans))
    window = Window(3)  # twelve scans of the liquid, then four of the substrate
    sample, judge = total_ion_spectrum(run, window), by_toluene(0.45)
    found = stress_sample(sample, TOY, judge, run, window, predict_from=lambda x, _: judge(x))
    assert found["evaporation"]["holds_to"] == 0.5
    assert "holds until 50% of the signal has gone (all before 11.0" in stress_sentences(found)[1]
    assert sum(isinstance(block, Figure) for block in stress_blocks(as_stored(found))) == 1


def test_without_a_comparison_run_evaporation_stops_while_liquid_must_be_left(tmp_path):
    run = read_run(
        write_andi(tmp_path / "run.cdf", [(1.0 + i, {32: 1, 91: 8, 104: 1}) for i in range(20)])
    )
    found = stress_sample(total_ion_spectrum(run), TOY, by_toluene(0.3), run, liquid_share=0.65)
    assert found["evaporation"]["holds_to"] == pytest.approx(0.3, abs=0.051)
    assert "might be substrate alone" in stress_sentences(found)[1]


def test_a_run_of_one_scan_cannot_evaporate(tmp_path):
    run = read_run(write_andi(tmp_path / "run.cdf", [(1.0, {32: 1, 91: 9, 104: 1})]))
    found = stress_sample(total_ion_spectrum(run), TOY, by_toluene(0.3), run)
    assert "could not be tried" in stress_sentences(found)[1]


def test_shapley_values_of_a_sum_with_one_interaction():
    starts, target = np.zeros((4, 3)), np.array([1.0, 2, 3])
    steps, baseline = shapley_steps(starts, target, lambda x: 7 + 5 * x[:, 0] + x[:, 1] * x[:, 2])
    np.testing.assert_allclose(steps.mean(axis=0), [5, 3, 3])
    assert baseline == 7


def test_the_driving_ion_is_named_by_its_class():
    sample = unnamed(IONS, np.array([0, 0, 0, 3.0]))
    found = explain_sample(sample, TOY, (57, 91, 104), by_toluene(0.3))
    first = found["drivers"]["ions"][0]
    assert (first["ion"], first["class"], first["level"]) == (91, "alkylbenzenes", "low")
    assert found["drivers"]["projected_probability"] == pytest.approx(0)
    assert [(n["sample"], n["holds_liquid"]) for n in found["nearest"][:3]] == [
        (name, False) for name in "bdf"
    ]


@pytest.fixture(scope="module")
def validation():
    return simulate_spectra(400, part="validation")


@pytest.fixture(scope="module")
def ensemble(validation):
    settings = Settings(learner="lda", members=20, max_uncertainty=1, calibrate_on="familiar")
    return train(simulate_spectra(1000, part="training"), validation, settings)


def test_a_run_is_explained_with_its_figures(ensemble, tmp_path):
    run, window = read_run(write_andi(tmp_path / "run.cdf", simulated_gasoline())), Window(1.5, 15)
    sample, judge = total_ion_spectrum(run, window), partial(predict, ensemble)
    features = ensemble.pretreatment.ions
    found = as_stored(explain_sample(sample, ensemble.outliers, features, judge, run, window))
    answer = judge(sample).iloc[0]
    assert found["outlier"]["score"] == pytest.approx(answer["outlier_score"])
    assert found["drivers"]["projected_probability"] == pytest.approx(
        answer["projected_probability"]
    )
    assert found["nearest"][0]["class"] == "gasoline"
    assert found["run"]["minutes"][np.argmax(found["run"]["signal"])] == 1
    aromatics = found["run"]["profiles"][2]
    # Toluene boils at 111 C and the xylenes at 139 C.
    assert found["run"]["profile_minutes"][np.argmax(aromatics["signal"])] in (6.55, 7.95)
    blocks = explanation_blocks(found)
    assert sum(isinstance(block, Figure) for block in blocks) == 2
    assert "from 1.50 to 15.00 minutes" in words(blocks)
    assert "is not an outlier" in words(blocks)


def test_series_weaken_with_dilution_and_drift_with_weathering(ensemble, validation):
    series = run_series(validation, partial(predict, ensemble))
    medians = series.groupby(["series", "level"])[["score", "outlier_score"]].median()
    assert medians.loc[("dilution", 1), "score"] > 0 > medians.loc[("dilution", 0.01), "score"]
    drift = medians.loc["weathering", "outlier_score"]
    assert drift[0.99] > drift[0]
    starts = series.query("series == 'weathering' and level == 0")
    rows = [validation.samples.index(name) for name in starts["sample"]]
    np.testing.assert_allclose(starts["score"], predict(ensemble, validation.take(rows))["score"])
    assert starts["class"].nunique() == 8
    blocks = series_blocks(series)
    assert [type(block) for block in blocks[2:]] == [Table, Figure, Figure, Table, Table]


def test_series_need_labels_alone(ensemble, validation):
    bare = attrs.evolve(validation, columns={}, il_ratio=None)
    series = run_series(bare, partial(predict, ensemble))
    assert series["path"].nunique() == 4
    assert validation.labels[[validation.samples.index(x) for x in series["sample"]]].all()


def test_no_label_of_a_spectrum_is_crossed_by_a_taller_peak():
    ions = [77, 78, 91]
    found = {"ions": ions, "intensities": [0.3, 0.5, 1], "nearest_ions": ions, "nearest": [0, 0, 1]}
    # This mark stands where the label of 78 would.
    controls = {"comparison": {"ions": [78], "intensities": [0.6]}}
    canvas = Canvas()
    figures.spectrum(canvas, found, controls)
    assert [text.get_text() for text in canvas.axes[0].texts][1:] == ["91"]
