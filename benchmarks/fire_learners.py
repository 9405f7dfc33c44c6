"""The learners' speed beside scikit-learn and scikit-learn-intelex, on one thread each.

Both sides get the same draws of simulated debris. Our times include binning, drawing and storing,
but not compiling. Times are CPU time, except where two threads are set against one: that needs a
quiet machine with two cores or more. Run it in the peers' environment.
Name some parts to run only those.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearnex.ensemble import RandomForestClassifier as IntelForest
from sklearnex.svm import SVC as IntelSVC
from threadpoolctl import threadpool_limits

from evidence_fire_debris.learners import Forest, Lda, Svm, train_members
from evidence_fire_debris.learners.draws import Draws
from fire_data import TRAINING_ROWS, VALIDATION_ROWS, data_sets
from harness import duration, row, seconds, speedup

TREES = 500
MTRY = 5
MEMBERS = 100
# Rows that an SVM member draws: the members that intelex is timed on, the target and the aim.
SVM_SIZES = {2000: (20, 2, 5), 20_000: (3, 4, 10), TRAINING_ROWS: (2, 4, 10)}


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def cpu_seconds(work, repeats=3):
    return seconds(work, repeats, time.process_time)


def ours(data, learner, members, size, jobs=1):
    """The trained members, and the seconds that they took."""
    options = {"members": members, "size": size, "jobs": jobs}
    return timed(lambda: train_members(learner, data.features, data.labels, **options))


def drawn(data, size, member=0):
    rows = Draws(data.labels, size).rows(member)
    return data.features[rows], data.labels[rows]


def peer_forest(kind, data, size, trees):
    """A peer's forest, and its seconds a tree."""
    forest, rows = kind(trees, max_features=MTRY, n_jobs=1, random_state=0), drawn(data, size)
    return forest, cpu_seconds(lambda: forest.fit(*rows), repeats=1) / trees


def large_forests(data):
    members, taken = ours(data, Forest(TREES, MTRY), 2, TRAINING_ROWS)
    work, per_tree = f"{data.name}: forest, {TRAINING_ROWS:,} rows, a tree", taken / (2 * TREES)
    plain, theirs = peer_forest(RandomForestClassifier, data, TRAINING_ROWS, 30)
    speedup(work, per_tree, "scikit-learn", theirs, 45, 70)
    intel, theirs = peer_forest(IntelForest, data, TRAINING_ROWS, 50)
    speedup(work, per_tree, "intelex", theirs, 6, 10)

    work = f"{data.name}: prediction, {VALIDATION_ROWS:,} samples, a tree"
    per_tree = cpu_seconds(lambda: members.probabilities(data.validation, 1)) / (2 * TREES)
    theirs = cpu_seconds(lambda: plain.predict_proba(data.validation)) / plain.n_estimators
    speedup(work, per_tree, "scikit-learn", theirs, 4, 10)
    theirs = cpu_seconds(lambda: intel.predict_proba(data.validation)) / intel.n_estimators
    row(
        work, duration(per_tree), f"intelex {duration(theirs)}", f"{theirs / per_tree:.1f}x", "", ""
    )

    nodes = members.summary()["nodes"]
    size = sum(array.nbytes for array in members.arrays().values()) / nodes
    their_nodes = sum(tree.tree_.node_count for tree in plain) / plain.n_estimators
    work = f"{data.name}: bytes a node ({nodes / (2 * TREES):,.0f} nodes a tree)"
    peer = f"scikit-learn has {their_nodes:,.0f} nodes"
    row(work, f"{size:.2f}", peer, "", "at most 5 (aim 2)", "met" if size <= 5 else "MISSED")


def small_forests(data):
    per_tree = ours(data, Forest(TREES, MTRY), 20, 2000)[1] / (20 * TREES)
    theirs = peer_forest(RandomForestClassifier, data, 2000, TREES)[1]
    speedup(f"{data.name}: forest, 2,000 rows, a tree", per_tree, "scikit-learn", theirs, 15, 30)


def discriminants(data):
    taken = min(ours(data, Lda(), 100, TRAINING_ROWS)[1] for _ in range(3))
    fit = LinearDiscriminantAnalysis().fit
    theirs = timed(lambda: [fit(*drawn(data, TRAINING_ROWS, member)) for member in range(100)])[1]
    work = f"{data.name}: 100 LDA members, {TRAINING_ROWS:,} rows"
    speedup(work, taken, "scikit-learn", theirs, 15, 35)


def intel_machine(data, size, member):
    """intelex's seconds at its best: distinct rows with weights, in float32, and no sigmoid."""
    counts = Draws(data.labels, size).counts(member)
    given = StandardScaler().fit_transform(data.features), data.labels, counts
    arrays = [np.ascontiguousarray(array[counts > 0], np.float32) for array in given]
    return timed(lambda: IntelSVC(C=2, gamma=0.1325, n_jobs=1).fit(*arrays))[1]


def machines(data):
    """Ours is a hundredth of a whole ensemble's time, with all that its members share."""
    intel_machine(data, 100, 0)
    each = {}
    for size, (members, target, aim) in SVM_SIZES.items():
        each[size] = ours(data, Svm(), MEMBERS, size)[1] / MEMBERS
        theirs = np.mean([intel_machine(data, size, member) for member in range(members)])
        work = f"{data.name}: {MEMBERS} SVMs, {size:,} rows, a member"
        speedup(work, each[size], "intelex", theirs, target, aim)

    features, labels = drawn(data, 20_000)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        peer = SVC(C=2, gamma=0.1325, probability=True, random_state=0)
        theirs = timed(lambda: peer.fit(StandardScaler().fit_transform(features), labels))[1]
    work = f"{data.name}: {MEMBERS} SVMs, 20,000 rows, a member"
    speedup(work, each[20_000], "scikit-learn", theirs, 7, 20)


def threads(data):
    train = partial(ours, data, Forest(TREES, MTRY), 4, TRAINING_ROWS)
    one, two = (seconds(partial(train, jobs), repeats=1) for jobs in (1, 2))
    speedup(f"{data.name}: 4 forests, {TRAINING_ROWS:,} rows, two threads", two, "one", one, 1.8)


PARTS = {
    "forest": large_forests,
    "small-forest": small_forests,
    "lda": discriminants,
    "svm": machines,
    "threads": threads,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(PARTS))
    parts = parser.parse_args().parts or PARTS
    row("Work", "Here", "Peer", "Ratio", "Target", "")
    row(*["---"] * 6)
    with threadpool_limits(1):
        for data in data_sets():
            for learner in (Forest(1, MTRY), Svm()):  # Compile and import before any timing.
                ours(data, learner, 1, 100)[0].probabilities(data.validation)
            peer_forest(IntelForest, data, 100, 1)
            for part in parts:
                PARTS[part](data)
