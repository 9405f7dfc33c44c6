"""Long work reports rising progress, and an exception from `advance` stops it."""

import io
import sys
import threading

import numpy as np
import pytest

import evidence_core as ec
from evidence_core import commands

RNG = np.random.default_rng(0)
LABELS = RNG.integers(2, size=400)
INPUTS = {"control": 1.5184, "recovered": 1.5185, "sigma": 4e-5, "mu": 1.5182, "tau": 4e-3}
CASE = {"evaluation": [{"model": "glass.seheult", "inputs": INPUTS}]}
WORK = {
    "scores": lambda **more: ec.validate({"label": LABELS, "score": RNG.normal(LABELS)}, **more),
    "model": lambda **more: ec.validate_model("glass.seheult", draws=200, **more),
    "preassess": lambda **more: ec.preassess(CASE, draws=40_000, **more),
    "batch": lambda **more: ec.batch(
        "glass.seheult", {"control": RNG.normal(1.5184, 1e-4, 50_000)}, case=CASE, **more
    ),
}


@pytest.mark.parametrize("name", WORK)
def test_progress_rises_through_most_of_the_work(name):
    shares = []
    WORK[name](advance=lambda done, total: shares.append(done / total))
    assert shares == sorted(shares)
    assert len(set(shares)) > 3
    assert 0 <= shares[0] <= 0.3
    assert 0.85 <= shares[-1] <= 1


@pytest.mark.parametrize("name", WORK)
def test_what_advance_raises_reaches_the_caller(name):
    def cancel(done, total):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        WORK[name](advance=cancel)


class Stderr(io.StringIO):
    def __init__(self, monkeypatch, terminal, seconds):
        super().__init__()
        self.isatty, self._written = lambda: terminal, threading.Condition()
        monkeypatch.setattr(sys, "stderr", self)
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(commands, "_SECONDS_BEFORE_BAR", seconds)
        monkeypatch.setattr(commands, "_SECONDS_BEFORE_LOG", seconds)

    def write(self, text):
        with self._written:
            self._written.notify_all()
            return super().write(text)

    def shows(self, text):
        with self._written:
            return self._written.wait_for(lambda: text in self.getvalue(), timeout=60)


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("long", [False, True])
def test_progress_is_shown_only_once_the_work_proves_long(monkeypatch, terminal, long):
    stderr = Stderr(monkeypatch, terminal, -1 if long else 600)
    with commands.progress("Sorting") as advance:
        advance(1, 2)
        assert not long or stderr.shows("50%")
    assert ("Sorting" in stderr.getvalue()) == long


def test_a_terminal_shows_work_that_counts_no_steps_and_gets_its_cursor_back(monkeypatch):
    stderr = Stderr(monkeypatch, True, -1)
    with pytest.raises(KeyboardInterrupt), commands.progress("Reading"):
        assert stderr.shows("Reading")
        raise KeyboardInterrupt
    assert stderr.getvalue().count("\x1b[?25l") == stderr.getvalue().count("\x1b[?25h") == 1


def test_what_is_printed_under_a_bar_still_reaches_a_pipe(monkeypatch):
    monkeypatch.setattr(sys, "stdout", piped := io.StringIO())
    stderr = Stderr(monkeypatch, True, -1)
    with commands.progress("Reading"):
        assert stderr.shows("Reading")
        print("a result")
    assert piped.getvalue() == "a result\n"
