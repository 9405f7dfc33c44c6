"""Other methods, other reference data, and the cautious LR."""

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import evidence_core as ec
from evidence_core.document import Figure, Table
from evidence_core.document.wording import template_overrides
from toy_models import Shift, Spectral, Toy


class Offset(Toy):
    """log10 LR is the reading, plus an offset, plus the mean of a table's sources."""

    @attrs.frozen
    class inputs:
        x: float = ec.measurement("a reading", ec.REAL, ec.Normal(0.01))
        offset: float = ec.assumption("the offset", ec.Domain(-20, 20), ec.FIXED, default=0.0)
        table: object = ec.setting("a background", ec.Rows(), default=None)

    name = "toy.offset"

    def __init__(self, *specifications):
        self.others, self.fits = specifications, 0

    def fit(self, settings):
        self.fits += 1
        table = settings["table"]
        return 0.0 if table is None else table.numbers("value").mean()

    def compute(self, q, fitted):
        return q.x + q.offset + fitted

    def specifications(self, case):
        return self.others


def audit_of(model, x=3.0, uncertainty=None, draws=1000, **inputs):
    result = ec.evaluate_inputs(model, {"x": x, **inputs}, uncertainty=uncertainty)
    return ec.audit_evaluation(result, draws=draws)


def moved(by):
    return ec.Specification(f"an offset of {by}", {"offset": by})


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    ("by", "verdict", "cautious"),
    [(5, "robust", 3), (-0.9, "robust", 2.1), (-1, "sensitive", 2), (-3.5, "brittle", 0)],
)
def test_the_weakest_specification_decides(side, by, verdict, cautious):
    audit = audit_of(Offset(moved(side * 0.5), moved(side * by)), x=3.0 * side)
    assert [row["log10_lr"] * side for row in audit["specifications"]] == [3.5, 3 + by]
    assert audit["verdict"] == verdict
    assert audit["cautious_log10_lr"] == pytest.approx(side * cautious)
    assert (f"with an offset of {side * by}" in " ".join(audit["sentences"])) == (by < 0)


def test_a_specification_just_past_one_is_not_said_to_favour_the_other_side():
    assert audit_of(Offset(moved(-3.1), moved(-4)))["sentences"][0] == (
        "This conclusion is brittle: the same findings favour the other side with an offset of -4 "
        "(a likelihood ratio of about 1/10); and they support neither side with an offset of -3.1 "
        "(a likelihood ratio of about 1/1.2)."
    )


def test_page_one_names_every_specification_for_the_other_side():
    first = audit_of(Offset(moved(-4), moved(1), moved(-5)))["sentences"][0]
    assert first == (
        "This conclusion is brittle: the same findings favour the other side with an offset of -4 "
        "(a likelihood ratio of about 1/10), and with an offset of -5 (a likelihood ratio of "
        "about 1/100)."
    )


def test_each_form_of_specification_is_evaluated_and_fits_only_where_it_must():
    class Doubled(Offset):
        def compute(self, q, fitted):
            return 2 * super().compute(q, fitted)

    model = Offset(
        moved(1),
        ec.Specification("a fit", fitted=2.0),
        ec.Specification("a quantity", quantities={"x": 6}),
        ec.Specification("a sister", {"offset": 0.5}, model=Doubled()),
        ec.Specification("a table", {"table": pd.DataFrame({"value": [4, 6]})}),
    )
    assert [row["log10_lr"] for row in audit_of(model)["specifications"]] == [4, 5, 6, 7, 8]
    assert model.fits == 2


def test_a_specification_that_refuses_the_case_is_listed_and_counts():
    audit = audit_of(Offset(moved(99)))
    assert audit["specifications"][0]["withheld"].startswith("the offset: 99 is outside its domain")
    assert (audit["verdict"], audit["cautious_log10_lr"]) == ("sensitive", 3)


def test_a_specification_of_an_input_that_does_not_exist_is_the_models_fault():
    with pytest.raises(ec.ModelError, match="no input 'ofset'"):
        audit_of(Offset(ec.Specification("a slip", {"ofset": 1})))


def test_the_cautious_lr_is_the_5_percent_tail_of_the_assumptions():
    audit = audit_of(Offset(), uncertainty={"offset": {"sd": 0.5}}, draws=20_000)
    assert audit["cautious_log10_lr"] == pytest.approx(3 + 0.5 * ndtri(0.05), abs=0.02)
    assert "above all about the offset" in audit["sentences"][1]


