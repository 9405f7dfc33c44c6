"""How often the class is right, what makes it wrong, and what votes of zero do to it.

Name learners as arguments, or leave them out for forests.
"""

import sys

import numpy as np

from evidence_core import MultinomialOpinion
from evidence_fire_debris import Settings, predict, train
from evidence_fire_debris.classes.findings import class_columns, less_comparisons
from evidence_fire_debris.classes.training import train_classes
from evidence_fire_debris.simulation.debris import simulate_spectra
from evidence_fire_debris.spectra.reading import read_spectra
from evidence_fire_debris.spectra.reference import reference_from
from evidence_fire_debris.spectra.tables import unit_signal
from harness import row, shared

SEED = 41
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


def trial(library, learner):
    """An ensemble, its training samples, and test samples of liquids that it never saw."""
    training = simulate_spectra(TRAINING_ROWS, part="training", seed=SEED, **library)
    validation = simulate_spectra(1000, part="validation", seed=SEED, **library)
    size = 1000 if learner == "svm" else None  # machines on every row would take long
    settings = Settings(learner=learner, classes=True, size=size, seed=SEED)
    test = simulate_spectra(8000, part="validation", seed=100 + SEED, **library)
    return train(training, validation, settings), training, test


def accuracy(ensemble, _, test):
    strong, weak = test.take(test.il_ratio > 1), test.take(test.labels & (test.il_ratio < 0.5))
    answers = predict(ensemble, strong)
    none, doubted = (answers[name].to_numpy() for name in ("liquid_class", "class_doubts"))
    correct, none, doubted = none == np.array(strong.column("class")), none == "", doubted != ""
    leads = [by_class(right(ensemble.classes, each), each) for each in (strong, weak)]
    shown = (correct, correct & ~doubted, ~correct & doubted, ~correct & ~none & ~doubted, none)
    return [f"{share:.0%}" for share in (*leads, *(by_class(events, strong) for events in shown))]


def compared(ensemble, _, test):
    """The same leads, less three other liquid-free samples of each sample's family of substrate."""
    families, rng = np.array(test.column("family")), np.random.default_rng(SEED)
    cells = []
    for rows in (test.il_ratio > 1, test.labels & (test.il_ratio < 0.5)):
        leads = np.zeros(len(test), bool)
        for batch in (
            x for name in np.unique(families[rows]) for x in batches(rows & (families == name))
        ):
            clean = np.flatnonzero(~test.labels & (families == families[batch[0]]))
            comparisons = test.take(rng.permutation(clean)[:3]) if len(clean) else None
            left = less_comparisons(test.take(batch), comparisons, ensemble.components)
            leads[batch] = right(ensemble.classes, left)
        cells.append(f"{by_class(leads[rows], test.take(rows)):.0%}")
    return cells


def batches(rows):
    return np.array_split(np.flatnonzero(rows), rows.sum() // 100 + 1)


def gasolines(name, ensemble, *_):
    """The measured gasoline, alone and in composed debris, and the other library's gasolines."""
    comparison, *debris = (FOLDER / f"exhibits/{x}.cdf" for x in ("comparison", "strong", "weak"))
    other = next(library for key, library in LIBRARIES.items() if key != name)
    theirs = simulate_spectra(2000, part="validation", seed=200 + SEED, **other)
    theirs = theirs.take(
        (theirs.il_ratio > 1) & np.char.startswith(theirs.column("class"), "gasoline")
    )
    given = predict(ensemble, theirs).query("liquid_class != ''")
    return (
        *predict(ensemble, GASOLINE)["liquid_class"],
        *predict(ensemble, debris, comparison=comparison)["liquid_class"],
        f"{given.liquid_class.str.startswith('gasoline').mean():.0%}",
        f"{(given.liquid_class + given.class_doubts).str.contains('gasoline').mean():.0%}",
    )


def hard_cases(name, ensemble, training, test):
    """Strong samples on the other library's substrates, and of a class that training lacks."""
    other = {"substrates": None if LIBRARIES[name] else FOLDER / "substrates.csv"}
    moved = simulate_spectra(4000, part="validation", seed=200 + SEED, **LIBRARIES[name] | other)
    moved, strong = moved.take(moved.il_ratio > 1), test.take(test.il_ratio > 1)
    classes, misnamed = ensemble.classes, []
    for absent in classes.design.names:
        rest = training.take(np.array(training.column("class")) != absent)
        lacking = train_classes(rest, classes.design.ions, ensemble.settings.member(), members=10)
        unknown = strong.take(np.array(strong.column("class")) == absent)
        every = np.ones(len(unknown), bool)
        found = class_columns(lacking, unknown, every, every, reference_from(rest, rest.ions))
        alone = found["class_doubts"] == ""
        misnamed.append(np.mean(alone & (found["class_belief"] > 0.5)))
    return f"{by_class(right(classes, moved), moved):.0%}", f"{np.mean(misnamed):.0%}"


def zeros(ensemble, _, test):
    """The rule against a constant in place of every zero."""
    votes = ensemble.classes.votes(test.take(test.labels).take(slice(1000)))
    ruled = MultinomialOpinion.from_votes(votes)
    cells = [f"{(votes == 0).mean():.0%}", f"{np.median(ruled.uncertainty):.3f}"]
    for constant in (1e-2, 1e-3, 1e-6, 1e-12):
        other = MultinomialOpinion.from_votes(unit_signal(np.where(votes == 0, constant, votes)))
        changed = (other.belief.argmax(axis=1) != ruled.belief.argmax(axis=1)).mean()
        cells.append(f"{np.median(other.uncertainty):.3f} ({changed:.1%})")
    return cells


def report(trials):
    heading(
        "Library",
        "Leads, strong",
        "Leads, weak",
        "Right",
        "Right, no doubt",
        "Wrong, doubted",
        "Wrong, no doubt",
        "None",
    )
    for name, each in trials.items():
        row(name, *accuracy(*each))
    heading("Library", "Leads with comparisons, strong", "Leads with comparisons, weak")
    for name, each in trials.items():
        row(name, *compared(*each))
    heading("Library", "Measured gasoline", "Strong debris", "Weak debris", "Leads", "Named")
    for name, each in trials.items():
        row(name, *gasolines(name, *each))
    heading("Library", "Leads on other substrates", "An absent class is confidently misnamed")
    for name, each in trials.items():
        row(name, *hard_cases(name, *each))
    heading("Library", "Votes of 0", "The rule", "0.01", "0.001", "1e-6", "1e-12")
    for name, each in trials.items():
        row(name, *zeros(*each))


if __name__ == "__main__":
    for learner in sys.argv[1:] or ["rf"]:
        print(f"\nLearner: {learner}")
        report({name: trial(library, learner) for name, library in LIBRARIES.items()})
