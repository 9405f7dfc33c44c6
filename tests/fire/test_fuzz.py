"""Seeded damage to what the readers take. Only an InputError or a sound answer may come out."""

import copy
import random

import numpy as np
import pytest

from evidence_core import InputError
from evidence_fire_debris import Labels, Settings, load_ensemble, predict, read_spectra, train
from evidence_fire_debris.ensemble.archive import read_archive, write_archive

TABLE = [
    ["sample", "label", "il_ratio", "liquid", "mz43", "X57", "91"],
    ["a", "1", "0.5", "p", "1", "0.25", "0"],
    ["b", "0", "NA", "", "3e2", "12", "7"],
    ["c", "1", "2", "q", "0", "0", "5.5"],
]
CELLS = [
    *("", " ", "0", "-1", "nan", "inf", "1e999", "1e-999", "1,5", "1.2.3", "0x10", "TRUE", "NA"),
    *('"', "\0", "\n", ";", "\t", "é", "=1", "mz43", "mz0", "43.0", "Label", "IL Ratio", "9" * 400),
]
VALUES = [None, True, -1, 0, 10**30, 0.5, 1e308, "", "text", [], [[]], {}, {"a": 1}]


def test_a_damaged_spectra_table_is_refused_or_sound(tmp_path):
    rng, path, read = random.Random(0), tmp_path / "t.csv", 0
    for _ in range(300):
        rows = copy.deepcopy(TABLE)
        for _ in range(rng.randint(1, 3)):
            row = rng.choice(rows)
            place = rng.randrange(len(row))
            row[place : place + rng.choice([0, 1, 1, 1, 1])] = [rng.choice(CELLS)]
        data = "\n".join(map(",".join, rows)).encode()
        path.write_bytes(data if rng.random() < 0.9 else data[: rng.randrange(len(data))])
        try:
            spectra = read_spectra(path, labels=Labels())
        except InputError as error:
            assert "t.csv" in str(error)
            continue
        read += 1
        assert spectra.intensities.shape == (len(spectra.samples), len(spectra.ions))
        assert np.isfinite(spectra.intensities).all() and (spectra.intensities >= 0).all()
        assert spectra.intensities.any(axis=1).all()
    assert 20 < read < 280


def rewritten(path, header, arrays):
    """With sound checksums, as a zip tool would leave it."""
    with path.open("wb") as stream:
        write_archive(stream, header, arrays)
    return path


def test_any_change_to_an_ensembles_header_is_refused(fire_files, tmp_path):
    whole, arrays = read_archive(fire_files / "lda.npz")
    rng = random.Random(0)
    for number in range(200):
        holder = header = copy.deepcopy(whole)
        while True:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            inner = holder[key]
            if not (inner and isinstance(inner, dict | list)) or rng.random() < 0.15:
                break
            holder = inner
        holder[key] = rng.choice([value for value in VALUES if value != inner])
        if rng.random() < 0.2:
            del holder[key]
        with pytest.raises(InputError, match=rf"{number}\.npz"):
            load_ensemble(rewritten(tmp_path / f"{number}.npz", header, arrays))


@pytest.mark.parametrize("learner", ["lda", "rf", "svm"])
def test_changed_arrays_are_refused_or_give_valid_opinions(learner, training_spectra, tmp_path):
    settings = Settings(learner=learner, members=3, trees=5, mtry=3, size=40)
    some = training_spectra.take(slice(60))
    train(some, settings=settings, out=tmp_path / "e.npz")
    header, whole = read_archive(tmp_path / "e.npz")
    rng, refused = np.random.default_rng(0), 0
    for number in range(60):
        name = list(whole)[number % len(whole)]
        array = whole[name].copy()
        raw = array.reshape(-1).view(np.uint8)
        raw[rng.integers(len(raw), size=4)] = rng.choice([0, 127, 128, 255], 4)
        damaged = rng.choice(3, p=[0.8, 0.1, 0.1])
        array = (array, array.reshape(-1)[1:], array[None])[damaged]
        path = rewritten(tmp_path / f"{number}.npz", header, whole | {name: array})
        try:
            answers = predict(path, some)
        except InputError as error:
            assert path.name in str(error)
            refused += 1
        else:
            masses = answers[["belief", "disbelief", "uncertainty"]].to_numpy()
            assert (masses >= 0).all() and np.allclose(masses.sum(axis=1), 1)
    assert refused
