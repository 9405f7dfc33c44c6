"""Whole commands that are stopped, run out of disk, or are given too much."""

import os
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import evidence_core as ec
from evidence_core.tables import write_table

resource = pytest.importorskip("resource", reason="limits on a process need a Unix")

BATCH = ["batch", "glass.seheult", "rows.csv", "--case", "case.toml"]


def start(folder, arguments, limits=(), **streams):
    setting = "".join(f"r.setrlimit(r.{name}, ({size}, {size}));" for name, size in limits)
    script = f"import resource as r; {setting} from evidence_core.cli import main; main()"
    command = [sys.executable, "-B", "-c", script, *arguments]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, **streams)


@pytest.fixture
def folder(tmp_path):
    ec.new_case("glass.seheult", tmp_path)
    write_table(tmp_path / "rows.csv", {"recovered": np.linspace(1.518, 1.519, 100_000)})
    return tmp_path


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_command_stopped_while_writing_harms_no_earlier_output(folder, stop):
    (folder / "out.xlsx").write_text("earlier")
    with start(folder, [*BATCH, "--out", "out.xlsx", "--force"]) as process:
        while not any(folder.glob(".evidence-scratch-*")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        time.sleep(0.05)
        process.send_signal(getattr(signal, stop))
        message = process.stderr.read()
    assert process.returncode != 0
    assert "Traceback" not in message
    assert (folder / "out.xlsx").read_text() == "earlier"
    assert stop == "SIGKILL" or not any(folder.glob(".*"))


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_a_library_that_is_stopped_halfway_prints_no_traceback(stop):
    script = f"""
import signal
import evidence_core.cli as cli

class HalfWritten:
    def __del__(self):
        raise ValueError("not in an element")

def work(arguments):
    element = HalfWritten()
    signal.raise_signal(signal.{stop})

signal.signal(signal.SIGINT, signal.default_int_handler)
cli._run = work
cli.main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (128 + getattr(signal, stop), b"")


@pytest.mark.parametrize(
    ("arguments", "out"),
    [
        (BATCH, "out.csv"),
        (BATCH, "out.xlsx"),
        (["report", "case.toml", "--draws", "1000"], "out.md"),
        (["fire", "simulate", "--size", "500"], "out.csv"),
    ],
)
def test_a_full_disk_gets_a_message_and_harms_no_earlier_output(folder, arguments, out):
    (folder / out).write_text("earlier")
    before = sorted(folder.iterdir())
    with start(
        folder, [*arguments, "--out", out, "--force"], [("RLIMIT_FSIZE", 50_000)]
    ) as process:
        message = process.stderr.read()
    assert process.returncode == 2
    assert "cannot be written" in message.splitlines()[-1]
    assert "Traceback" not in message
    assert (folder / out).read_text() == "earlier"
    assert sorted(folder.iterdir()) == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["evaluate", "huge"],
        ["validate", "huge"],
        ["verify", "huge.json"],
        ["audit", "case.toml", "--draws", "100000000000"],
        ["brittleness", "glass.evett", "--cases", "1000000000", "--out", "out"],
        ["fire", "simulate", "--size", "1000000000", "--out", "out.csv"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_input_past_a_limit_is_refused_within_a_cap_on_memory_and_time(folder, arguments):
    for name in ("huge", "huge.json"):
        with (folder / name).open("wb") as sparse:
            sparse.truncate(50 * 2**30)
    with start(folder, arguments, [("RLIMIT_DATA", 2 * 2**30), ("RLIMIT_CPU", 30)]) as process:
        message = process.stderr.read()
    assert process.returncode == 2
    assert re.search(r"limit|from \d+ to|range", message), message


@pytest.mark.parametrize("fault", ["closed", "unread", "full"])
def test_standard_output_that_takes_nothing_gives_no_traceback(tmp_path, fault):
    reading, writing = os.pipe()
    os.close(reading)
    with (tmp_path / "out").open("wb") as file:
        streams = {
            "closed": {"preexec_fn": lambda: os.close(1)},
            "unread": {"stdout": writing},
            "full": {"stdout": file},
        }
        with start(tmp_path, ["models"], [("RLIMIT_FSIZE", 0)], **streams[fault]) as process:
            message = process.stderr.read()
    os.close(writing)
    assert process.returncode == {"closed": 0, "unread": 1, "full": 2}[fault]
    assert message.startswith("error: ") if fault == "full" else not message
    assert message.count("\n") <= 1
