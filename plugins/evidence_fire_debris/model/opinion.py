"""The model's declaration. Its numerics are imported when it is used, not when it is listed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core.document import Block
from evidence_core.tables import Table
from evidence_fire_debris.model.inputs import Inputs
from evidence_fire_debris.model.perturbations import ion_noise, mass_tilt
from evidence_fire_debris.spectra.tables import Spectra, read_spectra


class FireOpinion(ec.Model):
    name = "fire.opinion"
    version = "1"
    title = "Ignitable liquid in fire debris, by an ensemble's opinion"
    level = "presence"
    prosecution = "the debris contains residue of an ignitable liquid"
    defence = "the debris contains no such residue"
    formula = "LR = slope of the ROC hull at the score × P(answered | liquid) / P(answered | none)"  # noqa: RUF001
    references = (
        "Akmeemana, A. and Sigman, M. E. (2025). Machine Learning Subjective Opinions: An "
        "Application in Forensic Chemistry. Algorithms 18(8), 482.",
    )
    assumptions = (
        "The validation samples are like this casework in their liquids, substrates, weathering, "
        "extraction and instrument.",
        "The sample's spectrum was made as the training spectra were, with no solvent in it.",
        "A beta distribution describes the probabilities that the members give a sample.",
    )
    limits = (
        "A residue does not show deliberate use, and finding none does not exclude a liquid.",
        "The model does not say which liquid is present, nor how or when it got there.",
        "A total ion spectrum leaves out retention times, and so the patterns of the chromatogram.",
        "Low uncertainty means that the members agree. They can agree and be wrong.",
        "The likelihood ratio can be no stronger than the size of the validation set supports.",
    )
    inputs = Inputs
    example = MappingProxyType({"ensemble": "ensemble.npz", "sample": "sample.csv"})
    # Beside it stands `spectrum_mz`, the ions' masses. Rows share that, so it is not declared.
    reduced = MappingProxyType(
        {"spectrum": ec.Quantity("the intensity at each m/z", ec.NON_NEGATIVE)}
    )
    # Each draw passes through every tree of every member.
    draws = 1_000

    def prepare(self, inputs: Inputs, fitted: Any) -> ec.Reduction:
        from evidence_fire_debris.model.examination import examine

        return examine(inputs)

    def batch_quantities(
        self, table: Table, shared: Mapping[str, Any], fitted: Any
    ) -> Mapping[str, ArrayLike]:
        spectra = read_spectra(table)
        spectra.at(fitted["ensemble"].ions)
        return {"spectrum": spectra.intensities, "spectrum_mz": [spectra.ions]}

    def compute(self, q: ec.Quantities, fitted: Mapping[str, Any]) -> ec.Outcome:
        from evidence_fire_debris.ensemble.prediction import assess

        ensemble = fitted["ensemble"]
        spectra = Spectra(tuple(q.spectrum_mz[0].astype(int).tolist()), q.spectrum, ("",) * q.cases)
        found = assess(ensemble, spectra, allow_outliers=fitted["allow_outliers"])
        opinions, calibration = found.opinions, ensemble.calibration
        terms: dict[str, ArrayLike] = {
            "alpha": opinions.alpha,
            "beta": opinions.beta,
            "score": opinions.score,
            "outlier_score": found.outlier_score,
        }
        bounded = np.zeros(q.cases, dtype=bool)
        if calibration is not None:
            terms |= calibration.terms(opinions.score)
            bounded = calibration.calibrator.unbounded(opinions.score) != found.log10_lr
        return ec.Outcome(
            found.log10_lr,
            withheld=found.reasons,
            raw_log10_lr=opinions.score,
            bounded=bounded & found.answered,
            opinion=opinions.opinion,
            terms=terms,
        )

    def marks(self, fitted: Mapping[str, Any]) -> Sequence[str]:
        return tuple(fitted["ensemble"].marks)

    def factors(self, case: ec.PreparedCase) -> Sequence[ec.Factor]:
        return ion_noise(case.inputs.ensemble.ions), mass_tilt()

    def stress(self, case: ec.PreparedCase) -> Mapping[str, Any]:
        from evidence_fire_debris.model.examination import stress

        return stress(case.inputs)

    def section(self, evaluation: Mapping[str, Any]) -> Sequence[Block]:
        from evidence_fire_debris.model.section import section_blocks

        return section_blocks(evaluation)

    def write_example_files(self, folder: Path) -> None:
        from evidence_fire_debris.model.example import write_example

        write_example(folder / self.example["ensemble"], folder / self.example["sample"])
