"""A system that is fitted, calibrated and validated once, and the file that holds it.

The file is a zip archive of one JSON header and named NumPy arrays, with nothing executable.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
import msgspec
import numpy as np

from evidence_core import (
    Advance,
    Array,
    InputError,
    PathLike,
    map_on_cores,
    protecting_files,
    read_bytes,
    reference_generator,
    require_free,
    write_file,
)
from evidence_core.document import Block, blocks_from
from evidence_core.tables import TableSource, read_table
from evidence_core.validation import DataIdentity, Summary, identify, summary_blocks
from evidence_glass.elemental.audit import other_systems
from evidence_glass.elemental.fitting.background import Background, Calibrated, fit_background
from evidence_glass.elemental.fitting.calibration import Calibration, Curve
from evidence_glass.elemental.fitting.system import System
from evidence_glass.elemental.fitting.trials import Design, MockCases, all_designs
from evidence_glass.elemental.items import REDRAWS, Items
from evidence_glass.elemental.measurements import SOURCE_COLUMNS, Layout
from evidence_glass.elemental.notes import TEMPLATES, note
from evidence_glass.elemental.scores.covariance import Axes
from evidence_glass.elemental.scores.heavy_tailed import HeavyTailed
from evidence_glass.elemental.scores.two_level import TwoLevel

MAX_BYTES = 512 * 2**20
HEADER = "system.json"
ARRAYS = ("counts", "readings", "rows", "origin", "rotation", "between", "centres")
UNREADABLE = (zipfile.BadZipFile, msgspec.DecodeError, KeyError, ValueError, EOFError, RuntimeError)
# The system with its specifications takes about as long as seven redraws.
_STEPS_OF_THE_SYSTEM, _STEPS_OF_A_REDRAW = 700, 100

Positive = Annotated[float, msgspec.Meta(gt=0)]
Method = Literal["normal", "kernel", "heavy-tailed"]


class StoredCalibration(msgspec.Struct, forbid_unknown_fields=True):
    design: Design
    score: dict[str, Any]
    closeness: dict[str, Any]
    common_rarity: float
    variance: Positive

    def calibration(self) -> Calibration:
        curves = Curve.from_json(self.score), Curve.from_json(self.closeness)
        return Calibration(*curves, self.common_rarity, self.variance)


class StoredDesign(StoredCalibration, forbid_unknown_fields=True):
    validation: Summary


class StoredVariant(msgspec.Struct, forbid_unknown_fields=True):
    """A specification or a redrawn background of the default audit."""

    method: Method
    designs: list[StoredCalibration]


class Header(msgspec.Struct, forbid_unknown_fields=True):
    format_version: Literal[1, 2]
    data: DataIdentity
    source: str
    variables: tuple[str, ...]
    transform: Literal["none", "log10"]
    method: Method
    cllr_by_method: dict[str, float]
    named_bandwidth: Positive | None
    bandwidth: Positive
    degrees_of_freedom: Positive | None
    items: list[str]
    rejected: list[dict[str, str]]
    strays: list[str]
    designs: list[StoredDesign]
    # Only an audit decodes these.
    variants: dict[str, msgspec.Raw] = {}


@attrs.frozen(eq=False)
class FittedSystem:
    """A background that has been made ready for every case, and the file written of it."""

    background: Background

    def summary(self) -> dict[str, Any]:
        """The validation with every item's fragments halved, and the system under `model`."""
        system = self.background.system
        half = system.background.counts.max() / 2
        validation = system.validation(system.design(half, half))
        notes = [note("cross-validation"), *self.background.notes()]
        return {**validation, "notes": notes, "model": self.background.describe()}

    def blocks(self) -> list[Block]:
        summary: Any = self.summary()
        method = blocks_from(f"{TEMPLATES}/fit.jinja", model=summary["model"])
        return [*summary_blocks(summary), *method]


