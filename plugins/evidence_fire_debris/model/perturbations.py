"""How an audit moves a spectrum. Both factors multiply it, so a value of 1 changes nothing."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from evidence_core import Domain, Factor, FloatArray, LogNormal, Quantities, Relative
from evidence_fire_debris.spectra.tables import TABLE_IONS

ION_NOISE = Relative(0.05)
MASS_TILT = LogNormal(1.15)

_multiplier = partial(Factor, centre=1.0, domain=Domain(1e-6, 1e6), input="sample")


def ion_noise(ions: Sequence[int]) -> Factor:
    """An independent relative error on each ion that the result rests on."""

    def shift(q: Quantities, multipliers: FloatArray) -> dict[str, FloatArray]:
        spectrum = q.spectrum.copy()
        spectrum[:, np.searchsorted(q.spectrum_mz[0], ions)] *= multipliers
        return {"spectrum": spectrum}

    return _multiplier(
        "ion_noise",
        "measurement",
        ION_NOISE,
        shift=shift,
        dimensions=len(ions),
        meaning="the intensity of each ion that the result rests on",
    )


def mass_tilt() -> Factor:
    """The instrument's response at m/z 160 over that at m/z 30, against what it was."""
    lightest, heaviest = TABLE_IONS[0], TABLE_IONS[-1]

    def shift(q: Quantities, tilt: FloatArray) -> dict[str, FloatArray]:
        position = (q.spectrum_mz[0].clip(lightest, heaviest) - lightest) / (heaviest - lightest)
        return {"spectrum": q.spectrum * tilt**position}

    return _multiplier(
        "mass_tilt",
        "measurement",
        MASS_TILT,
        shift=shift,
        meaning="the instrument's response to heavy ions against light ones",
    )
