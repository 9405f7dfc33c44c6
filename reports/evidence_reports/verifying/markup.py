"""Edits to an HTML or Markdown report."""

import base64
import re
from contextlib import suppress

from evidence_core.record import Verification
from evidence_reports.formats import markdown
from evidence_reports.verifying.edits import Comparison, picture_edits, text_edits

_PICTURE = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]*")
_TAGS = re.compile(
    "html|head|meta|title|style|script|body|div|main|header|footer|h[1-6]|p|span|ul|li|hr|br|img"
    "|figure|figcaption|table|caption|colgroup|col|thead|tbody|tr|th|td"
    "|em|strong|blockquote|pre|code"
)
_ATTRIBUTES = re.compile("class|lang|charset|name|content|http-equiv|scope|alt|src|type|id|style")
_OWN_STYLE = re.compile(r"width: [\d.]+(pt|%)|text-align:right")


def html_additions(data: bytes | str) -> list[str]:
    """Markup that no release writes, and that could hide or alter what is shown."""
    from bs4 import BeautifulSoup

    page, found = BeautifulSoup(data, "html.parser"), []
    for tag in page.find_all(True):
        strange = [name for name in tag.attrs if not _ATTRIBUTES.fullmatch(name)]
        if "style" in tag.attrs and not _OWN_STYLE.fullmatch(str(tag["style"])):
            strange.append(f"the style {tag['style']!r}")
        if not str(tag.get("src", "data:")).startswith("data:"):
            strange.append("an address outside the file")
        if not _TAGS.fullmatch(tag.name):
            found.append(f"the document has a <{tag.name}> element, which no report has")
        elif strange:
            found.append(f"a <{tag.name}> element has {', '.join(strange)}, which no report has")
    twice = [name for name in ("style", "script") if len(page.find_all(name)) > 1]
    return found + [f"the document has an added <{name}> element" for name in twice]


def markdown_additions(data: bytes) -> list[str]:
    page = markdown.as_html(data)
    raw = re.search("<(style|script|div|span|!--)", page)
    return html_additions(page) + ([f"the document has raw HTML: {raw[0]}"] if raw else [])


def html_edits(comparison: Comparison, data: bytes) -> Verification:
    old, new = _decoded(comparison.expected), _decoded(data)
    result = text_edits(comparison, editable=False) + _pictures(comparison, old, new)
    if result.differences or _PICTURE.sub("", old) == _PICTURE.sub("", new):
        return result
    lines = zip(*(_PICTURE.sub("", page).split("\n") for page in (old, new)), strict=False)
    line = next((b for a, b in lines if a != b), "its end")
    return result + Verification.of([f"the document's style or markup was edited: {line[:160]!r}"])


def markdown_edits(comparison: Comparison, data: bytes) -> Verification:
    old, new = markdown.as_html(comparison.expected), markdown.as_html(data)
    result = text_edits(comparison, editable=True) + _pictures(comparison, old, new)
    # Markdown is also read as plain text, where what a viewer drops is seen.
    plain = {_PICTURE.sub("", _decoded(each)) for each in (comparison.expected, data)}
    if result.verified and len(plain) > 1:
        return result + Verification(unchecked=("the document's markup, which was edited",))
    return result


def _pictures(comparison: Comparison, old: str, new: str) -> Verification:
    expected, shown = ([*map(_picture, _PICTURE.findall(page))] for page in (old, new))
    return comparison.of_appearance(picture_edits(expected, shown))


def _picture(text: str) -> bytes:
    """Python reads past stray padding, where a browser shows no picture."""
    with suppress(ValueError):
        if base64.b64encode(data := base64.b64decode(text)).decode() == text:
            return data
    return b""


def _decoded(data: bytes) -> str:
    """Mail and version control may change line ends."""
    return data.decode("utf-8-sig").replace("\r\n", "\n")
