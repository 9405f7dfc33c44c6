"""Transfer laws, and Curran's model as a command and as an input."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evidence_core as ec
from evidence_glass import transfer_probabilities

COUNTED = {"fragments": 2, "p0": 0.636, "p1": 0.238, "s_n": 0.15, "f": 0.1}
CONTROL = [1.51950, 1.51953, 1.51956, 1.51959, 1.51962, 1.51955]
MEASURED = {"control": CONTROL, "recovered": CONTROL[1:4], "p0": 0.636, "p1": 0.238}
OWN_RATES = {
    "persistent": 0.2,
    "first_hour_loss": [0.5, 0.9],
    "hourly_loss": [0.1, 0.4],
    "persistent_first_hour_loss": [0, 0.3],
    "persistent_hourly_loss": 0.02,
    "recovery": [0.7, 1],
}


def evett(**inputs):
    return ec.evaluate_inputs("glass.evett", COUNTED | inputs)


def simulated_counts(transferred, hours, distance, rates, size=200_000):
    """Curran's story, fragment counts and all."""
    rng = np.random.default_rng(0)

    def share(name):
        return rng.uniform(*np.broadcast_to(rates[name], 2), size)

    mean = rng.normal(transferred, transferred / 2, size)
    count = rng.poisson(np.abs(mean * np.exp(1 - rng.gamma(distance, size=size) / distance)))
    persistent = rng.binomial(count, rates["persistent"])
    left = 0
    for kind, count_of_kind in (("", count - persistent), ("persistent_", persistent)):
        kept = (1 - share(f"{kind}first_hour_loss")) ** min(hours, 1)
        for hour in np.arange(1, hours):
            kept *= (1 - share(f"{kind}hourly_loss")) ** min(hours - hour, 1)
        left += rng.binomial(count_of_kind, kept)
    return rng.binomial(left, share("recovery"))


@pytest.mark.parametrize(("transferred", "hours", "distance"), [(30, 0.4, 2), (60, 4.5, 0.3)])
def test_currans_terms_agree_with_simulating_the_story(transferred, hours, distance):
    found = transfer_probabilities(transferred, hours, distance=distance, **OWN_RATES).to_dict()
    counts = simulated_counts(transferred, hours, distance, OWN_RATES)
    np.testing.assert_allclose(found["transfer"][:25], np.bincount(counts)[:25] / 2e5, atol=0.002)
    assert found["mean"] == pytest.approx(counts.mean(), rel=0.01)
    assert 0.999 <= sum(found["transfer"]) <= 1 + 1e-4


def test_the_command_agrees_with_tfer(evidence, shared):
    for row in pd.read_csv(shared / "reference" / "transfer.csv").to_dict("records"):
        options = [f"--{name}={row[name]}" for name in ("transferred", "hours", "distance")]
        found = evidence("glass", "transfer", *options, "--json").json
        for n in (0, 1, 2, 3, 4, 5, 10, 25):
            assert found["transfer"][n] == pytest.approx(row[f"t{n}"], abs=0.001)
        assert found["mean"] == pytest.approx(row["mean"], rel=0.005)


def test_the_command_prints_draws_and_takes_rates(evidence, tmp_path):
    command = ("glass", "transfer", "--transferred", 40, "--hours", 2)
    run = evidence(*command, "--plot", tmp_path / "t.png")
    assert "T25" in run.out
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")
    assert "--force" in evidence(*command, "--plot", tmp_path / "t.png").err
    assert evidence(*command, "--rate", "recovery=0", "--json").json["transfer"][0] > 1 - 1e-6
    for wrong, message in [("recovery", "NAME="), ("recovry=1", "recovery"), ("recovery=1:0", "1")]:
        run = evidence(*command, "--rate", wrong)
        assert (run.code, message in run.err) == (2, True)


