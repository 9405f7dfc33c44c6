"""The rows of a findings table that no evaluation of a report used."""

import re
from typing import Any

from evidence_core import RecordedEvaluation

_SPAN = re.compile(r"(\d+)(?: to (\d+))?")

Listing = dict[str, Any]
Spans = list[tuple[int, int]]


def unused_rows(evaluations: list[RecordedEvaluation]) -> list[Listing]:
    """Listings like those of `left_out`, each with the numbers of the `evaluations` concerned.

    Evaluations that read the same columns of one table share a listing.
    """
    readers: dict[Any, list[tuple[int, Listing | None]]] = {}
    apart = []
    for number, evaluation in enumerate(evaluations, 1):
        listings: list[Listing] = [dict(each) for each in evaluation["left_out"]]
        for file, columns in _tables(evaluation).items():
            own = [each for each in listings if each["file"] == file]
            if len(own) <= 1 and all(_spans(each) for each in own):
                readers.setdefault((file, columns), []).append((number, own[0] if own else None))
                listings = [each for each in listings if each not in own]
        apart += [{**each, "evaluations": [number]} for each in listings]
    return [*filter(None, map(_shared_listing, readers.values())), *apart]


def _tables(evaluation: RecordedEvaluation) -> dict[str, frozenset[Any]]:
    pointers = [
        pointer
        for given in evaluation["inputs"].values()
        if given["role"] == "measurement"
        for pointer in given["read_from"]
    ]
    # Two tables in memory go by one name, and have no hash to tell them apart.
    files = {file["path"] for file in evaluation["files"]}
    return {
        file: frozenset((p.get("sheet"), p.get("column")) for p in pointers if p["file"] == file)
        for file in dict.fromkeys(pointer["file"] for pointer in pointers)
        if file.replace("\\", "/") in files
    }


def _shared_listing(readers: list[tuple[int, Listing | None]]) -> Listing | None:
    listings = [listing for _, listing in readers if listing]
    if len(listings) < len(readers):
        return None
    spans = _spans(listings[0])
    for listing in listings[1:]:
        overlaps = [(max(a, c), min(b, d)) for a, b in spans for c, d in _spans(listing)]
        spans = [(first, last) for first, last in overlaps if first <= last]
    if not spans:
        return None
    return {
        **listings[0],
        "evaluations": [number for number, _ in readers],
        "count": sum(last - first + 1 for first, last in spans),
        "row_numbers": ", ".join(f"{a} to {b}" if a < b else str(a) for a, b in spans),
        "rows": [row for row in listings[0]["rows"] if _is_among(row, spans)],
    }


def _is_among(row: list[str], spans: Spans) -> bool:
    number = "".join(row[:1])
    return number.isdecimal() and any(first <= int(number) <= last for first, last in spans)


def _spans(listing: Listing) -> Spans:
    """Nothing, where the record cuts the row numbers short."""
    found = [_SPAN.fullmatch(span) for span in listing["row_numbers"].split(", ")]
    return [(int(f[1]), int(f[2] or f[1])) for f in found if f] if all(found) else []
