"""One HTML file that needs no other, prints well, and holds the record."""

import re
from collections.abc import Iterable, Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from evidence_core.document import Document, Heading
from evidence_reports.formats.columns import TEXT_WIDTH
from evidence_reports.formats.layout import Grid, Part, data_uri, kind_of, lay_out, leads_in

_RECORD_ID = "evidence-record"
_COUNTERS = {"{page}": Markup("counter(page)"), "{pages}": Markup("counter(pages)")}


def render(document: Document) -> bytes:
    """The document as a web page."""
    layout = lay_out(document)
    label = re.split(r"(\{pages?\})", layout.page_label)
    loader = PackageLoader("evidence_reports", "formats")
    pages = Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=StrictUndefined)
    page = pages.get_template("page.html").render(
        css_string=_css_string,
        data_uri=data_uri,
        kind_of=kind_of,
        leads_in=leads_in,
        record_id=_RECORD_ID,
        text_width=TEXT_WIDTH,
        unbroken=_unbroken,
        layout=layout,
        runs=_runs(layout.parts),
        paper=document.paper,
        page_label=Markup(" ").join(_COUNTERS.get(piece) or _css_string(piece) for piece in label),
        # "<" occurs only inside JSON's strings, where its escape cannot end the script element.
        record=Markup((document.record or "").replace("<", "\\u003c")),
    )
    return page.encode()


def text_of(data: bytes | str) -> str:
    """The text that a browser shows."""
    from bs4 import BeautifulSoup

    page = BeautifulSoup(data, "html.parser")
    return (page.body or page).get_text()


def record_of(data: bytes) -> str | None:
    """The embedded record."""
    from bs4 import BeautifulSoup

    script = BeautifulSoup(data, "html.parser").find("script", id=_RECORD_ID)
    return script.get_text() if script else None


def _runs(parts: Iterable[Part]) -> Iterator[tuple[bool, list[Part]]]:
    """Parts that follow on one page, and whether to box them: browsers give up on a long chain."""
    run: list[Part] = []
    for part in parts:
        run.append(part)
        if not leads_in(part):
            yield any(not isinstance(each, Heading) for each in run[:-2]) and _is_short(part), run
            run = []
    yield False, run


def _is_short(part: Part) -> bool:
    return not isinstance(part, Grid) or part.keep_together


def _unbroken(text: str) -> Markup:
    """A browser would end a line inside a number such as 4e-05."""
    return Markup(re.sub(r"\de-\d+", r'<span class="number">\g<0></span>', str(escape(text))))


def _css_string(text: str) -> Markup:
    escaped = re.sub("[^A-Za-z0-9]", lambda found: f"\\{ord(found[0]):06x}", text)
    return Markup(f'"{escaped}"')
