"""LRs on simulated debris whose family of substrate, and whose liquids, training never saw.

Each of seven families is left out in turn. A seed sets which liquids are kept for the test, how the
rest are split between training and validation, and every draw. Seeds 1 to 3 were used while the
method was chosen, and 101 to 103 showed that it had to heed the hardest family. The figures in the
manual are from the default seeds, which were used for nothing else.
"""

import argparse

import attrs
import numpy as np
import pandas as pd

from evidence_core.validation import cllr
from evidence_fire_debris import Mixing, Settings, predict, read_spectra, train
from evidence_fire_debris.simulation.debris import mix, simulate_spectra
from evidence_fire_debris.simulation.libraries import Library, demonstration_library, user_library
from harness import SHARED

PARTS = (3000, "training"), (1000, "validation")
SCENES, SAMPLES = 10, 50


def part(library, rows, seed):
    """Some rows. Names decide the split between training and validation, so each seed renames."""
    rows = np.arange(len(library.names))[rows]
    return Library(
        tuple(f"{library.names[row]} ({seed})" for row in rows),
        tuple(library.classes[row] for row in rows),
        library.ions,
        library.spectra[rows],
        None if library.amounts is None else library.amounts[rows],
        library.demonstration,
    )


def families():
    folder = SHARED / "data" / "fire"
    if folder.exists():
        tables = [
            user_library(read_spectra(folder / f"{x}.csv")) for x in ("liquids", "substrates")
        ]
        yield from ((family, *tables) for family in ("asphalt_fume", "smoke_biomass"))
    else:
        print(f"skipped two families: {folder} is absent")
    tables = demonstration_library("liquids"), demonstration_library("substrates")
    yield from ((family, *tables) for family in ("wood", "carpet", "foam", "plastic", "paper"))


def specimens(liquids, substrates, rows, rng):
    """Each of these substrates alone, as measured."""
    alone = np.column_stack([rows, np.full((len(rows), 2), -1)])
    return mix(liquids, substrates, np.full(len(rows), -1), alone, Mixing(max_weathering=0), rng)


def scenes(liquids, family, others, rng):
    """Debris, three other specimens of its family, and one of another family."""
    for _ in range(SCENES):
        compared, rest = np.split(rng.permutation(len(family.names)), [3])
        burnt = np.array([rng.permutation(rest)[:3] for _ in range(SAMPLES)])
        liquid = np.where(
            np.arange(SAMPLES) % 2, rng.integers(len(liquids.names), size=SAMPLES), -1
        )
        yield (
            mix(liquids, family, liquid, burnt, Mixing(), rng),
            specimens(liquids, family, compared, rng),
            specimens(liquids, others, rng.integers(len(others.names), size=1), rng),
        )


def without(spectra, column):
    return attrs.evolve(spectra, columns={k: x for k, x in spectra.columns.items() if k != column})


def left_out(name, liquids, substrates, seed):
    """The two tables without this family, and scenes of it."""
    rng = np.random.default_rng(seed)
    tested, held = rng.random(len(liquids.names)) < 0.25, np.array(substrates.classes) == name
    known = {"liquids": part(liquids, ~tested, seed), "substrates": part(substrates, ~held, seed)}
    tables = [simulate_spectra(rows, part=which, seed=seed, **known) for rows, which in PARTS]
    unseen = part(liquids, tested, seed), part(substrates, held, seed)
    return tables, scenes(*unseen, known["substrates"], rng)


def trial(name, liquids, substrates, settings):
    tables, unseen = left_out(name, liquids, substrates, settings.seed)
    default = train(*tables, settings)
    familiar = train(*tables, attrs.evolve(settings, calibrate_on="familiar"))
    found = train(*(without(table, "family") for table in tables), settings)
    for debris, three, unrelated in unseen:
        for way, ensemble, comparison in (
            ("calibrated on familiar substrates", familiar, None),
            ("no comparison", default, None),
            ("one comparison", default, three.take([0])),
            ("three comparisons", default, three),
            ("one comparison of another family", default, unrelated),
            ("families found, no comparison", found, None),
            ("families found, three comparisons", found, three),
        ):
            answers = predict(ensemble, debris, comparison=comparison, decide=True)
            yield answers[["log10_lr", "decision"]].assign(
                way=way, family=name, label=debris.labels
            )


def measures(rows):
    """In percent, but for the Cllr. A withheld LR counts as 1."""
    log10_lr, liquid = rows["log10_lr"].fillna(0), rows["label"]
    shares = {
        "none, LR>=10": log10_lr[~liquid] >= 1,
        "none, LR>=100": log10_lr[~liquid] >= 2,
        "none, found": rows["decision"][~liquid] == "liquid found",
        "liquid, LR>=10": log10_lr[liquid] >= 1,
        "liquid, found": rows["decision"][liquid] == "liquid found",
        "withheld": rows["log10_lr"].isna(),
    }
    return pd.Series(
        {k: 100 * x.mean() for k, x in shares.items()} | {"Cllr": cllr(log10_lr, liquid)}
    )


def exhibits(settings):
    """The case composed of real runs, with ensembles that saw neither."""
    folder, libraries = SHARED / "data" / "fire", {"demonstration": {}}
    libraries["SPECIATE"] = {kind: folder / f"{kind}.csv" for kind in ("liquids", "substrates")}
    runs = [folder / f"exhibits/{name}.cdf" for name in ("strong", "weak", "none", "trace")]
    controls = {name: folder / f"exhibits/{name}.cdf" for name in ("comparison", "blank")}
    for name, library in libraries.items():
        tables = [simulate_spectra(rows, part=which, **library) for rows, which in PARTS]
        ensemble = train(*tables, settings)
        for way, samples, given in (
            ("with controls", runs, controls),
            ("without", [*runs, folder / "measured_tis.csv"], {}),
        ):
            answers = predict(ensemble, samples, decide=True, **given)
            shown = answers.assign(lr=10 ** answers["log10_lr"])[
                ["sample", "lr", "decision", "withheld"]
            ]
            print(f"\n{name}, {way}\n{shown.round(2).to_string(index=False, max_colwidth=50)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[201, 202, 203])
    parser.add_argument("--learner", default="rf")
    parser.add_argument("--mtry", type=int, default=5)
    options = parser.parse_args()
    settings = Settings(learner=options.learner, members=20, trees=100, mtry=options.mtry)
    rows = pd.concat(
        answers
        for seed in options.seeds
        for family in families()
        for answers in trial(*family, attrs.evolve(settings, seed=seed))
    )
    by_family = rows.groupby(["way", "family"], sort=False).apply(measures)
    print(by_family.round(2).to_string(), "\n\nMeans over the families")
    print(by_family.groupby("way", sort=False).mean().round(2).to_string())
    if SHARED.exists():
        exhibits(settings)


if __name__ == "__main__":
    main()
