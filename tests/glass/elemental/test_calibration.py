"""Cross-validation on the background: what it may see, and what it may claim."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence_core.errors import InputError
from evidence_core.validation import cllr
from evidence_glass.elemental.fitting import system as systems
from evidence_glass.elemental.fitting import trials
from evidence_glass.elemental.fitting.system import System, fit_system
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.pairs import compare_all
from evidence_glass.elemental.scores.methods import fit_scorer


def measured(sources, counts, rng, degrees=None):
    item = np.repeat(np.arange(len(sources)), counts)
    errors = rng.standard_normal((len(item), sources.shape[1]))
    if degrees:
        errors /= np.sqrt(rng.chisquare(degrees, (len(item), 1)) / degrees)
    return Items.from_rows(sources[item] + errors, item, tuple("abcd"[: sources.shape[1]]))


def background_of(items, counts=3, between=4.0, p=2, degrees=None):
    rng = np.random.default_rng(1)
    return measured(between * rng.standard_normal((items, p)), counts, rng, degrees)


def test_no_trial_is_scored_by_a_fit_that_saw_its_items(monkeypatch):
    seen = []

    def recording(background, *arguments):
        seen.append(set(background.names.tolist()))
        return fit_scorer(background, *arguments)

    monkeypatch.setattr(systems, "fit_scorer", recording)
    background = background_of(45, [1, 2, 4] * 15)
    tried = System(background, "kernel").trials(1, 1, repeat=2)
    for fold, training in enumerate(seen[1:]):
        tested = set(tried.items[tried.fold == fold].ravel().tolist())
        assert tested and tested == set(range(45)) - training
    assert set(tried.items.ravel()) == set(np.flatnonzero(background.counts > 1))


class Recorder:
    """A scorer that keeps the means that it is given."""

    def __init__(self):
        self.means = []

    def all_pairs(self, x, y, m, n):
        self.means.append((x * m, y * n, m, n))
        return np.zeros((len(x), len(y)))


@given(st.integers(2, 12), st.integers(1, 14), st.integers(1, 14))
def test_no_replicate_is_on_both_sides_of_a_trial(replicates, m, n):
    background = Items.from_rows(
        np.tile(np.eye(replicates), (5, 1)), np.arange(5).repeat(replicates), ()
    )
    recorder = Recorder()
    design = trials.design_for(background, m, n)
    trials.run_trials(background, np.arange(5), [recorder] * 5, design)
    assert len(recorder.means) == 15
    for x, y, one, other in recorder.means:
        assert not (x * y).any()
        assert (np.count_nonzero(x), np.count_nonzero(y)) == (one, other)
        assert 1 <= one <= min(m, n) and 1 <= other <= max(m, n)
        assert one + other == min(m + n, replicates)


def test_the_bounds_count_each_item_and_each_pair_once():
    system = System(background_of(50, between=1e4, p=3), "normal")
    tried = np.concatenate([system.trials(1, 2, repeat).items for repeat in range(4)])
    pairs = {frozenset(pair) for pair in tried.tolist() if pair[0] != pair[1]}
    assert 600 < len(pairs) < 900
    # The classes are perfectly separated, so only their sizes limit the LR.
    assert system.calibrator(1, 2).bounds == pytest.approx(
        (-np.log10(50), np.log10(len(pairs))), abs=0.02
    )


def test_reported_lrs_are_nearly_as_good_as_the_true_ones():
    rng = np.random.default_rng(2)
    sources = 4 * rng.standard_normal((400, 2))
    controls, recovered = measured(sources, 3, rng), measured(sources, 1, rng)
    x, y = controls.means[:, None], recovered.means[None]

    def log_normal(z, variance):
        return -(z**2 / variance + np.log(variance)).sum(axis=-1) / 2

    shrink = 16 / (16 + 1 / 3)
    true = (log_normal(y - shrink * x, 1 + shrink / 3) - log_normal(y, 17.0)) / np.log(10)
    same = np.eye(400, dtype=bool).ravel()
    _, reported = compare_all(System(background_of(400, 4), "heavy-tailed"), controls, recovered)
    assert cllr(reported.ravel(), same) == pytest.approx(cllr(true.ravel(), same), abs=0.02)


def test_a_background_without_signal_supports_no_strong_lr():
    system, ranking = fit_system(background_of(200, between=0))
    assert min(ranking.values()) > 0.98
    assert np.abs(system.calibrator(1, 2).bounds).max() < 0.5


def test_the_default_is_the_method_that_validates_best():
    background = background_of(150, between=30, p=4, degrees=2)
    system, ranking = fit_system(background)
    assert ranking == {name: System(background, name).cllr for name in ranking}
    assert system.method == min(ranking, key=ranking.get) == "heavy-tailed"


def test_trials_grow_in_step_with_a_large_background(monkeypatch):
    monkeypatch.setattr(trials, "SET_ITEMS", 10)
    tried = System(background_of(200), "normal").trials(1, 2)
    assert (len(tried.scores), tried.same_source.sum()) == (3 * 200 * 10, 3 * 200)


def test_blocks_cover_every_pair_with_its_own_counts(monkeypatch):
    monkeypatch.setattr(trials, "BLOCK_SIDE", 2)
    items = background_of(21, [1, 2, 3] * 7)
    scorer = fit_scorer(items, "kernel")
    x, m = items.means, items.counts
    expected = [
        [scorer.combined(**scorer.densities(x[[i]], x[[j]], m[i], m[j])).item() for j in range(8)]
        for i in range(21)
    ]
    scores = trials.score_all_pairs(scorer, x, x[:8], m, m[:8])
    assert scores == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    ("items", "counts", "options", "message"),
    [
        (19, 3, {}, "at least 20 items"),
        (50, 1, {}, "two or more replicates each, and this one has 0"),
        (10_001, 2, {}, "limit of 10,000"),
        (30, 3, {"method": "kernal"}, "did you mean 'kernel'"),
        (30, 3, {"bandwidth": 0.5}, "needs the method"),
        (30, 3, {"method": "normal", "bandwidth": 0.5}, "needs the method"),
        (30, 3, {"method": "kernel", "bandwidth": float("nan")}, "bandwidth must be"),
    ],
)
def test_what_cannot_be_fitted_is_refused(items, counts, options, message):
    with pytest.raises(InputError, match=message):
        fit_system(background_of(items, counts), **options)
