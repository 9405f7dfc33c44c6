"""A record's stored form, and the hash that shows whether it was edited."""

import datetime
import hashlib
import json
from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict, cast

import attrs
import msgspec

from evidence_core.errors import InputError, located
from evidence_core.files import PathLike, read_text
from evidence_core.laboratory import Laboratory
from evidence_core.record.storing import restored_laboratory
from evidence_core.results.evaluation import HashedFile, RecordedEvaluation

FORMAT = "evidence-record"
#: Version 1 names the user's folders, and knows neither equations nor amendments.
FORMAT_VERSION = 2
MAX_RECORD_BYTES = 200 * 2**20


class CaseContent(TypedDict):
    file: HashedFile | None
    details: dict[str, str | list[str]]
    content: dict[str, Any]


class Change(TypedDict):
    """One difference from an earlier report. `evaluation` counts from 1, and is 0 for the case."""

    evaluation: int
    kind: str
    name: str
    before: Any
    after: Any


class Superseded(TypedDict):
    """The report that this one replaces. `sha256` is the hash of its record."""

    file: str
    sha256: str
    created: str
    reference: str
    changes: list[Change]


class RecordContent(TypedDict):
    """The keys of a record. They are checked once, when it is read."""

    format_version: int
    sha256: str
    created: str
    software: dict[str, str]
    case: CaseContent
    files: list[HashedFile]
    laboratory: dict[str, Any]
    seed: int
    draws: int | None
    evaluations: list[RecordedEvaluation]
    assumed_encoding: NotRequired[list[str]]
    supersedes: NotRequired[Superseded | None]


@attrs.frozen
class Record:
    """`content` holds JSON's types alone."""

    content: RecordContent = attrs.field(repr=False)

    @property
    def sha256(self) -> str:
        """The hash of all the content but the stored hash itself. A report prints it."""
        rest = {key: value for key, value in self.content.items() if key != "sha256"}
        canonical = json.dumps(rest, sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(canonical.encode()).hexdigest()

    @property
    def intact(self) -> bool:
        """Whether the content still has the hash that it was sealed with."""
        return self.content["sha256"] == self.sha256

    @property
    def evaluations(self) -> list[RecordedEvaluation]:
        return list(self.content["evaluations"])

    @property
    def laboratory(self) -> Laboratory:
        with located("the record's laboratory"):
            return restored_laboratory(self.content["laboratory"])

    @property
    def is_current(self) -> bool:
        """Whether it has the format that this release writes."""
        return self.content["format_version"] == FORMAT_VERSION

    def to_dict(self) -> Mapping[str, Any]:
        return self.content

    def to_json(self) -> str:
        return json.dumps(self.content, indent=1, allow_nan=False) + "\n"


def seal(content: Mapping[str, Any]) -> Record:
    """A record of this content, under its format and its hash."""
    whole = {"format": FORMAT, "format_version": FORMAT_VERSION, "sha256": "", **content}
    unsealed = Record(cast(RecordContent, whole))
    return Record({**unsealed.content, "sha256": unsealed.sha256})


def read_record(path: PathLike) -> Record:
    """The record in a JSON file."""
    text = read_text(path, MAX_RECORD_BYTES)
    with located(path):
        return parse_record(text)


def parse_record(text: str) -> Record:
    """The record in JSON text. It may have been edited: see `Record.intact`."""
    try:
        content = json.loads(text, object_pairs_hook=_without_repeats)
        json.dumps(content, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the record is not strict JSON: {error}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError("this is not the record of a report")
    if (version := content.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"the record has format_version {version!r}; this release reads up to {FORMAT_VERSION}"
        )
    try:
        datetime.date.fromisoformat(msgspec.convert(content, RecordContent)["created"])
        if not all("audit" in each and "meanings" in each for each in content["evaluations"]):
            raise ValueError("an evaluation lacks its audit")
    except ValueError as error:
        raise InputError(f"the record is damaged: {error}") from None
    # The content stays as it was read, since its hash covers every key.
    return Record(cast(RecordContent, content))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # A reader would see the first of two values, and the hash only the last.
    table = dict(pairs)
    if len(table) < len(pairs):
        raise ValueError("a key occurs twice in one object")
    return table
