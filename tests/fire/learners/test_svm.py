import numpy as np
import pytest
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


@pytest.mark.parametrize(
    ("screened", "kernel_rows"),
    [(3000, 12_000), (100, 12_000), (100, 10)],
    ids=["whole", "screened", "too large for a ready kernel"],
)
@pytest.mark.parametrize("gap", [0, 3])
def test_the_solution_is_libsvms_on_repeated_rows(data, monkeypatch, screened, kernel_rows, gap):
    monkeypatch.setattr(svm_solver, "SCREENED_ROWS", screened)
    monkeypatch.setattr(svm_solver, "MAX_KERNEL_ROWS", kernel_rows)
    labels, weights = data.labels[:900], np.arange(900) % 3 + 1
    rows = 2 * data.features[:900] + gap * np.outer(labels, np.eye(12)[0])
    machine = svm_solver.solve(svm_solver.Problem(rows, labels, weights.astype(float), 2.0, 0.1325))
    peer = SVC(C=2, gamma=0.1325, tol=1e-6).fit(rows.repeat(weights, 0), labels.repeat(weights))
    assert machine.decisions(rows) == pytest.approx(peer.decision_function(rows), abs=0.005)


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
    trainer = Svm().trainer(features[:20], Draws(labels[:20]), 1)
    fitted = [trainer.fit(range(member, member + 1)) for member in range(40)]
    assert any(not member.coefficients.any() for member in fitted)
    for member in fitted:
        assert (member.coefficients * (2 * labels[member.support] - 1) >= 0).all()
    probabilities = trainer.assemble(fitted).probabilities(features[20:]).mean(axis=1)
    assert roc_auc_score(labels[20:], probabilities) > 0.65


def test_one_distinct_spectrum_of_a_class_is_refused():
    with pytest.raises(InputError, match="only one distinct spectrum"):
        train_members(Svm(), [[0], [0], [1], [2]], [0, 0, 1, 1], size=100)
