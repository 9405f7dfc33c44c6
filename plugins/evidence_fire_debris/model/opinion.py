"""The model's declaration. Its numerics are imported when it is used, not when it is listed."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core.document import Block
from evidence_core.tables import Table
from evidence_fire_debris.ensemble.controls import Controls
from evidence_fire_debris.model.inputs import Inputs
from evidence_fire_debris.model.perturbations import ion_noise, mass_tilt
from evidence_fire_debris.spectra.reading import read_spectra

if TYPE_CHECKING:
    from evidence_fire_debris.ensemble.trained import Ensemble


class FireOpinion(ec.Model):
    name = "fire.opinion"
    version = "3"
    title = "Ignitable liquid in fire debris, by an ensemble's opinion"
    level = "presence"
    prosecution = "the debris contains residue of an ignitable liquid"
    defence = "the debris contains no such residue"
    formula = "LR = slope of the ROC hull at the score × P(answered | liquid) / P(answered | none)"  # noqa: RUF001
    equations = (r"\mathrm{LR} = \dfrac{\Delta_1}{\Delta_0}\,\times\,E",)
    notation = MappingProxyType(
        {
            "alpha": ("", "first shape of the beta distribution fitted to the members"),
            "beta": ("", "second shape of that distribution"),
            "score": ("", "the opinion's score"),
            "outlier_score": ("", "distance from the nearest training spectrum, over its limit"),
            "unmixing_score": ("", "the unmixing score"),
            "lr_score": ("", "the score that is calibrated"),
            "hull_segment_rise": (
                "Δ₁",
                "share of validation samples with a liquid that score like this sample",
            ),
            "hull_segment_run": ("Δ₀", "the same share among those without a liquid"),
            "eligibility_factor": (
                "E",
                "share of samples with a liquid that get an LR, over that of samples with none",
            ),
            "log10_lower_bound": ("", "logarithm of the lower bound"),
            "log10_upper_bound": ("", "logarithm of the upper bound"),
        }
    )
    references = (
        "Akmeemana, A. and Sigman, M. E. (2025). Machine Learning Subjective Opinions: An "
        "Application in Forensic Chemistry. Algorithms 18(8), 482. doi:10.3390/a18080482",
    )
    assumptions = (
        "The validation samples are like this casework in their liquids, weathering, extraction "
        "and instrument, and its substrate is no more like a liquid than theirs were.",
        "The sample's spectrum was made as the training spectra were, with no solvent in it.",
        "A comparison sample is of the same kind of material as the sample, and holds no liquid.",
        "A beta distribution describes the probabilities that the members give a sample.",
    )
    limits = (
        "A residue does not show deliberate use, and finding none does not exclude a liquid.",
        "A material that gives off petroleum products when it burns, such as asphalt, can be taken "
        "for a liquid, above all where no comparison sample from the same object is examined.",
        "The model does not say which liquid is present, nor how or when it got there.",
        "A total ion spectrum leaves out retention times, and so the patterns of the chromatogram.",
        "Low uncertainty means that the members agree. They can agree and be wrong.",
        "The likelihood ratio can be no stronger than the size of the validation set supports.",
    )
    inputs = Inputs
    example = MappingProxyType({"ensemble": "ensemble.npz", "sample": "sample.csv"})
    # Beside it stands `spectrum_mz`, the ions' masses. Rows share that, so it is not declared.
    reduced = MappingProxyType(
        {
            "spectrum": ec.Quantity("the intensity at each m/z", ec.NON_NEGATIVE),
            "total_signal": ec.Quantity("the sample's absolute signal", ec.NON_NEGATIVE),
        }
    )
    # Each draw passes through every tree of every member.
    draws = 1_000

    def prepare(self, inputs: Inputs, fitted: Any) -> ec.Reduction:
        from evidence_fire_debris.model.examination import examine

        return examine(inputs, fitted)

    def batch_quantities(
        self, table: Table, shared: Mapping[str, Any], fitted: Any
    ) -> Mapping[str, ArrayLike]:
        from evidence_fire_debris.model.weighing import quantities_of

        if "comparison" in shared or "blank" in shared:
            raise ec.InputError(
                "a batch takes no `comparison` or `blank`; `evidence fire predict` does, "
                "with --comparison and --blank"
            )
        spectra = read_spectra(table)
        spectra.require_one_range()
        spectra.at(fitted["ensemble"].ions)
        return quantities_of(spectra, Controls(least_signal=fitted["least_signal"]))

    def compute(self, q: ec.Quantities, fitted: Mapping[str, Any]) -> ec.Outcome:
        from evidence_fire_debris.model.weighing import outcome_of

        return outcome_of(q, fitted)

    def marks(self, fitted: Mapping[str, Any]) -> Sequence[str]:
        ensemble: Ensemble = fitted["ensemble"]
        if not (case := fitted.get("weighing")):
            return ensemble.marks
        return ensemble.marks_on(case.spectrum, case.controls.comparisons, case.controls.blanks)

    def factors(self, case: ec.PreparedCase) -> Sequence[ec.Factor]:
        ensemble, weighing = case.inputs.ensemble, case.fitted["weighing"]
        unmixed = (
            ensemble.components.shared_ions(weighing.spectrum) if weighing.found.unmixed else ()
        )
        return ion_noise(sorted({*ensemble.ions, *unmixed})), mass_tilt()

    def specifications(self, case: ec.PreparedCase) -> Iterable[ec.Specification]:
        from evidence_fire_debris.model.weighing import specifications

        return specifications(case.fitted)

    def resampled(self, case: ec.PreparedCase, rng: np.random.Generator) -> ec.Specification | None:
        from evidence_fire_debris.model.weighing import resampled

        return resampled(case.fitted, rng)

    def stress(self, case: ec.PreparedCase) -> Mapping[str, Any] | None:
        from evidence_fire_debris.model.examination import stress

        return stress(case.inputs, case.fitted["weighing"])

    def findings_section(self, evaluation: Mapping[str, Any]) -> Sequence[Block]:
        from evidence_fire_debris.model.section import findings_blocks

        return findings_blocks(evaluation)

    def section(self, evaluation: Mapping[str, Any]) -> Sequence[Block]:
        from evidence_fire_debris.model.section import section_blocks

        return section_blocks(evaluation)

    def write_example_files(self, folder: Path) -> None:
        from evidence_fire_debris.model.example import write_example

        write_example(folder / self.example["ensemble"], folder / self.example["sample"])
