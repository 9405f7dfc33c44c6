"""Cross-validation on the background: what it may see, and what it may claim."""

import attrs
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
from evidence_glass.elemental.scores.covariance import Levels
from evidence_glass.elemental.scores.methods import METHODS, fit_scorer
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
    return fit_system(trials.MockCases(background), method)[0]


def tried(system, m, n, repeats=1):
    return system.trials(system.design(m, n), repeats)


def test_no_trial_is_scored_by_a_fit_that_saw_its_items_or_their_copies(monkeypatch):
    seen, refitted = [], TwoLevel.refitted

    def recording(scorer, levels):
        seen.append(set(levels.items.names.tolist()))
        return refitted(scorer, levels)

    monkeypatch.setattr(TwoLevel, "refitted", recording)
    background = background_of(45, [1, 2, 4] * 15).take(np.arange(45).repeat([1, 2, 3] * 15))
    result = tried(system_of(background, "kernel"), 1, 1).comparisons
    names = background.names[result.items]
    assert len(seen) == 5
    for fold, training in enumerate(seen):
        tested = set(names[result.fold == fold].ravel().tolist())
        assert tested and tested == set(range(45)) - training
    assert set(result.items.ravel()) == set(np.flatnonzero(background.counts > 1))
    assert ((names[:, 0] == names[:, 1]) == result.known.labels).all()


def test_copies_of_an_item_do_not_narrow_the_kernels():
    background = background_of(80, between=30, p=3)
    doubled = background.take(np.arange(80).repeat(2))
    one, other = (fit_scorer(Levels.of(each), "heavy-tailed") for each in (doubled, background))
    assert one.bandwidth == other.bandwidth > 0.2


@pytest.mark.parametrize("method", METHODS)
def test_trials_of_copies_equal_those_of_separate_items_scored_one_by_one(method):
    """Copies share their kernels and their scores, and all pairs are scored at once."""
    background = background_of(45, [1, 2, 4] * 15, p=3).take(np.arange(45).repeat([1, 3, 2] * 15))
    system = system_of(background, method)
    design, folds = system.design(1, 2), trials.assign_folds(background, 0)
    result, held_out = system.trials(design), system.mock_cases.split(design, 0)[0]
    training = background.take(folds != 0)
    apart = attrs.evolve(training, sources=np.arange(len(training)))
    scorer = system.scorer.refitted(Levels.of(apart))
    source = dict(zip(np.flatnonzero(folds == 0), held_out.own, strict=True))
    divisions = np.repeat([0, 1, 2], [len(held_out.pairs), len(source), len(source)])
    for row, (division, pair) in enumerate(zip(divisions, held_out.items, strict=True)):
        i, j = map(source.get, pair)
        x, y = held_out.x[division, [i]], held_out.y[division, [j]]
        densities = scorer.densities(x, y, held_out.m[i], held_out.n[j])
        assert result.raw[row] == pytest.approx(scorer.combined(**densities).item())
        jacobian = np.log10(abs(np.linalg.det(scorer.axes.rotation)))
        assert result.closeness[row] + jacobian == pytest.approx(densities["log10_difference"][0])


@given(st.integers(2, 12), st.integers(1, 14), st.integers(1, 14))
def test_no_replicate_is_on_both_sides_of_a_trial(replicates, m, n):
    background = Items.from_rows(
        np.tile(np.eye(replicates), (5, 1)), np.arange(5).repeat(replicates), ()
    )
    sets = trials.MockCases(background).split(trials.design_for(background, m, n), 0)
    means = [(x, y, s.m[0], s.n[0]) for s in sets for x, y in zip(s.x, s.y, strict=True)]
    assert len(means) == 15
    for x, y, one, other in means:
        assert not (x * y).any()
        assert (np.count_nonzero(x), np.count_nonzero(y)) == (one, other)
        assert 1 <= one <= min(m, n) and 1 <= other <= max(m, n)
        assert one + other == min(m + n, replicates) or not {m, n} <= set(trials.SIDES)


def test_the_bounds_count_each_item_and_each_pair_once():
    system = system_of(background_of(50, between=1e4, p=3), "normal")
    items = tried(system, 1, 2, repeats=4).comparisons.items
    pairs = {frozenset(pair) for pair in items.tolist() if pair[0] != pair[1]}
    assert 600 < len(pairs) < 900
    # The classes are perfectly separated, so only their sizes limit the LR.
    assert system.calibration(system.design(1, 2)).bounds == pytest.approx(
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
    calibration = fitted.system.calibration(fitted.system.design(3, 1))
    calibrated, best = calibration.raw.apply(raw), cllr(true.ravel(), same)
    assert cllr(calibrated.ravel(), same) == pytest.approx(best, abs=0.02)
    # Where the model is true, the limit that closeness sets can only cost, and costs little.
    assert cllr(reported.ravel(), same) < 1.1 * best


def test_a_background_without_signal_supports_no_strong_lr():
    system, ranking = fit_system(trials.MockCases(background_of(200, between=0)))
    assert min(ranking.values()) > 0.98
    assert np.abs(system.calibration(system.design(1, 2)).bounds).max() < 0.5


def test_the_default_is_the_method_that_validates_best():
    background = background_of(150, between=30, p=4, degrees=2)
    system, ranking = fit_system(trials.MockCases(background))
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
        fit_system(trials.MockCases(background), **options)
