"""The decisions that every format shares: numbering, table widths and what stays together."""

import base64
import io
from collections.abc import Iterator
from itertools import count

import attrs
from PIL import Image

from evidence_core import InputError
from evidence_core.document import (
    Bullets,
    Document,
    Drawing,
    Fields,
    Figure,
    Heading,
    PageBreak,
    Paragraph,
    Table,
)
from evidence_reports.formats.characters import settable
from evidence_reports.formats.columns import (
    TEXT_WIDTH,
    Column,
    Rows,
    column_groups,
    fitted_columns,
    line_count,
    text_width,
)
from evidence_reports.values import label

MAX_TABLE_CELLS = 500_000
DEEPEST_HEADING = 4
_NUMBERED_LEVELS = 2
_LINES_KEPT_TOGETHER = 16
_LABEL_WIDTH = 118.0
_TALLEST_FIGURE = 580.0
_LOGO_BOX = (150.0, 42.0)


@attrs.frozen
class Grid:
    """A table that fits the page. With no header, its first column holds labels."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    columns: tuple[Column, ...]
    caption: str
    keep_together: bool
    keep_with_next: bool = False


@attrs.frozen
class Picture:
    """An image with its size on the page, in points. A formula has no caption."""

    source: Drawing | bytes = attrs.field(repr=False)
    width: float
    height: float
    caption: str
    description: str
    keep_with_next: bool = False

    @property
    def pixels(self) -> tuple[str, bytes]:
        """Its format and content, as a PNG or JPEG."""
        data = self.source.png if isinstance(self.source, Drawing) else self.source
        return "png" if data.startswith(b"\x89PNG") else "jpeg", data

    @property
    def sharpest(self) -> tuple[str, bytes]:
        """Its format and content, as vectors where it has them."""
        return ("svg", self.source.svg) if isinstance(self.source, Drawing) else self.pixels


class _LeadIn(Paragraph):
    """A paragraph that stays on the page of what follows it."""


Part = Heading | Paragraph | Bullets | Grid | Picture | PageBreak


@attrs.frozen
class Layout:
    """A document whose text is checked and numbered. `page_label` holds {page} and {pages}."""

    title: str
    issuer: str
    reference: str
    marks: str
    page_label: str
    logo: Picture | None
    parts: tuple[Part, ...]


def lay_out(document: Document) -> Layout:
    """What each renderer sets."""
    parts = list(_parts(document))
    for index in range(len(parts)):
        match parts[index : index + 4]:
            # Neither a closing line nor the signatures may stand alone on a page.
            case [Grid(keep_together=True) as table, Paragraph()]:
                parts[index] = attrs.evolve(table, keep_with_next=True)
            case [last, Heading(), Paragraph(), Grid((), rows)] if any(not row[1] for row in rows):
                if isinstance(last, Grid):
                    parts[index] = attrs.evolve(last, keep_with_next=last.keep_together)
                elif isinstance(last, Paragraph):
                    parts[index] = _LeadIn(last.text, last.style)
            case [Picture(caption="") as line, Picture(caption=""), *_]:
                parts[index] = attrs.evolve(line, keep_with_next=True)
            # A conclusion stays with the findings that it is about, and a picture with its note.
            case [Paragraph(text, style), Paragraph(style="conclusion"), *_]:
                parts[index] = _LeadIn(text, style)
            case [Paragraph(text, "note"), Picture(), *_]:
                parts[index] = _LeadIn(text, "note")
    return Layout(
        title=settable(document.title),
        issuer=settable(document.issuer),
        reference=settable(document.reference),
        marks=settable(" · ".join(document.marks)),
        page_label=label("page"),
        logo=_picture(document.logo, label("logo"), _LOGO_BOX) if document.logo else None,
        parts=tuple(parts),
    )


def kind_of(part: Part) -> str:
    """The name by which a format's own template knows a part."""
    return "paragraph" if isinstance(part, Paragraph) else type(part).__name__.lower()


