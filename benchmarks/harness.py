"""Timing and printing shared by the benchmarks."""

import compileall
import functools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

SHARED = Path(__file__).resolve().parents[2] / "shared"

# A child's peak memory starts at its parent's size, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def shared(name):
    """The path of a public data file. The benchmark ends, with the reason, where it is absent."""
    if not (SHARED / name).exists():
        print(f"skipped: {SHARED / name} is absent")
        sys.exit(0)
    return SHARED / name


def program(name):
    """A command installed beside this Python."""
    _compile_checkout()
    return shutil.which(name, path=Path(sys.executable).parent)


@functools.cache
def _compile_checkout():
    """pip compiles what it installs, as it has the peers, but not an editable checkout."""
    for folder in ("evidence_core", "plugins", "reports"):
        compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=1)


def different_evaluations(folder, count, background=2000):
    """Write a simulated case of Seheult evaluations, each of another glass. Gives its path."""
    rng = np.random.default_rng([count, background])
    np.savetxt(
        folder / "glass.csv",
        rng.normal(1.5185, 0.004, background),
        "%.5f",
        header="ri",
        comments="",
    )
    evaluations = [
        '[[evaluation]]\nmodel = "glass.seheult"\n[evaluation.inputs]\nsigma = 4e-5\n'
        f"control = {rng.normal(index, 4e-5, 3).round(5).tolist()}\n"
        f"recovered = {rng.normal(index, 4e-5, 2).round(5).tolist()}\n"
        'background = "glass.csv"\n'
        for index in rng.normal(1.5185, 0.003, count)
    ]
    (folder / "case.toml").write_text("".join(evaluations))
    return folder / "case.toml"


def seconds(work, repeats=3, clock=time.perf_counter):
    """The shortest of several runs of `work`."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def run(*command, cwd=None):
    """Run a whole process. Gives its seconds and its peak memory in MiB."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    # As for a user, templates that one run has compiled are kept for the next.
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    report = subprocess.run(launch, cwd=cwd, env=env, stdout=subprocess.PIPE, check=True).stdout
    time_taken, peak = map(float, report.split())
    return time_taken, peak / (2**20 if sys.platform == "darwin" else 2**10)


def duration(time_taken):
    return f"{time_taken:.3g} s" if time_taken >= 0.1 else f"{time_taken * 1000:.3g} ms"


def row(*cells):
    """Print one row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def speedup(work, ours, peer, theirs, target, aim=None):
    """Print how many times faster than a peer, beside the target."""
    ratio = theirs / ours
    verdict = "met" if ratio >= target else "MISSED"
    goal = f"{target:g}x" + (f" (aim {aim:g}x)" if aim else "")
    row(work, duration(ours), f"{peer} {duration(theirs)}", f"{ratio:.1f}x", goal, verdict)


def share_of(work, ours, peer, theirs, target, aim=None):
    """Print the time as a share of a peer's, beside the most that it may be."""
    ratio = ours / theirs
    verdict = "met" if ratio <= target else "MISSED"
    goal = f"at most {target:g}" + (f" (aim {aim:g})" if aim else "")
    row(work, duration(ours), f"{peer} {duration(theirs)}", f"{ratio:.2f}", goal, verdict)
