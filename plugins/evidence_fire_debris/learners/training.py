"""Training an ensemble's members, and getting them back from their arrays."""

from collections.abc import Callable
from contextlib import nullcontext

from numpy.typing import ArrayLike

from evidence_core import Advance, FloatArray, InputError, stage

from .arrays import Arrays, checked_features, require_sound, require_whole
from .classifier import Classifier
from .draws import Draws
from .forest import Forest
from .forest_members import ForestMembers
from .lda import Lda, LdaMembers
from .members import Members, Trainer
from .parallel import cluster_at, followed_on_threads, on_cluster, thread_count
from .svm import Svm, search_grid
from .svm_members import SvmMembers

Learner = Lda | Forest | Svm | Classifier

MAX_MEMBERS = 10_000

_LOADERS: dict[str, Callable[[Arrays, int], Members]] = {
    Lda.name: LdaMembers.from_arrays,
    Forest.name: ForestMembers.from_arrays,
    Svm.name: SvmMembers.from_arrays,
}


def checked_data(
    features: ArrayLike, labels: ArrayLike, members: int, size: int | None, seed: int
) -> tuple[FloatArray, Draws]:
    require_whole("members", members, 1, MAX_MEMBERS)
    table, draws = checked_features(features), Draws(labels, size, seed)
    if len(table) != len(draws.labels):
        raise InputError(f"there are {len(table)} rows of features but {len(draws.labels)} labels")
    return table, draws


def train_members(
    learner: Learner,
    features: ArrayLike,
    labels: ArrayLike,
    *,
    members: int = 100,
    size: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    advance: Advance | None = None,
) -> Members:
    """Train each member on its own class-balanced bootstrap of `size` rows.

    Members are trained on `jobs` threads, or on the Dask cluster at `scheduler`; the seed alone
    fixes the result. `advance` is called in this thread.
    """
    from threadpoolctl import threadpool_limits

    table, draws = checked_data(features, labels, members, size, seed)
    cluster = nullcontext() if scheduler is None else cluster_at(scheduler)
    # Members are the parallel work. BLAS's own threads would compete, and may change rounding.
    with cluster as client, threadpool_limits(1, user_api="blas"):
        if isinstance(learner, Svm) and learner.search:
            learner = search_grid(table, draws, jobs, stage(advance, 0, 0.5))
            advance = stage(advance, 0.5)
        trainer: Trainer = learner.trainer(table, draws)
        threads = thread_count(jobs) if client is None else sum(client.nthreads().values())
        batch = trainer.batch(members, threads)
        tasks = [range(members)[first : first + batch] for first in range(0, members, batch)]
        if client is None:
            fitted = followed_on_threads(trainer.fit, tasks, jobs, stage(advance))
        else:
            fitted = []
            for result in on_cluster(type(trainer).fit, trainer, tasks, client):
                fitted.append(result)
                stage(advance)(len(fitted), len(tasks))
    return trainer.assemble(fitted)


def load_members(name: str, arrays: Arrays, n_features: int) -> Members:
    """The members whose `arrays()` these are. They may be read-only maps of a file."""
    require_sound(name in _LOADERS, f"there is no learner named {name!r}")
    return _LOADERS[name](arrays, n_features)
