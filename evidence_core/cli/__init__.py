"""The `evidence` command."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from evidence_core.cli import casework, models, plugin
from evidence_core.cli.audit import audit, brittleness
from evidence_core.cli.preassess import preassess
from evidence_core.cli.validate import validate
from evidence_core.commands import LAB_VARIABLE, use_encoding_of
from evidence_core.errors import EvidenceError
from evidence_core.files import ASSUMED_ENCODING, assumed_encodings, protecting_files
from evidence_core.registry import installed
from evidence_core.tuning import tune_process


def build_app() -> typer.Typer:
    # Plain help, since rich's would take longer to import than all the rest.
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_evidence)
    casework_commands = models.models, casework.new, preassess, casework.evaluate, casework.batch
    for command in (*casework_commands, audit, brittleness, validate):
        app.command()(command)
    app.add_typer(plugin.app, name="plugin")
    installed().add_commands(app)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A refusal prints one message and exits with 2."""
    if arguments is None:
        _set_up_process()
    try:
        _run(arguments)
    except EvidenceError as error:
        _refuse(str(error))
    except MemoryError:
        _refuse("this machine has too little memory for this input")
    except OSError as error:
        place = error.filename or "the output or a temporary file"
        _refuse(f"{place} cannot be written or read: {error.strerror or error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _run(arguments: Sequence[str] | None) -> None:
    with protecting_files(), assumed_encodings() as assumed:
        try:
            build_app()(args=arguments, prog_name="evidence")
        finally:
            for name in assumed:
                typer.echo(
                    f"note: {name} is not Unicode, and was assumed to be {ASSUMED_ENCODING}; "
                    "save it as UTF-8, or name its `encoding` in the laboratory's settings",
                    err=True,
                )


def _refuse(message: str) -> NoReturn:
    with suppress(OSError):
        typer.echo(f"error: {message}", err=True)
    sys.exit(2)


def _set_up_process() -> None:
    tune_process()
    # The collector would scan every library once more at exit.
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, _stop)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop)
    sys.unraisablehook = _report_unraisable
    if sys.stdout is None:
        sys.stdout = io.StringIO()
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(_drop_unwritten_output)


def _stop(number: int, _: object) -> NoReturn:
    """Exiting by an exception lets unfinished output be cleared away."""
    # A library that is stopped halfway, as lxml may be, prints tracebacks as it is cleared away.
    sys.unraisablehook = lambda *_: None
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def _report_unraisable(failure: "sys.UnraisableHookArgs") -> None:
    """A full disk can strike in a finaliser, and is reported elsewhere."""
    if not issubclass(failure.exc_type, OSError):
        sys.__unraisablehook__(failure)


def _drop_unwritten_output() -> None:
    """Python would try once more as it exits, and change the exit code to 120."""
    for stream in filter(None, [sys.stdout, sys.stderr]):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"evidence-core {version('evidence-core')}")
        raise typer.Exit


def _evidence(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Evaluate, audit and report forensic evidence with likelihood ratios."""
    # For the commands that take no --lab. Those that do will say what is wrong with the file.
    with suppress(EvidenceError):
        use_encoding_of(context, os.environ.get(LAB_VARIABLE))