def test_a_table_is_drawn_again_by_source_and_not_by_row():
    values = np.random.default_rng(1).normal(0, 8, 25)
    values -= values.mean()
    table = pd.DataFrame({"source": np.repeat(range(25), 16), "value": np.repeat(values, 16)})
    audit = audit_of(Offset(), x=1.0, table=table, draws=100_000)
    reference = audit["reference"]
    assert reference["draws"] == 200
    assert reference["spread"]["sd"] == pytest.approx(values.std() / 5, rel=0.15)
    assert (audit["combined"]["verdict"], audit["verdict"]) == ("robust", "brittle")
    assert (audit["verdict_scope"], audit["cautious_log10_lr"]) == ("reference", 0)
    assert "another sample of the reference data" in audit["sentences"][0]
    assert len([block for block in ec.audit_blocks(audit) if isinstance(block, Figure)]) == 4


def test_a_look_up_table_stays_as_it_is_and_the_audit_says_so():
    inputs = {"spectrum": [3, 1], "weights": pd.DataFrame({"weight": [2, 1]})}
    audit = ec.audit_evaluation(ec.evaluate_inputs(Spectral(), inputs), draws=200)
    assert (audit["reference"]["verdict"], audit["fixed_files"]) == ("not assessed", ["weights"])


def test_agreeing_specifications_do_not_make_a_case_robust_that_was_held_fixed():
    fixed = {"x": {"sd": 0}}
    assert audit_of(Offset(moved(1)), uncertainty=fixed)["verdict"] == "not assessed"
    assert audit_of(Offset(moved(-4)), uncertainty=fixed)["verdict"] == "brittle"


def test_a_neutral_result_names_the_specifications_that_take_a_side():
    audit = audit_of(Offset(moved(-2.1)), x=0.1)
    assert audit["verdict"] == "neutral"
    assert "(about 1/100, for the defence)" in audit["sentences"][1]


def test_a_model_with_no_specifications_says_that_none_was_tested():
    audit = ec.audit_evaluation(ec.evaluate_inputs(Shift(), Shift.example), draws=200)
    texts = [getattr(block, "text", "") for block in ec.audit_blocks(audit, figures=False)]
    assert any("choice of method was not tested" in text for text in texts)


@pytest.mark.parametrize(("count", "words"), [(1, "the one"), (2, "both"), (3, "all 3")])
def test_the_other_methods_are_counted_in_words(count, words):
    first = audit_of(Offset(*map(moved, range(count))))["sentences"][0]
    assert f"and with {words} other reasonable method" in first


def test_a_robust_result_does_not_contradict_a_cautious_lr_in_the_neutral_band():
    first, second, _ = audit_of(Offset(moved(-0.6)), x=0.8)["sentences"]
    assert first.startswith("This conclusion is robust in its direction, but its support is slight")
    assert "is about 1.5, which is too near to 1 to count as support" in second


@pytest.mark.parametrize(("sd", "verdict"), [(0.01, "robust"), (3, "brittle")])
def test_the_cautious_lr_is_no_comfort_where_the_measurements_are_the_weakness(sd, verdict):
    audit = audit_of(Offset(moved(-0.5)), x=2.0, uncertainty={"x": {"sd": sd}})
    cautious = audit["sentences"][1]
    assert audit["verdict"] == verdict
    assert "likelihood ratio is about 31" in cautious
    assert ("still favours" in cautious) == (verdict == "robust")
    assert cautious.startswith("Leaving aside the risk") == (verdict == "brittle")


def test_a_cautious_fraction_names_its_side():
    assert "about 1/100, for the defence." in audit_of(Offset(moved(1)), x=-3.0)["sentences"][1]


def test_page_one_says_that_the_examiner_held_an_input_fixed():
    free = {"offset": {"sd": 0.1}}
    assert "held fixed" not in audit_of(Offset())["sentences"][-1]
    last = audit_of(Offset(), uncertainty={"x": {"sd": 0}, **free})["sentences"][-1]
    assert "some inputs held fixed by the examiner" in last


def test_a_specification_just_on_the_other_side_is_not_said_to_be_1():
    assert "ratio of just under 1)" in audit_of(Offset(moved(-3.01)))["sentences"][0]


