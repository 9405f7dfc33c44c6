"""How often the elemental model misleads on real glass, under each method and specification."""

from pathlib import Path

import attrs
import numpy as np
import pandas as pd

from evidence_core.tables import read_table
from evidence_core.validation import cllr
from evidence_glass import compare_items
from evidence_glass.elemental.audit import other_systems
from evidence_glass.elemental.fitting.background import fit_background
from evidence_glass.elemental.fitting.calibration import Curve
from evidence_glass.elemental.grouping import Grouping

MODEL = "glass.elemental"
FAR_APART_DAYS = 14


def glasses(background, table):
    """The table's items in the order of their names."""
    return background.precision.glasses(background.layout.read(read_table(table)).items)


def nfi_pairs(folder, background):
    """Two replicates against three, and the same windows with one element doubled."""
    x, y = (glasses(background, folder / f"nfi_{name}.csv") for name in ("triplo", "duplo"))
    matrix = background.compare_all(x, y)[1]
    same = np.eye(len(matrix), dtype=bool)
    yield "NFI windows", "same", matrix[same]
    yield "NFI windows", "different", matrix[~same]
    white = background.precision.whitening
    squares = np.square((x.mean[:, None] - y.mean) @ white).sum(axis=-1)
    nearest = np.where(same, np.inf, squares).argmin(axis=1)
    yield "NFI windows, each against its nearest other", "different", matrix[same[nearest]]
    for name, step in zip(background.layout.variables, np.eye(len(white)), strict=True):
        doubled = attrs.evolve(y, mean=y.mean + np.log10(2) * step)
        log10_lrs = np.diag(background.compare_all(x, doubled)[1])
        yield f"NFI windows with {name} doubled", "different", log10_lrs


def csafe_splits(folder):
    """Each pane's fragments, three as the control and the next as the recovered, in turn."""
    panes = pd.read_csv(folder / "csafe_panes.csv")
    # The first reading of fragment 8 of pane AAK is a failed ablation, which a case names.
    panes = panes[~((panes["item"] == "AAK") & (panes.fragment == 8) & (panes.reading == 1))]
    place = panes.groupby("item").fragment.rank(method="dense") - 1
    for first in range(0, 20, 4):
        yield panes[place.between(first, first + 2)], panes[place == first + 3]


def csafe_kinds(panes):
    """Which pairs of panes, in the order of their names, are of each kind."""
    made = panes.groupby("item")[["plant", "made"]].first()
    days = pd.to_datetime(made.made).to_numpy()
    far = np.abs(days[:, None] - days) >= np.timedelta64(FAR_APART_DAYS, "D")
    plant = made.plant.to_numpy()[:, None] == made.plant.to_numpy()
    same = np.eye(len(made), dtype=bool)
    return {
        "one pane": same,
        "one plant, under 14 days apart": plant & ~far & ~same,
        "one plant, 14 days or more apart": plant & far,
        "two plants": ~plant,
    }


def csafe_pairs(folder, background):
    """Another laboratory's panes against the NFI's background."""
    names, matrices = list(background.layout.variables), []
    for sides in csafe_splits(folder):
        x, y = (glasses(background, s.assign(**np.log10(s[names]))) for s in sides)
        matrices.append(background.compare_all(x, y)[1])
    for kind, pairs in csafe_kinds(sides[0]).items():
        truth = "same" if kind == "one pane" else "different"
        yield f"CSAFE panes, {kind}", truth, np.array(matrices)[:, pairs].ravel()