def test_circumstances_give_what_their_table_gives():
    each = [{"transferred": 120, "hours": 3}, {"transferred": 40, "hours": 2, "distance": 1}]
    tables = [transfer_probabilities(**one).transfer[:26] for one in each]
    controls = {"control": [CONTROL, np.add(CONTROL, 0.01)]}
    for model, terms in (("evett", {"s_n": 0.1, "f": 0.03}), ("walsh", {"s_l": 0.03, "f1": 95})):
        direct, typed = (
            ec.evaluate_inputs(f"glass.{model}", MEASURED | controls | terms | {"transfer": given})
            for given in (each, tables)
        )
        assert direct.log10_lr == pytest.approx(typed.log10_lr, abs=1e-4)


def test_the_audit_varies_the_count_hours_and_rates_but_not_the_distance():
    result = evett(fragments=0, transfer={"transferred": 120, "hours": 3})
    factors = {one["name"]: one for one in ec.audit_evaluation(result, draws=500)["factors"]}
    for name in ("count", "hours", "persistent", "first_hour_loss", "hourly_loss", "recovery"):
        assert abs(factors[f"transfer_{name}"]["change_per_sd"]) > 0.001
    assert "transfer_distance" not in factors
    hours = ec.batch("glass.evett", {"transfer_hours": [3, 8]}, inputs=result.request.inputs)
    np.testing.assert_allclose(10**hours.log10_lr, [0.138, 0.247], atol=0.002)


def test_an_expected_number_means_the_geometric_law():
    terms = evett(fragments=25, expected_fragments=5.2).terms
    np.testing.assert_allclose([terms["t0"], terms["t_n"]], stats.geom.pmf([1, 26], 1 / 6.2))
    walsh = MEASURED | {"expected_fragments": 4, "s_l": 0.03, "f1": 95}
    assert ec.evaluate_inputs("glass.walsh", walsh).terms["t_l"] == pytest.approx(0.8**3)


def test_the_papers_surface_keeps_the_poisson_law():
    from evidence_core.brittleness.comparison.surfaces import surface_of
    from evidence_core.brittleness.perturbed_case import PerturbedCase

    case = evett(expected_fragments=3).prepared
    surface = surface_of(PerturbedCase.of(case), case.model.ranges)
    mean, f = np.meshgrid(surface.x.values, surface.y.values)
    published = np.exp(-mean) + 0.636 * stats.poisson.pmf(2, mean) / (0.238 * 0.15 * f)
    np.testing.assert_allclose(10**surface.log10_lr, published)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"expected_fragments": 3}, "geometric law"),
        ({"expected_fragments": 3, "transfer_law": "poisson"}, "Poisson law"),
        ({"transfer": {"transferred": 120, "hours": 3}}, "model of Curran"),
        ({"transfer": [0.2, 0.3, 0.5]}, "given by the examiner"),
    ],
)
def test_a_report_names_the_law(inputs, words):
    result = evett(**inputs)
    assert words in str(result.model.section(result.to_dict()))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"transfer": {"hours": 3}}, "'transferred' is missing"),
        ({"transfer": {"transferred": 9, "hours": -1}}, "transfer.*hours"),
        ({"transfer": {"transferred": 9, "hours": 1, "recovery": [0.1, 0.2, 0.3]}}, "lowest and"),
        ({"transfer": [{"transferred": 9, "hours": 1}, [0.5, 0.5]]}, "must be a table"),
        ({"transfer": {"transferred": 9, "hours": 1}, "fragments": 501}, "more fragments than"),
        ({"transfer": [0.2, 0.3, 0.5], "transfer_law": "poisson"}, "expected_fragments alone"),
    ],
)
def test_bad_input(inputs, message):
    with pytest.raises(ec.InputError, match=message):
        evett(**inputs)


@pytest.mark.parametrize(("transferred", "hours"), [(0, 0), (120, 9000)])
def test_where_nothing_can_be_left_the_findings_tell_nothing(transferred, hours):
    result = evett(transfer={"transferred": transferred, "hours": hours})
    assert result.log10_lr == pytest.approx(0, abs=1e-6)
