"""Opinions along series of rising weathering and dilution."""

from typing import Any

import numpy as np
import pandas as pd

from evidence_core import IntArray, plain
from evidence_core.document import Block, blocks_from
from evidence_fire_debris.ensemble.opinions import MEASURES
from evidence_fire_debris.explanation.figures import captioned
from evidence_fire_debris.explanation.stress_tests import diluted
from evidence_fire_debris.simulation.libraries import user_library, weathered
from evidence_fire_debris.spectra.reference import evenly_spaced
from evidence_fire_debris.spectra.tables import Predict, Spectra, unit_signal, unnamed
from evidence_fire_debris.study import series_figures

WEATHERING = (0.0, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
DILUTION = (1.0, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01)
MOST_PATHS = 8
SUBSTRATES = 20
_RESULTS = (*MEASURES, "log10_lr", "outlier_score", "withheld")


def run_series(validation: Spectra, predict: Predict) -> pd.DataFrame:
    """A row for each step of each path, starting from a strong validation sample of each class.

    `level` is the share of the sample that has evaporated in the weathering series, and the share
    of the signal that is still the sample's in the dilution series.
    """
    starts = validation.take(_strongest(validation))
    library = user_library(starts)
    blanks = validation.intensities[evenly_spaced(~validation.required_labels(), SUBSTRATES)]
    substrate = unit_signal(blanks).mean(axis=0, keepdims=True)
    series = {
        "weathering": (WEATHERING, weathered(library, np.array(WEATHERING))),
        "dilution": (
            DILUTION,
            diluted(library.spectra, substrate, np.array(DILUTION), starts.ions),
        ),
    }
    tables = []
    for name, (levels, intensities) in series.items():
        found = predict(unnamed(starts.ions, intensities))
        steps = {
            "series": name,
            "path": np.repeat(np.arange(1, len(starts) + 1), len(levels)),
            "sample": np.repeat(starts.samples, len(levels)),
            "class": np.repeat(library.classes, len(levels)),
            "level": np.tile(levels, len(starts)),
            **{column: found[column].to_numpy() for column in _RESULTS},
        }
        tables.append(pd.DataFrame(steps))
    return pd.concat(tables, ignore_index=True)


def _strongest(validation: Spectra) -> IntArray:
    """Samples with a liquid: of each class the strongest, among the least weathered."""
    lost = pd.to_numeric(pd.Series(validation.column("weathering")), errors="coerce")
    samples = pd.DataFrame(
        {
            "class": validation.column("class"),
            "weathered": lost > 0.25,
            "ratio": np.nan if validation.il_ratio is None else validation.il_ratio,
        }
    )[validation.required_labels()]
    ranked = samples.sort_values(["weathered", "ratio"], ascending=[True, False], kind="stable")
    a_class = max(1, MOST_PATHS // 2 // ranked["class"].nunique())
    chosen = ranked.groupby("class").head(a_class).head(MOST_PATHS)
    return np.array(chosen.sort_values("class", kind="stable").index, np.int64)


def series_blocks(series: pd.DataFrame) -> list[Block]:
    """The study's section for what `run_series` found."""
    series = series.astype({"log10_lr": float})
    return blocks_from(
        "evidence_fire_debris/chemistry/series.jinja",
        series=series,
        starts=series.drop_duplicates("path")[["path", "sample", "class"]].to_numpy().tolist(),
        summary={name: _summary(steps) for name, steps in series.groupby("series")},
        ternary_figure=captioned(series_figures.ternary_paths, 7.4),
        trends_figure=captioned(series_figures.trends, 6.8),
    )


def _summary(steps: pd.DataFrame) -> list[dict[str, Any]]:
    levels = steps.groupby("level", sort=False)
    table = levels[["belief", "uncertainty", "log10_lr", "outlier_score"]].median()
    table = table.assign(paths=levels.size(), withheld=levels.size() - levels["log10_lr"].count())
    return list(plain(table.reset_index().to_dict("records")))
