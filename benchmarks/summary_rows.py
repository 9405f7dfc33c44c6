"""How often the table reader refuses honest rows as a summary, and how often it misses one.

Each small table is a run of rows from public data, or is simulated. It is read as it is, and
again with a last row that holds the mean, under a word that the reader does not know.
"""

import tempfile
from pathlib import Path

import numpy as np

from evidence_core import InputError
from evidence_core.tables import read_table
from harness import shared

TRIALS = 300
UNKNOWN_WORD = "Vidurkis"
WORDS = ["left", "right", "top", "bottom", "edge", "centre", "inner", "outer"]
LABELS = {
    "numbered": lambda n: [f"f{i + 1}" for i in range(n)],
    "words in lower case": lambda n: WORDS[:n],
    "words with a capital": lambda n: [word.title() for word in WORDS[:n]],
    "one apart": lambda n: ["control"] * (n - 1) + ["recovered"],
    "none": lambda n: [""] * n,
    "numbered, then a word": lambda n: [*(f"f{i + 1}" for i in range(n - 1)), "loose"],
}


def is_refused(path, names, labels, rows):
    lines = [",".join([label, *row]) for label, row in zip(labels, rows, strict=True)]
    path.write_text("\n".join([",".join(["piece", *names]), *lines]))
    try:
        read_table(path)
    except InputError as error:
        assert "summary" in str(error), error
        return True
    return False


def mean_row(rows):
    """Rounded as the rows are, which is the hardest to tell from them."""
    return [
        f"{np.mean(cells.astype(float)):.{max(len(c.partition('.')[2]) for c in cells)}f}"
        for cells in rows.T
    ]


def sources(rng):
    yield "simulated RI", ["ri"], np.char.mod("%.5f", rng.normal(1.5185, 4e-5, (5000, 1)))
    for name, first in [
        ("ri_one_pane", "ri"),
        ("ri_casework", "temp"),
        ("zadora", "logNaO"),
        ("csafe_panes", "Li7"),
    ]:
        table = read_table(shared(f"data/glass/{name}.csv"))
        names = [n for n in table.names[table.names.index(first) :] if table.holds_numbers(n)]
        yield name, names, np.column_stack([table.text(n) for n in names])


def main():
    rng = np.random.default_rng(0)
    whole = sorted(shared("data").glob("*/*.csv"))
    for file in whole:
        read_table(file)
    print(f"All {len(whole)} public tables are read whole.")
    print("Data | Labels | Last row equals the mean | Honest tables refused | Means refused")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for source, names, cells in sources(rng):
            starts, sizes = rng.integers(len(cells) - 8, size=TRIALS), rng.integers(3, 9, TRIALS)
            runs = [cells[start : start + size] for start, size in zip(starts, sizes, strict=True)]
            equal = sum(
                (np.array(mean_row(run[:-1]), float) == run[-1].astype(float)).all() for run in runs
            )
            for style, labels_of in LABELS.items():
                honest = caught = 0
                for run in runs:
                    labels = labels_of(len(run))
                    honest += is_refused(path, names, labels, run)
                    caught += is_refused(
                        path, names, [*labels, UNKNOWN_WORD], [*run, mean_row(run)]
                    )
                print(f"{source} | {style} | {equal} | {honest} | {caught} of {TRIALS}")


if __name__ == "__main__":
    main()
