"""Jinja templates that supply the wording of statements and documents.

A template is named `package/file` and lives in that package's `templates` folder. It builds a
document by calling `heading`, `paragraph`, `bullets`, `fields`, `table`, `page_break` and `add`;
`row` adds to the table or fields before it.
Its own line breaks and indents count as one space; the values put into it stay exactly as they are.
"""

import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType
from typing import Any

import attrs
import jinja2
from jinja2 import (
    BaseLoader,
    ChoiceLoader,
    DictLoader,
    Environment,
    StrictUndefined,
    Template,
    TemplateNotFound,
    TemplateSyntaxError,
)
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evidence_core.document import blocks as document
from evidence_core.document.blocks import Block
from evidence_core.errors import EvidenceError, InputError

MAX_TEMPLATE_BYTES = 2**20

_Overrides = tuple[tuple[str, str], ...]

_overrides: ContextVar[_Overrides] = ContextVar("overrides", default=())
_blocks: ContextVar[list[Block]] = ContextVar("blocks")
# Stands for a template's own white space until the text is finished. It is a noncharacter.
_GAP = "\ufdd0"


@contextmanager
def template_overrides(templates: Mapping[str, str] | None) -> Iterator[None]:
    """Inside this block, these texts replace the packaged templates of the same names."""
    token = _overrides.set(tuple(sorted((templates or {}).items())))
    try:
        yield
    finally:
        _overrides.reset(token)


def text_from(template: str, /, **values: Any) -> str:
    """The text that a template gives for these values."""
    try:
        text = _environment(_overrides.get()).get_template(template).render(values)
    except TemplateSyntaxError as error:
        raise InputError(f"template {error.name}, line {error.lineno}: {error.message}") from None
    except (EvidenceError, MemoryError):
        raise
    except Exception as error:  # A template can call any method of what it is given.
        raise InputError(f"template {template}: {type(error).__name__}: {error}") from None
    return str(_finished(text))


def blocks_from(template: str, /, **values: Any) -> list[Block]:
    """The document blocks that a template builds from these values."""
    blocks: list[Block] = []
    token = _blocks.set(blocks)
    try:
        stray = text_from(template, **values)
    finally:
        _blocks.reset(token)
    if stray:
        raise InputError(f"template {template}: {stray[:60]!r} stands outside any paragraph")
    return blocks


def number(value: float | None, digits: int = 4) -> str:
    """A figure for a table or a sentence, to `digits` significant digits."""
    if value is None:
        return "none"
    if isinstance(value, int) or 10**digits - 0.5 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}"


def percent(share: float | None, digits: int = 2) -> str:
    """A share as a percentage, with digits enough that it never rounds up to 100%."""
    if share is None:
        return "none"
    while share < 1 and number(100.0 * share, digits) == "100" and digits < 15:
        digits += 1
    return f"{number(100.0 * share, digits)}%"


def mass(value: float) -> str:
    """An opinion's mass, rounded but never to 0 or 1, which would read as certainty."""
    return "under 0.001" if value < 0.001 else "over 0.999" if value > 0.999 else f"{value:.3f}"


class _Gaps(Extension):
    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == "data":
                yield token._replace(value=re.sub(r"[ \t\r\n]+", _GAP, token.value))
            else:
                yield token


def _finished(value: Any) -> Any:
    if isinstance(value, str):
        return re.sub(f"{_GAP}+", " ", value.strip(_GAP)) if _GAP in value else value
    if isinstance(value, Iterable):
        return [_finished(item) for item in value]
    return value


def _add(*blocks: Block | Iterable[Block]) -> str:
    for item in blocks:
        for block in item if isinstance(item, Iterable) else [item]:
            if not isinstance(block, Block):
                raise TypeError(f"add takes blocks, not {type(block).__name__}")
            _blocks.get().append(block)
    return ""


def _row(*cells: Any) -> str:
    blocks = _blocks.get()
    if not blocks or not isinstance(last := blocks[-1], document.Table | document.Fields):
        raise TypeError("a row must follow a table or fields")
    blocks[-1] = attrs.evolve(last, rows=[*last.rows, _finished(cells)])
    return ""


def _builder(block: Callable[..., Block]) -> Callable[..., str]:
    """A template function that adds a block. The body of a `call` is the first argument."""

    def build(*arguments: Any, caller: Callable[[], str] | None = None, **named: Any) -> str:
        arguments = (caller(), *arguments) if caller else arguments
        return _add(block(*map(_finished, arguments), **{k: _finished(named[k]) for k in named}))

    return build


class _TemplateFile(SourceFileLoader):
    """Python keeps a compiled template in `__pycache__`, just as it keeps a compiled module."""

    def source_to_code(self, data: Any, path: Any, **_: Any) -> CodeType:  # type: ignore[override]
        return _environment(()).compile(decode_source(data), self.name, path)

    def path_stats(self, path: str) -> Mapping[str, Any]:
        # Some installers give every file one date, so the content stands in for it.
        source = self.get_data(path)
        return {"mtime": zlib.crc32(self.name.encode() + source, _compiler()), "size": len(source)}


@cache
def _compiler() -> int:
    """Compiled code depends on Jinja and on this module too."""
    return zlib.crc32(jinja2.__version__.encode() + Path(__file__).read_bytes())


@cache
def _compiled(name: str, path: Path, _modified: int) -> Any:
    return _TemplateFile(name, str(path)).get_code(name)


class _Packaged(BaseLoader):
    def load(self, environment: Environment, name: str, globals: Any = None) -> Template:
        package, *parts = name.split("/")
        # Only a package that is loaded already, so that a template cannot cause an import.
        folders = getattr(sys.modules.get(package), "__path__", ())
        for path in (Path(folder, "templates", *parts) for folder in folders):
            if not re.search(r"\.\.|[\\:]", name) and path.is_file():
                return _loaded(environment, name, path, globals)
        raise TemplateNotFound(name)


def _loaded(environment: Environment, name: str, path: Path, values: Any) -> Template:
    modified = path.stat().st_mtime_ns
    code = _compiled(name, path, modified)
    return Template.from_code(
        environment, code, values, lambda: path.is_file() and path.stat().st_mtime_ns == modified
    )


@lru_cache(maxsize=8)
def _environment(overrides: _Overrides) -> ImmutableSandboxedEnvironment:
    loader = ChoiceLoader([DictLoader(dict(overrides)), _Packaged()])
    # A template is rendered once or twice, so optimising it costs more than it saves.
    environment = ImmutableSandboxedEnvironment(
        loader=loader, undefined=StrictUndefined, extensions=[_Gaps], optimized=False
    )
    environment.filters.update(number=number, percent=percent, mass=mass)
    environment.globals.update(
        heading=_builder(document.Heading),
        paragraph=_builder(document.Paragraph),
        bullets=_builder(document.Bullets),
        fields=_builder(document.Fields),
        table=_builder(document.Table),
        page_break=_builder(document.PageBreak),
        row=_row,
        add=_add,
    )
    return environment
