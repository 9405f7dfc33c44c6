"""Registers the calibrated-score model."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from evidence_core import hookimpl

if TYPE_CHECKING:
    from evidence_core import Model


@hookimpl
def register_models(register: Callable[["Model"], None]) -> None:
    from evidence_scores.model import CalibratedScore

    register(CalibratedScore())
