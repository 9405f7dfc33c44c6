"""What a training run will take, and the refusal of one that cannot fit."""

import math
import shutil
from pathlib import Path

import attrs
from numpy.typing import ArrayLike

from evidence_core import InputError, PathLike, explained

from .parallel import thread_count
from .training import Learner, checked_data

# A container's memory limit, which the machine's own figure does not show (cgroups 2, then 1).
CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


@attrs.frozen
class Cost:
    """An estimate. Memory is what training adds to what the process already holds.

    `shared_seconds` is the part of the time that is the same for any number of members.
    """

    seconds: float
    memory_bytes: int
    disk_bytes: int
    shared_seconds: float = 0.0

    def __str__(self) -> str:
        return (
            f"about {_duration(self.seconds)}, {_amount(self.memory_bytes)} of memory "
            f"and {_amount(self.disk_bytes)} of disk"
        )


def estimate_cost(
    learner: Learner,
    features: ArrayLike,
    labels: ArrayLike,
    *,
    members: int = 100,
    size: int | None = None,
    jobs: int | None = None,
) -> Cost:
    """The cost of `train_members` on this machine, scaled up from a short pilot run."""
    from threadpoolctl import threadpool_limits

    table, draws = checked_data(features, labels, members, size, seed=0)
    threads = thread_count(jobs)
    with threadpool_limits(1, user_api="blas"):
        each = learner.pilot(table, draws, members)
    threads = min(threads, each.tasks or members)
    cores = min(threads, thread_count(None))
    stored = each.shared_bytes + members * each.stored_bytes
    return Cost(
        seconds=float(each.shared_seconds / cores + math.ceil(members / cores) * each.seconds),
        # While the members are joined into single arrays, they are held twice.
        memory_bytes=round(
            2 * stored + members * each.unstored_bytes + threads * each.working_bytes
        ),
        disk_bytes=round(stored),
        shared_seconds=each.shared_seconds / cores,
    )


def require_room(cost: Cost, folder: PathLike | None = None) -> None:
    """Refuse a run that needs more memory, or more of `folder`'s disk, than is free."""
    memory = free_memory()
    if cost.memory_bytes > memory:
        raise InputError(
            f"training needs about {_amount(cost.memory_bytes)} of memory, and {_amount(memory)} "
            "is free; use fewer members, trees or jobs, or a smaller size"
        )
    if folder is None:
        return
    with explained(folder, "written"):
        path = Path(folder).absolute()
        disk = shutil.disk_usage(next(part for part in (path, *path.parents) if part.exists())).free
    if cost.disk_bytes > disk:
        raise InputError(
            f"{folder}: the ensemble needs about {_amount(cost.disk_bytes)} of disk, and "
            f"{_amount(disk)} is free; use fewer members or trees, or a smaller size"
        )


def free_memory() -> int:
    import psutil

    limits = [file.read_text().strip() for file in CONTAINER_LIMITS if file.is_file()]
    held = psutil.Process().memory_info().rss
    left = [max(int(limit) - held, 0) for limit in limits if limit.isdigit()]
    return int(min([psutil.virtual_memory().available, *left]))


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:,.0f} {unit}"
    return "1 second"


def _amount(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6)} MB"