def criterion_beside_lr(folder, background):
    """The share of CSAFE pairs that each takes for one source, on the same fragments."""
    names, found = list(background.layout.variables), {}
    for sides in csafe_splits(folder):
        x, y = (glasses(background, s.assign(**np.log10(s[names]))) for s in sides)
        found.setdefault("LR above 1", []).append((matrix := background.compare_all(x, y)[1]) > 0)
        found.setdefault("LR above 100", []).append(matrix > 2)
        for label, variables in (("criterion, 18 elements", None), ("criterion, 10", names)):
            result = compare_items(*(s.sort_values("item") for s in sides), variables=variables)
            alike = [[not pair.differs.any() for pair in row] for row in result.intervals]
            found.setdefault(label, []).append(alike)
        found.setdefault("LR above 100 and criterion, 10", []).append((matrix > 2) & alike)
    for kind, pairs in csafe_kinds(sides[0]).items():
        shares = (f"{label} {np.array(each)[:, pairs].mean():.1%}" for label, each in found.items())
        print(f"  {kind}, {pairs.sum() * len(found['LR above 1']):,} pairs: {'; '.join(shares)}")


def zadora_tables(folder):
    """Odd items are the background. Each even item has two fragments on either side."""
    table = pd.read_csv(folder / "zadora.csv")
    odd, early = table["item"].str[1:].astype(int) % 2 == 1, table.row_in_item <= 6
    return table[odd], table[~odd & early], table[~odd & ~early]


def zadora_pairs(folder, background):
    x, y = (glasses(background, table) for table in zadora_tables(folder)[1:])
    matrix = background.compare_all(x, y)[1]
    same = np.eye(len(matrix), dtype=bool)
    yield "Zadora's glass", "same", matrix[same]
    yield "Zadora's glass", "different", matrix[~same]


def searches(background, table):
    """Each item's first two fragments are the control. The recovered ones are of three kinds."""
    items = background.layout.read(read_table(table)).items
    own = np.split(items.values, items.starts[1:])
    white = items.means @ background.precision.whitening
    nearest = np.argsort(np.square(white[:, None] - white).sum(axis=-1))[:, 1]
    for values, other in zip(own, nearest, strict=True):
        yield "the rest of the item", values[:2], values[2:]
        yield "one of them, and the nearest item", values[:2], np.vstack([values[2], own[other]])
        yield "the nearest item alone", values[:2], own[other]


def grouping_limits(background, table):
    """The evaluation's own LR when fragments of very alike glasses are recovered together."""
    names, found = background.layout.variables, {}
    variants = {share: background.variant(grouping=share) for share in (0.9, 0.95, 0.975, 0.99)}
    for kind, *sides in searches(background, table):
        x, y = (pd.DataFrame(values, columns=names) for values in sides)
        control = glasses(background, x.assign(**{background.layout.source: 1}))
        recovered = background.layout.read(read_table(y.assign(fragment=y.index)), "recovered")
        for share, variant in variants.items():
            groups = background.precision.glasses(Grouping.of(recovered, control, variant).groups())
            log10_lr = np.log10(np.mean(10 ** background.compare_all(control, groups)[1]))
            found.setdefault((kind, share), []).append(log10_lr)
    for (kind, share), values in found.items():
        print(
            f"  {kind}, grouped at {share:.1%}: {len(values)} cases, "
            f"{np.mean(np.less(values, 0)):.1%} below 1, "
            f"{np.mean(np.greater(values, 2)):.1%} above 100"
        )


def further_designs(folder):
    """Designs that played no part in choosing the model's rules."""
    training, duplo, triplo, zadora = (
        pd.read_csv(folder / f"{name}.csv")
        for name in ("nfi_training", "nfi_duplo", "nfi_triplo", "zadora")
    )
    first, last = training.groupby("Item").head(2), training.groupby("Item").tail(1)
    single = triplo.groupby("Item").head(1), duplo.groupby("Item").head(1)
    yield "NFI, one replicate against one", training, *single
    yield "NFI, three against one", training, triplo, single[1]
    yield "NFI, the two sets exchanged, two against one", pd.concat([duplo, triplo]), first, last
    number, early = zadora["item"].str[1:].astype(int), zadora.row_in_item <= 6
    halves = {"even": number % 2 == 0, "first": number <= 100, "last": number > 100}
    for name, half in halves.items():
        sides = zadora[~half & early], zadora[~half & ~early]
        yield f"Zadora, the {name} 100 as background", zadora[half], *sides


