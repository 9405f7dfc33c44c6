"""A format-neutral document. Every string in it is plain text, never markup."""

import datetime
from collections.abc import Callable, Iterable
from typing import Literal, get_args

import attrs
from attrs.validators import in_, instance_of

from evidence_core.document.drawing import Drawing

ParagraphStyle = Literal["body", "conclusion", "note", "warning", "formula"]
Paper = Literal["a4", "us-letter"]


def _texts(items: Iterable[object]) -> tuple[str, ...]:
    return tuple(str(item) for item in items)


def _rows(rows: Iterable[Iterable[object]]) -> tuple[tuple[str, ...], ...]:
    return tuple(_texts(row) for row in rows)


@attrs.frozen
class Heading:
    """A heading. Level 1 is the highest."""

    text: str = attrs.field(validator=instance_of(str))
    level: int = attrs.field(default=1, validator=instance_of(int))


@attrs.frozen
class Paragraph:
    """Running text, in one of the styles."""

    text: str = attrs.field(validator=instance_of(str))
    style: ParagraphStyle = attrs.field(default="body", validator=in_(get_args(ParagraphStyle)))


@attrs.frozen
class Bullets:
    """A list, an item a line."""

    items: tuple[str, ...] = attrs.field(converter=_texts)


@attrs.frozen
class Fields:
    """Pairs of a label and its value. An empty value leaves room to write by hand."""

    rows: tuple[tuple[str, ...], ...] = attrs.field(converter=_rows)


@attrs.frozen
class Table:
    """Rows of text under a header. With a caption it gets a number."""

    header: tuple[str, ...] = attrs.field(converter=_texts)
    rows: tuple[tuple[str, ...], ...] = attrs.field(converter=_rows)
    caption: str = attrs.field(default="", validator=instance_of(str))


@attrs.frozen
class Figure:
    """A drawing, or the bytes of a PNG or JPEG. Without a caption it gets no number.

    `description` is for readers who cannot see it, where the caption will not do.
    """

    picture: Drawing | bytes = attrs.field(repr=False)
    caption: str
    width_inches: float = 6.3
    description: str = ""

    @property
    def png(self) -> bytes:
        return self.picture.png if isinstance(self.picture, Drawing) else self.picture


@attrs.frozen
class PageBreak:
    """What follows starts a new page."""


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
