import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from evidence_core.errors import InputError
from evidence_fire_debris.learners import Svm, svm, svm_solver, train_members
from evidence_fire_debris.learners.draws import Draws
from evidence_fire_debris.learners.members import logistic
from evidence_fire_debris.learners.svm import fit_sigmoid
from evidence_fire_debris.learners.svm_kernel import Expansion, Kernel
from evidence_fire_debris.learners.svm_solver import Problem, decisions, solve


def exact_kernel(rows, vectors, sigma):
    return np.exp(-sigma * cdist(rows, vectors, "sqeuclidean"))


def hard_table(kind, data):
    features, labels = 2 * data.features[:400], data.labels[:400]
    random = np.random.default_rng(0)
    if kind == "separate":
        features = features + 3 * labels[:, None]
    elif kind == "noise":
        labels = random.permutation(labels)
    elif kind == "copies in both classes":
        features = features[random.integers(40, size=400)]
    elif kind == "all alike":
        features = np.ones((400, 3))
    elif kind == "sorted":
        features, labels = features[np.argsort(labels)], np.sort(labels)
    elif kind == "far from the origin":
        features = features + 3000
    elif kind == "one ion":
        features = features[:, :1]
    elif kind == "two rows":
        features, labels = features[:2], np.array([True, False])
    return features.astype(np.float32), labels


KINDS = ["separate", "noise", "copies in both classes", "all alike", "sorted"]
KINDS += ["far from the origin", "one ion", "two rows"]
SETTINGS = [(2, 0.1325), (1e-6, 0.1325), (1e4, 2), (2, 1e-6), (2, 1e4), (1e4, 1e4), (1e-6, 1e-6)]


@pytest.mark.parametrize("working_rows", [8192, 70], ids=["whole", "in parts"])
@pytest.mark.parametrize(
    ("kind", "c", "sigma"),
    [(kind, 2, 0.1325) for kind in KINDS] + [("overlapping", *setting) for setting in SETTINGS],
)
def test_the_solution_is_optimal_and_libsvms(data, monkeypatch, kind, c, sigma, working_rows):
    monkeypatch.setattr(svm_solver, "WORKING_ROWS", working_rows)
    table, labels = hard_table(kind, data)
    rows, kernel = np.arange(len(table)), Kernel(table, sigma)
    weights, signs = rows % 3 + 1, np.where(labels, 1, -1)
    (machine,) = solve(kernel, c, [Problem(rows, labels, weights)])

    # Karush, Kuhn and Tucker's conditions, on every row, from a kernel computed in float64.
    alpha = np.zeros(len(rows))
    alpha[machine.support.rows] = machine.support.coefficients * signs[machine.support.rows]
    values = exact_kernel(table, table, sigma) @ (alpha * signs) + machine.intercept
    assert ((alpha >= 0) & (alpha <= c * weights)).all()
    assert alpha @ signs == pytest.approx(0, abs=1e-9 * c)
    assert (signs * values)[alpha < c * weights].min(initial=1) > 1 - 0.00101
    assert (signs * values)[alpha > 0].max(initial=1) < 1 + 0.00101

    assert decisions(kernel, [machine], [rows])[0] == pytest.approx(values, abs=1e-4)
    peer = SVC(C=c, gamma=sigma, tol=1e-6).fit(table.repeat(weights, 0), labels.repeat(weights))
    assert values == pytest.approx(peer.decision_function(table), abs=0.005)


def test_a_round_that_runs_out_of_steps_is_taken_up_again(data, monkeypatch):
    table, labels = hard_table("overlapping", data)
    rows, kernel = np.arange(400), Kernel(table, 0.1325)
    monkeypatch.setattr(svm_solver, "STEPS_A_ROUND", 3)
    machines = solve(kernel, 2, [Problem(rows, labels, np.ones(400, int))])
    peer = SVC(C=2, gamma=0.1325, tol=1e-6).fit(table, labels).decision_function(table)
    assert decisions(kernel, machines, [rows])[0] == pytest.approx(peer, abs=0.005)


