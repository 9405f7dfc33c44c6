import attrs
import numpy as np
import pytest
from scipy.special import ndtr

import evidence_core as ec
from evidence_core.record import make_record, parse_record, verify_record
from toy_models import Toy, registered


class Allele(Toy):
    """A fragment's length matches within 0.5, and is otherwise another allele."""

    @attrs.frozen
    class inputs:
        difference: float = ec.measurement("the difference in length", ec.REAL, ec.Normal(0.2))

    name = "toy.allele"
    example = {"difference": 0.0}
    declares = True

    def compute(self, q, fitted):
        differs = abs(q.difference) > 0.5
        excluded = {"the alleles differ": differs} if self.declares else {}
        return ec.Outcome(np.where(differs, -np.inf, 3.0), excluded=excluded)


class Undeclared(Allele):
    declares = False


def test_an_exclusion_has_a_side_and_a_statement_but_no_figure():
    result = ec.evaluate_inputs(Allele(), {"difference": 4}).to_dict()
    assert (result["excluded"], result["supports"]) == ("the alleles differ", "defence")
    assert result["log10_lr"] is result["withheld"] is None
    assert "cannot occur if the trace came from the known source" in result["statement"]


def test_an_undeclared_zero_is_never_called_neutral():
    result = ec.evaluate_inputs(Undeclared(), {"difference": 4})
    assert "defence's side" in result.statement
    assert "either" not in result.statement
    assert ec.audit_evaluation(result, draws=200)["verdict"] == "withheld"


@pytest.mark.parametrize("model", [Allele, Undeclared])
def test_reaching_an_exclusion_is_a_change_of_side(model):
    audit = ec.audit_evaluation(ec.evaluate_inputs(model(), {"difference": 0.4}), draws=4000)
    found = audit["measurement"]
    assert audit["verdict"] == "brittle"
    assert found["flip_probability"] == pytest.approx(ndtr(-0.5), abs=0.03)
    assert found["distance_to_flip"] == pytest.approx(0.5, rel=1e-3)
    assert (found["cliffs"]["flip"]["kind"], found["withheld_probability"]) == ("jump", 0)


@pytest.mark.parametrize(("difference", "verdict"), [(0.6, "brittle"), (4, "robust")])
def test_an_exclusion_is_audited_and_recorded(difference, verdict):
    case = {"evaluation": [{"model": "toy.allele", "inputs": {"difference": difference}}]}
    with registered(Allele()):
        record = parse_record(make_record(case, draws=500).to_json())
        assert verify_record(record).verified
    audit = record.evaluations[0]["audit"]
    assert (audit["verdict"], audit["cautious_log10_lr"]) == (verdict, None)
    assert ec.audit_blocks(audit)


def test_a_batch_tells_exclusions_from_withheld_rows():
    rows = ec.batch(Allele(), {"difference": [0, 4]})
    assert rows.withheld.tolist() == ["", ""]
    assert rows.excluded.tolist() == ["", "the alleles differ"]
    assert rows.exclusion_supports.tolist() == ["", "defence"]


def test_the_batch_command_counts_exclusions(evidence, tmp_path):
    (tmp_path / "rows.csv").write_text("difference\n0\n4\n")
    with registered(Allele()):
        run = evidence("batch", Allele.name, tmp_path / "rows.csv", "--out", tmp_path / "lrs.csv")
    assert "2 rows, 0 withheld, 1 excluded" in run.out


def test_an_exclusion_with_no_side_is_the_models_fault():
    class Sideless(Allele):
        def compute(self, q, fitted):
            return ec.Outcome(0 * q.difference, excluded={"they differ": True})

    with pytest.raises(ec.ModelError, match="not -inf or inf"):
        ec.evaluate_inputs(Sideless(), Allele.example)
