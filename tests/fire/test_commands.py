import numpy as np
import pandas as pd
import pytest

from evidence_fire_debris.ensemble.prediction import predict
from evidence_fire_debris.ensemble.storage import load_ensemble

COLUMNS = (
    "sample alpha beta belief disbelief uncertainty projected_probability score ks_distance "
    "eligible log10_lr withheld"
)


@pytest.fixture
def train(evidence, fire_files, tmp_path):
    def train(*options, table=fire_files / "training.csv"):
        quick = ["--learner", "lda", "--members", 10, "--out", tmp_path / "e.npz"]
        return evidence("fire", "train", table, *quick, *options)

    return train


def test_train_shows_its_estimate_its_marks_and_its_error_rates(train, fire_files):
    run = train("--validation", fire_files / "validation.csv")
    assert run.code == 0
    assert "Estimate for training: about" in run.err
    for words in ("NOT FOR CASEWORK", "Weak (ratio below 0.5)", "Without a liquid", "Cllr"):
        assert words in run.out


def test_train_passes_on_its_options(train, training_spectra, tmp_path):
    frame = training_spectra.to_frame().rename(columns={"label": "truth"})
    frame["truth"] = frame["truth"].map({1: "IL", 0: "SUB"})
    frame.drop(columns="mz31").to_csv(table := tmp_path / "t.csv", index=False)
    labels = ["--label", "truth", "--positive", "IL"]
    assert "--without-ions 31" in train(*labels, table=table).err

    options = ["--ions", "paper", "--without-ions", "31,43", "--size", 100, "--seed", 3]
    summary = train(*labels, *options, "--max-uncertainty", 0.2, "--json", table=table).json
    assert summary["validation"] is None
    assert len(summary["pretreatment"]["ions"]) == 24
    settings = load_ensemble(tmp_path / "e.npz").settings
    assert (settings.size, settings.seed, settings.max_uncertainty) == (100, 3, 0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--learner", "xgboost"], "unknown learner"),
        (["--members", 1], "at least 2 members"),
        (["--size", 101], "even"),
        (["--ions", "43;57"], "--ions"),
        (["--label", "truth"], "unknown column 'truth'"),
        (["--validation", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_options_exit_with_one_message(train, tmp_path, options, message):
    run = train(*options)
    assert (run.code, message in run.err) == (2, True), run.err
    assert not list(tmp_path.iterdir())


def test_a_run_that_cannot_fit_is_refused_before_it_starts(train):
    run = train("--learner", "rf", "--members", 10_000, "--trees", 10_000, "--size", 60_000)
    assert run.code == 2
    assert "memory" in run.err


def test_an_existing_file_is_replaced_only_when_forced(train, tmp_path):
    (tmp_path / "e.npz").write_text("mine")
    refused = train()
    assert (refused.code, (tmp_path / "e.npz").read_text()) == (2, "mine")
    assert "Estimate" not in refused.err
    assert "no validation set" in train("--force").out


def test_predict_writes_what_the_function_gives(evidence, fire_files, tmp_path):
    files = fire_files / "lda.npz", fire_files / "validation.csv"
    run = evidence("fire", "predict", *files, "--out", tmp_path / "p.csv", "--decide")
    written, expected = pd.read_csv(tmp_path / "p.csv"), predict(*files)
    assert list(written)[:12] == COLUMNS.split()
    pd.testing.assert_series_equal(written.log10_lr, expected.log10_lr)
    assert written.caution.str.startswith("NOT FOR CASEWORK").all()
    assert "false positive rate of" in run.out

    summary = evidence("fire", "predict", *files, "--out", tmp_path / "q.csv", "--json").json
    assert summary["decision_rule"] is None
    assert summary["with_lr"] == expected.log10_lr.notna().sum()
    assert all((row["log10_lr"] is None) == bool(row["withheld"]) for row in summary["predictions"])


def test_a_cluster_trains_the_same_ensemble_as_threads(train, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = "--learner", "svm", "--members", 3, "--size", 100, "--force"
    assert train(*options, "--jobs", 1).code == 0
    on_threads = (tmp_path / "e.npz").read_bytes()
    with distributed.LocalCluster(
        n_workers=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        run = train(*options, "--scheduler", cluster.scheduler_address)
        assert (run.code, cluster.scheduler.n_tasks > 0) == (0, True), run.err
    assert (tmp_path / "e.npz").read_bytes() == on_threads


def test_only_the_training_table_need_give_ratios(train, validation_spectra, tmp_path):
    validation_spectra.to_frame().drop(columns="il_ratio").to_csv(table := tmp_path / "v.csv")
    run = train("--validation", table)
    assert run.code == 0
    assert "Without a liquid" in run.out and "Weak" not in run.out and "by ratio" not in run.out


def test_validation_whose_clean_samples_are_all_withheld(train, validation_spectra, tmp_path):
    frame, clean = validation_spectra.to_frame(), ~validation_spectra.labels
    frame.loc[clean, "mz30":] = np.random.default_rng(0).random((clean.sum(), 131))
    frame.to_csv(table := tmp_path / "v.csv")
    run = train("--validation", table)
    assert run.code == 0 and "no samples" in run.out


@pytest.mark.parametrize("command", [["simulate", "--size", 1], ["predict", "no.npz", "no.csv"]])
def test_a_table_that_cannot_be_written_is_refused_first(evidence, tmp_path, command):
    assert "must end in" in evidence("fire", *command, "--out", tmp_path / "out.doc").err
