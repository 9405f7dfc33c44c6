"""The container of an ensemble file: one JSON header and named arrays, mapped rather than read.

It is an uncompressed ``.npz``, so anyone can inspect it with ``numpy.load`` or an unzip tool.
NumPy cannot map the arrays of such a file, which is why this module exists.
"""

import json
import math
import mmap
import struct
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, NoReturn

import numpy as np
from numpy.lib import format as npy

from evidence_core import Array

Arrays = Mapping[str, Array]

MAX_HEADER_BYTES = 64 * 2**20

_HEADER = "ensemble.json"
_ALIGNMENT = 64
# A zip entry starts with 30 bytes, the last four giving the lengths of its name and extra field.
_LOCAL_HEADER = struct.Struct("<26xHH")
_ZIP64_FIELD_BYTES = 20
_PADDING_FIELD = struct.Struct("<HH")
_PADDING_ID = 0xD935  # As Android's zipalign marks its padding.


def write_archive(stream: IO[bytes], header: Mapping[str, Any], arrays: Arrays) -> None:
    """Write to a seekable stream. Entries carry no date, so equal content gives equal bytes."""
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(_entry(_HEADER), json.dumps(header, allow_nan=False, indent=1))
        for name, array in arrays.items():
            entry = _entry(f"{name}.npy")
            entry.extra = _padding(stream.tell(), entry.filename)
            with archive.open(entry, "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(array, order="C"), (1, 0), allow_pickle=False)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.create_system = 0  # It would otherwise name the operating system.
    return entry


def _padding(position: int, name: str) -> bytes:
    used = position + _LOCAL_HEADER.size + len(name) + _PADDING_FIELD.size + _ZIP64_FIELD_BYTES
    length = -used % _ALIGNMENT
    return _PADDING_FIELD.pack(_PADDING_ID, length) + bytes(length)


def read_archive(path: Path) -> tuple[Any, dict[str, Array]]:
    """The header and read-only views of the arrays. Raises ValueError unless all checksums hold."""
    with path.open("rb") as stream:
        try:
            # Mapping comes first, since on Windows it moves the file's position under its reader.
            mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            with zipfile.ZipFile(stream) as archive:
                _check_entries(archive)
                header = json.loads(archive.read(_HEADER), parse_constant=_refuse_constant)
                return header, {
                    entry.filename.removesuffix(".npy"): _view(archive, entry, mapped)
                    for entry in archive.infolist()
                    if entry.filename != _HEADER
                }
        except (zipfile.BadZipFile, EOFError, OSError, RuntimeError) as error:
            raise ValueError(str(error) or "it ends early") from error


def part_of(arrays: Arrays, part: str) -> dict[str, Array]:
    """The arrays whose names begin with `part` and a slash, under the rest of their names."""
    prefix = f"{part}/"
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def _check_entries(archive: zipfile.ZipFile) -> None:
    if _HEADER not in archive.namelist():
        raise ValueError(f"it holds no {_HEADER}")
    if archive.getinfo(_HEADER).file_size > MAX_HEADER_BYTES:
        raise ValueError(f"its header is larger than {MAX_HEADER_BYTES:,} bytes")
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.infolist()):
        raise ValueError("it has been compressed")
    if damaged := archive.testzip():
        raise ValueError(f"the checksum of {damaged} is wrong")


def _refuse_constant(token: str) -> NoReturn:
    raise ValueError(f"its header holds {token}")


def _view(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, mapped: mmap.mmap) -> Array:
    with archive.open(entry) as member:
        npy.read_magic(member)
        shape, fortran_order, dtype = npy.read_array_header_1_0(member)
        preamble = member.tell()
    count = math.prod(shape)
    plain = dtype.kind in "biuf" and dtype.isnative and not fortran_order
    if not plain or preamble + count * dtype.itemsize != entry.file_size:
        raise ValueError(f"{entry.filename} is not a plain array of numbers")
    name_and_extra = sum(_LOCAL_HEADER.unpack_from(mapped, entry.header_offset))
    start = entry.header_offset + _LOCAL_HEADER.size + name_and_extra + preamble
    # An archive that was unpacked and packed again loses its alignment; only then is this a copy.
    return np.require(np.frombuffer(mapped, dtype, count, start).reshape(shape), requirements="A")
