import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.errors import NumbaError
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from evidence_core.errors import InputError
from evidence_core.json_values import to_json
from evidence_fire_debris import learners
from evidence_fire_debris.learners import Classifier, Forest, Lda, Svm, load_members, train_members
from evidence_fire_debris.learners.draws import Draws

STORED = [Lda(), Forest(5), Svm()]
EVERY = [*STORED, Classifier(make_pipeline(ExtraTreesClassifier(2)))]


def name(learner):
    return learner.name


def trained(learner, data, **options):
    return train_members(
        learner, data.features, data.labels, **{"members": 4, "size": 100} | options
    )


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as running:
        yield running


@pytest.mark.parametrize("learner", EVERY, ids=name)
def test_the_seed_alone_fixes_the_members(learner, data, cluster):
    def probabilities(**options):
        return trained(learner, data, **options).probabilities(data.fresh, options.get("jobs"))

    expected, finished = probabilities(jobs=1), []
    np.testing.assert_array_equal(probabilities(jobs=3), expected)
    remote = probabilities(
        scheduler=cluster.scheduler_address, advance=lambda n, total: finished.append(n / total)
    )
    np.testing.assert_array_equal(remote, expected)
    assert finished[-1] == 1
    assert np.abs(probabilities(seed=1) - expected).max() > 0.1
    assert probabilities(members=2) == pytest.approx(expected[:, :2], abs=1e-9)


def test_the_clusters_workers_do_the_work(data, cluster):
    def done():
        return sum(worker.state.executed_count for worker in cluster.workers.values())

    before = done()
    trained(Forest(2, 3), data, members=6, scheduler=cluster.scheduler_address)
    assert done() >= before + 6


def test_a_cluster_without_workers_is_refused(data):
    distributed = pytest.importorskip("distributed")
    options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=0,
            processes=False,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=options,
        ) as empty,
        pytest.raises(InputError, match="has no workers"),
    ):
        trained(Lda(), data, scheduler=empty.scheduler_address)


def test_a_worker_of_another_version_is_refused(data, cluster, monkeypatch):
    other = {"a-worker": {"evidence-core": None}}
    monkeypatch.setattr("distributed.Client.run", lambda *_: other)
    with pytest.raises(InputError, match=r"a-worker needs evidence-core .* and has none"):
        trained(Lda(), data, scheduler=cluster.scheduler_address)


def test_a_scheduler_that_does_not_answer_is_refused(data, monkeypatch):
    def time_out(*_, **__):
        raise OSError("Timed out")

    monkeypatch.setattr(pytest.importorskip("distributed"), "Client", time_out)
    with pytest.raises(InputError, match="cannot reach a Dask scheduler at somewhere: Timed out"):
        trained(Lda(), data, scheduler="somewhere")
    with pytest.raises(InputError, match="needs the address"):
        trained(Lda(), data, scheduler=" ")


def test_a_scheduler_without_dask_names_the_extra(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"evidence-core\[dask\]"):
        trained(Lda(), data, scheduler="somewhere")


@pytest.mark.parametrize("learner", [Lda(), Forest(1, 1)], ids=name)
def test_progress_is_reported_in_the_callers_thread(learner, data):
    calls = []
    trained(
        learner,
        data,
        members=150,
        jobs=2,
        advance=lambda done, total: calls.append((done / total, threading.get_ident())),
    )
    shares, threads = zip(*calls, strict=True)
    assert list(shares) == sorted(shares) and shares[0] < shares[-1] == 1
    assert set(threads) == {threading.get_ident()}


