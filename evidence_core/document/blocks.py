"""A format-neutral document. Every string in it is plain text, never markup."""

import datetime
from collections.abc import Callable, Iterable
from typing import Literal

import attrs

ParagraphStyle = Literal["body", "conclusion", "note", "warning", "formula"]
Paper = Literal["a4", "us-letter"]


def _texts(items: Iterable[object]) -> tuple[str, ...]:
    return tuple(str(item) for item in items)


def _rows(rows: Iterable[Iterable[object]]) -> tuple[tuple[str, ...], ...]:
    return tuple(_texts(row) for row in rows)


@attrs.frozen
class Heading:
    text: str
    level: int = 1


@attrs.frozen
class Paragraph:
    text: str
    style: ParagraphStyle = "body"


@attrs.frozen
class Bullets:
    items: tuple[str, ...] = attrs.field(converter=_texts)


@attrs.frozen
class Fields:
    """Pairs of a label and its value. An empty value leaves room to write by hand."""

    rows: tuple[tuple[str, ...], ...] = attrs.field(converter=_rows)


@attrs.frozen
class Table:
    header: tuple[str, ...] = attrs.field(converter=_texts)
    rows: tuple[tuple[str, ...], ...] = attrs.field(converter=_rows)
    caption: str = ""


@attrs.frozen
class Figure:
    png: bytes = attrs.field(repr=False)
    caption: str
    width_inches: float = 6.3


@attrs.frozen
class PageBreak:
    pass


Block = Heading | Paragraph | Bullets | Fields | Table | Figure | PageBreak


@attrs.frozen
class Document:
    """What a renderer lays out.

    `marks` (such as DRAFT) and `reference` stand on every page, and `issuer` and `logo` (PNG or
    JPEG) above the title. `record` is JSON text, for the formats that can embed it.
    """

    title: str
    blocks: tuple[Block, ...] = attrs.field(converter=tuple[Block, ...])
    reference: str = ""
    marks: tuple[str, ...] = attrs.field(default=(), converter=_texts)
    issuer: str = ""
    logo: bytes | None = attrs.field(default=None, repr=False)
    date: datetime.date | None = None
    paper: Paper = "a4"
    record: str | None = attrs.field(default=None, repr=False)


@attrs.frozen
class Renderer:
    """Lays a document out in the format of one file suffix, such as `.html`.

    `text_of` reads the visible text back from such a file, so that it can be verified. A format
    that embeds the document's record reads it back with `record_of`.
    """

    suffix: str
    render: Callable[[Document], bytes]
    text_of: Callable[[bytes], str] | None = None
    record_of: Callable[[bytes], str | None] | None = None