def leads_in(part: Part) -> bool:
    """Whether a part must stay on the page of what follows it."""
    if isinstance(part, Paragraph):
        return isinstance(part, _LeadIn) or part.text.endswith(":")
    return part.keep_with_next if isinstance(part, Grid | Picture) else isinstance(part, Heading)


def data_uri(form: str, data: bytes) -> str:
    """A picture as an address that holds it whole."""
    return f"data:image/{form.replace('svg', 'svg+xml')};base64,{base64.b64encode(data).decode()}"


def _parts(document: Document) -> Iterator[Part]:
    section = [0] * _NUMBERED_LEVELS
    figures, tables = count(1), count(1)
    for block in document.blocks:
        match block:
            case Heading(text, level):
                number = _next_section(section, level)
                yield Heading(number + settable(text), min(max(level, 1), DEEPEST_HEADING))
            case Paragraph(text, style) if text:
                yield Paragraph(settable(text), style)
            case Bullets(items) if items:
                yield Bullets(map(settable, items))
            case Fields(rows) if rows:
                widths = (Column(_LABEL_WIDTH, False), Column(TEXT_WIDTH - _LABEL_WIDTH, False))
                yield _grid((), _checked(rows, 2, "a list of fields"), widths, "")
            case Table(header, _, caption) if header:
                yield from _table_parts(block, next(tables) if caption else None)
            case Figure(source, caption, inches, description):
                caption = caption and label("figure", number=next(figures), caption=caption)
                box = min(72 * inches, TEXT_WIDTH), _TALLEST_FIGURE
                yield _picture(source, caption, box, settable(description))
            case PageBreak():
                yield block


def _next_section(section: list[int], level: int) -> str:
    if not 1 <= level <= _NUMBERED_LEVELS or 0 in section[: level - 1]:
        return ""
    section[level - 1 :] = [section[level - 1] + 1] + [0] * (_NUMBERED_LEVELS - level)
    return ".".join(map(str, section[:level])) + " "


def _table_parts(table: Table, number: int | None) -> Iterator[Grid]:
    name = f"the table {table.caption or table.header[0]!r}"
    rows = _checked([table.header, *table.rows], len(table.header), name)
    for index, group in enumerate(column_groups(rows)):
        part = [tuple(row[i] for i in group) for row in rows]
        kind = "continued" if index else "table"
        caption = label(kind, number=number, caption=table.caption) if number else ""
        yield _grid(part[0], part[1:], tuple(fitted_columns(part)), caption)


def _checked(rows: Rows, width: int, name: str) -> list[tuple[str, ...]]:
    if len(rows) * width > MAX_TABLE_CELLS:
        raise InputError(f"{name} has more than the limit of {MAX_TABLE_CELLS:,} cells")
    for row in rows:
        if len(row) != width:
            raise InputError(f"{name} has {width} columns, but a row has {len(row)}: {row}")
    return [tuple(map(settable, row)) for row in rows]


def _grid(
    header: tuple[str, ...], rows: list[tuple[str, ...]], columns: tuple[Column, ...], caption: str
) -> Grid:
    lines = sum(line_count(row, columns) for row in rows[: _LINES_KEPT_TOGETHER + 1])
    lines += int(text_width(caption) / TEXT_WIDTH)
    return Grid(header, tuple(rows), columns, caption, lines <= _LINES_KEPT_TOGETHER)


def _picture(
    source: Drawing | bytes, caption: str, box: tuple[float, float], description: str = ""
) -> Picture:
    width, height = source.inches if isinstance(source, Drawing) else _pixel_size(source, caption)
    scale = min(box[0] / width, box[1] / height)
    size = round(width * scale, 1), round(height * scale, 1)
    return Picture(source, *size, caption, description or caption)


def _pixel_size(data: bytes, name: str) -> tuple[int, int]:
    try:
        with Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]) as image:
            image.verify()
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise InputError(f"{name}: not a sound PNG or JPEG image") from None
    return image.size
