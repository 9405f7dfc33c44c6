import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from evidence_core.errors import InputError
from evidence_fire_debris.ensemble.opinions import fit_opinions
from evidence_fire_debris.learners import Forest, load_members, train_members
from evidence_fire_debris.learners.draws import Draws
from evidence_fire_debris.learners.forest import grow, out_of_bag_error, tune_mtry
from evidence_fire_debris.learners.kernels.binning import to_bins
from evidence_fire_debris.learners.tree_format import bin_edges


def decode(splits, shapes, number=0):
    """A stored tree as nested (ion, cut, left, right) with 0 or 1 for a leaf, read the slow way."""
    shape, children = int(shapes[number // 8]), []
    for bit in (2 * (number % 8), 2 * (number % 8) + 1):
        child = (shape >> 32) + (shape % 2**bit).bit_count()
        children.append(
            decode(splits, shapes, child) if shape >> bit & 1 else shape >> 16 + bit & 1
        )
    return *divmod(int(splits[number]), 256), *children


def roots(members):
    starts = np.cumsum(members.sizes) - members.sizes.ravel()
    return [decode(members.splits[8 * start :], members.shapes[start:])[2] for start in starts]


def vote(node, values, edges):
    while isinstance(node, tuple):
        ion, cut, left, right = node
        node = left if values[ion] <= edges[ion, cut] else right
    return node


def nodes(node):
    return 1 + nodes(node[2]) + nodes(node[3]) if isinstance(node, tuple) else 1


def bootstrap_weights(seed, drawn):
    """SplitMix64, written again from its paper."""
    weights = np.zeros(drawn.max() + 1)
    for _ in drawn:
        seed = (seed + 0x9E3779B97F4A7C15) % 2**64
        bits = (seed ^ seed >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        weights[drawn[(bits >> 24) * len(drawn) >> 40]] += 1
    return weights


def gini_after(left, labels, weights):
    """Weighted impurity of the two sides of each cut; `left` is (cuts, rows)."""
    impurity = 0
    for side in (left, ~left):
        total, positive = side @ weights, side @ (weights * labels)
        impurity += 2 * positive * (total - positive) / np.maximum(total, 1)
    return impurity


def assert_best_splits(node, bins, labels, weights):
    if not isinstance(node, tuple):
        assert len(set(labels)) == 1 or (bins == bins[0]).all()
        assert weights[labels == node].sum() >= weights.sum() / 2
        return
    ion, cut, left, right = node
    goes_left = bins[:, ion] <= cut
    assert len(set(labels)) == 2
    assert 0 < goes_left.sum() < len(bins)
    every_cut = np.vstack([column <= np.unique(column)[:, None] for column in bins.T])
    best = gini_after(every_cut, labels, weights).min()
    assert gini_after(goes_left, labels, weights) == pytest.approx(best, rel=1e-6)
    for child, rows in ((left, goes_left), (right, ~goes_left)):
        assert_best_splits(child, bins[rows], labels[rows], weights[rows])


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    rows=st.sampled_from([4, 9, 60, 700]),
    ions=st.sampled_from([1, 3, 8, 11]),
    levels=st.sampled_from([1, 2, 7, 10_000]),
    size=st.sampled_from([4, 50, 900]),
)
def test_every_split_is_the_best_by_brute_force(seed, rows, ions, levels, size):
    random = np.random.default_rng(seed)
    features = random.integers(levels, size=(rows, ions)).astype(float)
    labels = np.argsort(np.argsort(features[:, 0] / levels + random.random(rows))) >= rows // 2
    sample = Forest().trainer(features, Draws(labels, size, seed)).sample(0)
    tree = grow(sample, ions, 1, np.random.default_rng(seed))
    tree_seed = int(np.random.default_rng(seed).integers(2**64, dtype=np.uint64))
    weights = bootstrap_weights(tree_seed, sample.drawn)
    used = weights > 0
    root = decode(tree.splits, tree.shapes)[2]
    assert_best_splits(root, sample.bins[used], sample.labels[used], weights[used])


@pytest.mark.parametrize("rows", [0, 1, 63, 64, 65, 256, 257, 1500])
def test_votes_are_those_of_a_plain_walk(data, rows):
    members = train_members(Forest(3, 2), data.features, data.labels, members=2, size=2000)
    fresh = data.fresh[:rows].copy()
    fresh[::7] = members.edges[:, 100]  # Exactly on an edge,
    fresh[1::50], fresh[2::50] = -5, 5  # and beyond them all.
    trees = roots(members)
    votes = [[vote(root, row, members.edges) for root in trees] for row in fresh]
    expected = np.reshape(votes, (rows, 2, 3)).mean(axis=2)
    np.testing.assert_array_equal(members.probabilities(fresh), expected)


def test_a_rows_votes_do_not_depend_on_its_company(data):
    members = train_members(Forest(20, 3), data.features, data.labels, members=2, size=500)
    together = members.probabilities(data.features, jobs=2)
    for row in (0, 4095, 4096, 6499):
        np.testing.assert_array_equal(members.probabilities(data.features[[row]])[0], together[row])


def test_nodes_are_counted_and_take_under_two_bytes(data):
    members = train_members(Forest(10, 3), data.features, data.labels, members=2)
    count = sum(map(nodes, roots(members)))
    assert members.summary() == {"trees": 10, "mtry": [3, 3], "nodes": count}
    assert (
        sum(array.nbytes for array in members.arrays().values()) - members.edges.nbytes < 2 * count
    )


def test_ensembles_match_scikit_learns(data):
    draws, members, trees = Draws(data.labels, 200), 40, 40
    ours = train_members(Forest(trees, 3), data.features, data.labels, members=members, size=200)
    theirs = [
        RandomForestClassifier(trees, max_features=3, random_state=member)
        .fit(data.features[draws.rows(member)], data.labels[draws.rows(member)])
        .predict_proba(data.fresh)[:, 1]
        for member in range(members)
    ]
    ours, theirs = fit_opinions(ours.probabilities(data.fresh)), fit_opinions(np.transpose(theirs))
    ours_auc, their_auc = (
        roc_auc_score(data.truth, o.projected_probability) for o in (ours, theirs)
    )
    assert ours_auc == pytest.approx(their_auc, abs=0.005)
    assert np.abs(ours.projected_probability - theirs.projected_probability).mean() < 0.02
    assert np.median(ours.uncertainty) == pytest.approx(np.median(theirs.uncertainty), rel=0.15)


def test_a_cut_lies_midway_across_a_gap():
    # The table has values all across the gap, but this member's rows lie only at its ends.
    features = np.linspace(0, 1, 201)[:, None] ** 2
    trainer = Forest().trainer(features, Draws(features[:, 0] > 0.5))
    ends = trainer.sample(0)._replace(
        bins=trainer.bins[[0, 200]], labels=np.uint8([0, 1]), drawn=np.int32([0, 1] * 20)
    )
    tree = grow(ends, 1, 1, np.random.default_rng(0))
    assert trainer.edges[0, decode(tree.splits, tree.shapes)[2][1]] == pytest.approx(0.5, abs=0.005)


def test_ions_are_drawn_evenly_and_constant_ones_are_passed_over():
    labels = np.arange(40) % 2
    features = np.zeros((40, 20))
    features[:, [0, 9, 19]] = labels[:, None]
    members = train_members(Forest(900, 2), features, labels, members=1)
    ions, counts = np.unique([root[0] for root in roots(members)], return_counts=True)
    assert list(ions) == [0, 9, 19]
    assert counts == pytest.approx(300, abs=50)


def test_rows_that_cannot_be_told_apart_give_even_votes():
    members = train_members(Forest(4000), np.ones((4, 2)), [0, 0, 1, 1], members=1)
    assert members.probabilities([[1, 1]])[0, 0] == pytest.approx(0.5, abs=0.03)


def test_the_widest_table_and_its_last_ion(data):
    features = np.zeros((600, 256))
    features[:, 255] = np.arange(600)
    labels = np.arange(600) >= 300
    members = train_members(Forest(5, 256), features, labels, members=1)
    assert members.probabilities(features[[0, -1]]).tolist() == [[0], [1]]


def test_a_bin_is_the_number_of_edges_below_the_value(data):
    edges = bin_edges(np.column_stack([data.features, data.labels]))
    values = np.vstack([edges.T, np.nextafter(edges.T, 2), np.nextafter(edges.T, -1)])
    expected = (edges < values[:, :, None]).sum(axis=2)
    np.testing.assert_array_equal(to_bins(values, edges), expected)


def test_bins_keep_few_values_apart_and_waste_none_on_ties():
    random = np.random.default_rng(0)
    close = np.nextafter(1.0, 2)
    columns = [
        np.arange(5120) % 256,
        random.choice([1.0, close, np.nextafter(close, 2)], 5120),
        np.maximum(random.normal(size=5120), 0),
        np.minimum(random.normal(size=5120), -1),
    ]
    features = np.column_stack(columns)
    used = [len(set(column)) for column in to_bins(features, bin_edges(features)).T]
    assert used[:2] == [256, 3]
    assert min(used[2:]) > 245


@pytest.mark.parametrize(
    ("errors", "features", "best"),
    [
        ({5: 0.20, 3: 0.21, 10: 0.22}, 26, 5),
        ({5: 0.20, 3: 0.21, 10: 0.195}, 26, 10),  # Too small a gain to go on, but the lowest.
        ({5: 0.20, 3: 0.21, 10: 0.18, 20: 0.16, 26: 0.14}, 26, 26),
        ({5: 0.20, 3: 0.15, 2: 0.10, 1: 0.05, 10: 0.12}, 26, 1),  # 10 must beat 1, not 5.
        ({5: 0.0, 3: 0.0, 10: 0.0}, 26, 3),  # R stops with an error here.
        ({4: 0.2, 2: 0.3}, 4, 4),
        ({1: 0.2}, 1, 1),
    ],
)
def test_tuning_takes_the_steps_of_tunerf(errors, features, best):
    tried = []
    assert tune_mtry(lambda mtry: tried.append(mtry) or errors[mtry], features) == best
    assert tried == list(errors)


def test_out_of_bag_error_matches_scikit_learns(data):
    draws = Draws(data.labels, 3000)
    sample = Forest().trainer(data.features, draws).sample(0)
    peer = RandomForestClassifier(50, max_features=3, oob_score=True, random_state=0)
    peer.fit(data.features[draws.rows(0)], data.labels[draws.rows(0)])
    error = out_of_bag_error(sample, 3, np.random.default_rng(0))
    assert error == pytest.approx(1 - peer.oob_score_, abs=0.012)


def test_tuning_raises_mtry_where_most_ions_are_noise():
    features = np.random.default_rng(0).normal(size=(3000, 40))
    labels = features[:, 0] + features[:, 1] > 0
    members = train_members(Forest(1), features, labels, members=9, size=600)
    assert np.median(members.summary()["mtry"]) > 5


def test_no_damage_to_the_nodes_escapes_the_arrays(data):
    members = train_members(Forest(4, 3), data.features, data.labels, members=2, size=300)
    random, refused = np.random.default_rng(0), 0
    for trial in range(600):
        arrays = {name: array.copy() for name, array in members.arrays().items()}
        raw = arrays[("splits", "shapes")[trial % 2]].view(np.uint8)
        places = random.integers(len(raw), size=random.choice([1, 3, len(raw)]))
        raw[places] = random.choice([0, 1, 255, *random.integers(256, size=3)], len(places))
        try:
            shares = load_members("rf", arrays, 12).probabilities(data.fresh[: 1 + trial % 300])
        except InputError as error:
            assert "points outside itself" in str(error)
            refused += 1
        else:
            assert 0 <= shares.min() <= shares.max() <= 1
    assert refused > 200


@pytest.mark.parametrize("first_child", [0, 2**31 - 1, 2**32 - 1])
def test_a_loop_or_a_wild_child_is_refused(data, first_child):
    members = train_members(Forest(1, 3), data.features, data.labels, members=1, size=300)
    shapes = members.shapes.copy()
    shapes[0] = first_child << 32 | int(shapes[0]) & 0xFFFFFFFF
    damaged = load_members("rf", members.arrays() | {"shapes": shapes}, 12)
    with pytest.raises(InputError, match="member 1 points outside itself"):
        damaged.probabilities(data.fresh[:1])
