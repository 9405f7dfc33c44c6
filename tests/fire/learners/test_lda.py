import numpy as np
import pytest
import sklearn
from packaging.version import Version
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from evidence_fire_debris.learners import Lda, train_members
from evidence_fire_debris.learners.draws import Draws


def with_odd_ions(features):
    """Adds a constant ion, a copy of an ion, one that is nearly always 0, and one far from 0."""
    rare = np.where(features[:, 6] > 0.995, features[:, 7], 0)
    return np.column_stack(
        [features, np.zeros(len(features)), features[:, 0], rare, 1e4 + features[:, 8] ** 2]
    )


@pytest.mark.parametrize("size", [10, 200, 6000])
@pytest.mark.parametrize("change", [np.asarray, with_odd_ions])
def test_members_equal_scikit_learns(data, size, change):
    features, fresh = change(data.features), change(data.fresh)
    members = train_members(Lda(), features, data.labels, members=103, size=size, seed=1)
    probabilities = members.probabilities(fresh)
    for member in (0, 1, 57, 102):
        rows = Draws(data.labels, size, 1).rows(member)
        peer = LinearDiscriminantAnalysis().fit(features[rows], data.labels[rows])
        log_odds = peer.decision_function(fresh)
        if Version(sklearn.__version__) < Version("1.9"):  # It divided the scatter by size - 2.
            log_odds *= size / (size - 2)
        assert probabilities[:, member] == pytest.approx(expit(log_odds), abs=1e-6)


def test_a_case_worked_by_hand():
    # Means 1 and 5 and variance 1 give log odds of 4 (x - 3).
    members = train_members(Lda(), [[0], [2], [4], [6]], [0, 0, 1, 1], members=1, size=400_000)
    expected = 1 / (1 + np.exp([2, 0, -4]))
    assert members.probabilities([[2.5], [3], [4]])[:, 0] == pytest.approx(expected, abs=0.01)


def test_an_ion_with_one_value_throughout_a_draw_gets_no_weight():
    features = np.array([[0.1], [0.7], [0.7], [0.1], [0.3], [0.3]])
    labels = [0, 0, 0, 1, 1, 1]
    weights = train_members(Lda(), features, labels, members=300, size=4).arrays()["weights"][:, 0]
    constant = [np.ptp(features[Draws(labels, 4).rows(member)]) == 0 for member in range(300)]
    assert any(constant)
    assert not weights[constant].any()


@pytest.mark.parametrize(
    ("kind", "size"),
    [("ion", 8), ("ion", 200), ("faint ion", 200), ("all but one row", 200), ("difference", 200)],
)
def test_what_separates_the_classes_exactly_is_used(kind, size):
    random = np.random.default_rng(0)
    labels, features = np.arange(600) % 2, random.random((600, 20))
    features[:, 0] = 0.1 + (1e-9 if kind == "faint ion" else 0.3) * labels
    if kind == "all but one row":
        features[0, 0] = 0.11
    if kind == "difference":
        features[:, 0] += features[:, 1]
    members = train_members(Lda(), features[:400], labels[:400], members=30, size=size)
    assert np.abs(members.probabilities(features[400:]) - labels[400:, None]).max() < 1e-6
