"""A trained ensemble, with everything that its answers rest on."""

from collections.abc import Mapping
from typing import Any

import attrs

from evidence_core import located, plain
from evidence_fire_debris.classes.trained import ClassEnsemble
from evidence_fire_debris.ensemble.calibration import Calibration
from evidence_fire_debris.ensemble.calibration_set import CalibrationSet
from evidence_fire_debris.ensemble.opinions import Opinions, fit_opinions
from evidence_fire_debris.ensemble.outliers import OutlierCheck
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.learners import Members
from evidence_fire_debris.spectra.pretreatment import Pretreatment
from evidence_fire_debris.spectra.provenance import Provenance, casework_marks, is_simulated
from evidence_fire_debris.spectra.tables import Spectra
from evidence_fire_debris.spectra.unmixing import Components

FAMILIAR_ONLY = "Calibrated on familiar substrates only: other materials can be taken for a liquid"


@attrs.frozen(eq=False)
class Ensemble:
    """`calibrations` and `validations` go by the number of comparison samples, from 0.

    A calibration is absent where the validation set could not give it. `validations` holds the
    results as plain data, and `notes` what qualifies them. A file of format 1 has no `known`.
    """

    settings: Settings
    pretreatment: Pretreatment
    members: Members
    outliers: OutlierCheck
    components: Components
    training_data: Provenance
    validation_data: Provenance | None = None
    calibrations: Mapping[int, Calibration] = attrs.Factory(dict)
    validations: Mapping[int, Mapping[str, Any]] = attrs.Factory(dict)
    known: CalibrationSet | None = None
    classes: ClassEnsemble | None = None
    notes: tuple[str, ...] = ()
    source: str = "the ensemble"

    @property
    def calibration(self) -> Calibration | None:
        """For a sample with no comparison."""
        return self.calibrations.get(0)

    @property
    def validation(self) -> Mapping[str, Any] | None:
        """For a sample with no comparison."""
        return self.validations.get(0)

    @property
    def familiar(self) -> bool:
        """Whether it was calibrated on familiar substrates only."""
        return self.settings.calibrate_on == "familiar" and self.validation_data is not None

    @property
    def ions(self) -> tuple[int, ...]:
        """The ions that a sample must have."""
        return self.pretreatment.ions

    @property
    def marks(self) -> tuple[str, ...]:
        """Empty, or what must stand on every page of this ensemble's results."""
        marks = casework_marks(self.training_data, self.validation_data)
        return (*marks, FAMILIAR_ONLY) if self.familiar else marks

    def marks_on(self, *examined: Spectra | None) -> tuple[str, ...]:
        """`marks`; but an ensemble fit for casework does not make a simulated sample real."""
        fit = not casework_marks(self.training_data, self.validation_data)
        if fit and any(map(is_simulated, filter(None, examined))):
            return ("NOT FOR CASEWORK: a sample is simulated", *self.marks)
        return self.marks

    def opinions(self, spectra: Spectra, jobs: int | None = None) -> Opinions:
        """The members' joint opinion on each spectrum."""
        features = self.pretreatment.features(spectra)
        with located(self.source):
            return fit_opinions(self.members.probabilities(features, jobs))

    def description(self) -> dict[str, Any]:
        """How it was made, as strict JSON."""
        settings = attrs.asdict(self.settings, recurse=False)
        described: dict[str, Any] = plain(
            {
                "settings": settings | {"learner": self.settings.member().name},
                "pretreatment": self.pretreatment,
                "members": self.members.summary(),
                "training_data": self.training_data,
                "validation_data": self.validation_data,
                "notes": self.notes,
                "marks": self.marks,
            }
        )
        return described
