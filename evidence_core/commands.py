"""Options and output shared by every command, a plugin's included."""

import shutil
import sys
import textwrap
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evidence_core.files import PathLike, require_free, text_encoding
from evidence_core.progress import Advance
from evidence_core.registry import installed

if TYPE_CHECKING:
    from evidence_core.document.blocks import Block

LAB_VARIABLE = "EVIDENCE_LAB"

_SECONDS_BEFORE_BAR = 1
# A file or a pipe gets a line for each tenth of the work.
_SECONDS_BEFORE_LOG = 5


def use_encoding_of(context: typer.Context, settings: PathLike | None) -> PathLike | None:
    """For the rest of a command, read text in the encoding that a laboratory's settings name."""
    if settings:
        from evidence_core.laboratory import named_encoding

        context.with_resource(text_encoding(named_encoding(settings)))
    return settings


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Force = Annotated[bool, typer.Option("--force", help="Replace output that exists already.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed of the random draws.")]
Jobs = Annotated[int | None, typer.Option(min=1, max=4096, help="Cores to use; all by default.")]
Lab = Annotated[
    Path | None,
    typer.Option(
        "--lab",
        envvar=LAB_VARIABLE,
        callback=use_encoding_of,
        help="The laboratory's settings file.",
    ),
]
ReportFile = Annotated[
    Path | None, typer.Option("--out", help="The report to write: .pdf, .html, .docx or .md.")
]
CaseFile = Annotated[Path, typer.Argument(metavar="CASE", help="A case file (TOML).")]


def print_json(value: Any) -> None:
    """Print a result as strict JSON."""
    from evidence_core.json_values import to_json

    typer.echo(to_json(value))


def print_table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print aligned columns. Their text is never read as markup."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    width = None if sys.stdout.isatty() else 160
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


@contextmanager
def progress(label: str) -> Iterator[Advance]:
    """Shows progress on stderr. Call what it yields with the steps done and their total.

    Nothing is shown, or loaded, until the work has proved long. A terminal then shows that it goes
    on, even in a stretch that counts no steps.
    """
    if not (sys.stderr and sys.stderr.isatty()):
        yield _logged(label)
        return
    steps: dict[str, Any] = {}
    ended = threading.Event()

    def show() -> None:
        if ended.wait(_SECONDS_BEFORE_BAR):
            return
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn

        columns = SpinnerColumn("line"), *Progress.get_default_columns()
        # rich reprints stdout above the bar, on stderr, which would take it from a file or pipe.
        shared = bool(sys.stdout and sys.stdout.isatty())
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, redirect_stdout=shared) as bar:
            task = bar.add_task(label, total=None)
            while not ended.wait(0.1):
                bar.update(task, **steps)

    (shower := threading.Thread(target=show, daemon=True)).start()
    try:
        # A bar that is full would stand still, though the block has not ended.
        yield lambda done, total: steps.update(completed=min(done, 0.99 * total), total=total)
    finally:
        ended.set()
        shower.join()


def _logged(label: str) -> Advance:
    started, tenths_logged = time.monotonic(), 0

    def log(done: int, total: int) -> None:
        nonlocal tenths_logged
        tenths = 10 * done // max(total, 1)
        if tenths > tenths_logged and time.monotonic() > started + _SECONDS_BEFORE_LOG:
            tenths_logged = tenths
            typer.echo(f"{label}: {100 * done // max(total, 1)}%", err=True)

    return log


def indented(text: str) -> str:
    """A paragraph under its heading. It is wrapped only for a terminal."""
    if not sys.stdout.isatty():
        return f"  {text}"
    width = min(shutil.get_terminal_size().columns, 100)
    return textwrap.fill(text, width, initial_indent="  ", subsequent_indent="  ")


def require_report(out: Path | None, force: bool) -> None:
    """Refuse a report that could not be written, before the work that it describes."""
    if out:
        require_free(out, force)
        installed().renderer(out)


def print_blocks(blocks: Iterable["Block"]) -> None:
    """Print a document's text and tables. Figures are left out."""
    from evidence_core.document.blocks import Bullets, Fields, Heading, Paragraph, Table

    for block in blocks:
        match block:
            case Heading(text):
                typer.echo(text)
            case Paragraph(text, style):
                typer.echo(indented(f"Warning: {text}" if style == "warning" else text))
            case Bullets(items):
                typer.echo("\n".join(indented(f"- {item}") for item in items))
            case Fields(rows):
                typer.echo("\n".join(indented(": ".join(row)) for row in rows))
            case Table(header, rows, caption):
                print_table(header, rows)
                typer.echo(indented(caption))
            case _:
                continue
        typer.echo()


def evaluation_text(evaluation: Mapping[str, Any]) -> str:
    """One evaluation for the terminal, in the same words as a report."""
    log10_lr = evaluation["log10_lr"]
    result = "LR withheld" if log10_lr is None else f"log10 LR {log10_lr:.4f}"
    paragraphs = [
        *evaluation["marks"],
        evaluation["statement"],
        evaluation["opinion_statement"],
        *evaluation["notes"],
        *(
            f"Left out of {rows['file']}: row {rows['row_numbers']}."
            for rows in evaluation["left_out"]
        ),
    ]
    heading = f"{evaluation['model']} ({evaluation['level']} level): {result}"
    return "\n".join([heading, *(indented(text) for text in paragraphs if text)])
