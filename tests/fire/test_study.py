from unittest.mock import Mock

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from evidence_core import InputError
from evidence_fire_debris.ensemble.prediction import predict
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.learners import Forest, Svm, train_members
from evidence_fire_debris.study.output import run_study
from evidence_fire_debris.study.running import Plan, study
from evidence_fire_debris.study.tables import nested_delong_p
from evidence_fire_debris.training.fitting import Running, fit_members

PLAN = Plan(learners=["lda"], sizes=[600, 100], settings=Settings(members=30))


@pytest.fixture(scope="module")
def tables(training_spectra, validation_spectra):
    return study(training_spectra, validation_spectra, PLAN).tables


def test_the_default_plan_is_the_papers_with_svms_at_every_size():
    trials = [(each.learner, each.size) for each in Plan().trials(60_000)]
    assert len(trials) == 18
    assert {each.calibrate_on for each in Plan().trials(200)} == {"familiar"}
    assert ("rf", 60_000) in trials and trials[-1] == ("svm", 60_000)
    assert [each.size for each in Plan(learners=["rf"]).trials(1_500)] == [100, 200, 1_000]
    assert len(Plan(max_svm_size=20_000).trials(60_000)) == 17
    with pytest.raises(InputError, match="no ensemble"):
        Plan(learners=["svm"], sizes=[200], max_svm_size=100).trials(200)


def test_tables_agree_with_the_trained_ensemble_and_with_scipy(
    tables, lda_ensemble, validation_spectra
):
    answers, labels = predict(lda_ensemble, validation_spectra), validation_spectra.labels
    fits, uncertainty, areas, by_strength = (table.iloc[1] for table in list(tables.values())[:4])
    assert fits.mean_ks_distance == pytest.approx(answers.ks_distance.mean())
    assert fits.non_beta_fits == (answers.ks_distance > 1.358 / 30**0.5).sum()
    assert uncertainty.median_uncertainty == pytest.approx(answers.uncertainty.median())
    smaller = tables["opinions"].query("size == 100").uncertainty
    rank_sum = stats.ranksums(answers.uncertainty, smaller).pvalue
    assert np.log10(uncertainty.wilcoxon_p) == pytest.approx(np.log10(rank_sum), rel=0.05)
    assert areas.auc == pytest.approx(roc_auc_score(labels, answers.score))
    strong = ~labels | (validation_spectra.il_ratio > 1)
    assert by_strength.auc_strong == pytest.approx(
        roc_auc_score(labels[strong], answers.score[strong])
    )
    assert tables["table4_auc"].delong_p.isna().tolist() == [True, False]
    reported = np.log10(tables["table6_hull"].query("size == 600").reported_lr.dropna())
    np.testing.assert_allclose(np.unique(reported), np.unique(answers.log10_lr.dropna()))


def test_normality_and_the_tests_between_strengths(tables, validation_spectra):
    opinions = tables["opinions"].query("size == 600")
    # W is close to the squared correlation with the normal order statistics.
    correlation = stats.probplot(opinions.uncertainty)[1][2]
    assert tables["table3_uncertainty"].shapiro_w[1] == pytest.approx(correlation**2, abs=0.02)
    scores, labels = opinions.score.to_numpy(), validation_spectra.labels
    ratio, random = validation_spectra.il_ratio, np.random.default_rng(0)
    wins = np.sign(scores[labels, None] - scores[~labels]) / 2
    for column, wider, narrower in (
        ("delong_p_strong_moderate", ratio >= 0, ratio >= 0.5),
        ("delong_p_strong", ratio >= 0.5, ratio > 1),
    ):
        # The bootstrap's standard error of the difference between the two AUCs in the table.
        kept, rest = wins[narrower[labels]], wins[(wider & ~narrower)[labels]]
        drawn = [
            random.multinomial(n, np.full(n, 1 / n), 2000)
            for n in (len(kept), len(rest), len(wins.T))
        ]
        sums = [
            (rows @ part * drawn[2]).mean(axis=1)
            for rows, part in zip(drawn, (kept, rest), strict=False)
        ]
        error = np.std(sums[0] / len(kept) - (sums[0] + sums[1]) / (len(kept) + len(rest)))
        z = (kept.mean() - wins[wider[labels]].mean()) / error
        found = stats.norm.isf(tables["table5_auc_by_strength"][column][1] / 2)
        assert found == pytest.approx(abs(z), rel=0.07)


def test_the_test_between_strengths_keeps_its_level():
    random = np.random.default_rng(0)
    p_values = [
        nested_delong_p(
            *(random.normal(mean, 1, n).round(1) for mean, n in ((1, 80), (1, 60), (0, 30)))
        )
        for _ in range(1000)
    ]
    assert np.mean(np.less(p_values, 0.05)) == pytest.approx(0.05, abs=0.02)
    assert np.isnan(nested_delong_p(np.ones(5), np.ones(0), np.zeros(5)))