@protecting_files()
def fit_elemental(
    background: TableSource,
    out: PathLike,
    *,
    method: str | None = None,
    bandwidth: float | None = None,
    variables: Sequence[str] | None = None,
    source: str | None = None,
    transform: str = "none",
    seed: int = 0,
    force: bool = False,
    advance: Advance | None = None,
) -> FittedSystem:
    """Fit, choose, calibrate and validate for any numbers of fragments, and write the system.

    The file also holds the calibrations that a default audit needs. `seed` moves only the
    validation's intervals.
    """
    table = read_table(background, [*SOURCE_COLUMNS, *filter(None, [source]), *(variables or ())])
    require_free(out, force)
    fitted = fit_background(
        table,
        method=method,
        bandwidth=bandwidth,
        variables=variables,
        source=source,
        transform=transform,
    )
    (designs, variants), *redrawn = map_on_cores(
        partial(_part, _untried(fitted), seed),
        [None, *range(REDRAWS)],
        advance=advance,
        steps=[_STEPS_OF_THE_SYSTEM, *[_STEPS_OF_A_REDRAW] * REDRAWS],
    )
    for _, variant in redrawn:
        variants |= variant
    write_file(out, _encoded(fitted, identify(background, table), designs, variants), force)
    return FittedSystem(load_system(Path(out)))


def _untried(fitted: Background) -> Background:
    """The same fit with no trials or variants, so that work on it leaves `fitted` unchanged."""
    system = fitted.system
    return fitted.variant(system=System(MockCases(system.background), system.method, system.scorer))


def _part(
    fitted: Background, seed: int, draw: int | None, advance: Advance
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """What the file holds of the system's own designs and specifications, or of one redraw."""
    fitted = _untried(fitted)
    if draw is None:
        _calibrate(fitted, seed, advance)
    else:
        _calibrate_redrawn(fitted, draw, advance)
    validations = fitted.system.validations
    designs = [one | {"validation": validations[one["design"]]} for one in _designs(fitted.system)]
    return designs, {
        name: {"method": each.system.method, "designs": _designs(each.system)}
        for name, each in fitted.variants.items()
    }


def _calibrate(fitted: Background, seed: int, advance: Advance) -> None:
    """Validate every design, and calibrate the specifications, which share its mock cases."""
    designs = all_designs(fitted.system.background)
    systems = [fitted.system, *(each.fitted.system for each in other_systems(fitted))]
    for done, design in enumerate(designs, 1):
        fitted.system.validation(design, seed)
        for system in systems:
            # A variant that is refused is left out, and an audit then meets that refusal itself.
            with suppress(InputError):
                system.calibration(design)
        for system in systems:
            system.forget_trials()
        advance(done, len(designs))


def _calibrate_redrawn(fitted: Background, draw: int, advance: Advance) -> None:
    """One redrawn background of an audit with seed 0, calibrated for every design."""
    with suppress(InputError):
        system = fitted.resampled(reference_generator(0, draw)).system
        designs = all_designs(system.background)
        for done, design in enumerate(designs, 1):
            system.calibration(design)
            advance(done, len(designs))


def load_system(path: Path) -> Background:
    return _loaded(path, read_bytes(path, MAX_BYTES))


# Cases that name one system share it, and with it the fits that their audits make.
@lru_cache(maxsize=1)
def _loaded(path: Path, content: bytes) -> Background:
    with _reading(path):
        header, arrays = _decoded(content)
        identity = {"file": path.name, "sha256": hashlib.sha256(content).hexdigest()}
        stored = partial(_variant, path, header.variants)
        return _background(header, arrays, identity=identity | {"data": header.data}, stored=stored)


def _variant(path: Path, variants: Mapping[str, msgspec.Raw], name: str) -> Calibrated | None:
    if name not in variants:
        return None
    with _reading(path):
        variant = msgspec.json.decode(variants[name], type=StoredVariant)
        return variant.method, {each.design: each.calibration() for each in variant.designs}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        raise InputError(
            f"{path} is no system from `evidence glass fit`, is damaged, or is from a later "
            f"release: {error}"
        ) from None


def _designs(system: System) -> list[dict[str, Any]]:
    return [
        {
            "design": design,
            "score": each.raw.to_json(),
            "closeness": each.closeness.to_json(),
            "common_rarity": each.common_rarity,
            "variance": each.variance,
        }
        for design, each in system.calibrations.items()
    ]


def _encoded(
    background: Background,
    data: DataIdentity,
    designs: list[dict[str, Any]],
    variants: dict[str, Any],
) -> bytes:
    system, layout = background.system, background.layout
    scorer, items = system.scorer, system.background
    header = {
        "format_version": 2,
        "data": data,
        **attrs.asdict(layout),
        "method": system.method,
        "cllr_by_method": background.ranking,
        "named_bandwidth": background.bandwidth,
        "bandwidth": scorer.bandwidth,
        "degrees_of_freedom": scorer.parameters.get("degrees_of_freedom"),
        "items": list(map(str, items.names)),
        "rejected": background.rejected,
        "strays": background.strays,
        "designs": designs,
        "variants": variants,
    }
    arrays = items.counts, items.readings, items.rows, *attrs.astuple(scorer.axes), scorer.centres
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        # Entries carry no date, so that the same fit gives the same hash.
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, allow_nan=False))
        for name, array in zip(ARRAYS, arrays, strict=True):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as entry:
                np.save(entry, array, allow_pickle=False)
    return stream.getvalue()


