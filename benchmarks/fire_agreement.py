"""Do the learners give scikit-learn's answers? Both get the same draws of simulated debris.

The default, 50 trees a forest, takes a few minutes. `--trees 500` is the paper's, and far slower.
"""

import argparse
import sys
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from evidence_fire_debris.ensemble.opinions import fit_opinions
from evidence_fire_debris.learners import Forest, Lda, Svm, train_members
from evidence_fire_debris.learners.draws import Draws
from evidence_fire_debris.learners.svm_solver import solve
from fire_data import TRAINING_ROWS, data_sets
from harness import row

MEMBERS = 100
# Single SVMs: the rows drawn, the learner, and the share of labels that are changed at random.
SVM_CASES = [
    (2000, Svm(), 0),
    (20_000, Svm(), 0),
    (TRAINING_ROWS, Svm(), 0),
    (20_000, Svm(), 0.35),
    (10_000, Svm(c=1e4), 0),
    (10_000, Svm(sigma=5), 0),
    (10_000, Svm(c=0.1, sigma=0.001), 0),
]


def both(data, learner, peer, members, size, jobs):
    """Each member's probabilities for the validation rows: ours, then scikit-learn's."""
    draws = Draws(data.labels, size)

    def theirs(member):
        rows = draws.rows(member)
        fitted = peer(member).fit(data.features[rows], data.labels[rows])
        return fitted.predict_proba(data.validation)[:, 1]

    ours = train_members(learner, data.features, data.labels, members=members, size=size, jobs=jobs)
    columns = Parallel(jobs or -1)(map(delayed(theirs), range(members)))
    return ours.probabilities(data.validation, jobs), np.column_stack(columns)


def verdict(work, measure, ours, theirs, gap, limit):
    met = gap <= limit
    row(work, measure, ours, theirs, f"{gap:.2g}", f"{limit:.2g}", "met" if met else "MISSED")
    return met


def same_auc(work, truth, scores, limit):
    ours, theirs = (roc_auc_score(truth, score) for score in scores)
    return verdict(work, "AUC", f"{ours:.4f}", f"{theirs:.4f}", abs(ours - theirs), limit)


def discriminants(data, options):
    for size in (200, 2000, TRAINING_ROWS):
        members = 10 if size == TRAINING_ROWS else MEMBERS
        ours, theirs = both(
            data, Lda(), lambda _: LinearDiscriminantAnalysis(), members, size, options.jobs
        )
        work = f"{data.name}: {members} LDA members, {size:,} rows"
        yield verdict(work, "probability, largest gap", "", "", abs(ours - theirs).max(), 1e-6)


def forests(data, options):
    trees, jobs = options.trees, options.jobs

    def forest(member):
        return RandomForestClassifier(trees, max_features=5, random_state=member)

    for size in (200, 2000):
        work = f"{data.name}: {MEMBERS} forests of {trees} trees, {size:,} rows"
        opinions = list(
            map(fit_opinions, both(data, Forest(trees, 5), forest, MEMBERS, size, jobs))
        )
        ours, theirs = (opinion.projected_probability for opinion in opinions)
        yield same_auc(work, data.truth, (ours, theirs), 0.005)
        yield verdict(
            work, "projected probability, mean gap", "", "", abs(ours - theirs).mean(), 0.02
        )
        ours, theirs = (np.median(opinion.uncertainty) for opinion in opinions)
        gap = abs(ours / theirs - 1)
        yield verdict(work, "median uncertainty", f"{ours:.4f}", f"{theirs:.4f}", gap, 0.15)

    single = both(data, Forest(trees, 5), forest, 1, TRAINING_ROWS, jobs)
    yield same_auc(f"{data.name}: one forest, {TRAINING_ROWS:,} rows", data.truth, single, 0.005)


