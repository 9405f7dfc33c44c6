"""Tables of readings: fragments, rejections, surfaces, and fragments that were not measured."""

import numpy as np
import pandas as pd
import pytest

import evidence_core as ec
from evidence_glass import group_fragments

CONTROL = [1.51950, 1.51953, 1.51956, 1.51959, 1.51962, 1.51955]
RECOVERED = [1.51952, 1.51957, 1.51954]
SURFACES = [1.5208, 1.5221, 1.5212, 1.5203, 1.5226]
BACKGROUND = np.random.default_rng(0).normal(1.5182, 4e-3, 300)
SURVEY = pd.DataFrame(
    {"type": list("PPPSSSS"), "n": [0, 1, 2, 1, 2, 3, 5], "count": [150, 30, 9, 30, 10, 5, 3]}
)
ACTIVITY = {"expected_fragments": 4, "p_survey": SURVEY, "s_survey": SURVEY}
OTHER_INPUTS = {"seheult": {}, "grove": {}, "evett": ACTIVITY, "walsh": ACTIVITY}
EVERY_MODEL = pytest.mark.parametrize("model", OTHER_INPUTS)


def evaluate(model, **changes):
    inputs = {"control": CONTROL, "recovered": RECOVERED, "sigma": 4e-5, "background": BACKGROUND}
    return ec.evaluate_inputs(f"glass.{model}", inputs | OTHER_INPUTS[model] | changes)


def read_thrice(indices, item="Q1"):
    rows = [
        (item, fragment, reading, index + error)
        for reading, error in enumerate([-2e-5, 3e-5, -1e-5], 1)
        for fragment, index in enumerate(indices, 1)
    ]
    return pd.DataFrame(rows, columns=["item", "fragment", "reading", "ri"])


def layers(bulk, surface):
    marks = ["no"] * len(bulk) + ["yes"] * len(surface)
    return pd.DataFrame({"ri": [*bulk, *surface], "surface": marks})


def report_text(result):
    recorded = result.to_dict()
    blocks = [*result.model.findings_section(recorded), *result.model.section(recorded)]
    return " ".join([*recorded["notes"], *map(str, blocks)])


@EVERY_MODEL
def test_readings_of_one_fragment_are_one_fragment(model):
    tables = {"control": read_thrice(CONTROL, "K1"), "recovered": read_thrice(RECOVERED)}
    result = evaluate(model, **tables, background=read_thrice(BACKGROUND))
    by_means = evaluate(model, background=pd.DataFrame({"item": "Q1", "ri": BACKGROUND}))
    assert result.log10_lr == pytest.approx(by_means.log10_lr)
    assert result.to_dict()["quantities"]["n"] == 3
    text = report_text(result)
    assert all(
        words in text
        for words in ("count as one fragment", "from the item “Q1”", "1.519500, 1.519550")
    )


@EVERY_MODEL
@pytest.mark.parametrize("blank", [{}, {"fragment": ""}])
def test_readings_with_no_fragments_are_a_fragment_each_and_say_so(model, blank):
    result = evaluate(
        model, recovered=pd.DataFrame({"reading": [1, 2, 3], "ri": RECOVERED, **blank})
    )
    assert result.log10_lr == evaluate(model).log10_lr
    assert "takes each to be of a separate fragment" in result.statement
    assert "separate fragment" not in evaluate(model, recovered=read_thrice(RECOVERED)).statement


@pytest.mark.parametrize("grouping", [False, True])
def test_the_audit_tries_such_readings_as_one_fragment(grouping):
    table = pd.DataFrame({"reading": [1, 2, 3], "ri": RECOVERED})
    audit = ec.audit_evaluation(evaluate("evett", recovered=table, grouping=grouping), draws=100)
    (row,) = [row for row in audit["specifications"] if "one fragment" in row["label"]]
    assert row["log10_lr"] == pytest.approx(
        evaluate("evett", recovered=[np.mean(RECOVERED)]).log10_lr
    )
    assert audit["cautious_log10_lr"] <= row["log10_lr"]


def test_a_background_may_number_the_fragments_of_unnamed_items():
    numbered = pd.DataFrame(
        {"case": np.arange(300) // 2, "fragment": [1, 2] * 150, "ri": BACKGROUND}
    )
    assert evaluate("grove", background=numbered).log10_lr == evaluate("grove").log10_lr
    repeats = read_thrice(BACKGROUND).drop(columns="item")
    assert evaluate("grove", background=repeats).log10_lr == pytest.approx(
        evaluate("grove").log10_lr
    )


def test_items_number_their_fragments_apart():
    table = pd.concat([read_thrice([1.5195], "coat"), read_thrice([1.5196, 1.53], "shoe")])
    grouping = group_fragments(table)
    np.testing.assert_allclose(grouping.indices, [1.5195, 1.5196, 1.53])
    assert grouping.table().numbers("group").tolist() == [1, 1, 1, 1, 2, 1, 2, 1, 2]
    garments = {"file": table.rename(columns={"item": "on"}), "where": {"on": ["coat", "shoe"]}}
    assert len(group_fragments(garments).indices) == 3


def test_a_background_counts_each_glass_of_an_item_once():
    twice = pd.DataFrame({"item": [*range(300)] * 2, "ri": [*BACKGROUND, *BACKGROUND]})
    assert evaluate("grove", background=twice).log10_lr == pytest.approx(evaluate("grove").log10_lr)


def test_a_column_of_values_may_be_headed_reading():
    pointer = {"file": pd.DataFrame({"reading": RECOVERED}), "column": "reading"}
    assert evaluate("grove", recovered=pointer).log10_lr == evaluate("grove").log10_lr


@EVERY_MODEL
def test_a_rejected_reading_is_left_out_and_its_reason_printed(model):
    reasons = ["", "no", "", "Edge too faint", "Lost on the slide."]
    table = pd.DataFrame({"ri": [*RECOVERED, 1.5231, None], "rejected": reasons})
    result = evaluate(model, recovered=table)
    assert result.log10_lr == evaluate(model).log10_lr
    text = report_text(result)
    assert all(words in text for words in ("row 4", "Edge too faint.", "Lost on the slide."))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"fragment": [1, 1, 2], "reading": [1, 1, 1]}, "row 2.*given twice"),
        ({"fragment": ["1", "", "2"]}, "row 2.*fill it in"),
        ({"fragment": [1, 1, 2], "ri": [1.5195, 1.5215, 1.5195]}, "row 2.*same fragment"),
        ({"fragment": [1, 1, 2], "surface": ["yes", "no", ""]}, "row 2.*another reading"),
        ({"surface": ["", "perhaps", ""]}, "row 2.*neither yes nor no"),
        ({"rejected": ["", "yes", ""]}, "row 2.*is no reason"),
        ({"rejected": ["dirty"] * 3}, "every reading is rejected"),
    ],
)
def test_an_unclear_table_is_refused(columns, message):
    with pytest.raises(ec.InputError, match=message):
        evaluate("seheult", recovered=pd.DataFrame({"ri": RECOVERED, **columns}))


