"""How often the leading class is right, what makes it wrong, and what votes of zero do to it."""

import numpy as np

from evidence_core import MultinomialOpinion
from evidence_fire_debris import Settings, predict, train
from evidence_fire_debris.classes.training import train_classes
from evidence_fire_debris.simulation.debris import simulate_spectra
from evidence_fire_debris.spectra.tables import read_spectra, unit_signal
from harness import row, shared

SEEDS = (11, 12)
TRAINING_ROWS = 6000
FOLDER = shared("data/fire")
LIBRARIES = {
    "demonstration": {},
    "SPECIATE": {"liquids": FOLDER / "liquids.csv", "substrates": FOLDER / "substrates.csv"},
}
GASOLINE = read_spectra(FOLDER / "measured_tis.csv").take([0])


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def by_class(events, spectra):
    """The share of samples with an event, averaged over their classes."""
    truth = np.array(spectra.column("class"))
    return np.mean([np.mean(events[truth == name]) for name in set(truth)])


def right(classes, spectra):
    leading = np.take(classes.design.names, classes.opinions(spectra).belief.argmax(axis=1))
    return leading == np.array(spectra.column("class"))


def trial(library, learner, seed):
    """An ensemble, its training samples, and test samples of liquids that it never saw."""
    training = simulate_spectra(TRAINING_ROWS, part="training", seed=seed, **library)
    validation = simulate_spectra(1000, part="validation", seed=seed, **library)
    size = 1000 if learner == "svm" else None  # machines on every row would take long
    settings = Settings(learner=learner, classes=True, size=size, seed=seed)
    test = simulate_spectra(8000, part="validation", seed=100 + seed, **library)
    return train(training, validation, settings), training, test.take(test.labels)


def accuracy(trials):
    results, gasolines = [], 0
    for ensemble, _, test in trials:
        strong, weak = test.take(test.il_ratio > 1), test.take(test.il_ratio < 0.5)
        given = predict(ensemble, strong)["liquid_class"].to_numpy()
        leads = [by_class(right(ensemble.classes, each), each) for each in (strong, weak)]
        correct = given == np.array(strong.column("class"))
        shown = [by_class(events, strong) for events in (correct, ~correct & (given != ""))]
        results.append([*leads, *shown])
        gasolines += predict(ensemble, GASOLINE)["liquid_class"][0].startswith("gasoline")
    cells = [f"{low:.0%} to {high:.0%}" for low, high in np.sort(results, axis=0)[[0, -1]].T]
    return *cells, f"{gasolines} of {len(trials)}"


def hard_cases(name, ensemble, training, test):
    """Strong samples on the other library's substrates, and of a class that training lacks."""
    other = {"substrates": None if LIBRARIES[name] else FOLDER / "substrates.csv"}
    moved = simulate_spectra(8000, part="validation", seed=200, **LIBRARIES[name] | other)
    moved, strong = moved.take(moved.il_ratio > 1), test.take(test.il_ratio > 1)
    classes, believed = ensemble.classes, []
    for absent in classes.design.names:
        rest = training.take(np.array(training.column("class")) != absent)
        lacking = train_classes(rest, classes.design.ions, ensemble.settings.member(), members=20)
        unknown = strong.take(np.array(strong.column("class")) == absent)
        believed.append(np.mean(lacking.opinions(unknown).belief.max(axis=1) > 0.5))
    return f"{by_class(right(classes, moved), moved):.0%}", f"{np.mean(believed):.0%}"


def zeros(ensemble, test):
    """The rule against a constant in place of every zero."""
    votes = ensemble.classes.votes(test.take(slice(1000)))
    ruled = MultinomialOpinion.from_votes(votes)
    cells = [f"{(votes == 0).mean():.0%}", f"{np.median(ruled.uncertainty):.3f}"]
    for constant in (1e-2, 1e-3, 1e-6, 1e-12):
        other = MultinomialOpinion.from_votes(unit_signal(np.where(votes == 0, constant, votes)))
        changed = (other.belief.argmax(axis=1) != ruled.belief.argmax(axis=1)).mean()
        cells.append(f"{np.median(other.uncertainty):.3f} ({changed:.1%})")
    return cells


if __name__ == "__main__":
    forests = {}
    heading(
        *("Library", "Learner", "Leads, strong", "Leads, weak"),
        *("Given and right", "Given and wrong", "Measured gasoline"),
    )
    for name, library in LIBRARIES.items():
        for learner in ("rf", "lda", "svm"):
            trials = [trial(library, learner, seed) for seed in SEEDS]
            forests.setdefault(name, trials[0])
            row(name, learner, *accuracy(trials))
    heading("Library", "Right on other substrates", "An absent class gets a belief above 0.5")
    for name, forest in forests.items():
        row(name, *hard_cases(name, *forest))
    heading("Library", "Votes of 0", "The rule", "0.01", "0.001", "1e-6", "1e-12")
    for name, (ensemble, _, test) in forests.items():
        row(name, *zeros(ensemble, test))
