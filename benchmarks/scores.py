"""The calibrated-score model on real glass: beside the four models, and where it goes wrong."""

import numpy as np
import pandas as pd

import evidence_core as ec
from evidence_core.validation import cllr
from harness import shared

SIGMA, READINGS, CASES, NEAR = 4e-5, 5, 30, (1e-4, 3e-4)
CLOTHING = {"expected_fragments": 4, "p0": 0.636, "p1": 0.238}


def known_pairs(scores_of, sources, others=20):
    """Each source against itself and against the next `others`."""
    first, step = np.divmod(np.arange(sources * (others + 1)), others + 1)
    second = (first + step) % sources
    columns = {"source_a": first, "source_b": second, "label": (step == 0).astype(int)}
    return pd.DataFrame({**columns, "score": scores_of(first, second)})


def like_cases(folder, rng):
    """Real indices with one real pane's errors. Half of each are known, and half make the cases."""
    fragments = pd.read_csv(folder / "ri_background_nz.csv").ri
    # The file lists fragments in runs. More than one from a run would put a glass in both halves.
    indices = rng.permutation(fragments[~(fragments.diff().abs() < 2e-4)])
    pane = pd.read_csv(folder / "ri_one_pane.csv")
    errors = [(pane.ri - pane.ri.mean())[pane.location % 2 == half] for half in (0, 1)]
    background, others = indices[::2], indices[1::2]

    def read(index, half):
        return np.add.outer(index, np.zeros(READINGS)) + rng.choice(
            errors[half], (*np.shape(index), READINGS)
        )

    def score(first, second):
        return -np.abs(first.mean(axis=-1) - second.mean(axis=-1))

    known = known_pairs(
        lambda a, b: score(read(background[a], 0), read(background[b], 0)), len(background)
    )
    apart = np.abs(others[:, None] - others)
    near = rng.permutation(np.argwhere((apart > NEAR[0]) & (apart < NEAR[1])))[:CASES]
    kinds = {"same": np.column_stack([range(CASES)] * 2), "near": near}
    rows = []
    for kind, pairs in kinds.items():
        for control, recovered in read(others[pairs], 1):
            findings = {"control": control, "recovered": recovered, "background": background}
            inputs = {
                "glass.seheult": findings | {"sigma": SIGMA},
                "glass.grove": findings | {"sigma": SIGMA},
                "glass.evett": findings | CLOTHING | {"s_n": 0.01},
                "glass.walsh": findings | CLOTHING | {"s_l": 0.029},
                "score.calibrated": {"score": score(control, recovered), "known": known},
            }
            error = {"score": {"sd": SIGMA * (2 / READINGS) ** 0.5}}
            for model, own in inputs.items():
                stated = error if "score" in own else None
                result = ec.evaluate_inputs(model, own, uncertainty=stated)
                flip = ec.audit_evaluation(result, draws=1000)["measurement"]["cliffs"]["flip"]
                found = (flip["distance"], flip["kind"] == "jump") if flip else (np.inf, False)
                rows.append([kind, model, result.signed_log10_lr, *found])
    table = pd.DataFrame(rows, columns=["kind", "model", "log10_lr", "distance", "jump"])
    print(
        table.groupby(["kind", "model"], sort=False).agg(
            median_lr=("log10_lr", lambda each: 10 ** each.median()),
            greatest_lr=("log10_lr", lambda each: 10 ** each.max()),
            above_1=("log10_lr", lambda each: (each > 0).sum()),
            median_distance=("distance", "median"),
            within_1=("distance", lambda each: (each <= 1).sum()),
            jumps=("jump", "sum"),
        ).to_string()
    )  # fmt: skip
    layers = pd.read_csv(folder / "ri_surfaces.csv").groupby("stratum").ri.mean()
    surface = {"score": -abs(layers["FS"] - layers["B"]), "known": known}
    print("A float surface against its own bulk:", ec.evaluate_inputs("score.calibrated", surface))


def elemental_pairs(table, item, elements, others):
    """The distance between the means of two halves of the readings, as a score."""
    items = [rows[elements].to_numpy() for _, rows in table.groupby(item)]
    first, second = (np.array([rows[half::2].mean(axis=0) for rows in items]) for half in (0, 1))
    return known_pairs(
        lambda a, b: -np.log(np.linalg.norm(first[a] - second[b], axis=1)), len(items), others
    )


def other_populations(folder):
    training, test = (pd.read_csv(folder / f"nfi_{name}.csv") for name in ("training", "triplo"))
    elements, panes = list(training.columns[3:]), pd.read_csv(folder / "csafe_panes.csv")
    panes[elements] = np.log10(panes[elements])
    known = elemental_pairs(training, "Item", elements, 30)
    trials = {
        "other casework windows": elemental_pairs(test, "Item", elements, 159),
        "panes of two factories": elemental_pairs(panes, "item", elements, 23),
    }
    for name, pairs in trials.items():
        found = ec.batch("score.calibrated", pairs[["score"]], inputs={"known": known})
        log10_lr = found.log10_lr.fillna(0)
        strong = (log10_lr[pairs.label == 0] > 3).mean()
        print(f"{name}: Cllr {cllr(log10_lr, pairs.label):.3f}; LR above 1,000 for {strong:.3%}")


if __name__ == "__main__":
    glass = shared("data/glass/ri_one_pane.csv").parent
    other_populations(glass)
    like_cases(glass, np.random.default_rng(0))
