"""The XML of an mzML file: its elements in order, their terms, and their binary arrays."""

import base64
import gzip
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, XMLPullParser

import numpy as np

from evidence_core import Array, InputError
from evidence_fire_debris.instruments import numpress
from evidence_fire_debris.instruments.refusals import MAX_RUN_BYTES, not_read, too_large

# Terms are those of the PSI-MS vocabulary, by accession.
Terms = dict[str, Element]

_TYPES = {
    "MS:1000519": "<i4",
    "MS:1000520": "<f2",
    "MS:1000521": "<f4",
    "MS:1000522": "<i8",
    "MS:1000523": "<f8",
}
_NUMPRESS: dict[str, Callable[[bytes], Array]] = {
    **dict.fromkeys(["MS:1002312", "MS:1002746"], numpress.linear),
    **dict.fromkeys(["MS:1002313", "MS:1002747"], numpress.positive_integer),
    **dict.fromkeys(["MS:1002314", "MS:1002748"], numpress.short_logged_float),
}
_ZLIB = {"MS:1000574", "MS:1002746", "MS:1002747", "MS:1002748"}
_COMPRESSIONS = {"MS:1000576", *_ZLIB, *_NUMPRESS}


def elements(path: Path) -> Iterator[Element]:
    """Each element once it is complete, without its namespace.

    A reference to a group of parameters gets the group's terms as its children.
    """
    groups: dict[str | None, Element] = {}
    for element in _parsed(path):
        element.tag = element.tag.rpartition("}")[2]
        if element.tag == "referenceableParamGroup":
            groups[element.get("id")] = element
        elif element.tag == "referenceableParamGroupRef":
            if element.get("ref") not in groups:
                raise ValueError(f"the parameter group {element.get('ref')!r} is missing")
            element.extend(groups[element.get("ref")].findall("cvParam"))
        elif element.tag in ("msRun", "mzData"):
            raise not_read(path, "mzXML" if element.tag == "msRun" else "mzData")
        yield element


def _parsed(path: Path) -> Iterator[Element]:
    parser: XMLPullParser[Element] = XMLPullParser(["end"])
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        for chunk in iter(partial(stream.read, 2**16), b""):
            if stream.tell() > MAX_RUN_BYTES:
                raise too_large(path)
            try:
                parser.feed(chunk)
            except (ValueError, LookupError):  # Faults of syntax come with the events.
                raise InputError(
                    f"{path}: its text encoding is not read; export it as UTF-8"
                ) from None
            yield from (event[-1] for event in parser.read_events())  # type: ignore[misc]
    parser.close()
    yield from (event[-1] for event in parser.read_events())  # type: ignore[misc]


def terms_of(element: Element) -> Terms:
    """The terms anywhere inside an element."""
    return {term.get("accession", ""): term for term in element.iter("cvParam")}


def decoded(array: Element, terms: Terms, points: int) -> Array:
    """The numbers of a binary array, which must be as many as stated."""
    for accession, term in terms.items():
        if accession not in _COMPRESSIONS and "compression" in term.get("name", ""):
            raise InputError(f"{term.get('name')!r} is not read; export with zlib compression")
    values: Array = np.empty(0)
    if data := base64.b64decode(array.findtext("binary", "")):
        if _ZLIB & terms.keys():
            unpacker = zlib.decompressobj()
            data = unpacker.decompress(data, 8 * max(points, 0) + 32)
            if not unpacker.eof:
                raise ValueError(f"a compressed array does not end after its {points} points")
        if packing := _NUMPRESS.keys() & terms.keys():
            return _from_numpress(_NUMPRESS[packing.pop()], data, points)
        if len(kind := _TYPES.keys() & terms.keys()) == 1:
            values = np.frombuffer(data, _TYPES[kind.pop()])
        else:
            raise InputError("an array does not state one type for its numbers")
    if len(values) != points:
        raise ValueError(f"an array holds {len(values)} of its {points} points")
    return values


def _from_numpress(decode: Callable[[bytes], Array], data: bytes, points: int) -> Array:
    try:
        if len(values := decode(data) if data else np.empty(0)) != points:
            raise ValueError(f"it gives {len(values)} numbers for {points} points")
    except ValueError as error:
        raise InputError(
            f"an array is not valid MS-Numpress ({error}). pymzml's encoder, for one, breaks the"
            " format's rules so that different masses get the same bytes, and they cannot be"
            " recovered; export the run again with zlib compression"
        ) from None
    return values
