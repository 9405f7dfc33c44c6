"""Several controls and fragments in one evaluation, and the criterion beside the LR."""

import re

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from evidence_core import Specification, audit, evaluate_inputs
from evidence_core.casework.specifications import results_under
from evidence_core.tables import read_table
from evidence_glass import compare_items
from evidence_glass.elemental.fitting.background import fit_background
from evidence_glass.elemental.grouping import average_linkage
from evidence_glass.elemental.model import Elemental
from evidence_glass.elemental.scores.covariance import square_root
from evidence_glass.elemental.simulation import ELEMENTS, ERROR_SD

NAMES = list(ELEMENTS)


def evaluated(case, **changes):
    return evaluate_inputs(Elemental(), case | changes)


def audited(case):
    (result,) = audit({"evaluation": [{"model": "glass.elemental", "inputs": case}]}, draws=500)
    return result


def read(level, fragments, readings, rng, fragment_sd=0.6, reading_sd=1.0):
    """Readings of one glass, whose errors at both levels are multiples of the example's."""
    pieces = fragment_sd * rng.standard_normal((fragments, 1, len(NAMES)))
    errors = pieces + reading_sd * rng.standard_normal((fragments, readings, len(NAMES)))
    values = np.asarray(level) * 10 ** (ERROR_SD * errors.reshape(-1, len(NAMES)))
    return pd.DataFrame(values, columns=NAMES).assign(
        fragment=np.arange(fragments).repeat(readings)
    )


@pytest.fixture
def levels(study):
    return study["controls"].groupby("item")[NAMES].mean()


@pytest.fixture
def several(case, levels):
    """Windows K1 and K2. Q1 and Q3 come from K1, and Q2 and Q4 from two other glasses."""
    rng = np.random.default_rng(0)
    known = [read(levels.loc[i], 3, 3, rng).assign(item=f"K{i}") for i in (1, 2)]
    found = [
        read(levels.loc[s], 1, 3, rng).assign(item=f"Q{i}") for i, s in enumerate((1, 3, 1, 4), 1)
    ]
    return case | {"control": pd.concat(known), "recovered": pd.concat(found)}


def test_each_cell_is_its_own_case_and_the_result_is_their_mean(several):
    record = evaluated(several).to_dict()
    pairs = record["details"]["pairs"]
    assert record["details"]["groups"] == ["Q1 + Q3", "Q2", "Q4"]
    for pair in pairs:
        sides = {
            side: several[side][several[side].item.isin(pair[side].split(" + "))]
            for side in ("control", "recovered")
        }
        assert evaluated(several, **sides).log10_lr == pytest.approx(pair["log10_lr"])
    assert [p["log10_lr"] > 0 for p in pairs] == [True] + [False] * 5
    assert [p["distinguishable"] for p in pairs] == [False] + [True] * 5
    assert 10 ** record["log10_lr"] == pytest.approx(np.mean([10 ** p["log10_lr"] for p in pairs]))
    assert "mean over the 6 pairs" in record["statement"] and "disagree" not in record["statement"]
    _, matrix, _ = Elemental().findings_section(record)
    assert list(matrix.header) == ["Recovered group", "K1", "K2"]
    assert matrix.rows[0][1].endswith("; indistinguishable") and matrix.rows[0][2].startswith("1/")


