"""Writers of small GC-MS runs. A scan is a pair of its time in minutes and {mass: intensity}."""

import base64
import struct
import zlib

import numpy as np
from scipy.io import netcdf_file

from evidence_fire_debris.simulation.compounds import compounds
from evidence_fire_debris.simulation.libraries import demonstration_library
from evidence_fire_debris.spectra.tables import TABLE_IONS

DICHLOROMETHANE = {49: 1000, 84: 640, 86: 410, 51: 310, 47: 170, 35: 90}


def write_andi(path, scans, *, mass_scale=1, intensity_scale=1, offset=0, unit=None, **replaced):
    """Whole numbers and netCDF's scale attributes, as older instruments write them."""
    counts = [len(peaks) for _, peaks in scans]
    masses = np.array([mass for _, peaks in scans for mass in peaks])
    intensities = np.array([height for _, peaks in scans for height in peaks.values()])
    method = {"test_scan_function": "Mass Scan"} | replaced.pop("method", {})
    variables = {
        "scan_acquisition_time": [t * (1.0 if unit == "Minutes" else 60.0) for t, _ in scans],
        "scan_index": np.cumsum([0, *counts[:-1]]),
        "point_count": counts,
        "mass_values": masses / 1 if mass_scale == 1 else np.rint(masses / mass_scale).astype(int),
        "intensity_values": (intensities - offset) / intensity_scale,
    } | replaced
    with netcdf_file(path, "w") as cdf:
        for name, text in method.items():
            setattr(cdf, name, text)
        cdf.createDimension("point_number", None)
        cdf.createDimension("scan_number", len(scans))
        for name, values in variables.items():
            if values is not None:
                values = np.asarray(values)
                along = "point_number" if name.endswith("_values") else "scan_number"
                kind = "d" if values.dtype.kind == "f" else "i"
                cdf.createVariable(name, kind, (along,))[: len(values)] = values
        cdf.variables["mass_values"].scale_factor = np.float64(mass_scale)
        cdf.variables["intensity_values"].scale_factor = np.float64(intensity_scale)
        cdf.variables["intensity_values"].add_offset = np.float64(offset)
        if unit:
            cdf.variables["scan_acquisition_time"].units = unit
    return path


def term(accession, name="", value="", more=""):
    return f'<cvParam cvRef="MS" accession="{accession}" name="{name}" value="{value}" {more}/>'


def binary(kind, data, *encoding):
    """An array of masses ("MS:1000514") or intensities ("MS:1000515") from its encoded bytes."""
    terms = "".join(map(term, (*encoding, kind)))
    text = base64.b64encode(data).decode()
    return f"<binaryDataArray>{terms}<binary>{text}</binary></binaryDataArray>"


def _array(kind, values):
    data = zlib.compress(np.array(list(values), "<f8").tobytes())
    return binary(kind, data, "MS:1000523", "MS:1000574")


def write_mzml(
    path, scans, *, unit="minute", limits=None, levels=None, kind="MS:1000579", head="", arrays=None
):
    """`limits` gives each scan's windows as (low, high, low, ...), and `levels` its MS level.

    `kind` is the terms of every scan, or a list of each one's. `head` is XML to go before the run.
    """
    accession, per_minute = {
        "minute": ("UO:0000031", 1),
        "second": ("UO:0000010", 60),
        "millisecond": ("UO:0000028", 60_000),
        "day": ("UO:0000033", 1),
    }[unit]
    spectra = []
    for i, (minutes, peaks) in enumerate(scans):
        units = f'unitAccession="{accession}" unitName="{unit}"'
        scan = term("MS:1000016", "scan start time", minutes * per_minute, units)
        if limits:
            windows = "".join(
                f"<scanWindow>{term('MS:1000501', 'lower', low)}{term('MS:1000500', 'upper', high)}"
                "</scanWindow>"
                for low, high in np.reshape(limits[i], (-1, 2))
            )
            scan += f"<scanWindowList>{windows}</scanWindowList>"
        kinds = "".join(map(term, (kind if isinstance(kind, str) else kind[i]).split()))
        data = arrays or _array("MS:1000514", peaks) + _array("MS:1000515", peaks.values())
        spectra.append(
            f'<spectrum index="{i}" id="scan={i + 1}" defaultArrayLength="{len(peaks)}">\n'
            f"{term('MS:1000511', 'ms level', levels[i] if levels else 1)}{kinds}"
            f"<scanList><scan>{scan}</scan></scanList>"
            f"<binaryDataArrayList>{data}</binaryDataArrayList>\n</spectrum>\n"
        )
    path.write_text(
        '<?xml version="1.0" encoding="utf-8"?>\n'
        '<mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1.0">\n'
        f'<cvList count="1"><cv id="MS" version="4.1.999"/></cvList>\n{head}'
        '<run id="run" defaultInstrumentConfigurationRef="first">'
        f'<spectrumList count="{len(scans)}">\n{"".join(spectra)}'
        "</spectrumList></run></mzML>\n"
    )
    return path


def write_agilent(path, scans, name="data.ms"):
    """ChemStation's layout: a header, then scans of (20 * mass, intensity below 16,384) pairs."""
    data = bytearray(0x2F2)
    data[:4] = b"\x01\x32\x00\x00"
    data[4:22] = b"\x11GC / MS Data File"
    struct.pack_into(">H", data, 0x10A, (len(data) + 2) // 2)
    struct.pack_into(">I", data, 0x116, len(scans))
    struct.pack_into("<H", data, 0x142, len(scans))
    for minutes, peaks in scans:
        data += struct.pack(">2xI6xH4x", round(minutes * 60_000), len(peaks))
        for mass, intensity in peaks.items():
            data += struct.pack(">HH", round(20 * mass), intensity)
        data += bytes(10)
    path.mkdir(exist_ok=True)
    (path / name).write_bytes(data)
    return path


def simulated_gasoline():
    """A solvent peak at 1 minute, then a demonstration gasoline in order of boiling point."""
    minutes = np.arange(0.5, 16, 0.05)

    def peak_at(centre):
        return np.exp(-0.5 * ((minutes[:, None] - centre) / 0.06) ** 2)

    amounts = demonstration_library("liquids").amounts[0]
    signal = 1e4 * peak_at(1 + compounds().boiling_celsius / 20) * amounts @ compounds().spectra
    signal += 10 * peak_at(1.0) * [DICHLOROMETHANE.get(ion, 0) for ion in TABLE_IONS]
    return [
        (
            t,
            {28: 5.0, 207: 1.0}
            | {ion: x for ion, x in zip(TABLE_IONS, row, strict=True) if x > 0.01},
        )
        for t, row in zip(minutes, signal, strict=True)
    ]