@pytest.mark.parametrize("learner", [Svm(), Forest(40, 2)], ids=name)
@pytest.mark.parametrize("size", [600, 60_000], ids=["held out", "cross-validated"])
def test_a_task_tells_its_progress_as_it_goes(learner, size, data, monkeypatch):
    monkeypatch.setattr("evidence_fire_debris.learners.forest.CALL_ROWS", 1000)
    monkeypatch.setattr("evidence_fire_debris.learners.svm_solver.WORKING_ROWS", 100)
    trainer, shares = learner.trainer(data.features[:600], Draws(data.labels[:600], size)), []
    trainer.fit(range(trainer.batch(3, 1)), lambda done, total: shares.append(done / total))
    assert shares == sorted(shares)
    assert np.diff([0, *shares, 1]).max() < 0.3


def test_the_search_for_an_svms_settings_tells_its_progress(data, monkeypatch):
    monkeypatch.setattr("evidence_fire_debris.learners.svm.SEARCH_ROWS", 30)
    shares = []
    trained(Svm(search=True), data, advance=lambda done, total: shares.append(done / total))
    assert shares == sorted(shares) and shares[-1] == 1
    assert sum(share <= 0.5 for share in shares) >= 25  # The settings of the grid.


@pytest.mark.parametrize("jobs", [1, 2])
def test_cancelling_stops_the_tasks_that_are_running(data, monkeypatch, jobs):
    started, stopped = [], threading.Semaphore(0)

    def endless(trainer, members, advance):
        started.append(members)
        try:
            for _ in range(6000):
                advance(1, 2)
                time.sleep(0.01)
        finally:
            stopped.release()

    def cancel(done, total):
        if done:
            assert done / total in (1 / 8, 1 / 4)  # Half of one task in four, or of two.
            raise KeyboardInterrupt

    monkeypatch.setattr("evidence_fire_debris.learners.svm.SvmTrainer.fit", endless)
    with pytest.raises(KeyboardInterrupt):
        trained(Svm(), data, members=100, jobs=jobs, advance=cancel)
    assert all(stopped.acquire(timeout=20) for _ in started)
    assert len(started) <= jobs


@pytest.mark.parametrize("learner", STORED, ids=name)
def test_members_come_back_from_read_only_maps(learner, data, tmp_path):
    members, mapped = trained(learner, data), {}
    for key, array in members.arrays().items():
        np.save(tmp_path / key, array)
        mapped[key] = np.load(tmp_path / f"{key}.npy", mmap_mode="r")
    loaded = load_members(learner.name, mapped, 12)
    np.testing.assert_array_equal(
        loaded.probabilities(data.fresh), members.probabilities(data.fresh)
    )
    assert loaded.count == 4
    assert to_json(loaded.summary()) == to_json(members.summary())
    assert all(np.shares_memory(array, mapped[key]) for key, array in loaded.arrays().items())


@pytest.mark.parametrize("learner", STORED, ids=name)
def test_every_damaged_array_is_refused(learner, data):
    arrays = trained(learner, data).arrays()
    cases = [arrays | {"extra": np.zeros(1)}]
    for key, array in arrays.items():
        cases.append({other: arrays[other] for other in arrays if other != key})
        changes = [array[:-1], array[:0], array[None], array.astype(np.float32), array.flat[0]]
        if array.dtype != np.uint16 and array.dtype != np.uint64:
            for value in [np.nan, np.inf, 1e300] if array.dtype.kind == "f" else [-1, 0, 2**62]:
                changes.append(array.copy())
                changes[-1].flat[0] = value
        cases += [arrays | {key: changed} for changed in changes]
    for case in cases:
        with pytest.raises(InputError, match="damaged"):
            load_members(learner.name, case, 12)
    with pytest.raises(InputError, match="damaged"):
        load_members(learner.name, arrays, 11)
    with pytest.raises(InputError, match="no learner named 'tree'"):
        load_members("tree", arrays, 12)


@pytest.mark.parametrize("learner", EVERY, ids=name)
def test_odd_rows_to_predict(learner, data):
    members = trained(learner, data)
    assert members.probabilities(np.empty((0, 12))).shape == (0, 4)
    far = members.probabilities([[1e30] * 12, [-1e30] * 12])
    assert 0 <= far.min() <= far.max() <= 1
    with pytest.raises(InputError, match="trained on 12 features, not 3"):
        members.probabilities([[1, 2, 3]])
    with pytest.raises(InputError, match="row 2, column 12: nan"):
        members.probabilities([[0] * 12, [0] * 11 + [np.nan]])