@pytest.mark.parametrize("ions", [1, 26, 256])
@pytest.mark.parametrize("sigma", [1e-6, 0.1325, 1e4])
def test_the_kernel_is_as_exact_as_float32(ions, sigma):
    random = np.random.default_rng(0)
    spread = np.geomspace(1e-3, 30, 200)[:, None] / np.sqrt(sigma * ions)
    table = (5 + spread * random.normal(size=(200, ions))).astype(np.float32)
    singly = [Expansion(np.array([row]), np.ones(1)) for row in range(200)]
    values = np.array(Kernel(table, sigma).sums(singly, [np.arange(200)] * 200))
    assert values == pytest.approx(exact_kernel(table, table, sigma), abs=3e-7)
    assert (values == values.T).all()
    assert (values.diagonal() == 1).all()


@pytest.mark.parametrize(("c", "size"), [(1e4, 200), (2, 100_000)])
def test_large_coefficients_get_a_kernel_rounded_only_once(data, c, size):
    kernel = Svm(c).trainer(data.features[:200], Draws(data.labels[:200], size)).kernel
    singly = [Expansion(np.array([row]), np.ones(1)) for row in range(200)]
    values = np.array(kernel.sums(singly, [np.arange(200)] * 200))
    exact = exact_kernel(kernel.table, kernel.table, kernel.sigma)
    assert values == pytest.approx(exact, rel=7e-8, abs=1e-30)


@pytest.mark.parametrize("size", [60, 1000, 20_000], ids=["apart", "shared", "cross-validated"])
def test_no_member_depends_on_its_company(data, monkeypatch, size):
    monkeypatch.setattr(svm_solver, "WORKING_ROWS", 300)
    trainer = Svm().trainer(data.features[:700], Draws(data.labels[:700], size))
    together = trainer.assemble([trainer.fit(range(6))]).arrays()
    alone = trainer.assemble([trainer.fit(range(one, one + 1)) for one in range(6)]).arrays()
    for name, array in together.items():
        np.testing.assert_array_equal(array, alone[name])


def test_members_that_overlap_share_each_pass_over_the_kernel(data, monkeypatch):
    served, one_pass = [], Kernel._pass

    def counted(kernel, rows, vectors, places, *others):
        served.append(len(places))
        return one_pass(kernel, rows, vectors, places, *others)

    monkeypatch.setattr(Kernel, "_pass", counted)
    train_members(Svm(), data.features[:700], data.labels[:700], members=20, jobs=1)
    assert set(served) == {20}


@pytest.mark.parametrize(
    ("members", "threads", "batch"), [(100, 1, 25), (100, 2, 25), (20, 2, 10), (100, 64, 13)]
)
def test_threads_get_equal_shares_and_at_most_eight_hold_a_kernel(data, members, threads, batch):
    assert Svm().trainer(data.features, Draws(data.labels)).batch(members, threads) == batch


def test_each_members_probabilities_are_scikit_learns(data):
    draws, scaled = Draws(data.labels, 400), StandardScaler().fit(data.features).transform
    trainer = Svm().trainer(data.features, draws)
    ours = trainer.assemble([trainer.fit(range(3))]).probabilities(data.fresh)
    for member in range(3):
        drawn, held = draws.rows(member), trainer.drawn_and_held_out(member)[1]
        assert len(held) == 400
        assert not np.isin(held, drawn).any()
        machine = SVC(C=2, gamma=0.1325).fit(scaled(data.features[drawn]), data.labels[drawn])
        peer = CalibratedClassifierCV(FrozenEstimator(machine))
        peer.fit(scaled(data.features[held]), data.labels[held])
        theirs = peer.predict_proba(scaled(data.fresh))[:, 1]
        assert ours[:, member] == pytest.approx(theirs, abs=0.002)


def test_ensembles_match_scikit_learns(data):
    draws = Draws(data.labels, 200)
    scaled = StandardScaler().fit(data.features).transform
    theirs = [
        CalibratedClassifierCV(SVC(C=2, gamma=0.1325), ensemble=False)
        .fit(scaled(data.features[draws.rows(member)]), data.labels[draws.rows(member)])
        .predict_proba(scaled(data.fresh))[:, 1]
        for member in range(15)
    ]
    members = train_members(Svm(), data.features, data.labels, members=15, size=200)
    ours, theirs = members.probabilities(data.fresh).mean(axis=1), np.mean(theirs, axis=0)
    assert roc_auc_score(data.truth, ours) == pytest.approx(
        roc_auc_score(data.truth, theirs), abs=0.01
    )
    assert np.abs(ours - theirs).mean() < 0.03


