"""The four hooks through which every plugin, bundled or not, adds to the product."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    import typer

    from evidence_core.contract.model import Model
    from evidence_core.document.blocks import Renderer
    from evidence_core.scales import Scale

PROJECT = "evidence"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def register_models(register: Callable[["Model"], None]) -> None:
    """Call `register` with each model."""


@hookspec
def register_commands(app: "typer.Typer") -> None:
    """Add commands to `app`. This runs at every start, so import nothing heavy."""


@hookspec
def register_scales(register: Callable[["Scale"], None]) -> None:
    """Call `register` with each verbal scale."""


@hookspec
def register_renderers(register: Callable[["Renderer"], None]) -> None:
    """Call `register` with each output format."""
