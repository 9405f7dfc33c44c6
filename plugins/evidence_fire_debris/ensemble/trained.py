"""A trained ensemble, with everything that its answers rest on."""

from collections.abc import Mapping
from typing import Any

import attrs

from evidence_core import located, plain
from evidence_fire_debris.ensemble.calibration import Calibration
from evidence_fire_debris.ensemble.opinions import Opinions, fit_opinions
from evidence_fire_debris.ensemble.outliers import OutlierCheck
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.learners import Members
from evidence_fire_debris.spectra.pretreatment import Pretreatment
from evidence_fire_debris.spectra.provenance import Provenance, casework_marks
from evidence_fire_debris.spectra.tables import Spectra


@attrs.frozen(eq=False)
class Ensemble:
    """`calibration` is None where there was no validation set, or too little of it was answered.

    `validation` holds the results on that set as plain data, and `notes` what qualifies them.
    """

    settings: Settings
    pretreatment: Pretreatment
    members: Members
    outliers: OutlierCheck
    training_data: Provenance
    validation_data: Provenance | None = None
    calibration: Calibration | None = None
    validation: Mapping[str, Any] | None = None
    notes: tuple[str, ...] = ()
    source: str = "the ensemble"

    @property
    def ions(self) -> tuple[int, ...]:
        """The ions that a sample must have."""
        return self.pretreatment.ions

    @property
    def marks(self) -> tuple[str, ...]:
        """Empty, or why nothing from this ensemble is fit for casework."""
        return casework_marks(self.training_data, self.validation_data)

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
