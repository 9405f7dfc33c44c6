"""A validation as plain data: what `evidence validate --json` prints, and a record holds."""

from collections.abc import Mapping
from math import inf, nan
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

from attrs import fields_dict

from evidence_core.document.figures import Canvas, canvas_of
from evidence_core.json_values import plain
from evidence_core.results import Result
from evidence_core.validation.calibration.calibrator import StoredCalibrator
from evidence_core.validation.criteria import Judgement
from evidence_core.validation.metrics.hull import Vertex
from evidence_core.validation.metrics.measures import Measures
from evidence_core.validation.metrics.roc import StoredThreshold
from evidence_core.validation.plots import draw_vertices
from evidence_core.validation.stored import Finite, parsed, require

if TYPE_CHECKING:
    import pandas as pd

Interval = list[float] | None


class Design(TypedDict):
    """How a validation was run. `sources` is None where rows were taken as independent."""

    positives: int
    negatives: int
    sources: int | None
    paired: bool
    resamples: int
    seed: int
    folds: int | None


class DataIdentity(TypedDict):
    """Which data a validation used."""

    name: str
    sha256: str
    rows: int


class Columns(TypedDict):
    values: str
    label: str
    sources: list[str]


class Comparison(TypedDict):
    """DeLong's paired test against another column."""

    column: str
    auc: float
    auc_ci: list[float | None]
    z: float
    p_value: float


class Summary(TypedDict):
    """Beside a null measure or interval stands `<measure>_reason`. A model may add its own keys."""

    format_version: Literal[1]
    auc: float
    auc_ci: Interval
    cllr: float | None
    cllr_ci: Interval
    cllr_min: float
    cllr_min_ci: Interval
    calibration_loss: float | None
    calibration_loss_ci: Interval
    equal_error_rate: float
    equal_error_rate_ci: Interval
    misleading_first: float
    misleading_first_ci: Interval
    misleading_second: float
    misleading_second_ci: Interval
    auc_standard_error: float | None
    elub: list[Finite]
    beyond_elub: float
    threshold: StoredThreshold
    hull: list[Vertex]
    calibrator: StoredCalibrator | None
    design: Design
    data: list[DataIdentity]
    criteria: list[Judgement]
    passed: bool | None
    notes: list[str]
    columns: NotRequired[Columns]
    comparison: NotRequired[Comparison]


class ValidationSummary(Result[Summary]):
    """A `Summary` that shows itself in a notebook."""

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "ValidationSummary":
        """Stored data, checked against `Summary`. It keeps the keys that a model added."""
        bounds = parsed(plain(stored), Summary, "validation summary")["elub"]
        require(len(bounds) == 2, "validation summary", "it does not have two bounds")
        return cls(stored)

    def __repr__(self) -> str:
        summary = self.content
        rows = summary["design"]["positives"] + summary["design"]["negatives"]
        cllr = "infinite" if summary["cllr"] is None else f"{summary['cllr']:.3g}"
        return (
            f"<Validation of {rows:,} rows: Cllr {cllr}, AUC {summary['auc']:.4g}, misleading "
            f"{summary['misleading_first']:.2%} and {summary['misleading_second']:.2%}>"
        )

    def to_frame(self) -> "pd.DataFrame":
        """A row a measure, with the ends of its 95% interval."""
        import pandas as pd

        rows = {
            name: [inf if self[name] is None else self[name], *(self[f"{name}_ci"] or [nan, nan])]
            for name in fields_dict(Measures)
        }
        return pd.DataFrame(rows, index=["value", "low", "high"]).T.rename_axis("measure")

    def plot(self) -> Canvas:
        """The ROC convex hull, which is all that a summary holds of the data."""
        return canvas_of(lambda on: draw_vertices(on.subplots(), self.content["hull"]), (3.4, 3.2))