def test_a_case_held_fixed_still_gets_its_cautious_lr():
    first, second = audit_of(Offset(moved(-0.5)), uncertainty={"x": {"sd": 0}})["sentences"]
    assert "nothing to vary" not in first
    assert "likelihood ratio is about 310" in second


def test_the_cautious_lr_of_twenty_reference_draws_is_the_weakest():
    class Counted(Offset):
        def resampled(self, case, rng):
            self.fits += 1
            return ec.Specification("a draw", fitted=-0.01 * (self.fits - 1))

    audit = audit_of(Counted())
    assert (audit["reference"]["draws"], audit["cautious_log10_lr"]) == (20, pytest.approx(2.8))


def test_the_figure_gives_each_lr_and_the_table_only_what_the_figure_cannot():
    audit = audit_of(Offset(moved(0.1), moved(-5), moved(99)), x=2.5)
    (axes,) = audit.plot("specifications").axes
    assert [text.get_text() for text in axes.texts][:3] == ["about 310", "about 390", "about 1/310"]
    assert axes.xaxis.get_major_formatter()(-1) == "1/10"
    for figures, rows in ((True, 2), (False, 3)):
        table = next(b for b in ec.audit_blocks(audit, figures=figures) if isinstance(b, Table))
        assert len(table.rows) == rows


def test_a_caption_explains_only_the_marks_that_its_figure_has():
    def caption(by, **uncertainty):
        blocks = ec.audit_blocks(audit_of(Offset(moved(by)), uncertainty=uncertainty), brief=True)
        return next(block.caption for block in blocks if isinstance(block, Figure))

    assert [word in caption(0.1) for word in ("diamond", "line")] == [False, False]
    assert "diamond" in caption(-5) and "A line spans" in caption(0.1, offset={"sd": 0.1})


def test_where_no_method_gives_an_lr_one_sentence_says_so():
    class Silent(Offset):
        def compute(self, q, fitted):
            return ec.Outcome(q.x, withheld={"it is too weak": q.x < 9})

    blocks = ec.audit_blocks(audit_of(Silent(moved(1))), brief=True)
    assert not any(isinstance(block, Figure) for block in blocks)
    assert not any(isinstance(b, Table) and "Other method" in b.header for b in blocks)
    assert any("gives a likelihood ratio either" in getattr(b, "text", "") for b in blocks)


def test_a_laboratorys_own_wording_cannot_drop_a_specification_for_the_other_side():
    parts = {
        "sentences": '{{ paragraph("Held.") }}{{ paragraph("End.") }}',
        "audit": "{{ paragraph(audit.rule.fold_change_within|number) }}",
    }
    own = {f"evidence_core/brittleness/{part}.jinja": text for part, text in parts.items()}
    result = ec.evaluate_inputs(
        Offset(moved(-4)), {"x": 3}, laboratory=ec.Laboratory(templates=own)
    )
    audit = ec.audit_evaluation(result, draws=200)
    first, cautious, last = audit["sentences"]
    assert "favour the other side with an offset of -4" in first
    assert (cautious[:18], last) == ("On a cautious view", "End.")
    with template_overrides(own):
        limit, table, *_, rule, _ = ec.audit_blocks(audit, figures=False)
    assert (limit.text, table.rows[0][0]) == ("0", "With an offset of -4")
    assert "or with another method" in rule.text


def test_a_specification_of_a_quantity_that_does_not_exist_gives_no_comfort():
    with pytest.raises(ec.ModelError, match="no quantity 'ofset'"):
        audit_of(Offset(ec.Specification("a slip", quantities={"ofset": -9})))


def test_a_column_that_cites_one_source_does_not_make_a_table_a_sample():
    audit = audit_of(Offset(), table=pd.DataFrame({"source": "Lee 2004", "value": [0.1, 0.7]}))
    assert (audit["reference"]["draws"], audit["fixed_files"]) == (0, ["table"])


def test_a_look_up_table_that_is_taken_for_a_sample_gets_the_remedy():
    class LookingUp(Offset):
        def fit(self, settings):
            return settings["table"].text("item").tolist().index("a")

    with pytest.raises(ec.ModelError, match=r"drew again.*Rows\(sample=False\)"):
        audit_of(LookingUp(), table=pd.DataFrame({"item": list("abcde"), "value": 1.0}))