@EVERY_MODEL
def test_an_unmarked_fragment_within_a_surfaces_reach_says_so(model):
    near, far = (evaluate(model, recovered=np.add(RECOVERED, shift)) for shift in (0.002, 0.01))
    assert -3 <= near.log10_lr < 0
    assert "surface of the control glass could explain" in near.statement
    assert "surface" not in far.statement + evaluate(model).statement


@EVERY_MODEL
def test_a_surface_is_compared_only_with_a_surface(model):
    marked = layers([], [1.5209, 1.5219, 1.5214])
    assert "three or more surface fragments" in evaluate(model, recovered=marked).withheld
    both = layers(CONTROL, SURFACES)
    compared = evaluate(model, control=both, recovered=marked)
    widened = evaluate(model, control=SURFACES, recovered=marked.ri, sigma=np.std(SURFACES, ddof=1))
    assert compared.log10_lr == pytest.approx(widened.log10_lr)
    assert compared.log10_lr > 0
    assert evaluate(model, control=both).log10_lr == evaluate(model).log10_lr
    assert "only original surfaces" in evaluate(model, control=layers([], SURFACES)).withheld


@EVERY_MODEL
def test_a_surface_never_counts_against_a_pane_that_it_may_be_from(model):
    other_face = layers([], [1.5183, 1.51835, 1.5184])
    control = layers(CONTROL, [1.5208, 1.5209, 1.521])
    assert "cannot count against" in evaluate(model, control=control, recovered=other_face).withheld
    beside_other_glass = layers(np.add(RECOVERED, 0.01), [1.5209])
    assert "cannot count against" in evaluate(model, recovered=beside_other_glass).withheld
    assert evaluate(model, recovered=layers(np.add(RECOVERED, 0.01), [1.54])).log10_lr < 0


@pytest.mark.parametrize("grouping", [False, True])
def test_a_surface_beside_matching_bulk_counts_as_a_chance_group(grouping):
    result = evaluate("evett", recovered=layers(RECOVERED, [1.5209]), grouping=grouping)
    assert result.log10_lr == pytest.approx(
        evaluate("evett", recovered=[RECOVERED, [1.54]]).log10_lr
    )
    assert "does not compare the recovered fragment" in result.statement
    assert "1.520900" in report_text(result)


def test_surfaces_stay_out_of_groups_and_batches():
    table = layers([1.5195, 1.53], [1.5195, 1.521])
    assert group_fragments(table).labels.tolist() == [1, 2, 3, 3]
    inputs = {"control": CONTROL, "recovered": layers([], [1.521]), "mu": 1.52, "tau": 4e-3}
    with pytest.raises(ec.InputError, match="cannot weigh surfaces"):
        ec.batch("glass.seheult", {"sigma": [4e-5]}, inputs=inputs)


@EVERY_MODEL
def test_fragments_found_beside_those_measured(model):
    result = evaluate(model, fragments_found=12)
    assert result.log10_lr == evaluate(model).log10_lr
    assert "Of the 12 fragments found, 3 were measured" in result.statement
    with pytest.raises(ec.InputError, match="2 were found and 3 measured"):
        evaluate(model, fragments_found=2)


@pytest.mark.parametrize("times", [1, 2])
def test_surfaces_that_were_measured_do_not_join_the_groups_as_unmeasured(times):
    counting = {"fragments_found": 6 * times, "count_unmeasured": True}
    typed = {"background": None, "f": 0.03}
    found = evaluate("evett", recovered=layers(RECOVERED, SURFACES[:3]), **counting, **typed)
    whole = evaluate("evett", recovered=layers(RECOVERED * times, SURFACES[:3]), **typed)
    assert found.log10_lr == pytest.approx(whole.log10_lr)


def test_evett_can_count_the_unmeasured_fragments():
    measured = evaluate("evett", fragments_found=12, background=None, f=0.03)
    counted = ec.evaluate_inputs("glass.evett", ACTIVITY | {"fragments": 12, "f": 0.03})
    audit = ec.audit_evaluation(measured, draws=200)
    (row,) = [row for row in audit["specifications"] if "unmeasured" in row["label"]]
    assert row["log10_lr"] == pytest.approx(counted.log10_lr)
