"""How often each glass model misleads on real glass: the table in docs/reference/error-rates.md.

Every model has its defaults. With --index, only the refractive-index models are run.
"""

import sys

import numpy as np
import pandas as pd

import evidence_core as ec
from harness import shared

PAIRS, CONTROLS, RECOVERED = 20_000, 5, 3
# The casework file lists fragments, in runs from one glass. Rows further apart are of two.
ROWS_APART = 100


def samples(rng, values, size):
    """So many different readings for each pair."""
    return rng.permuted(np.tile(values, (PAIRS, 1)), axis=1)[:, :size]


def index_pairs(folder, glasses, rng):
    """Each kind of pair: its description, its origin, and the control and recovered readings."""
    pane = pd.read_csv(folder / "ri_one_pane.csv")
    control, recovered = np.split(samples(rng, pane.ri, CONTROLS + RECOVERED), [CONTROLS], axis=1)
    yield "One pane", "same", control, recovered

    by_place = np.array([place.ri for _, place in pane.groupby("location")])
    here, there = (
        rng.permuted(by_place[places], axis=1)
        for places in samples(rng, np.arange(len(by_place)), 2).T
    )
    yield "Two places in that pane", "same", here[:, :CONTROLS], there[:, :RECOVERED]

    layers = pd.read_csv(folder / "ri_surfaces.csv").groupby("stratum").ri
    bulk = samples(rng, layers.get_group("B"), CONTROLS)
    surfaces = [samples(rng, layers.get_group(name), RECOVERED) for name in ("FS", "AFS")]
    either = np.where(rng.random((PAIRS, 1)) < 0.5, *surfaces)
    yield "Bulk against unmarked surface", "same", bulk, either

    # Each row is one reading, so the pane's real errors are laid on it.
    first, second = np.triu_indices(len(glasses), ROWS_APART)
    gap = np.abs(glasses[first] - glasses[second])
    for name, allowed in (
        ("Casework glasses", gap >= 0),
        ("Casework glasses within 0.0005", gap <= 5e-4),
    ):
        pairs = rng.choice(np.flatnonzero(allowed), PAIRS)
        x, y = (glasses[side[pairs]][:, None] - pane.ri.mean() for side in (first, second))
        yield name, "different", control + x, recovered + y

    shift = rng.choice([-3e-4, 3e-4], (PAIRS, 1))
    yield "The pane, moved by 0.0003", "different", control, recovered + shift
    yield "The pane, moved by 0.0002", "different", control, recovered + shift * 2 / 3

    # No rule of the models was chosen on this glass.
    drawn = samples(rng, layers.get_group("B"), CONTROLS + RECOVERED)
    control, recovered = np.split(drawn, [CONTROLS], axis=1)
    yield "A second pane", "same", control, recovered
    yield "The second pane, moved by 0.0003", "different", control, recovered + shift

    # The hardest numbers of readings: so many that the place in the pane shows, and very few.
    here, there = np.nonzero(~np.eye(len(by_place), dtype=bool))
    yield "Two places in the pane, ten readings each", "same", by_place[here], by_place[there]
    control, recovered = np.split(samples(rng, pane.ri, 3), [2], axis=1)
    yield "The pane, two readings against one", "same", control, recovered
    yield "The same, moved by 0.0003", "different", control, recovered + shift


def casework_halves(folder, start=0):
    """The background and the test glasses. Shuffled rows would put each glass in both."""
    return np.split(np.roll(pd.read_csv(folder / "ri_background_nz.csv").ri, -start), 2)


def mean_lrs(folder):
    """Seheult's mean LR over all pairs of different casework glasses, in ten halvings."""
    rng, pane = np.random.default_rng(0), pd.read_csv(folder / "ri_one_pane.csv").ri
    for start in range(0, 2650, 265):
        background, glasses = casework_halves(folder, start)
        rows, pairs = {}, np.triu_indices(len(glasses), ROWS_APART)
        for side, count, size, own in zip(
            ("control", "recovered"), "mn", (CONTROLS, RECOVERED), pairs, strict=True
        ):
            errors = rng.choice(pane - pane.mean(), (len(own), size)).mean(axis=1)
            rows |= {f"{side}_mean": glasses[own] + errors, count: np.full(len(own), size)}
        inputs = {"sigma": 4e-5, "background": background}
        yield (10 ** ec.batch("glass.seheult", rows, inputs=inputs).log10_lr).mean()


def index_rows(folder):
    rng = np.random.default_rng(0)
    background, glasses = casework_halves(folder)
    roux = {"file": str(folder / "clothing_surveys.csv"), "where": {"survey": "roux"}}
    activity = {"expected_fragments": 4, "p_survey": roux, "s_survey": roux}
    for name, origin, *sides in index_pairs(folder, glasses, rng):
        rows = {}
        for side, count, values in zip(("control", "recovered"), "mn", sides, strict=True):
            rows[count] = np.full(len(values), values.shape[1])
            rows[f"{side}_mean"] = values.mean(axis=1)
            if values.shape[1] > 1:
                rows[f"{side}_sd"] = values.std(axis=1, ddof=1)
        for model in ("seheult", "grove", "evett", "walsh"):
            inputs = {"sigma": 4e-5, "background": background}
            inputs |= activity if model in ("evett", "walsh") else {}
            results = ec.batch(f"glass.{model}", rows, inputs=inputs)
            yield model.title(), name, origin, results.log10_lr.to_numpy()


def elemental_rows(folder):
    """The elements that were doubled make one row, apart from lead, which is the least precise."""
    from elemental_errors import misleading_rows

    merged = {}
    for _, name, origin, log10_lr in misleading_rows(folder):
        if name.endswith("doubled") and "Pb" not in name:
            name = "NFI windows with one element doubled, other than Pb"
        merged.setdefault((name, origin), []).append(log10_lr)
    return [("Elemental", *key, np.concatenate(parts)) for key, parts in merged.items()]


def share(rows):
    return f"{float(f'{100 * rows.mean():.2g}'):g}%" if rows.any() else "0"


def main():
    folder = shared("data/glass")
    rows = list(index_rows(folder))
    if "--index" not in sys.argv:
        rows += elemental_rows(folder)
    print("| Pairs | Source | Number | Model | Withheld | Misleading | Over 100-fold |")
    print("|---|---|---|---|---|---|---|")
    last = None
    for model, name, origin, log10_lr in rows:
        wrong = -log10_lr if origin == "same" else log10_lr
        pairs = [name, origin, f"{len(wrong):,}"]
        shares = map(share, (np.isnan(wrong), wrong > 0, wrong > 2))
        print("|", " | ".join([*([""] * 3 if pairs == last else pairs), model, *shares]), "|")
        last = pairs
    means = ", ".join(f"{mean:.2f}" for mean in sorted(mean_lrs(folder)))
    print(f"\nSeheult's mean LRs for different casework glasses, ideally 1: {means}")


if __name__ == "__main__":
    main()