def test_fragments_of_two_glasses_in_one_item_are_not_averaged(several):
    found = several["recovered"].assign(item="jacket", fragment=np.arange(12) // 3 + 1)
    result = evaluated(several, recovered=found)
    assert result.to_dict()["details"]["groups"][0] == "jacket, fragment 1 + 3"
    assert result.log10_lr == pytest.approx(evaluated(several).log10_lr)


def test_simulated_searches_follow_their_proposition(several):
    prepared, rng = evaluated(several).prepared, np.random.default_rng(0)
    for same_source in (True, False):
        drawn = Elemental().simulate(rng, 200, same_source, prepared)
        log10_lrs = prepared.run(prepared.quantities.replace(drawn)).log10_lr
        assert ((log10_lrs > 0) == same_source).mean() > 0.9


def test_a_disagreement_with_the_criterion_is_stated_and_makes_the_result_brittle(several):
    result = audited(several | {"multiplier": 0.1})
    assert result["log10_lr"] > 1
    assert "The match criterion and the likelihood ratio disagree" in result["statement"]
    rows = {row["label"]: row["log10_lr"] for row in result["audit"]["specifications"]}
    assert rows["the match criterion deciding which pairs are different glass"] < -1
    assert "a stricter limit for grouping the recovered fragments" in rows
    assert (result["audit"]["verdict"], result["audit"]["cautious_log10_lr"]) == ("brittle", 0)


def test_the_criterion_never_takes_logarithms_as_they_stand(several):
    tables = ("control", "recovered", "background")
    logs = {name: several[name].assign(**np.log10(several[name][NAMES])) for name in tables}

    def results(**changes):
        pairs = evaluated(several | logs, transform="none", **changes).to_dict()["details"]["pairs"]
        return [pair["distinguishable"] for pair in pairs]

    assert results() == [None] * 6
    assert results(logarithms=True) == [False] + [True] * 5


def test_a_fragment_read_once_is_allowed_its_greater_error(study):
    rng = np.random.default_rng(1)
    levels = study["background"].groupby("item")[NAMES].mean()
    background = [read(row, 3, 9, rng, 0.5, 1.5).assign(item=i) for i, row in levels.iterrows()]
    fitted = fit_background(read_table(pd.concat(background)), transform="log10", method="normal")
    # A fragment's variance is 0.25 + 2.25 / 9, half of it from the readings; read once, it is 2.5.
    assert fitted.precision.reading_share == pytest.approx(0.5, abs=0.06)
    assert fitted.precision.variance(np.ones(1)) == pytest.approx(5, abs=0.5)

    def glasses(fragments, readings):
        rows = [
            read(row, fragments, readings, rng, 0.5, 1.5).assign(item=i)
            for i, row in levels.iterrows()
        ]
        return fitted.precision.glasses(fitted.layout.read(read_table(pd.concat(rows))).items)

    x, y = glasses(2, 9), glasses(1, 1)
    as_if_read_nine_times = attrs.evolve(y, readings=9 * y.readings)
    assert (fitted.compare(x, y).log10_lr <= 0).mean() < 0.1
    assert (fitted.compare(x, as_if_read_nine_times).log10_lr <= 0).mean() > 0.2


def test_a_precise_laboratorys_fragments_are_grouped_by_its_own_scatter(case, levels):
    rng, level = np.random.default_rng(2), levels.loc[1]
    found = [read(level * 10 ** (k * ERROR_SD), 1, 1, rng, 0.1, 0) for k in (0, 1.5)]
    recovered = pd.concat(found).assign(fragment=[1, 2])

    def groups(scatter):
        control = read(level, 9, 1, rng, scatter, 0)
        return evaluated(case, control=control, recovered=recovered).to_dict()["details"]["groups"]

    assert groups(1) == ["the recovered glass"]
    assert groups(0.1) == ["fragment 1", "fragment 2"]


def test_linking_many_cases_at_once_agrees_with_scipy():
    points = np.random.default_rng(3).standard_normal((100, 9, 2))
    found = average_linkage(np.linalg.norm(points[:, None] - points[:, :, None], axis=-1), 1.2)
    for own, numbers in zip(points, found, strict=True):
        expected = fcluster(linkage(own, "average"), 1.2, "distance")
        assert numbers.tolist() == pd.factorize(expected)[0].tolist()


def test_each_draw_of_the_audit_is_the_case_with_its_fragments_moved(several):
    prepared = evaluated(several).prepared
    factor, precision = prepared.factors[1], prepared.fitted.precision
    errors = np.random.default_rng(4).standard_normal((12, 4, len(NAMES)))
    errors *= np.linspace(0, 2.2, 12)[:, None, None]
    drawn = prepared.perturbed([factor], errors.reshape(12, -1))
    shifts = errors @ square_root(precision.within)
    shifts[:, [0, 2]] *= max(prepared.quantities["recovered_spread"][0, 0], 1)
    found = several["recovered"]
    for row, own in enumerate(shifts):
        moved = found.assign(**found[NAMES] * 10 ** own.repeat(3, axis=0))
        again = evaluated(several, recovered=moved).prepared
        groups = drawn["recovered_count"][row] > 0
        for name in ("recovered_mean", "recovered_count", "recovered_readings"):
            assert drawn[name][row, groups] == pytest.approx(again.quantities[name][0])
        spreads = {"recovered_spread": drawn["recovered_spread"][row, groups][None]}
        expected = again.run(again.quantities.replace(spreads)).log10_lr[0]
        assert prepared.run(drawn).log10_lr[row] == pytest.approx(expected)
    assert set((drawn["recovered_count"] > 0).sum(axis=1)) == {3, 4}


def test_the_terminal_shows_the_matrix_and_names_every_pair_that_supports_one_source(
    several, levels, tmp_path, evidence
):
    second = read(levels.loc[2], 1, 3, np.random.default_rng(5)).assign(item="Q5")
    tables = several | {"recovered": pd.concat([several["recovered"], second])}
    lines = ['[[evaluation]]\nmodel = "glass.elemental"\n[evaluation.inputs]\ntransform = "log10"']
    for name in ("control", "recovered", "background"):
        tables[name].to_csv(tmp_path / f"{name}.csv", index=False)
        lines.append(f'{name} = "{name}.csv"')
    (tmp_path / "case.toml").write_text("\n".join(lines))
    text = " ".join(evidence("evaluate", tmp_path / "case.toml").out.split())
    assert "2 pairs support one source" in text
    assert "Q1 + Q3 against K1 (" in text and "Q5 against K2 (" in text
    assert re.search(r"Recovered group K1 K2 .* Q4 1/\d+; distinguishable 1/\d+; dist", text)


def test_one_matching_fragment_is_not_lost_among_those_of_an_alike_glass(case, levels):
    def glass(fragments, offset):
        level = levels.loc[1] * 10 ** (offset * ERROR_SD * np.resize([1, -1], len(NAMES)))
        return read(level, fragments, 1, np.random.default_rng(fragments), 0.1, 0)

    recovered = pd.concat([glass(1, 0), glass(8, 2.9)]).assign(fragment=range(9))
    result = evaluated(case, recovered=recovered)
    assert result.to_dict()["details"]["groups"][0] == "fragment 0" and result.log10_lr > 1
    loosely = Specification("one group", fitted=result.prepared.fitted.variant(grouping=0.99))
    assert results_under(result.prepared, loosely).log10_lr < 0


def test_readings_with_no_fragments_get_a_caution(case, several):
    numbered = case["recovered"].assign(reading=[1, 2])
    assert "of which fragments" in evaluated(case, recovered=numbered).statement
    assert "of which fragments" not in evaluated(case).statement
    known = several["control"].drop(columns="fragment").assign(reading=range(18))
    assert "of which fragments" in compare_items(known, several["recovered"]).notes[0]


def test_a_blank_fragment_column_names_no_fragment(several):
    found = several["recovered"].assign(fragment="")
    compared = compare_items(several["control"], found, by_fragment=True)
    assert compared.questioned == ["Q1", "Q2", "Q3", "Q4"]