def _decoded(content: bytes) -> tuple[Header, list[Array]]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = archive.infolist()
        if any(e.compress_type != zipfile.ZIP_STORED or e.flag_bits & 1 for e in entries):
            raise ValueError("it has been compressed or encrypted")
        header = msgspec.json.decode(archive.read(HEADER), type=Header)
        files = (io.BytesIO(archive.read(f"{name}.npy")) for name in ARRAYS)
        return header, [np.load(file, allow_pickle=False) for file in files]


def _background(header: Header, arrays: list[Array], **more: Any) -> Background:
    counts, readings, rows, origin, rotation, between, centres = arrays
    k, p = len(header.items), len(header.variables)
    numbers = all(a.dtype.kind == "i" and a.size and a.min() > 0 for a in arrays[:2]) and all(
        a.dtype.kind == "f" and np.isfinite(a).all() for a in arrays[2:]
    )
    kernels = 1 if header.method == "normal" else k
    if not numbers or [a.shape for a in arrays] != [
        *[(k,), (counts.sum(),), (readings.sum(), p)],
        *[(p,), (p, p), (p,), (kernels, p)],
    ]:
        raise ValueError("its arrays do not fit its header")
    names = np.array(header.items)
    items = Items(
        header.variables, names, counts, readings, rows, np.arange(len(rows)), np.arange(k)
    )
    if {each.design for each in header.designs} != set(all_designs(items)):
        raise ValueError("its calibrations do not fit its items")
    parts = (
        Axes(origin, rotation, between),
        centres,
        np.full(kernels, 1 / kernels),
        header.bandwidth,
    )
    degrees = header.degrees_of_freedom
    scorer = TwoLevel(*parts) if degrees is None else HeavyTailed(*parts, degrees)
    system = System(MockCases(items), header.method, scorer)
    for each in header.designs:
        calibration = each.calibration()
        curves = calibration.raw.calibrator, calibration.closeness.calibrator
        # Format 1 did not say where a gap begins, so a case that needs it runs the trials again.
        if header.format_version > 1 or all(curve.above_gap is None for curve in curves):
            system.calibrations[each.design] = calibration
        system.validations[each.design] = each.validation
    return Background.of(
        Layout(header.source, header.variables, header.transform),
        system,
        header.cllr_by_method,
        header.named_bandwidth,
        rejected=header.rejected,
        strays=header.strays,
        **more,
    )
