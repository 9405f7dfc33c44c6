"""Validating a table of labels with scores or log10 LRs."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import frozen

from evidence_core.arrays import BoolArray, FloatArray
from evidence_core.document.figures import Canvas
from evidence_core.errors import InputError, listed, located
from evidence_core.files import sha256_of
from evidence_core.progress import Advance, stage
from evidence_core.results import html_summary
from evidence_core.tables import Table, TableSource, column_key, read_table
from evidence_core.validation.calibration.known_scores import DEFAULT_FOLDS
from evidence_core.validation.criteria import check_criteria
from evidence_core.validation.labelled_scores import MAX_SCORE, checked_labels
from evidence_core.validation.metrics.bootstrap import DEFAULT_RESAMPLES
from evidence_core.validation.metrics.delong import compare_aucs
from evidence_core.validation.metrics.entropy import MAX_LOG10_LR
from evidence_core.validation.metrics.roc import DEFAULT_MAX_FPR
from evidence_core.validation.result import Validation, validate_lrs, validate_scores
from evidence_core.validation.slips import SOME_COMPARED_WITH_THEMSELVES, at_the_top, slips
from evidence_core.validation.sources import Sources
from evidence_core.validation.summary import Comparison, DataIdentity, ValidationSummary

if TYPE_CHECKING:
    import pandas as pd

_AMBIGUOUS_BASE = re.compile(r"llrs?|log\W?(lrs?|likelihoodratios?)\W?")
_SOURCE_COLUMN = re.compile(r"source\.?[ab12]?")


@frozen(eq=False, repr=False)
class TableValidation:
    """A table's validation, with the summary that `evidence validate --json` prints."""

    validation: Validation
    summary: ValidationSummary

    def __repr__(self) -> str:
        return repr(self.summary)

    _repr_html_ = html_summary

    def to_frame(self) -> "pd.DataFrame":
        return self.summary.to_frame()

    def plot(self) -> Canvas:
        return self.validation.plot()


def identify(source: TableSource, table: Table) -> DataIdentity:
    """A file's name and hash. A table that came from no file is hashed by its cells."""
    if isinstance(source, str | os.PathLike):
        return DataIdentity(name=Path(source).name, sha256=sha256_of(source), rows=len(table))
    digest = hashlib.sha256()
    for name, cells in table.columns.items():
        digest.update(repr(name).encode())
        numeric = cells.dtype.is_numeric()
        digest.update(
            cells.to_numpy().astype("<f8").tobytes() if numeric else repr(cells.to_list()).encode()
        )
    return DataIdentity(name=table.source, sha256=digest.hexdigest(), rows=len(table))


def _labels(table: Table, name: str) -> BoolArray:
    if str(table.take(np.arange(1)).text(name)[0]).lower() in ("true", "false"):
        words = np.strings.lower(table.text(name).astype(np.dtypes.StringDType()))
        truth, falsehood = words == "true", words == "false"
    else:
        numbers = table.numbers(name)
        truth, falsehood = numbers == 1, numbers == 0
    cause = "is not a label: write 1 where the first proposition is true, and 0 where the second is"
    table.refuse(~(truth | falsehood), name, cause)
    with located(table.source):
        return checked_labels(truth)


def _value_column(table: Table, score: str | None, log10_lr: str | None) -> tuple[str, bool]:
    """The column to validate, and whether it holds scores."""
    if score is not None and log10_lr is not None:
        raise InputError("name a column of scores or one of log10 LRs, not both")
    if score is not None:
        return score, True
    if log10_lr is not None:
        return log10_lr, False
    for name in ("log10_lr", "score"):
        if name in table:
            return name, name == "score"
    for name in table.names:
        if _AMBIGUOUS_BASE.fullmatch(column_key(name)):
            raise InputError(
                f"{table.source}: column {name!r} is ambiguous, as it does not give the base of "
                "its logarithm; if that is 10, rename it log10_lr; if it is e, first divide it "
                "by 2.302585"
            )
    raise InputError(
        f"{table.source}: there is no column log10_lr or score among {listed(table.names)}; "
        "name one with --log10-lr or --score"
    )


def _values(table: Table, name: str, are_scores: bool) -> FloatArray:
    values = table.numbers(name, infinite=not are_scores)
    limit = MAX_SCORE if are_scores else MAX_LOG10_LR
    too_large = np.isfinite(values) & (np.abs(values) > limit)
    table.refuse(too_large, name, f"is beyond the limit of {limit:g}; take its logarithm")
    return values


