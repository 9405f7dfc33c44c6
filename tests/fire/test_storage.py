import json
import mmap
import zipfile
from functools import reduce
from operator import getitem

import numpy as np
import pandas as pd
import pytest

from evidence_core import InputError
from evidence_fire_debris.ensemble.archive import read_archive, write_archive
from evidence_fire_debris.ensemble.prediction import predict
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.ensemble.storage import load_ensemble, save_ensemble
from evidence_fire_debris.training.fitting import Running
from evidence_fire_debris.training.train import train


@pytest.mark.parametrize("learner", ["lda", "rf", "svm"])
def test_a_saved_ensemble_answers_the_same_and_has_the_same_bytes_for_any_jobs(
    learner, training_spectra, validation_spectra, tmp_path
):
    settings = Settings(
        learner=learner,
        members=4,
        trees=20,
        size=200,
        max_uncertainty=0.5,
        calibrate_on="unfamiliar" if learner == "lda" else "familiar",
    )
    for jobs in (1, 2):
        out, running = tmp_path / f"{jobs}.npz", Running(jobs=jobs)
        ensemble = train(training_spectra, validation_spectra, settings, running=running, out=out)
    assert (tmp_path / "1.npz").read_bytes() == out.read_bytes()
    pd.testing.assert_frame_equal(
        predict(out, validation_spectra), predict(ensemble, validation_spectra), check_exact=True
    )
    assert load_ensemble(out).description() == ensemble.description()


def test_arrays_are_mapped_and_numpy_reads_the_same(fire_files):
    header, arrays = read_archive(fire_files / "lda.npz")
    with np.load(fire_files / "lda.npz", allow_pickle=False) as plain:
        assert json.loads(plain["ensemble.json"]) == header
        for name, array in arrays.items():
            np.testing.assert_array_equal(array, plain[name])
            assert isinstance(array.base.base.obj, mmap.mmap)
            assert array.ctypes.data % 64 == 0 and not array.flags.writeable


def test_damage_anywhere_is_refused_or_changes_nothing(fire_files, lda_ensemble, tmp_path):
    whole = (fire_files / "lda.npz").read_bytes()
    rng = np.random.default_rng(0)
    # The zip's own bookkeeping stands at both ends.
    places = [*range(0, 60, 3), *rng.integers(len(whole), size=30), *range(-700, 0, 7)]
    refused = 0
    for number, place in enumerate(places):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        (path := tmp_path / f"{number}.npz").write_bytes(damaged)
        try:
            loaded = load_ensemble(path)
        except InputError as error:
            refused += str(path) in str(error)
        else:
            save_ensemble(loaded, tmp_path / "again.npz", force=True)
            assert (tmp_path / "again.npz").read_bytes() == whole
    assert refused >= 60


@pytest.mark.parametrize("kind", ["empty", "text", "cut short", "arrays", "compressed"])
def test_a_foreign_file_is_refused(kind, fire_files, tmp_path):
    path, whole = tmp_path / "e.npz", (fire_files / "lda.npz").read_bytes()
    path.write_bytes({"text": b"mz43,mz57\n1,2\n", "cut short": whole[:-500]}.get(kind, b""))
    if kind == "arrays":
        np.savez(path, weights=np.ones(3))
    if kind == "compressed":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("ensemble.json", "{}")
    with pytest.raises(InputError, match=r"e\.npz: damaged, or not an ensemble"):
        load_ensemble(path)


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["format_version"], 3, "format version 3"),
        (["settings", "members"], 31, "holds 30 members"),
        (["settings", "learner"], "rf", "damaged"),
        (["pretreatment", "ions"], [43, 57], "damaged"),
        (["calibrations", "0", "bounds"], [1, 2], "bounds"),
        (["calibrations", "0", "with_liquid"], 0, "counts more samples"),
        (["calibrations", "0", "score"], "other", "unknown score"),
        (["validations"], {}, "do not fit together"),
        (["training_data"], None, "damaged"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(keys, value, message, fire_files, tmp_path):
    header, arrays = read_archive(fire_files / "lda.npz")
    reduce(getitem, keys[:-1], header)[keys[-1]] = value
    with (tmp_path / "e.npz").open("wb") as stream:
        write_archive(stream, header, arrays)
    with pytest.raises(InputError, match=message):
        load_ensemble(tmp_path / "e.npz")