def machines(data, options):
    """Against plain scikit-learn, which scales by each draw and cross-validates a sigmoid."""

    def svm(_):
        machine = CalibratedClassifierCV(SVC(C=2, gamma=0.1325), ensemble=False)
        return make_pipeline(StandardScaler(), machine)

    for size in (200, 2000):
        opinions = map(fit_opinions, both(data, Svm(), svm, MEMBERS, size, options.jobs))
        scores = [opinion.projected_probability for opinion in opinions]
        yield same_auc(f"{data.name}: {MEMBERS} SVMs, {size:,} rows", data.truth, scores, 0.01)


def solutions(data, _):
    """Against libsvm given the very same problem, and the same rows for its sigmoid."""
    scaled = StandardScaler().fit(data.features).transform
    table, validation = scaled(data.features), scaled(data.validation)
    for size, svm, changed in SVM_CASES:
        labels = data.labels ^ (np.random.default_rng(0).random(len(table)) < changed)
        trainer = svm.trainer(data.features, Draws(labels, size))
        problem, held_out = trainer.drawn_and_held_out(0)
        (machine,) = solve(trainer.kernel, svm.c, [problem])
        work = (
            f"{data.name}: an SVM, {size:,} rows, C {svm.c:g}, sigma {svm.sigma:g}, "
            f"{changed:.0%} of labels changed"
        )
        # The solver stops below 0.001. Its kernel is float32, as libsvm's is, and this is float64.
        peer = SVC(C=svm.c, gamma=svm.sigma, cache_size=2000)
        peer.fit(table[problem.rows], problem.labels, problem.weights)
        supports = machine.support, (problem.rows[peer.support_], peer.dual_coef_[0])
        ours, theirs = (violation(table, svm, problem, *support) for support in supports)
        yield verdict(
            work, "violation", f"{ours:.5f}", f"{theirs:.5f}", ours, 1.1 * max(theirs, 1e-3)
        )

        ours = kernel_sums(validation, table, svm, *machine.support) + machine.intercept
        gap = abs(ours - peer.decision_function(validation)).max()
        counts = f"{len(machine.support.rows):,} vectors", f"{len(peer.support_):,} vectors"
        yield verdict(work, "decision value, largest gap", *counts, gap, 0.005)

        ours = trainer.assemble([trainer.fit(range(1))]).probabilities(data.validation)[:, 0]
        balance = 0.5 / np.bincount(labels[held_out])[labels[held_out].astype(int)]
        sigmoid = CalibratedClassifierCV(FrozenEstimator(peer))
        with warnings.catch_warnings(action="ignore"):  # That the weights reach only the sigmoid.
            sigmoid.fit(table[held_out], labels[held_out], balance * len(held_out))
        gap = abs(ours - sigmoid.predict_proba(validation)[:, 1]).max()
        yield verdict(work, "probability, largest gap", "", "", gap, 0.005)


def kernel_sums(rows, table, svm, support, coefficients):
    parts = np.array_split(rows, len(rows) // 500 + 1)
    return np.concatenate(
        [rbf_kernel(part, table[support], gamma=svm.sigma) @ coefficients for part in parts]
    )


def violation(table, svm, problem, support, coefficients):
    """libsvm's measure of how far the KKT conditions fail, over every row that was drawn."""
    signs, alpha = np.where(problem.labels, 1, -1), np.zeros(len(table))
    alpha[support] = abs(coefficients)
    residuals = signs - kernel_sums(table[problem.rows], table, svm, support, coefficients)
    below, above = alpha[problem.rows] < svm.c * problem.weights, alpha[problem.rows] > 0
    can_rise, can_fall = np.where(problem.labels, [below, above], [above, below])
    return max(residuals[can_rise].max() - residuals[can_fall].min(), 0)


PARTS = {"lda": discriminants, "forest": forests, "svm": machines, "svm-solution": solutions}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="all by default")
    parser.add_argument("--trees", type=int, default=50)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    row("Work", "Measure", "Here", "scikit-learn", "Gap", "Limit", "")
    row(*["---"] * 7)
    parts = [PARTS[name] for name in options.part or PARTS]
    results = [met for data in data_sets() for part in parts for met in part(data, options)]
    sys.exit(not all(results))
