"""CommonMark with pipe tables. Pictures are embedded at the end, out of the reader's way."""

import re

from evidence_core.document import Bullets, Document, Heading, PageBreak, Paragraph
from evidence_reports.formats import html
from evidence_reports.formats.layout import Grid, Part, Picture, data_uri, lay_out

# An underscore inside a word is never markup, and neither is a plain "&" or "<" before a space.
_MARKUP = re.compile(r"[\\`*\[\]|#$~]|[<&](?! )|(?<![^\W_])_|_(?![^\W_])")
_STARTS_A_BLOCK = re.compile(r"^(?:\d+(?=[.)](?:\s|$))|(?=[-+=>]))")


def render(document: Document) -> bytes:
    """The document as Markdown."""
    layout = lay_out(document)
    pictures: list[Picture] = []
    marks = layout.marks and f"**{_escaped(layout.marks)}**"
    passages = [
        marks,
        _image(layout.logo, pictures) if layout.logo else "",
        _escaped(layout.issuer),
        f"# {_escaped(layout.title)}",
        *(_passage(part, pictures) for part in layout.parts),
        _escaped(layout.reference),
        marks,
        *(f"[picture-{n}]: {data_uri(*picture.pixels)}" for n, picture in enumerate(pictures, 1)),
    ]
    return ("\n\n".join(filter(None, passages)) + "\n").encode()


def text_of(data: bytes) -> str:
    """The text that a Markdown viewer shows."""
    return html.text_of(as_html(data).replace("<br>", "\n"))


def as_html(data: bytes) -> str:
    from markdown_it import MarkdownIt

    viewer = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return str(viewer.render(data.decode("utf-8-sig")))


def _passage(part: Part, pictures: list[Picture]) -> str:
    match part:
        case Heading(text, level):
            return f"{'#' * (level + 1)} {_escaped(text)}"
        case Paragraph(text, "conclusion"):
            return f"> **{_escaped(text)}**"
        case Paragraph(text, "warning"):
            return f"> {_escaped(text)}"
        case Paragraph(text, "formula"):
            return "\n".join(f"    {line}" for line in text.split("\n"))
        case Paragraph(text, _):
            return _escaped(text)
        case Bullets(items):
            return "\n".join(f"- {_escaped(item)}" for item in items)
        case Grid():
            return _table(part)
        case Picture(caption=""):
            return _image(part, pictures)
        case Picture():
            return f"{_image(part, pictures)}\n\n*{_escaped(part.caption)}*"
        case PageBreak():
            return "---"


def _table(grid: Grid) -> str:
    rows = [[_escaped(cell) for cell in row] for row in grid.rows]
    if not grid.header:
        rows = [[label and f"**{label}**", value] for label, value in rows]
    header = [_escaped(cell) for cell in grid.header] or ["", ""]
    rule = ["--:" if column.numeric else "---" for column in grid.columns]
    table = "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
    return f"*{_escaped(grid.caption)}*\n\n{table}" if grid.caption else table


def _image(picture: Picture, pictures: list[Picture]) -> str:
    pictures.append(picture)
    return f"![{_escaped(picture.description)}][picture-{len(pictures)}]"


def _escaped(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", text.strip())
    return _STARTS_A_BLOCK.sub(r"\g<0>\\", text).replace("\n", "<br>")
