"""The keys of an evaluation's JSON, as `evidence evaluate` prints it and a record holds it."""

from typing import Any, NotRequired, TypedDict

from evidence_core.results.audit import AuditContent


class HashedFile(TypedDict):
    path: str
    sha256: str


class MethodContent(TypedDict):
    """What a model says of itself. `origin` names its plugin, distribution and their version."""

    title: str
    version: str
    formula: str
    equations: NotRequired[list[str]]
    notation: NotRequired[dict[str, list[str]]]
    references: list[str]
    assumptions: list[str]
    limits: list[str]
    departure: str
    origin: dict[str, str] | None


class InputContent(TypedDict):
    """One input as it was used. `value` is None where a file's hash stands for it."""

    role: str
    meaning: str
    unit: str
    value: Any
    default: bool
    read_from: list[dict[str, Any]]
    source: str | None


class CaseWording(TypedDict):
    """The examiner's own words, where the case gives them."""

    title: str | None
    prosecution: str | None
    defence: str | None
    conclusion: str | None


class LeftOut(TypedDict):
    """The rows of a table that no input took. Each of `rows` starts with its number."""

    file: str
    count: int
    row_numbers: str
    header: list[str]
    rows: list[list[str]]


class RecordedEvaluation(TypedDict):
    """All that a report prints of one evaluation. `details` and `terms` are the model's own."""

    model: str
    log10_lr: float | None
    raw_log10_lr: float | None
    withheld: str | None
    excluded: NotRequired[str | None]
    bounded: bool
    verbal: str | None
    supports: str | None
    stated: str | None
    statement: str
    opinion: dict[str, float] | None
    opinion_statement: str | None
    notes: list[str]
    marks: list[str]
    level: str
    propositions: dict[str, str]
    case_wording: CaseWording
    method: MethodContent
    scale: dict[str, Any]
    inputs: dict[str, InputContent]
    files: list[HashedFile]
    left_out: list[LeftOut]
    quantities: dict[str, Any]
    terms: dict[str, Any]
    details: dict[str, Any]
    validation: dict[str, Any] | None
    defence_of: NotRequired[int]
    meanings: NotRequired[dict[str, str]]
    audit: NotRequired[AuditContent]
