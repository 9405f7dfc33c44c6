import ast
import os
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import Context
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import evidence_core as ec
from evidence_core import cores
from evidence_core.brittleness.audit.content import audit_content
from evidence_core.brittleness.audit.tasks import AuditTask
from evidence_core.files import assumed_encodings, encoding_in_force, text_encoding
from evidence_core.helper_process import current_settings, started_helper
from evidence_core.loaded_code import definitions
from evidence_core.record import verify_record
from evidence_core.tuning import one_blas_thread
from helped_work import work
from toy_models import Shift

CASE = {"evaluation": [{"model": "toy.shift", "inputs": Shift.example}] * 2}


@pytest.fixture(autouse=True)
def without_modules_that_other_tests_wrote(monkeypatch, tmp_path_factory):
    """They are newer than this process, so no helper would start."""
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        if file.startswith(str(tmp_path_factory.getbasetemp())):
            monkeypatch.delitem(sys.modules, name)


@pytest.fixture
def eager(monkeypatch):
    """Helpers start at once, and are not put off by what the tests replace in `cores`."""

    def elsewhere():
        return {key: value for key, value in definitions().items() if key[0] != cores.__name__}

    monkeypatch.setattr(cores, "WORTHWHILE_SECONDS", 0)
    monkeypatch.setattr(cores, "definitions", elsewhere)


@pytest.fixture
def helped(tmp_path, eager):
    """Runs actions that a helper meets before this process does. Says which the helper did."""

    def run(*actions, second="signal", advance=None):
        items = [(tmp_path / "signal", *each) for each in [("wait", 0), (second, 0), *actions]]
        results = ec.map_on_cores(work, items, jobs=2, advance=advance)[2:]
        return [value for value, _ in results], [pid != os.getpid() for _, pid in results]

    return run


def test_a_helper_has_the_callers_settings_and_leaves_what_the_caller_must_see(helped, tmp_path):
    known, new = tmp_path / "known.txt", tmp_path / "new.txt"
    for path in (known, new):
        path.write_bytes("Проба".encode("cp1251"))
    actions = [("read", known), ("read", new), ("warn", "heard"), ("call", lambda: 7), ("print", 1)]
    with ec.protecting_files(), text_encoding("cp1251"), pytest.warns(match="heard"):
        ec.sha256_of(known)
        values, by_helper = helped(*actions)
        with pytest.raises(ec.InputError, match="also an input"):
            ec.require_free(new, force=True)
    assert values == ["Проба", "Проба", None, 7, None]
    assert by_helper == [True, False, False, False, True]


def test_the_first_error_is_raised_and_an_assumed_encoding_is_heard_of(helped, tmp_path):
    (path := tmp_path / "old.txt").write_bytes("Müller".encode("cp1252"))
    with assumed_encodings() as assumed, pytest.raises(ec.InputError, match=r"^first$"):
        helped(("read", path), ("refuse", "first"), ("refuse", "second"))
    assert assumed == ["old.txt"]


def test_a_helper_that_dies_loses_only_time(tmp_path, eager):
    signal = tmp_path / "signal"
    items = [(signal, "wait", 0), (signal, "die", os.getpid()), (signal, "signal", 0)]
    assert ec.map_on_cores(work, items, jobs=2)[1] == (True, os.getpid())


def test_an_interrupt_ends_a_busy_helper(helped, tmp_path):
    def interrupt(done, _):
        if done >= cores.STEPS_PER_ITEM:
            raise KeyboardInterrupt

    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        helped(second="hang", advance=interrupt)
    assert not psutil.pid_exists(int((tmp_path / "signal").read_text()))
    assert threading.active_count() == threads


def test_a_helper_audits_only_what_it_evaluates_alike(helped, toys, monkeypatch):
    def task(name):
        return AuditTask.of(ec.evaluate_inputs(name, ec.installed().model(name).example), 3, 200)

    monkeypatch.setattr(ec.installed().model("glass.grove"), "version", "changed here")
    tasks = [task("glass.seheult"), task("glass.grove"), task("toy.shift")]
    with ThreadPoolExecutor(1) as server:
        audits, by_helper = server.submit(helped, *(("audit", each) for each in tasks)).result()
    assert audits == [audit_content(each, lambda *_: None) for each in tasks]
    assert by_helper == [True, False, False]


@pytest.mark.parametrize("owner", [lambda model: model, type])
def test_a_method_replaced_in_this_process_is_not_left_to_a_helper(helped, owner):
    result = ec.evaluate_inputs("glass.seheult", ec.installed().model("glass.seheult").example)
    with mock.patch.object(owner(result.model), "stress", lambda *_: {"replaced": 1}):
        (audit,), _ = helped(("audit", AuditTask.of(result, 0, 200)))
    assert audit["stress"] == {"replaced": 1}


def test_no_helper_starts_once_a_loaded_module_has_been_edited(tmp_path, monkeypatch):
    (source := tmp_path / "edited_plugin.py").write_text("LIMIT = 1")
    monkeypatch.setitem(sys.modules, "edited_plugin", SimpleNamespace(__file__=str(source)))
    assert started_helper(1) is None


def test_the_parts_of_one_audit_give_the_same_with_a_helper(monkeypatch, tmp_path, eager):
    (path := tmp_path / "glass.csv").write_text(
        "ri\n" + "\n".join(f"{1.516 + n * 7e-5:.5f}" for n in range(80))
    )
    inputs = {"control": [1.5191, 1.51915], "recovered": [1.51913], "sigma": 4e-5}
    result = ec.evaluate_inputs("glass.seheult", {**inputs, "background": path})
    alone, seen = ec.audit_evaluation(result, draws=300, jobs=1), []
    take = cores._Run._from_helper

    def patient(run, index):
        deadline = time.monotonic() + 60
        while index == 1 and run.back > 1 and time.monotonic() < deadline:
            time.sleep(0.01)
        seen.append(bool(found := take(run, index)))
        return found

    monkeypatch.setattr(cores._Run, "_from_helper", patient)
    assert ec.audit_evaluation(result, draws=300, jobs=2) == alone
    assert all(seen[2:]) and alone["reference"]["draws"] == 20