def test_the_sigmoid_is_platts(data):
    rows = Draws(data.labels, 300).rows(0)
    machine = SVC().fit(data.fresh[:200], data.truth[:200])
    peer = CalibratedClassifierCV(FrozenEstimator(machine)).fit(
        data.features[rows], data.labels[rows]
    )
    slope, intercept = fit_sigmoid(
        machine.decision_function(data.features[rows]), data.labels[rows]
    )
    ours = logistic(slope * machine.decision_function(data.fresh) + intercept)
    assert ours == pytest.approx(peer.predict_proba(data.fresh)[:, 1], abs=1e-4)


def test_the_sigmoid_weighs_the_classes_equally():
    assert logistic(
        np.array(fit_sigmoid(np.zeros(1100), np.arange(1100) < 100)[1])
    ) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("copies", "size"), [(1, 200), (1, 5000), (8, 200)])
def test_no_spectrum_is_on_both_sides_of_the_sigmoids_fit(copies, size):
    # The labels are noise, which the machine learns by heart. Any leak would make it sure of them.
    features = np.random.default_rng(0).normal(size=(200, 30)).repeat(copies, axis=0)
    labels = (np.arange(200) % 2).repeat(copies)
    members = train_members(Svm(sigma=0.02, c=100), features, labels, members=8, size=size)
    probabilities = members.probabilities(features).mean(axis=1)
    assert probabilities[labels == 1].mean() - probabilities[labels == 0].mean() < 0.25


def test_the_search_finds_a_setting_as_good_as_scikit_learns(monkeypatch):
    monkeypatch.setattr(svm, "SEARCH_ROWS", 150)
    features = np.random.default_rng(0).normal(size=(400, 2))
    labels = np.sin(3 * features[:, 0]) > features[:, 1] / 2
    chosen = train_members(Svm(search=True), features, labels, members=1).summary()
    scaled = StandardScaler().fit_transform(features)
    accuracy = {
        (c, sigma): cross_val_score(SVC(C=c, gamma=sigma), scaled, labels, cv=3).mean()
        for c, sigma in svm.GRID
    }
    assert accuracy[chosen["c"], chosen["sigma"]] > max(accuracy.values()) - 0.03
    assert accuracy[chosen["c"], chosen["sigma"]] > accuracy[2.0, 0.1325] + 0.03


def test_no_member_is_reversed_on_a_small_table():
    # With few rows and many ions, cross-validated decision values often run backwards.
    random = np.random.default_rng(1)
    labels = np.arange(1020) % 2
    features = random.normal(size=(1020, 12)) + 0.4 * labels[:, None]
    trainer = Svm().trainer(features[:20], Draws(labels[:20]))
    fitted = trainer.fit(range(40))
    assert any(not member.support.coefficients.any() for member in fitted)
    for support, _ in fitted:
        assert (support.coefficients * (2 * labels[support.rows] - 1) >= 0).all()
    probabilities = trainer.assemble([fitted]).probabilities(features[20:]).mean(axis=1)
    assert roc_auc_score(labels[20:], probabilities) > 0.65


def test_one_distinct_spectrum_of_a_class_is_refused():
    with pytest.raises(InputError, match="only one distinct spectrum"):
        train_members(Svm(), [[0], [0], [1], [2]], [0, 0, 1, 1], size=100)


@pytest.mark.parametrize("seed", range(8))
def test_rounding_leaves_no_row_on_the_margin(data, seed):
    # With so small a C every row is at its limit, and a wide range of intercepts is optimal.
    trainer = Svm(0.001).trainer(data.features[:60], Draws(data.labels[:60], 1000, seed))
    problem, _ = trainer.drawn_and_held_out(0)
    (machine,) = solve(trainer.kernel, 0.001, [problem])
    table = trainer.kernel.table[problem.rows]
    signs = np.where(problem.labels, 1, -1)
    sums = exact_kernel(table, table, 0.1325) @ (0.001 * problem.weights * signs)
    middle = -(sums[problem.labels].max() + sums[~problem.labels].min()) / 2
    assert machine.intercept == pytest.approx(middle, abs=1e-6)
