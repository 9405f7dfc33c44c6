"""`glass.elemental` as a user meets it: cases, refusals, batches and the audit."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean

from evidence_core import InputError, batch, evaluate_inputs
from evidence_core.document.blocks import Figure
from evidence_glass.elemental.model import Elemental
from evidence_glass.elemental.pairs import validate_pairs
from evidence_glass.elemental.simulation import ELEMENTS

NAMES = list(ELEMENTS)


def evaluated(case, **changes):
    return evaluate_inputs(Elemental(), case | changes)


def logged(frame):
    return frame.assign(**np.log10(frame[NAMES]))


def test_the_example_is_evaluated_audited_and_reported(evidence, tmp_path):
    assert evidence("new", "glass.elemental", tmp_path).code == 0
    case = tmp_path / "case.toml"
    (result,) = evidence("audit", case, "--draws", 1000, "--json").json["evaluations"]
    ranking = result["details"]["cllr_by_method"]
    assert result["details"]["method"] == min(ranking, key=ranking.get)
    assert 2 < result["log10_lr"] <= result["validation"]["elub"][1] < result["raw_log10_lr"]
    assert result["audit"]["measurement"]["distance_to_flip"] > 1
    assert len({each["log10_lr"] for each in result["audit"]["specifications"]}) >= 3
    assert result["audit"]["reference"]


def test_a_different_glass_is_held_at_the_lower_bound(case, study):
    result = evaluated(case, recovered=study["recovered"].query("item == 2"))
    record = result.to_dict()
    assert result.raw_log10_lr < -10
    assert result.bounded and result.log10_lr == record["validation"]["elub"][0] > -np.log10(61)
    table, _, figure, _, paragraph = Elemental().section(record)
    assert "base-10 logarithms of K, Ti" in paragraph.text
    assert [row[0] for row in table.rows] == NAMES
    assert float(table.rows[3][1]) == pytest.approx(gmean(case["control"].Sr), rel=1e-3)
    assert isinstance(figure, Figure)
    assert "They differ clearly in" in Elemental().findings_section(record)[0].text


def test_concentrations_come_with_the_unit_that_the_case_gives(case):
    with_unit, without = evaluated(case, unit="wt%"), evaluated(case)
    assert with_unit.log10_lr == without.log10_lr
    assert "are in wt%" in Elemental().section(with_unit.to_dict())[0].caption
    assert "states no unit" in Elemental().section(without.to_dict())[0].caption


def test_a_declared_transform_equals_logarithms_given(case):
    logs = {name: logged(case[name]) for name in ("control", "recovered", "background")}
    one, other = evaluated(case), evaluated(case, **logs, transform="none")
    assert (one.log10_lr, one.raw_log10_lr) == pytest.approx((other.log10_lr, other.raw_log10_lr))


def test_the_order_of_items_and_columns_changes_nothing(case):
    background = case["background"].sort_values("item", ascending=False, kind="stable")
    result = evaluated(case, background=background, control=case["control"].iloc[::-1, ::-1])
    assert result.log10_lr == evaluated(case).log10_lr
    assert result.raw_log10_lr == pytest.approx(evaluated(case).raw_log10_lr)


def test_labels_are_no_variables_and_variables_can_be_chosen(case):
    background = case["background"].rename(columns={"item": "Window"})
    background = background.assign(
        id=range(300), Piece=[1, 2, 3, 4, 5] * 60, plant="A", made="2017-01-03"
    )
    details = evaluated(case, background=background, source="window").to_dict()["details"]
    assert details["variables"] == NAMES
    details = evaluated(case, variables=["sr"], bandwidth=0.3).to_dict()["details"]
    assert (details["variables"], details["parameters"]) == (["Sr"], {"bandwidth": 0.3})


def test_doubtful_cases_get_a_note(case):
    assert not evaluated(case).to_dict()["notes"]
    identical, extrapolated = evaluated(case, recovered=case["control"]).to_dict()["notes"]
    assert "given twice" in identical and "6 replicates in all" in extrapolated


def with_cell(frame, value):
    frame = frame.copy()
    frame.iloc[1, 2] = value
    return frame


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("control", lambda t: with_cell(t, np.nan), "row 2, column 'Ti': a blank cell"),
        ("background", lambda t: with_cell(t, np.nan), "row 2, column 'Ti': a blank cell"),
        ("recovered", lambda t: with_cell(t, 0), "row 2, column 'Ti': '0' has no logarithm"),
        ("recovered", lambda t: with_cell(t, 1e200), "too large"),
        ("recovered", lambda t: t.assign(**t[NAMES] * 1000), "far outside.*check the units"),
        ("recovered", lambda t: t.assign(Sr=t.Sr / 1e4), "but for a power of ten in Sr;"),
        ("recovered", lambda t: t.assign(**t[NAMES] * 10), "but for a power of ten in K, Ti"),
        ("control", logged, "far outside"),
        ("control", lambda t: t.drop(columns="Zr"), "unknown column 'Zr'"),
        ("control", lambda t: t.iloc[[0] * 1001], "limit of 1,000 replicates"),
        ("recovered", lambda t: t.assign(K=t.K * [1, 3]), "mixture"),
        ("background", lambda t: t.drop(columns="item"), "named Item or Source"),
        (
            "background",
            lambda t: t.assign(item=t.item.where(t.index != 7)),
            "row 8.*not name anything",
        ),
        ("background", lambda t: t.assign(item=range(300)), "two or more replicates"),
        ("background", lambda t: t.assign(Pb="<LOD"), "row 1, column 'Pb'"),
        ("background", lambda t: t.assign(item=["a", "A", *t.item[2:]]), "'A' differs from 'a'"),
        ("variables", lambda _: ["item", "K"], "names the items"),
        ("variables", lambda _: ["K", "k"], "only once"),
    ],
)
def test_bad_input_is_refused_with_its_place_and_cause(case, name, spoil, message):
    with pytest.raises(InputError, match=message):
        evaluated(case, **{name: spoil(case.get(name))})


def test_an_unheard_of_combination_of_ordinary_values_gets_no_lr(case):
    rng = np.random.default_rng(0)
    level = np.repeat(rng.normal(size=60), 2)
    background = pd.DataFrame(level[:, None] + rng.normal(0, 0.01, (120, 2)), columns=["a", "b"])
    glass = pd.DataFrame({"a": [1.0], "b": [-1.0]})
    inputs = {"control": glass, "recovered": glass, "background": background.assign(item=level)}
    assert "far outside" in evaluate_inputs(Elemental(), inputs).withheld


def as_columns(frame, side):
    items = logged(frame).groupby("item")
    columns = (10 ** items.mean()).assign(count=items.size())
    return columns.add_prefix(f"{side}_").reset_index(drop=True)


def test_cases_batches_and_validation_give_one_lr(case, study):
    recovered = study["recovered"].drop(index=[0, 4, 6])
    pairs = validate_pairs(
        study["background"], study["controls"], recovered, method="kernel", transform="log10"
    )
    expected = pd.DataFrame(pairs.columns()).astype({"control": int, "recovered": int})
    expected = expected.set_index(["control", "recovered"]).log10_lr.unstack().to_numpy()
    table = as_columns(recovered, "recovered")
    table["recovered_spread"] = pairs.background.precision.glasses(pairs.recovered).spread[
        np.argsort(pairs.recovered.names.astype(int))
    ]
    whole_case = batch(Elemental(), table, inputs=case)
    control_only = batch(Elemental(), table, inputs=case | {"recovered": None})
    assert whole_case.log10_lr.tolist() == control_only.log10_lr.tolist() == expected[0].tolist()
    both = table.join(as_columns(study["controls"], "control"))
    both["control_spread"] = pairs.background.precision.glasses(pairs.controls).spread[
        np.argsort(pairs.controls.names.astype(int))
    ]
    settings = case | {"control": None, "recovered": None}
    assert batch(Elemental(), both, inputs=settings).log10_lr.tolist() == np.diag(expected).tolist()
    assert evaluated(case, recovered=recovered.query("item == 1")).log10_lr == expected[0, 0]


def test_a_batch_withholds_only_the_rows_in_wrong_units(case, study):
    table = as_columns(study["recovered"], "recovered")
    table.loc[0, "recovered_Ba"] *= 1e4
    table.loc[3, [f"recovered_{name}" for name in NAMES]] /= 1e4
    result = batch(Elemental(), table, inputs=case)
    assert result.index[result.log10_lr.isna()].tolist() == [0, 3]
    assert "other units" in result.withheld[3]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(columns="recovered_count"), "add the column 'recovered_count'"),
        (lambda t: t.drop(columns="recovered_Zr"), "recovered_Zr"),
        (lambda t: t.assign(control_mean=1.0), "one column cannot hold control_mean"),
        (lambda t: t[["recovered_count"]], "no column holds a measurement"),
    ],
)
def test_an_incomplete_batch_is_refused(case, study, spoil, message):
    with pytest.raises(InputError, match=message):
        batch(Elemental(), spoil(as_columns(study["recovered"], "recovered")), inputs=case)


def test_the_audit_moves_each_mean_by_its_own_covariance(case):
    prepared = evaluated(case).prepared
    moved = prepared.perturbed(prepared.factors, np.eye(12))
    within = logged(case["background"]).groupby("item").cov().groupby(level=1).mean()
    for name, count in (("control_mean", 3), ("recovered_mean", 2)):
        steps = moved[name] - prepared.quantities[name]
        assert steps.T @ steps == pytest.approx(within.loc[NAMES, NAMES].to_numpy() / count)


def test_simulated_cases_follow_their_proposition(case):
    prepared, rng = evaluated(case).prepared, np.random.default_rng(0)
    for same_source in (True, False):
        drawn = Elemental().simulate(rng, 500, same_source, prepared)
        log10_lrs = prepared.run(prepared.quantities.replace(drawn)).log10_lr
        assert ((log10_lrs > 0) == same_source).mean() > 0.95


def test_a_case_loads_no_heavy_library():
    code = (
        "import sys; from evidence_glass.elemental.model import Elemental\n"
        "assert 'scipy' not in sys.modules\n"
        "from evidence_core.casework.examples import evaluate_example\n"
        "evaluate_example(Elemental())\n"
        "assert not {'scipy.stats', 'pandas', 'sklearn', 'numba', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_mistyped_cell_in_the_background_is_named_and_left_out(case):
    background = case["background"].copy()
    background.loc[7, "K"] *= 1000
    result = evaluated(case, background=background)
    assert "row 8, column 'K'" in result.to_dict()["notes"][0]
    assert result.log10_lr == evaluated(case, background=background.drop(index=7)).log10_lr


def test_likely_slips_are_noted(case):
    def notes(**changes):
        return " ".join(evaluate_inputs("glass.elemental", case | changes).prepared.reduction.notes)

    sides = {side: case[side] for side in ("control", "recovered")}
    assert not notes()
    assert "not compared: Pb" in notes(**{s: t.assign(Pb=5) for s, t in sides.items()})
    assert "In K, a glass" in notes(**{s: t.assign(K=10 * t.K) for s, t in sides.items()})
    assert "given twice" in notes(recovered=case["control"][:2])


def test_a_batch_does_not_pass_over_a_misnamed_side(case):
    rows = {f"recovered_{name}": [case["recovered"][name].mean()] for name in NAMES}
    with pytest.raises(InputError, match="'control_Sr88' meant"):
        batch("glass.elemental", rows | {"recovered_count": [2], "control_Sr88": [50]}, inputs=case)
