import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

from evidence_core.errors import InputError
from evidence_fire_debris.simulation.compounds import (
    compounds,
    packaged,
    surviving_shares,
    vapour_pressure,
)
from evidence_fire_debris.simulation.debris import Mixing, simulate, simulate_spectra
from evidence_fire_debris.simulation.libraries import demonstration_library, user_library, weathered
from evidence_fire_debris.spectra.holdout import hold_out
from evidence_fire_debris.spectra.ingredients import ingredients
from evidence_fire_debris.spectra.reading import Labels, read_spectra
from evidence_fire_debris.spectra.tables import TABLE_IONS, Spectra

PLAIN = Mixing(max_weathering=0, noise=0)


def pure(prefix, ions):
    """A library in which each entry is one ion, at a scale of its own."""
    table = pd.DataFrame(0.0, range(len(ions)), [f"mz{ion}" for ion in range(40, 70)])
    for row, ion in enumerate(ions):
        table.loc[row, f"mz{ion}"] = 10.0**row
    return table.assign(sample=[f"{prefix}{ion}" for ion in ions])


OWN = {"liquids": pure("L", range(41, 47)), "substrates": pure("S", range(51, 60))}


def used(spectra):
    return set(ingredients(spectra).names)


def test_every_row_is_the_mixture_that_it_records():
    table = simulate(600, mixing=PLAIN, **OWN)
    assert table["label"].sum() == 300
    for row in table.to_dict("records"):
        names = row["substrates"].split(";")
        assert len(set(names)) == len(names)
        substrate = sum(row[f"mz{name[1:]}"] for name in names)
        liquid = row[f"mz{row['liquid'][1:]}"] if row["label"] else 0
        assert substrate + liquid == pytest.approx(sum(row[f"mz{i}"] for i in range(40, 70)))
        assert liquid / substrate == pytest.approx(row["il_ratio"], rel=1e-3)
    assert set(table["substrates"].str.count(";")) == {0, 1, 2}
    assert table.loc[table["label"] == 1, "il_ratio"].between(0.1, 10).all()
    assert set(table.loc[table["label"] == 0, "class"]) == {"substrate"}


def test_recorded_weathering_is_what_was_applied():
    mixing = Mixing(noise=0, min_ratio=1e4, max_ratio=1e4)
    debris = simulate_spectra(40, mixing=mixing)
    library = demonstration_library("liquids")
    for row in np.flatnonzero(debris.labels)[:5]:
        lost = np.array([float(debris.columns["weathering"][row])])
        expected = weathered(library, lost)[library.names.index(debris.columns["liquid"][row]), 0]
        np.testing.assert_allclose(debris.intensities[row], expected / expected.max(), atol=1e-3)


def test_noise_has_the_size_asked_for():
    flat = pd.DataFrame({"mz99": [1.0], "mz100": [1.0]})
    mixing = Mixing(max_weathering=0, noise=0.1)
    x = simulate_spectra(4000, liquids=flat, substrates=flat, mixing=mixing).intensities
    assert np.log(x[:, 0] / x[:, 1]).std() == pytest.approx(0.1 * 2**0.5, rel=0.05)


def test_a_seed_repeats_and_another_differs():
    assert simulate(20).equals(simulate(20, seed=0))
    assert not simulate(20).equals(simulate(20, seed=1))


@pytest.mark.parametrize(
    ("given", "origin"),
    [
        ((), "demonstration"),
        (("liquids",), "demonstration"),
        (("substrates",), "demonstration"),
        (("liquids", "substrates"), "simulated"),
    ],
)
def test_origin_marks_any_use_of_the_demonstration_library(given, origin):
    assert set(simulate(10, **{name: OWN[name] for name in given})["origin"]) == {origin}


@pytest.mark.parametrize("libraries", [{}, OWN])
def test_parts_share_no_ingredient_whatever_the_seed_or_row_order(libraries):
    training = simulate_spectra(900, part="training", seed=1, **libraries)
    reordered = {name: table[::-1] for name, table in libraries.items()}
    validation = simulate_spectra(900, part="validation", seed=2, **reordered)
    assert not used(training) & used(validation)
    assert len(used(validation)) == pytest.approx(len(used(training)) / 2, rel=0.1)
    held = hold_out(training, validation)
    assert (held.training, held.validation, held.note) == (training, validation, "")


def test_two_default_tables_are_held_apart():
    held = hold_out(simulate_spectra(600, seed=1), simulate_spectra(600, seed=2))
    assert (len(held.training), len(held.validation)) == (400, 200)
    assert held.validation.labels.sum() == 100
    assert not used(held.training) & used(held.validation)
    assert "400 of 600" in held.note


def test_overlap_that_cannot_be_undone_is_reported():
    one, other = (simulate_spectra(200, part="training", seed=seed) for seed in (1, 2))
    held = hold_out(one, other)
    assert len(held.validation) == 200
    assert "too strong" in held.note
    assert hold_out(one, attrs.evolve(other, columns={})).note == ""


