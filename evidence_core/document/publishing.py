"""The one way from a document to a file: in the laboratory's wording, under its letterhead."""

from collections.abc import Callable

import attrs

from evidence_core.document.blocks import Document
from evidence_core.document.wording import template_overrides
from evidence_core.errors import located
from evidence_core.files import PathLike, write_file
from evidence_core.laboratory import Laboratory
from evidence_core.registry import installed


def render(
    compose: Callable[[], Document], path: PathLike, laboratory: Laboratory | None = None
) -> bytes:
    """The document that `compose` builds, in the format that the path's suffix names."""
    renderer, laboratory = installed().renderer(path), laboratory or Laboratory()
    with template_overrides(laboratory.templates):
        document = compose()
        issuer = document.issuer or "\n".join(filter(None, [laboratory.name, laboratory.address]))
        with located(path):
            return renderer.render(attrs.evolve(document, issuer=issuer, logo=laboratory.logo))


def publish(
    compose: Callable[[], Document],
    path: PathLike,
    laboratory: Laboratory | None = None,
    force: bool = False,
) -> None:
    """Write that document, whole or not at all."""
    write_file(path, render(compose, path, laboratory), force)
