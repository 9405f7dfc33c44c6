"""Evaluating and auditing a case into its record."""

import datetime
import operator
import platform
import re
from collections.abc import Callable
from functools import cache, partial
from importlib import metadata
from typing import Any

import attrs

from evidence_core.brittleness.audit.content import audit_content, audit_parts, content_of_parts
from evidence_core.brittleness.audit.tasks import AuditTask, early_help, fills_the_cores
from evidence_core.casework.cases import CaseSource, load_case
from evidence_core.casework.evaluation import Evaluation, evaluate_requests
from evidence_core.cores import map_on_cores
from evidence_core.files import PathLike, assumed_encodings, sha256_of, text_encoding
from evidence_core.json_values import plain
from evidence_core.laboratory import Laboratory
from evidence_core.progress import Advance
from evidence_core.record.amendments import amendment, superseded_record
from evidence_core.record.file_names import case_without_folders, recorded_names, renamed
from evidence_core.record.sealed import Record, seal
from evidence_core.record.storing import restored_case, stored_case, stored_laboratory
from evidence_core.results.audit import AuditContent
from evidence_core.results.evaluation import RecordedEvaluation

DISTRIBUTION = "evidence-core"


def make_record(
    case: CaseSource,
    laboratory: Laboratory | None = None,
    *,
    seed: int = 0,
    draws: int | None = None,
    date: datetime.date | None = None,
    kept_in: PathLike | None = None,
    jobs: int | None = None,
    advance: Advance | None = None,
    meanwhile: Callable[[list[Evaluation]], object] | None = None,
) -> Record:
    """Evaluate and audit every evaluation of a case.

    The record names files and never folders, so it can be kept anywhere: `kept_in` has no effect.
    `meanwhile` may get the evaluations while another core starts on their audits.
    """
    laboratory = laboratory or Laboratory()
    with text_encoding(laboratory.encoding), assumed_encodings() as assumed:
        case = load_case(case)
        content, earlier = stored_case(case), superseded_record(case)
        # The results come from the stored case, as they will when they are verified.
        stored = restored_case(content, case.folder).requests
        pairs = zip(stored, case.requests, strict=True)
        requests = [attrs.evolve(request, place=given.place) for request, given in pairs]
        with early_help(requests, laboratory, jobs):
            evaluated = evaluate_requests(requests, laboratory)
            tasks = [AuditTask.of(each, seed, draws) for each in evaluated]
            evaluations = _audited(tasks, meanwhile, jobs, advance)
    names = recorded_names([file for each in evaluations for file in each["files"]])
    paths = {str(case.folder / typed): name for typed, name in names.items()}
    evaluations = renamed(evaluations, paths | names)
    content = case_without_folders(content, names, earlier and earlier[0])
    files = {file["path"]: file for each in evaluations for file in each["files"]}
    record = seal(
        {
            "created": (date or datetime.date.today()).isoformat(),
            "software": software_versions(evaluations),
            "case": {
                "file": case.path and {"path": case.path.name, "sha256": sha256_of(case.path)},
                "details": plain(restored_case(content, case.folder).details),
                "content": content,
            },
            "files": list(files.values()),
            "laboratory": stored_laboratory(laboratory),
            "seed": seed,
            "draws": draws,
            "evaluations": evaluations,
            "assumed_encoding": sorted(
                {*assumed, *case.assumed_encoding, *laboratory.assumed_encoding}
            ),
            "supersedes": None,
        }
    )
    if earlier:
        return seal({**record.content, "supersedes": amendment(*earlier, record)})
    return record


def _audited(
    tasks: list[AuditTask],
    meanwhile: Callable[[list[Evaluation]], object] | None,
    jobs: int | None,
    advance: Advance | None,
) -> list[RecordedEvaluation]:
    # A helper starts from the end, and the largest audit should not be the last to start.
    sizes = [sum(f.dimensions for f in task.evaluation.prepared.factors) for task in tasks]
    order = sorted(range(len(tasks)), key=sizes.__getitem__)
    evaluations = [task.evaluation for task in tasks]
    if fills_the_cores(tasks) or (len(tasks) == 1 and not meanwhile):
        return map_on_cores(recorded_evaluation, tasks, jobs=jobs, advance=advance)
    # The helper that takes the largest audit's longest part leaves its others to this process.
    largest = tasks[order[-1]]
    work: list[Callable[[Advance], Any]] = [
        *([lambda _: meanwhile(evaluations)] if meanwhile else []),
        *(partial(recorded_evaluation, tasks[index]) for index in order[:-1]),
        *(partial(audit_parts, largest, which) for which in (slice(-1), slice(-1, None))),
    ]
    steps = [100] * (len(work) - 2) + [30, 70]
    *whole, short, long = map_on_cores(operator.call, work, jobs=jobs, advance=advance, steps=steps)
    done = [*whole[bool(meanwhile) :], _recorded(largest, content_of_parts(largest, short + long))]
    by_index = dict(zip(order, done, strict=True))
    return [by_index[index] for index in range(len(tasks))]


def recorded_evaluation(task: AuditTask, advance: Advance) -> RecordedEvaluation:
    """One evaluation with its audit, as a record holds it."""
    return _recorded(task, audit_content(task, advance))


def _recorded(task: AuditTask, audit: AuditContent) -> RecordedEvaluation:
    meanings = {
        name: quantity.meaning + (f" ({quantity.unit})" if quantity.unit else "")
        for name, quantity in task.evaluation.model.declared_quantities.items()
    }
    return {
        **task.evaluation.to_dict(),
        "meanings": meanings,
        "audit": audit,
    }


def software_versions(evaluations: list[RecordedEvaluation]) -> dict[str, str]:
    """The versions of this package, the models' plugins, Python and the libraries in use."""
    origins = [each["method"]["origin"] for each in evaluations]
    plugins = [origin["distribution"] for origin in origins if origin and origin["distribution"]]
    versions = {name: _version(name) for name in [DISTRIBUTION, *plugins, *_libraries()]}
    present = {name: version for name, version in versions.items() if version}
    system = f"{platform.system()} {platform.machine()}"
    return {**present, "python": platform.python_version(), "system": system}


@cache
def _libraries() -> list[str]:
    required = [line for line in metadata.requires(DISTRIBUTION) or () if "extra ==" not in line]
    return [re.split(r"[^\w.-]", line)[0] for line in required]


@cache
def _version(name: str) -> str | None:
    try:
        package = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return None
    # `package.version` parses the whole description, which takes long for so many packages.
    found = re.search(r"(?m)^Version: *(\S+)", package.read_text("METADATA") or "")
    return found[1] if found else package.version
