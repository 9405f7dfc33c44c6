"""Cross-validation on the background: what it may see, and what it may claim."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence_core.errors import InputError
from evidence_core.validation import cllr
from evidence_glass.elemental.fitting import trials
from evidence_glass.elemental.fitting.background import Background
from evidence_glass.elemental.fitting.system import fit_system, require_enough
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.scores.heavy_tailed import fit_heavy_tailed
from evidence_glass.elemental.scores.two_level import TwoLevel


def measured(sources, counts, rng, degrees=None):
    item = np.repeat(np.arange(len(sources)), counts)
    errors = rng.standard_normal((len(item), sources.shape[1]))
    if degrees:
        errors /= np.sqrt(rng.chisquare(degrees, (len(item), 1)) / degrees)
    return Items.from_rows(sources[item] + errors, item, tuple("abcd"[: sources.shape[1]]))


def background_of(items, counts=3, between=4.0, p=2, degrees=None):
    rng = np.random.default_rng(1)
    return measured(between * rng.standard_normal((items, p)), counts, rng, degrees)


def system_of(background, method):
    return fit_system(background, method)[0]


def tried(system, m, n, repeat=0):
    return system.trials(trials.design_for(system.background, m, n), repeat)


def test_no_trial_is_scored_by_a_fit_that_saw_its_items_or_their_copies(monkeypatch):
    seen, refitted = [], TwoLevel.refitted

    def recording(scorer, items):
        seen.append(set(items.names.tolist()))
        return refitted(scorer, items)

    monkeypatch.setattr(TwoLevel, "refitted", recording)
    background = background_of(45, [1, 2, 4] * 15).take(np.arange(45).repeat([1, 2, 3] * 15))
    result = tried(system_of(background, "kernel"), 1, 1, repeat=2)
    names = background.names[result.items]
    assert len(seen) == 5
    for fold, training in enumerate(seen):
        tested = set(names[result.fold == fold].ravel().tolist())
        assert tested and tested == set(range(45)) - training
    assert set(result.items.ravel()) == set(np.flatnonzero(background.counts > 1))
    assert ((names[:, 0] == names[:, 1]) == result.same_source).all()


def test_copies_of_an_item_do_not_narrow_the_kernels():
    background = background_of(80, between=30, p=3)
    doubled = background.take(np.arange(80).repeat(2))
    assert fit_heavy_tailed(doubled).bandwidth == fit_heavy_tailed(background).bandwidth > 0.2


class Recorder:
    """A scorer that keeps the means that it is given."""

    def __init__(self):
        self.means = []
        self.axes = SimpleNamespace(project=lambda values: values)

    def closeness(self, squares, variance):
        return squares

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
        assert one + other == min(m + n, replicates) or not {m, n} <= set(trials.SIDES)


def test_the_bounds_count_each_item_and_each_pair_once():
    system = system_of(background_of(50, between=1e4, p=3), "normal")
    items = np.concatenate([tried(system, 1, 2, repeat).items for repeat in range(4)])
    pairs = {frozenset(pair) for pair in items.tolist() if pair[0] != pair[1]}
    assert 600 < len(pairs) < 900
    # The classes are perfectly separated, so only their sizes limit the LR.
    assert system.calibration(1, 2).bounds == pytest.approx(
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
    fitted = Background.of(None, system_of(background_of(400, 4), "heavy-tailed"), {}, None)
    raw, reported = fitted.compare_all(*map(fitted.precision.glasses, (controls, recovered)))
    calibrated, best = fitted.system.calibration(3, 1).raw.apply(raw), cllr(true.ravel(), same)
    assert cllr(calibrated.ravel(), same) == pytest.approx(best, abs=0.02)
    # Where the model is true, the limit that closeness sets can only cost, and costs little.
    assert cllr(reported.ravel(), same) < 1.1 * best


def test_a_background_without_signal_supports_no_strong_lr():
    system, ranking = fit_system(background_of(200, between=0))
    assert min(ranking.values()) > 0.98
    assert np.abs(system.calibration(1, 2).bounds).max() < 0.5


def test_the_default_is_the_method_that_validates_best():
    background = background_of(150, between=30, p=4, degrees=2)
    system, ranking = fit_system(background)
    assert ranking == {name: system_of(background, name).cllr for name in ranking}
    assert system.method == min(ranking, key=ranking.get) == "heavy-tailed"


def test_trials_grow_in_step_with_a_large_background(monkeypatch):
    monkeypatch.setattr(trials, "SET_ITEMS", 10)
    result = tried(system_of(background_of(200), "normal"), 1, 2)
    assert (np.sum(~result.same_source), result.same_source.sum()) == (20 * 45, 3 * 200)


def test_blocks_cover_every_pair_with_its_own_counts(monkeypatch):
    monkeypatch.setattr(trials, "BLOCK_SIDE", 2)
    items = background_of(45, [1, 2, 3] * 15)
    fitted = Background.of(None, system_of(items, "kernel"), {}, None)
    x = fitted.precision.glasses(items)
    i, j = np.indices((21, 8)).reshape(2, -1)
    expected = fitted.compare(x.take(i), x.take(j))
    raw, reported = fitted.compare_all(x.take(np.arange(21)), x.take(np.arange(8)))
    assert raw.ravel() == pytest.approx(expected.raw_log10_lr)
    assert reported.ravel() == pytest.approx(expected.log10_lr)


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
        require_enough(background := background_of(items, counts))
        fit_system(background, **options)