def _source_columns(table: Table, given: str | Sequence[str]) -> tuple[list[str], list[str]]:
    """The columns of sources, and a warning if they were picked from headers that leave doubt."""
    found = [name for name in table.names if _SOURCE_COLUMN.fullmatch(column_key(name))]
    usual = ["source"] if len(found) > 2 and "source" in table else found
    if len(names := [given] if isinstance(given, str) else list(given) or usual) > 2:
        raise InputError("name one column of sources, or two where each row compares two sources")
    doubt = (
        f"The headers ({listed(found)}) leave in doubt which columns hold the sources. Name their "
        "one or two columns, with --source or in a case's `sources`."
    )
    is_clear = given or len(found) in (0, 2) or list(map(column_key, found)) == ["source"]
    return [table.header(name) for name in names], [] if is_clear else [doubt]


def _comparison(
    table: Table, name: str, scores: FloatArray, truth: BoolArray, sources: Sources
) -> Comparison:
    other = table.numbers(name, infinite=True)
    with located(table.source):
        if sources.shared:
            raise InputError("DeLong's paired test needs independent rows, but these share sources")
        result = compare_aucs(scores, other, truth)
    return {
        "column": table.header(name),
        "auc": result.second.value,
        "auc_ci": [result.second.low, result.second.high],
        "z": result.z,
        "p_value": result.p_value,
    }


def validate(
    data: TableSource,
    *,
    source: str | Sequence[str] = (),
    label: str = "label",
    score: str | None = None,
    log10_lr: str | None = None,
    compare: str | None = None,
    method: str | None = None,
    folds: int = DEFAULT_FOLDS,
    max_fpr: float = DEFAULT_MAX_FPR,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    criteria: Mapping[str, float] | None = None,
    strict: bool = False,
    advance: Advance | None = None,
) -> TableValidation:
    """Validate a file or DataFrame, as `evidence validate` does.

    `source`, `label`, `score`, `log10_lr` and `compare` name columns. By default a `log10_lr`
    column is measured as it is; failing that, a `score` column is calibrated under
    cross-validation. Sources are in `source`, or in `source_a` and `source_b`, unless others are
    named. A table that shows a slip in its making gets a warning, or with `strict` is refused.
    """
    check_criteria(criteria or {})
    table = read_table(data, expected=[label, score or "score", log10_lr or "log10_lr"])
    column, are_scores = _value_column(table, score, log10_lr)
    if method is not None and not are_scores:
        raise InputError(
            f"{table.source}: column {column!r} holds LRs, which are measured as they are; "
            f"to calibrate them by a method, read them as scores with --score {column}"
        )
    values, truth = _values(table, column, are_scores), _labels(table, label)
    source_columns, notes = _source_columns(table, source)
    names = np.column_stack(list(map(table.labels, source_columns))) if source_columns else None
    sources = Sources.of(names, len(table))
    comparison = None if compare is None else _comparison(table, compare, values, truth, sources)
    # LRs are often held at a bound, which many rows then share.
    are_free = are_scores and column_key(column) != "log10lr"
    top = at_the_top(values, truth, sources) if are_free else np.zeros_like(truth)
    used = [
        name for name in (column, label, compare, "score", "log10_lr") if name and name in table
    ]
    notes += slips(table, list(map(table.header, used)), truth, sources, top)
    if strict and notes:
        raise InputError(f"{table.source}: {notes[0]}")
    if top.any() and not top[truth].all():
        notes.append(SOME_COMPARED_WITH_THEMSELVES)

    options: dict[str, Any] = {"max_fpr": max_fpr, "resamples": resamples, "seed": seed}
    options["advance"] = stage(advance, 0.2, 1)
    with located(table.source):
        if are_scores:
            options |= {"method": method or "hull", "folds": folds}
            result = validate_scores(values, truth, sources, **options)
        else:
            result = validate_lrs(values, truth, sources, **options)
    summary = result.summary([identify(data, table)], notes, criteria)
    summary.content["columns"] = {
        "values": table.header(column),
        "label": table.header(label),
        "sources": source_columns,
    }
    if comparison:
        summary.content["comparison"] = comparison
    return TableValidation(result, summary)
