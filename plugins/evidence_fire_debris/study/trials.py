"""One learner at one size: what the study keeps of it, also across an interruption."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import attrs

from evidence_core import BoolArray, plain, writing
from evidence_fire_debris.ensemble.archive import read_archive, write_archive
from evidence_fire_debris.ensemble.calibration import Calibration
from evidence_fire_debris.ensemble.opinions import Opinions, fit_opinions
from evidence_fire_debris.ensemble.settings import Settings

FORMAT_VERSION = 1


@attrs.frozen(eq=False)
class Trial:
    """An ensemble's answers on the validation samples. Its members are not kept.

    `series` holds the columns of the weathering and dilution series, for the featured trial.
    """

    settings: Settings
    opinions: Opinions
    answered: BoolArray
    calibration: Calibration | None
    validation: Mapping[str, Any]
    series: Mapping[str, list[Any]] | None

    @property
    def name(self) -> dict[str, Any]:
        """The columns that begin this trial's rows in every table."""
        return {"learner": self.settings.learner, "size": self.settings.size}


def checkpoint_name(settings: Settings, data_hashes: list[str]) -> str:
    """It changes with anything that could change the result, so a stale one is never reused."""
    everything = [FORMAT_VERSION, version("evidence-core"), data_hashes, plain(settings)]
    key = hashlib.sha256(json.dumps(everything).encode()).hexdigest()[:16]
    return f"{settings.learner}-{settings.size}-{key}.npz"


def save_trial(trial: Trial, path: Path) -> None:
    header = {
        "format_version": FORMAT_VERSION,
        "calibration": trial.calibration.to_json() if trial.calibration else None,
        "validation": trial.validation,
        "series": trial.series,
    }
    arrays = {"probabilities": trial.opinions.probabilities, "answered": trial.answered}
    with writing(path, force=True) as scratch, scratch.open("wb") as stream:
        write_archive(stream, header, arrays)


def load_trial(path: Path, settings: Settings) -> Trial | None:
    """The saved trial; None if it is absent or damaged, and so must be run again."""
    with suppress(OSError, ValueError, KeyError):
        header, arrays = read_archive(path)
        calibration = header["calibration"]
        # Copies, since Windows cannot replace a file that is still mapped.
        return Trial(
            settings,
            fit_opinions(arrays["probabilities"].copy()),
            arrays["answered"].copy(),
            None if calibration is None else Calibration.from_json(calibration),
            header["validation"],
            header["series"],
        )
    return None
