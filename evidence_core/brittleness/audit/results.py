"""An audit's result as Python users get it: its JSON, with a table and figures."""

from typing import TYPE_CHECKING

from evidence_core.brittleness.audit.report import drawings
from evidence_core.brittleness.audit.scopes import SCOPES
from evidence_core.document.figures import Canvas, canvas_of
from evidence_core.errors import unknown
from evidence_core.results import Result
from evidence_core.results.audit import AuditContent, ScopeContent
from evidence_core.results.evaluation import RecordedEvaluation

if TYPE_CHECKING:
    import pandas as pd


class Audit(Result[AuditContent]):
    """One evaluation's audit. Its keys are those of `AuditContent`."""

    def to_frame(self) -> "pd.DataFrame":
        """A row for each scope, with its verdict, shares of draws and distances."""
        from pandas import DataFrame

        keys = [k for k in ScopeContent.__annotations__ if "probability" in k or "distance" in k]
        scopes = [*SCOPES, "reference"]
        return DataFrame([self[scope] for scope in scopes], scopes, ["verdict", *keys])

    def plot(self, name: str | None = None) -> Canvas:
        """One of the report's figures, by default the first, as a matplotlib figure."""
        drawable = drawings(self.content)
        if (name := name or next(iter(drawable), "histogram")) not in drawable:
            raise unknown("figure of this audit", name, drawable)
        return canvas_of(*drawable[name])

    def __repr__(self) -> str:
        return f"<Audit: {self['verdict']}, from {self['draws']:,} draws>"


class AuditedEvaluation(Result[RecordedEvaluation]):
    """An evaluation's JSON, with its audit under the key `audit`."""

    def to_frame(self) -> "pd.DataFrame":
        """The audit's table."""
        return Audit(self["audit"]).to_frame()

    def plot(self, name: str | None = None) -> Canvas:
        """One of the audit's figures."""
        return Audit(self["audit"]).plot(name)

    def __repr__(self) -> str:
        result = "no LR" if self["log10_lr"] is None else f"log10 LR {self['log10_lr']:.3f}"
        return f"<Evaluation {self['model']}: {result}, {self['audit']['verdict']}>"
