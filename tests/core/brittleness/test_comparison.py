"""The brittleness of whole models."""

import json

import attrs
import numpy as np
import pytest
from scipy.special import ndtr

import evidence_core as ec
from evidence_core.tables import read_table
from toy_models import Shares, Shift, Spectral, Toy


class Plane(Toy):
    """Its flip lies |0.6 x + 0.8 a| standard deviations away, and |x + 4 a / 3| by x alone."""

    @attrs.frozen
    class inputs:
        x: float = ec.measurement("a reading", ec.REAL, ec.Normal(1.0))
        a: float = ec.assumption("an offset", ec.POSITIVE, ec.Normal(1.0))

    name = "toy.plane"
    example = {"x": 1.0, "a": 100.0}
    ranges = {"x": ec.Span(-8, 8), "a": ec.Span(98, 102)}

    def __init__(self, shape=lambda margin: margin):
        self.shape = shape

    def compute(self, q, fitted):
        return self.shape(0.6 * q.x + 0.8 * (q.a - 100))


def only(model, **options):
    (result,) = ec.compare_brittleness(model, **{"cases": 100, "jobs": 1, **options}).models
    return result


@pytest.mark.parametrize(("shape", "tolerance"), [(lambda m: m, 0.002), (np.sign, 0.02)])
def test_each_cases_distance_has_its_closed_form(shape, tolerance):
    result = only(Plane(shape))
    drawn = result.populations["ranges"]
    known = abs(0.6 * drawn.cases.x + 0.8 * (drawn.cases.a - 100))
    assert drawn.distance == pytest.approx(known, rel=tolerance, abs=0.001)
    near = known < 5.9
    assert drawn.measurement_distance[near] == pytest.approx(known[near] / 0.6, abs=0.01)
    summary = result.to_dict()
    assert summary["cases_from"] == "ranges"
    assert summary["score"] == pytest.approx(np.exp(-(known**2) / 2).mean(), abs=0.005)


def test_a_simulators_cases_give_the_share_near_a_flip_under_each_proposition():
    summary = only(Shift(), cases=1000).to_dict()
    assert summary["cases_from"] == "simulator"
    assert summary["drawn"]["defence"] == ["readings_mean"]
    # The mean is 0.5 from the flip on average; its error is 3**-0.5, and the shift's adds 0.05.
    reach, error = np.hypot(3**-0.5, 0.05), 3**-0.5
    known = ndtr((reach - 0.5) / error) - ndtr((-reach - 0.5) / error)
    for side in ("prosecution", "defence"):
        assert summary["populations"][side]["within_1_sd"] == pytest.approx(known, abs=0.05)


def test_a_model_with_neither_ranges_nor_simulator_is_drawn_near_its_example():
    result = only(Spectral(), cases=20)
    assert (result.source, result.surface) == ("example", None)


def test_random_cases_and_surfaces_keep_to_domains_and_constraints():
    ranges = {"p0": ec.Span(0.1, 0.9), "p1": ec.Span(0.01, 0.9, log=True), "count": ec.Span(45, 55)}
    result = only(Shares(), ranges=ranges, axes=("p0", "p1"), cases=200)
    cases, surface = result.populations["ranges"].cases, result.surface
    assert (cases.p0 + cases.p1 <= 1).all()
    assert set(cases.count) == set(range(45, 56))
    assert result.to_dict()["withheld"] == (cases.count > 50).sum()
    p0, p1 = np.meshgrid(surface.x.values, surface.y.values)
    known = np.where(p0 + p1 <= 1, 2 * np.log10(p0 / p1), np.nan)
    np.testing.assert_allclose(surface.log10_lr, known, atol=1e-12)


def test_models_are_ranked_and_neither_threads_nor_company_change_a_result():
    both = ec.compare_brittleness([Plane(), Shift()], cases=300, jobs=2).to_dict()["models"]
    assert [model["model"] for model in both] == ["toy.shift", "toy.plane"]
    assert both[1]["score"] == only(Plane(), cases=300).to_dict()["score"] < both[0]["score"]


def test_a_case_file_gives_the_uncertainties():
    request = {"model": "toy.plane", "inputs": Plane.example, "uncertainty": {"a": {"sd": 0}}}
    drawn = only(Plane(), case={"evaluation": [request]}).populations["ranges"]
    assert np.array_equal(drawn.distance, drawn.measurement_distance)


def test_the_command_writes_a_page_with_its_figures_and_cases(evidence, toys, tmp_path):
    command = ["brittleness", "toy.shift", "toy.spectral", "--out", tmp_path, "--cases", 20]
    summary = evidence(*command, "--json").json
    assert summary == json.loads((tmp_path / "brittleness.json").read_text())
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "its simulator" in page
    assert "no simulator and no plausible ranges" in page
    assert page.count("<img") == len(list(tmp_path.glob("*.png"))) == 3
    assert len(read_table(tmp_path / "toy.shift-cases.csv")) == 40
    assert "--force" in evidence(*command).err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--axes", "readings", "sigmo"], "did you mean 'sigma'"),
        (["--axes", "readings", "readings_mean"], "two different"),
        (["--axes", "readings", "readings_count"], "no plausible range"),
        (["--range", "sigma=1"], "NAME=LOW:HIGH"),
        (["--range", "sigma=2:1"], "low end"),
        (["--range", "sigma=0:1"], "each end must be"),
        (["--range", "sigma=nan:1"], "each end must be"),
        (["--range", "shift=-1:1:log"], "above 0"),
        (["--cases", "3"], "cases"),
        (["--format", "txt"], "must end in"),
    ],
)
def test_bad_options_are_refused_and_write_nothing(evidence, toys, tmp_path, options, cause):
    run = evidence("brittleness", "toy.shift", "--out", tmp_path / "out", *options)
    assert (run.code, cause in run.err) == (2, True), run.err
    assert not (tmp_path / "out").exists()


def test_only_models_that_were_given_the_same_cases_share_a_chart(tmp_path):
    class Stepped(Plane):
        name = "toy.stepped"

    comparison = ec.compare_brittleness([Plane(), Shift(), Stepped(np.sign)], cases=20, jobs=1)
    groups = {model["model"]: model["group"] for model in comparison.to_dict()["models"]}
    assert groups["toy.plane"] == groups["toy.stepped"] != groups["toy.shift"]
    page = ec.write_comparison(comparison, tmp_path, page="index.md").read_text(encoding="utf-8")
    assert "compares with none" in page
    assert len(list(tmp_path.glob("ranking*.png"))) == 1
