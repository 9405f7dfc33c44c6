"""Does the audit's verdict tell misleading LRs from the rest? Audits pairs of known origin.

Each audit has a fifth of its model's usual draws. No limit of the rule was chosen on these pairs.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import evidence_core as ec
from evidence_fire_debris import Settings, train
from evidence_fire_debris.simulation.debris import simulate_spectra
from evidence_glass import fit_elemental
from fire_unfamiliar import PARTS, families, part, scenes
from harness import row, shared

VERDICTS = ("robust", "sensitive", "brittle", "neutral", "withheld")
NEAR = 0.0003


def one_pane(rng, size, scratch):
    """Five to ten readings against one to five, each from its own place on the pane.

    Another glass has a background index, with the pane's own errors. A near one lies within 0.0003.
    """
    background = pd.read_csv(shared("data/glass/ri_background_nz.csv"))
    pane = pd.read_csv(shared("data/glass/ri_one_pane.csv"))
    places = pane.pivot(index="location", columns="replicate", values="ri").to_numpy()
    offsets = background.ri.to_numpy() - places.mean()
    for kind, shifts in (("same", [0]), ("other", offsets), ("near", offsets[abs(offsets) < NEAR])):
        for _ in range(size):
            m, n = rng.integers(5, 11), rng.integers(1, 6)
            readings = places[rng.permutation(len(places))[: m + n], rng.integers(10, size=m + n)]
            sides = {"control": readings[:m], "recovered": readings[m:] + rng.choice(shifts)}
            yield kind, "glass.seheult", {**sides, "sigma": 4e-5, "background": background}


def elemental(background, control, recovered, item, rng, size, scratch):
    """Each item against itself, against another at random, and against its nearest neighbour."""
    fit_elemental(background, scratch / "system.npz")
    variables = [name for name in control if control[name].dtype == float]
    means = [side.groupby(item)[variables].mean() for side in (control, recovered)]
    error = np.sqrt(background.groupby(item)[variables].var().mean())
    for name in rng.permutation(means[0].index)[:size]:
        others = means[1].drop(name)
        nearest = (((others - means[0].loc[name]) / error) ** 2).sum(axis=1).idxmin()
        for kind, other in (("same", name), ("other", rng.choice(others.index)), ("near", nearest)):
            sides = {
                "control": control[control[item] == name],
                "recovered": recovered[recovered[item] == other],
            }
            yield kind, "glass.elemental", {**sides, "system": scratch / "system.npz"}


def nfi(rng, size, scratch):
    tables = (shared(f"data/glass/nfi_{name}.csv") for name in ("training", "triplo", "duplo"))
    return elemental(*map(pd.read_csv, tables), "Item", rng, size, scratch)


def zadora(rng, size, scratch):
    """The odd items are the background. An even item has two fragments on either side."""
    table = pd.read_csv(shared("data/glass/zadora.csv"))
    odd, early = table["item"].str[1:].astype(int) % 2 == 1, table.row_in_item <= 6
    sides = table[~odd & early], table[~odd & ~early]
    return elemental(table[odd], *sides, "item", rng, size, scratch)


def debris(rng, size, scratch):
    """Simulated debris on a family of substrate that training never saw, with no comparison."""
    for name, liquids, substrates in families():
        tested, held = rng.random(len(liquids.names)) < 0.25, np.array(substrates.classes) == name
        known = {"liquids": part(liquids, ~tested, 0), "substrates": part(substrates, ~held, 0)}
        tables = [simulate_spectra(rows, part=which, **known) for rows, which in PARTS]
        ensemble = train(*tables, Settings(members=20, trees=100, mtry=5))
        unseen = part(liquids, tested, 0), part(substrates, held, 0)
        for spectra, *_ in scenes(*unseen, known["substrates"], rng):
            for index in range(max(2, size // 150 * 2)):
                sample = spectra.take([index]).to_frame()
                kind = "same" if spectra.labels[index] else "other"
                yield kind, "fire.opinion", {"ensemble": ensemble, "sample": sample}


SETS = {"one-pane": one_pane, "nfi": nfi, "zadora": zadora, "debris": debris}


def audited(name, size, seed):
    with tempfile.TemporaryDirectory() as scratch:
        for kind, model, inputs in SETS[name](np.random.default_rng(seed), size, Path(scratch)):
            try:
                result = ec.evaluate_inputs(model, inputs)
            except ec.InputError:
                yield name, kind, "withheld", np.nan
                continue
            audit = ec.audit_evaluation(result, draws=result.model.draws // 5)
            yield name, kind, audit["verdict"], result.signed_log10_lr


def cell(cases, verdict):
    own = cases[cases.verdict == verdict]
    if verdict == "withheld" or own.empty:
        return f"{len(own) / len(cases):.0%}"
    return f"{len(own) / len(cases):.0%}; {own.misleads.sum()} of {len(own)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS), help=", ".join(SETS))
    parser.add_argument("--size", type=int, default=150, help="pairs of each kind")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    row("Data", "Pairs", "Cases", *VERDICTS)
    for name in options.sets:
        rows = audited(name, options.size, options.seed)
        found = pd.DataFrame(rows, columns=["data", "kind", "verdict", "log10_lr"])
        found["misleads"] = np.where(found.kind == "same", found.log10_lr < 0, found.log10_lr > 0)
        for kind, cases in [*found.groupby("kind", sort=False), ("all", found)]:
            row(name, kind, len(cases), *(cell(cases, verdict) for verdict in VERDICTS))
        strongest = found[found.misleads & (found.verdict == "robust")].log10_lr.abs().max()
        print(f"{name}: the strongest robust LR that misleads has |log10 LR| {strongest:.2f}")


if __name__ == "__main__":
    main()