def show_further_designs(folder):
    for label, table, *sides in further_designs(folder):
        background = fit_background(read_table(table))
        x, y = (glasses(background, side) for side in sides)
        matrix = background.compare_all(x, y)[1]
        same = np.eye(len(matrix), dtype=bool)
        rows = [("pairs", "same", matrix[same]), ("pairs", "different", matrix[~same])]
        if "Pb208" in table:
            lead = np.log10(2) * np.equal(background.layout.variables, "Pb208")
            doubled = background.compare(x, attrs.evolve(y, mean=y.mean + lead))
            rows.append(("Pb208 doubled", "different", doubled.log10_lr))
        show(label, rows)


def gaps(folder, sizes=(30, 60), draws=10):
    """The pairs that get an LR of 1 from a gap, with small random parts of the NFI's background."""
    table, rng, found = pd.read_csv(folder / "nfi_training.csv"), np.random.default_rng(1), {}
    for size in np.repeat(sizes, draws):
        items = rng.choice(table.Item.unique(), size, replace=False)
        background = fit_background(read_table(table[table.Item.isin(items)]))
        with_gaps = [*nfi_pairs(folder, background), *csafe_pairs(folder, background)]
        for design, each in (calibrations := background.system.calibrations).items():
            raw, closeness = Curve(each.raw.calibrator), Curve(each.closeness.calibrator)
            calibrations[design] = attrs.evolve(each, raw=raw, closeness=closeness)
        without = [*nfi_pairs(folder, background), *csafe_pairs(folder, background)]
        for (*kind, new), (*_, old) in zip(with_gaps, without, strict=True):
            found.setdefault(tuple(kind), []).append(abs(new - old) > 0)
    for (pairs, truth), moved in found.items():
        print(f"  {pairs} ({truth}): {np.sum(moved):,} of {np.size(moved):,}")


def backgrounds(folder):
    yield fit_background(read_table(folder / "nfi_training.csv")), (nfi_pairs, csafe_pairs)
    yield fit_background(read_table(zadora_tables(folder)[0])), (zadora_pairs,)


def misleading_rows(folder):
    """The default's log10 LRs, NaN where withheld, for each kind of pair."""
    for background, sources in backgrounds(Path(folder)):
        for source in sources:
            yield from ((MODEL, *found) for found in source(Path(folder), background))


def show(label, rows):
    same, different = (np.nan_to_num(values) for _, _, values in rows[:2])
    cost = cllr(np.append(same, different), np.arange(len(same) + len(different)) < len(same))
    print(f"\n{label}: Cllr {cost:.4f}")
    for pairs, truth, log10_lrs in rows:
        wrong = np.nan_to_num(-log10_lrs if truth == "same" else log10_lrs)
        print(
            f"  {pairs} ({truth}): {len(wrong):,} pairs, {np.isnan(log10_lrs).sum()} withheld, "
            f"{(wrong > 0).mean():.2%} wrong, {(wrong > 2).mean():.2%} beyond 100, "
            f"worst {10 ** max(wrong.max(), 0):,.0f}"
        )


def main(folder):
    for background, sources in backgrounds(folder):
        variants = [(f"default ({background.system.method})", background)]
        variants += [(each.label, each.fitted) for each in other_systems(background)]
        for label, fitted in variants:
            show(label, [row for source in sources for row in source(folder, fitted)])
        if csafe_pairs in sources:
            print("\nCSAFE pairs taken for one source")
            criterion_beside_lr(folder, background)
            print("\nSearches among the NFI's test windows")
            tested = (pd.read_csv(folder / f"nfi_{name}.csv") for name in ("triplo", "duplo"))
            grouping_limits(background, pd.concat(tested))
    show_further_designs(folder)
    print("\nPairs in a gap of the calibration")
    gaps(folder)


if __name__ == "__main__":
    from harness import shared

    main(shared("data/glass/zadora.csv").parent)
