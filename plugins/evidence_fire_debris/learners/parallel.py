"""Running tasks through joblib, on threads or on an existing Dask cluster."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np

from evidence_core import Advance, InputError

from .arrays import require_whole

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_JOBS = 4096
CONNECT_SECONDS = 10
REPORT_SECONDS = 0.2
STEPS_A_TASK = 1000


def thread_count(jobs: int | None) -> int:
    """The threads to use: all cores unless `jobs` says otherwise."""
    if jobs is None:
        from joblib import cpu_count

        return int(cpu_count())
    require_whole("jobs", jobs, 1, MAX_JOBS)
    return int(jobs)


def on_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int | None
) -> Iterator[Result]:
    """The result of each task, in order, as it becomes ready."""
    threads = min(thread_count(jobs), len(tasks))
    if threads <= 1:
        return map(work, tasks)
    from joblib import Parallel, delayed

    parallel = Parallel(n_jobs=threads, backend="threading", return_as="generator")
    results: Iterator[Result] = parallel(delayed(work)(task) for task in tasks)
    return results


def followed_on_threads(
    work: Callable[[Task, Advance], Result],
    tasks: Sequence[Task],
    jobs: int | None,
    advance: Advance,
) -> list[Result]:
    """As `on_threads`, for long tasks that tell their own progress.

    `advance` is called in this thread. Once anything here raises, Ctrl-C included, the running
    tasks stop as they next tell their progress.
    """
    from multiprocessing import TimeoutError as NotReadyError
    from multiprocessing.pool import ThreadPool  # joblib's own, but its wait can time out.

    shares, ended = np.zeros(len(tasks)), threading.Event()

    def run(place: int) -> Result:
        def told(done: int, total: int) -> None:
            if ended.is_set():
                raise CancelledError
            shares[place] = done / total

        return work(tasks[place], told)

    results: list[Result] = []
    with ThreadPool(min(thread_count(jobs), len(tasks))) as pool:
        try:
            coming = pool.imap(run, range(len(tasks)))
            while len(results) < len(tasks):
                with suppress(NotReadyError):
                    results.append(coming.next(REPORT_SECONDS))
                    shares[len(results) - 1] = 1
                advance(int(STEPS_A_TASK * shares.sum()), STEPS_A_TASK * len(tasks))
        finally:
            ended.set()
    return results


@contextmanager
def cluster_at(scheduler: str) -> Iterator[Any]:
    """A client of the Dask cluster, once its workers are known to be fit for the work."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'evidence-core[dask]'") from error
    if not scheduler.strip():  # Given no address, Dask would start a cluster of its own.
        raise InputError("--scheduler needs the address of a Dask scheduler")
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        _require_same_learners(client, scheduler)
        yield client


def on_cluster(
    work: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task], client: Any
) -> Iterator[Result]:
    """As `on_threads`, on a cluster's workers. Each is sent `shared` once."""
    from joblib import Parallel, delayed, parallel_config

    with parallel_config(backend="dask", client=client, scatter=[shared]):
        parallel = Parallel(n_jobs=-1, batch_size=1, return_as="generator")
        yield from parallel(delayed(work)(shared, task) for task in tasks)


def _require_same_learners(client: Any, scheduler: str) -> None:
    """Workers with other versions would train other members from the same seed, or none."""

    def versions() -> dict[str, str | None]:  # Nested, so that it runs without this package.
        from importlib.metadata import distributions

        packages = "evidence-core", "numpy", "scikit-learn"
        return {p: next((each.version for each in distributions(name=p)), None) for p in packages}

    workers = client.run(versions)
    if not workers:
        raise InputError(f"the Dask cluster at {scheduler} has no workers")
    for package, needed in versions().items():
        for address, found in workers.items():
            if found[package] != needed:
                raise InputError(
                    f"the Dask worker at {address} needs {package} {needed}, "
                    f"and has {found[package] or 'none'}"
                )
