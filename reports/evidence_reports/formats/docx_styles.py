"""The named styles of a Word report, so that a laboratory can restyle it in one place."""

from typing import Any

from docx.document import Document as WordDocument
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor

from evidence_reports.formats.columns import TABLE_TYPE_SIZE, TEXT_WIDTH

_INK = "12355B"
_SIDES = ("top", "left", "bottom", "right")
# Size, and the space before and after, in points.
_SIZES = {
    "Normal": (10.5, 0, 5),
    "Title": (18, 0, 6),
    "Heading 1": (13, 10, 4),
    "Heading 2": (11.5, 9, 3),
    "Heading 3": (10.5, 8, 3),
    "Heading 4": (10.5, 8, 3),
    "List Bullet": (10.5, 0, 3),
    "Caption": (9, 5, 4),
    "Footer": (8.5, 0, 0),
    "Header": (9, 0, 8),
    "Conclusion": (10.5, 5, 7),
    "Warning": (10.5, 5, 7),
    "Note": (9, 0, 5),
    "Formula": (8.5, 2, 6),
    "Picture": (10.5, 6, 0),
    "Equation": (10.5, 2, 3),
    "Table Text": (TABLE_TYPE_SIZE, 1.5, 1.5),
    "Table Number": (TABLE_TYPE_SIZE, 1.5, 1.5),
    "After Table": (4, 0, 2),
}


def element(tag: str, *children: Any, **attributes: object) -> Any:
    """An element of Word's own XML, for what python-docx has no name for."""
    made = OxmlElement(f"w:{tag}", {qn(f"w:{key}"): str(attributes[key]) for key in attributes})
    made.extend(children)
    return made


def define_styles(word: WordDocument) -> None:
    """Replace the look of python-docx's blank document with the report's."""
    styles: Any = word.styles
    for name, (size, before, after) in _SIZES.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name]
        # The blank document's theme fonts, colours and rules would win over ours.
        for inherited in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing"):
            inherited.getparent().remove(inherited)
        style.font.name = "Courier New" if name == "Formula" else "Times New Roman"
        style.font.size = Pt(size)
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing, spacing.widow_control = 1.0, True
    for name in ("Title", "Heading 1", "Heading 2", "Heading 3", "Heading 4"):
        styles[name].font.color.rgb = RGBColor.from_string(_INK)
    for name in ("Title", "Heading 1", "Heading 2", "Heading 3", "Conclusion", "Header"):
        styles[name].font.bold = True
    for name in ("Heading 4", "Caption"):
        styles[name].font.italic = True
    for name in ("Conclusion", "Warning", "Formula"):
        box = styles[name].paragraph_format
        box.left_indent, box.right_indent, box.keep_together = Pt(7), Pt(5), True
    for name in ("Header", "Picture", "Equation"):
        styles[name].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    styles["Picture"].paragraph_format.keep_with_next = True
    tabs = styles["Footer"].paragraph_format.tab_stops
    tabs.clear_all()
    tabs.add_tab_stop(Pt(TEXT_WIDTH), WD_TAB_ALIGNMENT.RIGHT)
    styles["Header"].paragraph_format.tab_stops.clear_all()
    _frame(styles["Title"], ("bottom",), 8, _INK)
    _frame(styles["Header"], _SIDES, 8, "000000")
    _frame(styles["Warning"], _SIDES, 8, "000000")
    _frame(styles["Conclusion"], ("left",), 20, _INK).addnext(shading("F2F2F2"))


def shading(fill: str) -> Any:
    """A background colour."""
    return element("shd", val="clear", color="auto", fill=fill)


def _frame(style: Any, sides: tuple[str, ...], eighths_of_point: int, colour: str) -> Any:
    lines = [element(s, val="single", sz=eighths_of_point, space=3, color=colour) for s in sides]
    frame = element("pBdr", *lines)
    # Word insists on the schema's order, in which a frame comes before the spacing.
    style.element.pPr.spacing.addprevious(frame)
    return frame