@pytest.mark.parametrize("used", [True, False])
def test_a_helper_that_stands_by_rehearses_and_never_outlives_its_block(tmp_path, used):
    rehearsed, signal = tmp_path / "rehearsed", tmp_path / "signal"
    with cores.helper_standing_by(partial(work, (rehearsed, "signal", 0), None), jobs=2):
        work((rehearsed, "wait", 0), lambda *_: None)
        if used:
            items = [(signal, "wait", 0), (signal, "signal", 0)]
            assert ec.map_on_cores(work, items, jobs=2)[1][1] == int(rehearsed.read_text())
    assert not psutil.pid_exists(int(rehearsed.read_text()))


def test_blas_has_one_thread_until_the_last_user_is_done():
    def threads(*_):
        return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2, user_api="blas"), ExitStack() as first, ExitStack() as second:
        assert ec.map_on_cores(threads, [0]) == [1]
        first.enter_context(one_blas_thread())
        second.enter_context(one_blas_thread())
        first.close()
        assert threads() == 1
        second.close()
        assert threads() == 2


def test_short_work_starts_no_process(monkeypatch):
    started = []
    monkeypatch.setattr(cores, "WORTHWHILE_SECONDS", 60)
    monkeypatch.setattr(cores, "started_helper", lambda *given: started.append(given))
    assert ec.map_on_cores(lambda item, _: -item, range(4), jobs=4) == [0, -1, -2, -3]
    assert not started


@pytest.fixture(params=["audit", "make_record", "verify_record"])
def long_work(request, toys, tmp_path):
    if request.param == "verify_record":
        record = ec.make_record(CASE, draws=200)
        return lambda advance: verify_record(record, tmp_path, advance=advance)
    return lambda advance: getattr(ec, request.param)(CASE, draws=200, advance=advance)


def test_progress_has_one_total_and_rises_to_it(long_work):
    calls = []
    long_work(lambda *call: calls.append(call))
    done, totals = zip(*calls, strict=True)
    assert set(totals) == {done[-1]}
    assert list(done) == sorted(done)
    assert len(set(done)) > 10


@pytest.mark.parametrize("reason", [RuntimeError("stop"), ec.InputError("stop")])
def test_what_advance_raises_comes_out_unchanged(long_work, reason):
    def cancel(done, total):
        if done > 0.2 * total:
            raise reason

    with pytest.raises(type(reason)) as caught:
        long_work(cancel)
    assert caught.value is reason


def test_input_curves_report_their_progress_from_the_first_sweep(toys):
    calls = []
    ec.input_curves(ec.evaluate(CASE)[0], advance=lambda done, total: calls.append(done / total))
    assert calls == sorted(calls) and (calls[0], calls[-1]) == (0, 1)


def children():
    return {child.pid for child in psutil.Process().children()}


def helper_of(signal):
    """The process that helps with two items, the first of which waits for the second."""
    items = [(signal, action, 0) for action in ("wait", "signal")]
    return ec.map_on_cores(work, items, jobs=2)[1][1]


def test_a_head_start_serves_every_call_in_its_block_and_leaves_no_process(tmp_path, eager):
    before = children()
    with ec.head_start(2):
        (launched,) = children() - before
        with cores.helper_standing_by(int, 2):
            assert helper_of(tmp_path / "first") == launched
        assert helper_of(tmp_path / "second") == launched
    with ec.head_start(2):
        assert children() - before
    with ec.head_start(1):
        assert children() == before


def test_a_kept_helper_takes_each_calls_own_settings(helped, tmp_path):
    (path := tmp_path / "old.txt").write_bytes("Проба".encode("cp1251"))
    with ec.head_start(2):
        for encoding in ("cp1251", "koi8-r"):
            (tmp_path / "signal").unlink(missing_ok=True)
            with text_encoding(encoding):
                assert helped(("read", path)) == ([path.read_text(encoding)], [True])
        (tmp_path / "signal").unlink()
        assert helped(("call", encoding_in_force)) == ([None], [True])


def test_a_helper_that_was_cancelled_at_work_is_replaced(helped, tmp_path):
    def cancel(done, _):
        if done >= cores.STEPS_PER_ITEM:
            raise RuntimeError("stop")

    with ec.head_start(2):
        with pytest.raises(RuntimeError, match="stop"):
            helped(second="hang", advance=cancel)
        hung = int((tmp_path / "signal").read_text())
        assert helper_of(tmp_path / "again") not in (hung, os.getpid())
    assert not psutil.pid_exists(hung)


def test_every_context_variable_of_core_reaches_a_helper_or_is_left_out_on_purpose():
    left_out = {
        # It only saves time, and holds a lock.
        ("evidence_core.casework.reuse", "_cache"),
        # A helper has no helpers.
        ("evidence_core.helper_process", "current"),
    }
    root, found = Path(ec.__file__).parent, set()
    for path in root.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        module = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(text)) if "ContextVar" in text else ():
            call = getattr(node, "value", None)
            if isinstance(call, ast.Call) and "ContextVar" in ast.unparse(call.func):
                name = re.match(r"[\w.]+", ast.unparse(node))[0]
                found.add((module.removesuffix(".__init__"), name))
    context = Context()
    for module, name in found - left_out:
        context.run(getattr(import_module(module), name).set, None)
    assert found - context.run(current_settings).keys() == left_out
