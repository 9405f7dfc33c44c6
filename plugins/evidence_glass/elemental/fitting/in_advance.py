"""Fitting, calibrating and validating a system once, for every case and its audit."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from evidence_core import (
    Advance,
    InputError,
    PathLike,
    map_on_cores,
    protecting_files,
    reference_generator,
    require_free,
    write_file,
)
from evidence_core.document import Block, blocks_from
from evidence_core.tables import TableSource, read_table
from evidence_core.validation import identify, summary_blocks
from evidence_glass.elemental.audit import other_systems
from evidence_glass.elemental.fitting.background import Background, fit_background
from evidence_glass.elemental.fitting.stored import encoded, load_system, stored_designs
from evidence_glass.elemental.fitting.system import System
from evidence_glass.elemental.fitting.trials import MockCases, all_designs
from evidence_glass.elemental.items import REDRAWS
from evidence_glass.elemental.measurements import SOURCE_COLUMNS
from evidence_glass.elemental.notes import TEMPLATES, note

# The system with its specifications takes about as long as seven redraws.
_STEPS_OF_THE_SYSTEM, _STEPS_OF_A_REDRAW = 700, 100


@attrs.frozen(eq=False)
class FittedSystem:
    """A background that has been made ready for every case, and the file written of it."""

    background: Background

    def summary(self) -> dict[str, Any]:
        """The validation with every item's fragments halved, and the system under `model`."""
        system = self.background.system
        validation = system.validation(system.halved)
        notes = [note("cross-validation"), *self.background.notes()]
        return {**validation, "notes": notes, "model": self.background.describe()}

    def blocks(self) -> list[Block]:
        summary: Any = self.summary()
        method = blocks_from(f"{TEMPLATES}/fit.jinja", model=summary["model"])
        return [*summary_blocks(summary), *method]


@protecting_files()
def fit_elemental(
    background: TableSource,
    out: PathLike,
    *,
    method: str | None = None,
    bandwidth: float | None = None,
    variables: Sequence[str] | None = None,
    source: str | None = None,
    transform: str = "none",
    seed: int = 0,
    force: bool = False,
    advance: Advance | None = None,
) -> FittedSystem:
    """Fit, choose, calibrate and validate for any numbers of fragments, and write the system.

    The file also holds the calibrations that a default audit needs. `seed` moves only the
    validation's intervals.
    """
    table = read_table(background, [*SOURCE_COLUMNS, *filter(None, [source]), *(variables or ())])
    require_free(out, force)
    fitted = fit_background(
        table,
        method=method,
        bandwidth=bandwidth,
        variables=variables,
        source=source,
        transform=transform,
    )
    (designs, variants), *redrawn = map_on_cores(
        partial(_part, _untried(fitted), seed),
        [None, *range(REDRAWS)],
        advance=advance,
        steps=[_STEPS_OF_THE_SYSTEM, *[_STEPS_OF_A_REDRAW] * REDRAWS],
    )
    for _, variant in redrawn:
        variants |= variant
    write_file(out, encoded(fitted, identify(background, table), designs, variants), force)
    return FittedSystem(load_system(Path(out)))


def _untried(fitted: Background) -> Background:
    """The same fit with no trials or variants, so that work on it leaves `fitted` unchanged."""
    system = fitted.system
    return fitted.variant(system=System(MockCases(system.background), system.method, system.scorer))


def _part(
    fitted: Background, seed: int, draw: int | None, advance: Advance
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """What the file holds of the system's own designs and specifications, or of one redraw."""
    fitted = _untried(fitted)
    if draw is None:
        _calibrate(fitted, seed, advance)
    else:
        _calibrate_redrawn(fitted, draw, advance)
    validations = fitted.system.validations
    designs = [
        one | {"validation": validations[one["design"]]} for one in stored_designs(fitted.system)
    ]
    return designs, {
        name: {"method": each.system.method, "designs": stored_designs(each.system)}
        for name, each in fitted.variants.items()
    }


def _calibrate(fitted: Background, seed: int, advance: Advance) -> None:
    """Validate every design, and calibrate the specifications, which share its mock cases."""
    designs = all_designs(fitted.system.background)
    systems = [fitted.system, *(each.fitted.system for each in other_systems(fitted))]
    for done, design in enumerate(designs, 1):
        fitted.system.validation(design, seed)
        for system in systems:
            # A variant that is refused is left out, and an audit then meets that refusal itself.
            with suppress(InputError):
                system.calibration(design)
        for system in systems:
            system.forget_trials()
        advance(done, len(designs))


def _calibrate_redrawn(fitted: Background, draw: int, advance: Advance) -> None:
    """One redrawn background of an audit with seed 0, calibrated for every design."""
    with suppress(InputError):
        system = fitted.resampled(reference_generator(0, draw)).system
        designs = all_designs(system.background)
        for done, design in enumerate(designs, 1):
            system.calibration(design)
            advance(done, len(designs))
