"""The file that holds a fitted system.

The file is a zip archive of one JSON header and named NumPy arrays, with nothing executable.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
import msgspec
import numpy as np

from evidence_core import (
    Array,
    InputError,
    read_bytes,
)
from evidence_core.validation import DataIdentity, Summary
from evidence_glass.elemental.fitting.background import Background, Calibrated
from evidence_glass.elemental.fitting.calibration import Calibration, Curve
from evidence_glass.elemental.fitting.system import System
from evidence_glass.elemental.fitting.trials import Design, MockCases, all_designs
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.measurements import Layout
from evidence_glass.elemental.scores.covariance import Axes
from evidence_glass.elemental.scores.heavy_tailed import HeavyTailed
from evidence_glass.elemental.scores.two_level import TwoLevel

MAX_BYTES = 512 * 2**20
HEADER = "system.json"
ARRAYS = ("counts", "readings", "rows", "origin", "rotation", "between", "centres")
UNREADABLE = (zipfile.BadZipFile, msgspec.DecodeError, KeyError, ValueError, EOFError, RuntimeError)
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


def stored_designs(system: System) -> list[dict[str, Any]]:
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


def encoded(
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
