"""In-silico fire debris: a weathered liquid mixed linearly with one to three substrates."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import attrs
import numpy as np

from evidence_core import Advance, BoolArray, FloatArray, InputError, IntArray, stage, unknown
from evidence_fire_debris.ensemble.settings import MAX_SEED
from evidence_fire_debris.learners.arrays import require_whole
from evidence_fire_debris.simulation.libraries import (
    UNCLASSIFIED,
    Library,
    demonstration_library,
    set_aside,
    user_library,
    weathered,
)
from evidence_fire_debris.spectra.ingredients import SEPARATOR
from evidence_fire_debris.spectra.reading import SpectraSource, read_spectra, spelt
from evidence_fire_debris.spectra.tables import Spectra, row_blocks, scale_to_base_peak, unit_signal

if TYPE_CHECKING:
    import pandas as pd

MAX_SIZE = 500_000
MOST_SUBSTRATES = 3
WEATHERING_STEPS = 19
PARTS = ("both", "training", "validation")
DECIMALS = 5
# For progress: weathering one liquid takes about as long as mixing so many samples.
_SAMPLES_A_LIQUID = 200


@attrs.frozen(kw_only=True)
class Mixing:
    """How debris is drawn.

    The liquid has lost up to `max_weathering` of its signal. Its ratio to the substrates is
    log-uniform from `min_ratio` to `max_ratio`. `noise` is each ion's relative error; the tilt of
    the mass response and the baseline grow in step with it.
    """

    max_weathering: float = 0.9
    min_ratio: float = 0.1
    max_ratio: float = 10.0
    noise: float = 0.05

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.max_weathering <= 0.99:
            raise InputError(f"max_weathering must be from 0 to 0.99, not {self.max_weathering}")
        if not 1e-4 <= self.min_ratio <= self.max_ratio <= 1e4:
            raise InputError(
                "min_ratio and max_ratio must be in order, from 0.0001 to 10,000,"
                f" not {self.min_ratio} and {self.max_ratio}"
            )
        if not 0 <= self.noise <= 1:
            raise InputError(f"noise must be from 0 to 1, not {self.noise}")


def simulate(
    size: int,
    *,
    liquids: SpectraSource | None = None,
    substrates: SpectraSource | None = None,
    part: str = "both",
    mixing: Mixing | None = None,
    seed: int = 0,
    advance: Advance | None = None,
) -> "pd.DataFrame":
    """A table of in-silico debris: `simulate_spectra` as a DataFrame."""
    return simulate_spectra(
        size,
        liquids=liquids,
        substrates=substrates,
        part=part,
        mixing=mixing,
        seed=seed,
        advance=advance,
    ).to_frame(copy=False)


def simulate_spectra(
    size: int,
    *,
    liquids: SpectraSource | Library | None = None,
    substrates: SpectraSource | Library | None = None,
    part: str = "both",
    mixing: Mixing | None = None,
    seed: int = 0,
    advance: Advance | None = None,
) -> Spectra:
    """`size` samples of debris, of which half hold a liquid.

    `liquids` and `substrates` are tables of spectra; the demonstration library stands in for one
    that is not given. A third of each library is set aside for validation. `part` says whether
    samples are made from the "training" part, the "validation" part, or some from each ("both").
    """
    require_whole("size", size, 2, MAX_SIZE)
    require_whole("seed", seed, 0, MAX_SEED)
    if part not in PARTS:
        raise unknown("part", part, PARTS)
    fuels, solids = _library(liquids, "liquids"), _library(substrates, "substrates")
    rng = np.random.default_rng([seed, PARTS.index(part)])
    turn = rng.permutation(size)
    aside = set_aside(fuels), set_aside(solids)
    if not all(rows.any() for rows in aside):
        if part != "both":
            raise InputError(f"a {part} part needs at least two liquids and two substrates")
        parts = np.full(size, "")
        aside = np.zeros_like(aside[0]), np.zeros_like(aside[1])
    elif part == "both":
        parts = np.where(turn // 2 % 3 == 2, "validation", "training")
    else:
        parts = np.full(size, part)
    liquid = np.where(turn % 2 == 0, _draw_rows(aside[0], parts == "validation", 1, rng)[:, 0], -1)
    substrate = _draw_rows(aside[1], parts == "validation", MOST_SUBSTRATES, rng)
    debris = mix(fuels, solids, liquid, substrate, mixing or Mixing(), rng, advance)
    prefix = "" if part == "both" else f"{part}-"
    return attrs.evolve(
        debris,
        samples=tuple(f"simulated-{prefix}{number}" for number in range(1, size + 1)),
        columns={**debris.columns, "part": tuple(parts.tolist())},
    )


def _library(table: SpectraSource | Library | None, kind: str) -> Library:
    if table is None:
        return demonstration_library(kind)
    if isinstance(table, Library):
        return table
    spectra = read_spectra(table)
    spectra.require_one_range()
    other = "0" if kind == "liquids" else "1"
    if (strays := spelt(np.char.lower(spectra.column("label")), other)).any():
        raise InputError(
            f"{spectra.source}, sample {spectra.samples[strays.argmax()]!r}: its label is {other}, "
            f"but every row of this library is taken for one of the {kind}; remove such rows"
        )
    if kind == "substrates" and "family" in spectra.columns:
        spectra = attrs.evolve(
            spectra, columns={**spectra.columns, "class": spectra.columns["family"]}
        )
    return user_library(spectra)


def _draw_rows(
    aside: BoolArray, for_validation: BoolArray, count: int, rng: np.random.Generator
) -> IntArray:
    """For each sample, `count` different rows of its own part; -1 where the part has no more."""
    rows = np.full((len(for_validation), count), -1)
    for side in (False, True):
        pool, samples = np.flatnonzero(aside == side), np.flatnonzero(for_validation == side)
        picks = np.empty((len(samples), 0), np.int64)
        for taken in range(min(count, len(pool))):
            pick = rng.integers(len(pool) - taken, size=len(samples))
            for earlier in np.sort(picks, axis=1).T:
                pick += pick >= earlier
            picks = np.column_stack([picks, pick])
        rows[samples, : picks.shape[1]] = pool[picks]
    return rows


def mix(
    liquids: Library,
    substrates: Library,
    liquid: IntArray,
    substrate: IntArray,
    mixing: Mixing,
    rng: np.random.Generator,
    advance: Advance | None = None,
) -> Spectra:
    """Debris from the given rows of two libraries. A `liquid` of -1 is none."""
    size = len(liquid)
    ions = _shared_ions(liquids, substrates)
    labels = liquid >= 0
    used = np.arange(MOST_SUBSTRATES) < rng.integers(1, MOST_SUBSTRATES + 1, (size, 1))
    used &= substrate >= 0
    shares = unit_signal(rng.exponential(size=used.shape) * used)
    levels = np.linspace(0, mixing.max_weathering, WEATHERING_STEPS)
    level = rng.integers(WEATHERING_STEPS, size=size)
    log_ratio = rng.uniform(np.log(mixing.min_ratio), np.log(mixing.max_ratio), size)
    ratio = np.exp(log_ratio).round(DECIMALS) * labels

    first_stage = 1 - size / (size + _SAMPLES_A_LIQUID * len(liquids.names))
    residues = weathered(liquids, levels, stage(advance, 0, first_stage))
    residues = unit_signal(residues[..., np.searchsorted(liquids.ions, ions)])
    backgrounds = unit_signal(substrates.at(ions))

    def signal(rows: slice) -> FloatArray:
        mixed: FloatArray = ratio[rows, None] * residues[liquid[rows], level[rows]]
        for parts, share in zip(substrate[rows].T, shares[rows].T, strict=True):
            mixed += share[:, None] * backgrounds[parts]
        stage(advance, first_stage)(min(rows.stop, size), size)
        return mixed

    demonstration = liquids.demonstration or substrates.demonstration
    mixtures = np.where(used, substrate, -1)
    families = {}
    if UNCLASSIFIED not in substrates.classes:
        kinds = np.unique(substrates.classes, return_inverse=True)[1][mixtures]
        repeated = np.tril(kinds[:, :, None] == kinds[:, None], -1).any(axis=2)
        families["family"] = _joined(substrates.classes, np.where(repeated, -1, mixtures))
    return Spectra(
        ions=ions,
        intensities=_as_measured(signal, size, ions, mixing.noise, rng),
        samples=("",) * size,
        source="simulated debris",
        labels=labels,
        il_ratio=ratio,
        columns={
            "class": _where(labels, liquids.classes, liquid, "substrate"),
            "liquid": _where(labels, liquids.names, liquid, ""),
            "substrates": _joined(substrates.names, mixtures),
            **families,
            "weathering": _where(labels, tuple(f"{lost:.3g}" for lost in levels), level, ""),
            "origin": ("demonstration" if demonstration else "simulated",) * size,
        },
    )


def _where(
    labels: BoolArray, words: tuple[str, ...], rows: IntArray, otherwise: str
) -> tuple[str, ...]:
    return tuple(np.array([*words, otherwise], object)[np.where(labels, rows, -1)])


def _joined(words: tuple[str, ...], mixtures: IntArray) -> tuple[str, ...]:
    """The words of each row of numbers, of which the first is never -1."""
    later = np.array([*(SEPARATOR + word for word in words), ""], object)
    return tuple(np.array(words, object)[mixtures[:, 0]] + later[mixtures[:, 1:]].sum(axis=1))


def _shared_ions(*libraries: Library) -> tuple[int, ...]:
    ions = tuple(sorted(set.intersection(*(set(library.ions) for library in libraries))))
    if not ions:
        raise InputError("the liquids and the substrates have no ion in common")
    for library in libraries:
        for row in np.flatnonzero(~library.at(ions).any(axis=1)):
            raise InputError(
                f"{library.names[row]!r} has no signal on the ions that both libraries hold"
                f" (m/z {ions[0]} to {ions[-1]})"
            )
    return ions


def _as_measured(
    signal: Callable[[slice], FloatArray],
    size: int,
    ions: tuple[int, ...],
    noise: float,
    rng: np.random.Generator,
) -> FloatArray:
    """Spectra with each ion's error, an instrument's tilt of response and a baseline."""
    # Stored by columns, so that a DataFrame and the table's writer need no copy.
    spectra = np.empty((size, len(ions)), order="F")
    tilt = rng.normal(0, 3 * noise, (size, 1))
    for rows in row_blocks(size):
        error = tilt[rows] * np.log(ions) + noise * rng.standard_normal(spectra[rows].shape)
        spectra[rows] = scale_to_base_peak(signal(rows) * np.exp(error))
    baseline = noise * 10 ** rng.uniform(-3, -1, (size, 1))
    for rows in row_blocks(size):
        raised = baseline[rows] * rng.exponential(size=spectra[rows].shape) + spectra[rows]
        spectra[rows] = scale_to_base_peak(raised).round(DECIMALS)
    return spectra