def test_any_classifier_is_fitted_on_its_members_draw(data):
    members = trained(Classifier(GaussianNB()), data)
    rows = Draws(data.labels, 100).rows(3)
    peer = GaussianNB().fit(data.features[rows], data.labels[rows])
    assert members.probabilities(data.fresh)[:, 3] == pytest.approx(
        peer.predict_proba(data.fresh)[:, 1]
    )
    assert members.summary() == {"estimator": "GaussianNB"}
    with pytest.raises(InputError, match="pickle"):
        members.arrays()


def test_a_classifier_that_gives_no_probability_is_refused(data):
    class Broken(DummyClassifier):
        def predict_proba(self, rows):
            return np.full((len(rows), 2), np.nan)

    with pytest.raises(InputError, match="member 1 gave row 1 a probability of nan"):
        trained(Classifier(Broken()), data).probabilities(data.fresh)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda data: Forest(trees=0), "trees must be"),
        (lambda data: Forest(mtry=0), "mtry must be"),
        (lambda data: Forest(mtry=True), "mtry must be"),
        (lambda data: trained(Forest(mtry=13), data), "only 12 features"),
        (lambda data: Svm(c=0), "c must be"),
        (lambda data: Svm(sigma=np.nan), "sigma must be"),
        (lambda data: Classifier(LinearSVC()), "predict_proba"),
        (lambda data: Classifier(GaussianNB), "predict_proba"),
        (lambda data: trained(Lda(), data, members=0), "members must be"),
        (lambda data: trained(Lda(), data, jobs=0), "jobs must be"),
        (lambda data: train_members(Lda(), data.fresh, data.labels), "1500 rows .* 6500 labels"),
        (lambda data: train_members(Lda(), np.ones((4, 257)), [0, 0, 1, 1]), "1 to 256 columns"),
        (lambda data: train_members(Lda(), [["a"]] * 4, [0, 0, 1, 1]), "not a table of numbers"),
    ],
)
def test_bad_settings_and_data(data, attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(data)


def test_importing_loads_nothing_heavy():
    heavy = "{'numba', 'sklearn', 'scipy', 'joblib', 'pandas'}"
    code = f"import sys, evidence_fire_debris.learners; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_numbas_private_option_still_turns_reference_counts_off():
    from evidence_fire_debris.learners.kernels import compiling

    @compiling.step
    def allocate():
        return np.zeros(1)

    with pytest.raises(NumbaError, match="NRT"):
        numba.njit(**compiling._OPTIONS)(lambda: allocate())()


PROBE = """
from kernels.probe import doubled
print(doubled(2), sum(doubled.stats.cache_hits.values()))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache is moved by XDG_CACHE_HOME")
def test_kernels_are_cached_from_a_read_only_installation(tmp_path):
    package = tmp_path / "kernels"
    package.mkdir()
    shutil.copy(Path(learners.__file__).parent / "kernels" / "compiling.py", package)
    (package / "__pycache__").touch()  # A file in the folder's place stops even root.
    (package / "probe.py").write_text(
        "from .compiling import kernel\nfrom .part import factor\n"
        "@kernel\ndef doubled(x): return x * factor()\n"
    )

    def run(factor, cache):
        part = f"from .compiling import step\n@step\ndef factor(): return {factor}\n"
        (package / "part.py").write_text(part)
        environment = os.environ | {"XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, "-c", PROBE]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert run(2, tmp_path / "cache") == ["4", "0"]
    assert run(2, tmp_path / "cache") == ["4", "1"]
    assert run(3, tmp_path / "cache") == ["6", "0"], "a changed step must not run stale"
    assert run(3, package / "__pycache__" / "unwritable") == ["6", "0"]
