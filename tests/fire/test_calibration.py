import numpy as np
import pandas as pd
import pytest

from evidence_core.document import blocks_from
from evidence_core.validation import KnownScores
from evidence_fire_debris.ensemble.calibration import Calibration
from evidence_fire_debris.ensemble.calibration_set import KnownDebris
from evidence_fire_debris.spectra.ingredients import sources_of
from evidence_fire_debris.spectra.tables import Spectra
from evidence_fire_debris.training.error_rates import error_rates, strengths


def calibrate(scores, labels, answered, max_fpr):
    known = KnownScores.of(scores, labels, answered=answered)
    fitted = KnownDebris(known, np.zeros(len(labels), int), "opinion", False).calibration(max_fpr)
    return Calibration.from_json(fitted.to_json())


def counted(*groups):
    """Scores, labels and answered flags from (count, score, label, answered) groups."""
    counts, *columns = zip(*groups, strict=True)
    return [np.repeat(column, counts) for column in columns]


def spectra(labels, il_ratio=None, **columns):
    rows = len(labels)
    return Spectra((43,), np.ones((rows, 1)), ("",) * rows, "", np.array(labels), il_ratio, columns)


def test_the_lr_is_the_ratio_of_shares_among_all_samples_not_only_the_answered():
    data = counted(
        *[(300, 1.0, True, True), (100, -1.0, True, True), (600, 5.0, True, False)],
        *[(100, 1.0, False, True), (700, -1.0, False, True), (200, 5.0, False, False)],
    )
    calibration = calibrate(*data, max_fpr=0.2)
    assert calibration.calibrator.eligibility_factor == pytest.approx(0.4 / 0.8)
    assert 10**calibration.hull.log10_lr == pytest.approx([6, 2 / 7])
    lrs = 10 ** calibration.calibrator.unbounded(np.array([1.0, -1.0]))
    assert lrs == pytest.approx([300 / 100, 100 / 700])
    # One more misleading LR in each class.
    assert 10 ** np.array(calibration.calibrator.bounds) == pytest.approx([101 / 700, 300 / 101])
    assert (calibration.threshold.score, calibration.threshold.fpr) == (1, 100 / 800)


def test_perfect_separation_is_bounded_by_the_validations_size():
    calibration = calibrate(*counted((50, 1.0, True, True), (50, -1.0, False, True)), max_fpr=0.05)
    assert 10 ** calibration.calibrator.apply(np.array([9.0, -9.0])) == pytest.approx([50, 1 / 50])


def test_the_papers_worked_example(shared):
    table = pd.read_csv(shared / "reference/paper_table6_scores.csv")
    labels = table.label.to_numpy() == 1
    calibration = calibrate(table.score.to_numpy(), labels, np.ones_like(labels), 0.05)
    assert 10 ** calibration.calibrator.apply(np.array([0.421]))[0] == pytest.approx(
        12.715, abs=0.001
    )


def test_a_source_never_calibrates_itself():
    sources = np.repeat(np.arange(20), 25)
    labels = sources % 2 == 0
    scores = np.random.default_rng(0).normal(labels, 1)
    scores[0] = 0.5
    moved = scores.copy()
    moved[1:25] = 0.5

    def first_rows_lr(scores, sources):
        return KnownScores.of(scores, labels, sources).held_out_lrs()[0]

    assert first_rows_lr(moved, sources) == first_rows_lr(scores, sources)
    assert first_rows_lr(moved, None) > first_rows_lr(scores, None)


def test_strength_follows_the_papers_bands():
    ratios = np.array([0.49, 0.5, 1, 1.01, np.nan, 0])
    bands = strengths(spectra([True] * 5 + [False], ratios))
    assert {name: np.flatnonzero(rows).tolist() for name, rows in bands.items()} == {
        "weak": [0],
        "moderate": [1, 2],
        "strong": [3],
    }


def test_rows_share_a_source_by_their_liquid_or_else_their_first_substrate():
    labels = [True, True, False, False, False]
    sources = sources_of(
        spectra(labels, liquid=("a", "a", "NA", "", "NA"), substrates=("x", "y", "x;y", "x", "a"))
    )
    assert sources[0] == sources[1] and sources[2] == sources[3] and len(set(sources)) == 3
    assert sources_of(spectra(labels)) is None


def test_error_rates_count_answered_samples_and_withholding_counts_all():
    labels = [True] * 4 + [False] * 4
    validation = spectra(labels, np.array([0.1, 0.1, 2, 2, 0, 0, 0, 0]))
    answered = np.array([1, 0, 1, 1, 1, 1, 1, 0], dtype=bool)
    log10_lrs = np.array([-1.0, -1, 1, 1, 1, 0, -1, 1])
    rates = error_rates(validation, log10_lrs, answered, (log10_lrs, log10_lrs > 0), 0)
    measured = {
        group: (values["withheld"], values["misleading"], values["decided_liquid"])
        for group, values in rates.items()
    }
    assert measured == {
        "liquid": (1 / 4, 1 / 3, 2 / 3),
        "weak": (1 / 2, 1, 0),
        "moderate": (None, None, None),
        "strong": (0, 0, 1),
        "none": (1 / 4, 1 / 3, 1 / 3),
    }
    # The exact binomial interval for 0 of 2.
    assert rates["strong"]["misleading_ci"] == pytest.approx([0, 1 - 0.025**0.5])


def test_a_rounding_error_does_not_take_a_vertex_down_a_step():
    labels = np.arange(400) % 2 == 0
    scores = np.random.default_rng(0).normal(labels)
    calibration = calibrate(scores, labels, np.ones(400, bool), max_fpr=0.05)
    for answer in (calibration.calibrator.apply, calibration.threshold.decide):
        assert answer(scores - 1e-13).tolist() == answer(scores).tolist()


def test_a_rate_among_few_answered_samples_is_printed_as_a_count():
    few = {"samples": 64, "answered": 2, "withheld": 62 / 64, "misleading": 0.0}
    few |= {"decided_liquid": 0.5, "withheld_ci": [0.9, 0.99]}
    few |= {"misleading_ci": None, "decided_liquid_ci": None}
    (table,) = blocks_from("evidence_fire_debris/rates.jinja", rates={"liquid": few})
    assert list(table.rows[0]) == ["With a liquid", "64", "97% (90% to 99%)", "0 of 2", "1 of 2"]