def test_a_library_too_small_to_split():
    small = {"liquids": pure("L", [41]), "substrates": OWN["substrates"]}
    assert set(simulate(20, **small)["part"]) == {""}
    with pytest.raises(InputError, match="at least two liquids"):
        simulate(20, part="validation", **small)


def test_rows_of_one_name_stay_in_one_part():
    liquids = pure("L", range(41, 47)).assign(sample=["a", "b", "c"] * 2)
    table = simulate(300, liquids=liquids, substrates=OWN["substrates"]).query("label == 1")
    assert table.groupby("liquid")["part"].nunique().tolist() == [1, 1, 1]


def test_libraries_are_mixed_on_the_ions_that_both_have():
    assert simulate_spectra(4, liquids=OWN["liquids"]).ions == tuple(range(40, 70))
    with pytest.raises(InputError, match="no ion in common"):
        simulate(4, liquids=pd.DataFrame({"mz200": [1.0]}))
    with pytest.raises(InputError, match="'L41' has no signal"):
        simulate(4, liquids=OWN["liquids"], substrates=pd.DataFrame({"mz55": [1.0]}))


def test_evaporation_solves_raoults_law():
    amounts, pressures = np.array([0.2, 0.5, 0.3]), vapour_pressure(np.array([36.0, 111, 218]))
    path = solve_ivp(
        lambda lost, n: -pressures * n / (pressures @ n),
        (0, 0.9),
        amounts,
        t_eval=[0, 0.5, 0.9],
        rtol=1e-9,
        atol=1e-12,
    )
    left = amounts * surviving_shares(amounts[None], pressures, path.t)[0]
    np.testing.assert_allclose(left, path.y.T, atol=1e-6)
    # Toluene at 90 C has a vapour pressure of 54 kPa.
    assert pressures[1] == pytest.approx(54 / 101.3, rel=0.05)


def test_a_users_gasoline_weathers_like_its_recipe():
    known = demonstration_library("liquids")
    lost = np.array([0, 0.5, 0.9])
    truth = weathered(known, lost)[0]
    guess = weathered(user_library(Spectra(TABLE_IONS, 7 * known.spectra[:1], ("x",))), lost)[0]
    np.testing.assert_allclose(truth.sum(axis=1), 1 - lost)
    np.testing.assert_allclose(guess, truth, atol=0.002)
    light, heavy = truth[:, TABLE_IONS.index(43)], truth[:, TABLE_IONS.index(119)]
    assert (np.diff(heavy / light) > 0).all()


def test_the_library_covers_the_classes_and_shares_compounds_with_liquids():
    liquids, substrates = demonstration_library("liquids"), demonstration_library("substrates")
    assert set(liquids.classes) == {
        *("gasoline", "petroleum distillate", "isoparaffinic", "aromatic", "normal alkane"),
        *("naphthenic-paraffinic", "oxygenated", "miscellaneous"),
    }
    assert set(substrates.classes) == {"wood", "carpet", "foam", "plastic", "paper"}
    assert (substrates.amounts[:, compounds().names.index("toluene")] > 0).all()
    assert substrates.amounts[:, compounds().names.index("dodecane")].max() > 0.02
    assert len(packaged("recipes.toml")["liquids"]) < len(set(liquids.names)) == len(liquids.names)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--size", 1], "size must be"),
        (["--size", 10**9], "size must be"),
        (["--part", "validate"], "did you mean 'validation'"),
        (["--noise", "nan"], "noise must be"),
        (["--max-weathering", 1], "max_weathering"),
        (["--min-ratio", 20], "in order"),
        (["--liquids", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_options_are_refused(evidence, tmp_path, options, message):
    done = evidence("fire", "simulate", "--out", tmp_path / "x.csv", *options)
    assert (done.code, message in done.err) == (2, True)
    assert not (tmp_path / "x.csv").exists()


def test_command_writes_the_table_with_its_warning(evidence, tmp_path):
    out = tmp_path / "debris.csv"
    assert "not for casework" in evidence("fire", "simulate", "--size", 30, "--out", out).out
    read, made = read_spectra(out, labels=Labels()), simulate_spectra(30)
    np.testing.assert_array_equal(read.intensities, made.intensities)
    assert read.columns == made.columns


def test_compounds_agree_with_measured_spectra(shared):
    table = pd.read_csv(shared / "data/fire/compound_spectra.csv").set_index("name")
    known = compounds()
    rows = [i for i, name in enumerate(known.names) if name in table.index]
    measured = table.loc[[known.names[i] for i in rows], [f"mz{ion}" for ion in TABLE_IONS]]
    a, b = known.spectra[rows], measured.fillna(0).to_numpy()
    cosines = (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    assert len(rows) > 80
    assert np.quantile(cosines, 0.1) > 0.9


@pytest.mark.parametrize(("kind", "stray"), [("liquids", "b"), ("substrates", "a")])
def test_a_library_of_both_labels_is_refused(kind, stray):
    table = pd.DataFrame({"sample": ["a", "b"], "label": [1, 0], "mz57": [9, 1], "mz91": [1, 9]})
    with pytest.raises(InputError, match=f"sample '{stray}': its label is"):
        simulate(10, **{kind: table})
