from xml.etree import ElementTree

import pytest

from evidence_core.document import figure


# From the widths of Times in Adobe's font metrics, in thousandths of its size.
@pytest.mark.parametrize(
    ("words", "style", "thousandths"),
    [
        ("about 2,300", {}, 4722),
        ("1", {}, 500),
        ("< 1 & 2", {}, 3092),
        ("about 2,300", {"weight": "bold"}, 4945),
    ],
)
def test_text_keeps_its_width_in_any_typeface_so_that_no_digit_is_cut_off(
    words, style, thousandths
):
    def draw(canvas):
        canvas.subplots().set_axis_off()
        canvas.text(0.9, 0.5, words, fontsize=8, **style)

    (text,) = ElementTree.fromstring(figure(draw, "").picture.svg).iterfind(".//{*}text")
    assert (text.text, text.get("lengthAdjust")) == (words, "spacingAndGlyphs")
    assert float(text.get("textLength")) == pytest.approx(8 * thousandths / 1000, rel=0.05)


def test_letters_whose_width_is_unknown_are_not_stretched():
    def draw(canvas):
        canvas.subplots().set_axis_off()
        for words in ("Витрина 1", "חלון 2", "กระจก 3", "काँच 4"):
            canvas.text(0.5, 0.5, words)

    texts = ElementTree.fromstring(figure(draw, "").picture.svg).iterfind(".//{*}text")
    assert ["textLength" in text.attrib for text in texts] == [True, True, False, False]
