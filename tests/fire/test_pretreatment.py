import attrs
import numpy as np
import pytest

from evidence_core import InputError
from evidence_fire_debris.spectra.pretreatment import ASTM_IONS, learn_pretreatment
from evidence_fire_debris.spectra.tables import Spectra


@pytest.fixture
def spectra():
    """Independent ions, but that 57 copies 43, 156 is absent, and 200 is not an ASTM ion."""
    values = np.random.default_rng(0).uniform(0, 1, (300, 34))
    values[:, ASTM_IONS.index(57)] = values[:, ASTM_IONS.index(43)]
    values[:, ASTM_IONS.index(156)] = 0
    values[:, -1] *= 1000
    return Spectra((*ASTM_IONS, 200), values, ("",) * 300)


def test_constant_and_correlated_ions_are_dropped(spectra):
    learnt = learn_pretreatment(spectra)
    assert (learnt.constant, learnt.correlated) == ((156,), (57,))
    assert set(learnt.ions) == set(ASTM_IONS) - {57, 156}
    features = learnt.features(spectra)
    kept = spectra.at(learnt.ions)
    np.testing.assert_allclose(features, kept / kept.max(axis=1, keepdims=True))


def test_the_scale_of_each_spectrum_changes_nothing(spectra):
    scales = 10 ** np.random.default_rng(1).uniform(-6, 9, (300, 1))
    scaled = attrs.evolve(spectra, intensities=spectra.intensities * scales)
    learnt = learn_pretreatment(spectra)
    assert learn_pretreatment(scaled) == learnt
    np.testing.assert_allclose(learnt.features(scaled), learnt.features(spectra))


def test_no_two_kept_ions_are_correlated_above_the_limit(training_spectra):
    learnt = learn_pretreatment(training_spectra)
    candidates = training_spectra.at(ASTM_IONS)
    scaled = training_spectra.at(learnt.ions) / candidates.max(axis=1, keepdims=True)
    assert learnt.correlated
    assert np.abs(np.triu(np.corrcoef(scaled.T), 1)).max() <= 0.9


def test_fixed_sets_are_taken_as_they_are(spectra):
    paper = learn_pretreatment(spectra, "paper").ions
    assert (len(paper), paper[:8]) == (26, (31, 43, 45, 55, 57, 58, 72, 83))
    assert learn_pretreatment(spectra, "paper", without=[31]).ions == paper[1:]
    assert learn_pretreatment(spectra, [200, 43, 57]).ions == (43, 57, 200)


@pytest.mark.parametrize(
    ("ions", "message"), [([43], "fewer than two"), ("all", "'select'"), ([43, 44], "m/z 44")]
)
def test_ions_that_cannot_serve_are_refused(spectra, ions, message):
    with pytest.raises(InputError, match=message):
        learn_pretreatment(spectra, ions)


def test_identical_spectra_are_refused(spectra):
    with pytest.raises(InputError, match="fewer than two"):
        learn_pretreatment(spectra.take([0, 0, 0]))
