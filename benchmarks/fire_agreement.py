"""Do the learners give scikit-learn's answers? Both get the same draws of simulated debris.

The default, 50 trees a forest, takes a few minutes. The paper's 500 takes about five times as long.
"""

import argparse
import sys

import numpy as np
from joblib import Parallel, delayed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from evidence_fire_debris.ensemble.opinions import fit_opinions
from evidence_fire_debris.learners import Forest, Lda, Svm, train_members
from evidence_fire_debris.learners.draws import Draws
from fire_data import TRAINING_ROWS, data_sets
from harness import row

MEMBERS = 100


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
    row(work, measure, ours, theirs, f"{gap:.2g}", limit, "met" if met else "MISSED")
    return met


def same_auc(work, truth, scores, limit):
    ours, theirs = (roc_auc_score(truth, score) for score in scores)
    return verdict(work, "AUC", f"{ours:.4f}", f"{theirs:.4f}", abs(ours - theirs), limit)


def checks(data, trees, jobs):
    def forest(member):
        return RandomForestClassifier(trees, max_features=5, random_state=member)

    def svm(_):
        machine = CalibratedClassifierCV(SVC(C=2, gamma=0.1325), ensemble=False)
        return make_pipeline(StandardScaler(), machine)

    for size in (200, 2000, TRAINING_ROWS):
        members = 10 if size == TRAINING_ROWS else MEMBERS
        ours, theirs = both(
            data, Lda(), lambda _: LinearDiscriminantAnalysis(), members, size, jobs
        )
        work = f"{data.name}: {members} LDA members, {size:,} rows"
        yield verdict(work, "probability, largest gap", "", "", abs(ours - theirs).max(), 1e-6)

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

    for size in (200, 2000):
        opinions = map(fit_opinions, both(data, Svm(), svm, MEMBERS, size, jobs))
        scores = [opinion.projected_probability for opinion in opinions]
        yield same_auc(f"{data.name}: {MEMBERS} SVMs, {size:,} rows", data.truth, scores, 0.01)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=50)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    row("Work", "Measure", "Here", "scikit-learn", "Gap", "Limit", "")
    row(*["---"] * 7)
    results = [met for data in data_sets() for met in checks(data, options.trees, options.jobs)]
    sys.exit(not all(results))