def test_table_1_says_why_each_ion_went(training_spectra, validation_spectra):
    values, at = training_spectra.intensities.copy(), training_spectra.ions.index
    values[:, at(31)], values[:, at(154)] = 0, values[:, at(45)] / 2
    plan = Plan(learners=["lda"], sizes=[600], settings=Settings(members=5, without_ions=[58]))
    result = study(attrs.evolve(training_spectra, intensities=values), validation_spectra, plan)
    table = result.tables["table1_ions"].set_index("mz")
    assert table.fate[[31, 58, 154]].tolist() == ["zero variance", "left out", "correlated"]
    assert (table.correlated_with[154], table.correlation[154]) == (45, pytest.approx(1))
    assert (table.correlation.dropna().abs() > 0.9).all()
    assert tuple(table.query("fate == 'retained'").index) == result.material.pretreatment.ions
    assert len(table) == 33


def test_it_resumes_and_reuses_nothing_stale(
    tables, training_spectra, validation_spectra, tmp_path, monkeypatch
):
    def run(plan=PLAN, stop_after=np.inf, training=training_spectra):
        started = Mock(wraps=fit_members)
        monkeypatch.setattr("evidence_fire_debris.study.running.fit_members", started)

        def progress(done, total):
            if started.call_count > stop_after:
                raise KeyboardInterrupt

        running = Running(progress=progress)
        result = study(training, validation_spectra, plan, running=running, checkpoints=tmp_path)
        return result.tables, started.call_count

    with pytest.raises(KeyboardInterrupt):
        run(stop_after=1)
    resumed, trials_run = run()
    assert trials_run == 1
    for name, table in tables.items():
        pd.testing.assert_frame_equal(resumed[name], table)
    assert run()[1] == 0
    next(tmp_path.glob("lda-100-*")).write_bytes(b"cut short")
    assert run()[1] == 1
    assert run(attrs.evolve(PLAN, settings=Settings(members=30, seed=1)))[1] == 2
    assert run(training=training_spectra.take(slice(1, None)))[1] == 2


def test_a_study_never_replaces_its_input(fire_files, tmp_path):
    (held := tmp_path / "opinions.csv").write_bytes((fire_files / "validation.csv").read_bytes())
    plan = Plan(learners=["lda"], sizes=[600], settings=Settings(members=3))
    with pytest.raises(InputError, match=r"opinions\.csv.*also an input"):
        run_study(fire_files / "training.csv", held, tmp_path, plan, report_format="md", force=True)
    assert held.read_bytes() == (fire_files / "validation.csv").read_bytes()


def test_the_command_writes_tables_figures_and_one_report(evidence, fire_files, tmp_path):
    tables = fire_files / "training.csv", "--validation", fire_files / "validation.csv"
    plan = "--learners", "lda,rf", "--sizes", "600", "--members", 4, "--trees", 40, "--mtry", 5
    command = "fire", "study", *tables, *plan, "--format", "html", "--out", tmp_path
    summary = evidence(*command, "--json").json
    assert [row["learner"] for row in summary["table4_auc"]] == ["lda", "rf"]
    assert len(list(tmp_path.glob("table[1-6]_*.csv"))) == 6
    assert [row["trees"] for row in summary["forest_size"]] == [40, 80, 120, 160]
    assert {"ternary_rf_600", "roc_hull", "eligible"} <= {
        path.stem for path in tmp_path.glob("figures/*.png")
    }
    assert pd.read_csv(tmp_path / "series.csv").caution.str.contains("NOT FOR CASEWORK").all()
    report = (tmp_path / "study.html").read_text(encoding="utf-8")
    for words in (
        "NOT FOR CASEWORK",
        "Wilcoxon",
        "Reported LR",
        "Weathering",
        "own protocol",
        "Removed for a correlation",
    ):
        assert words in report
    again = evidence(*command)
    assert (again.code, "--force" in again.err) == (2, True)


def test_each_size_of_forest_is_as_if_grown_alone(training_spectra, validation_spectra):
    plan = Plan(learners=["rf"], sizes=[100], settings=Settings(members=2, trees=3))
    result = study(training_spectra, validation_spectra, plan)
    material = result.material
    features = material.pretreatment.features(material.validation)
    for trees, area in result.tables["forest_size"][["trees", "auc"]].itertuples(index=False):
        alone = train_members(
            Forest(trees), material.features, material.training.labels, members=1, size=100
        )
        votes = alone.probabilities(features)[:, 0]
        assert area == pytest.approx(roc_auc_score(material.validation.labels, votes))


def test_one_search_serves_every_size_of_svm(training_spectra, validation_spectra, monkeypatch):
    search = Mock(return_value=Svm(0.1, 0.5))
    monkeypatch.setattr("evidence_fire_debris.learners.training.search_grid", search)
    plan = Plan(learners=["svm"], sizes=[100, 200], settings=Settings(members=3, svm_search=True))
    later = study(training_spectra, validation_spectra, plan).trials[1]
    assert search.call_count == 1
    (alone,) = study(training_spectra, validation_spectra, attrs.evolve(plan, sizes=[200])).trials
    assert later.settings == alone.settings
    np.testing.assert_array_equal(later.opinions.score, alone.opinions.score)
