"""The outcome of checking a record or a report."""

from collections.abc import Iterable
from typing import Any, Literal

import attrs

MAX_NAMED = 12

Status = Literal["verified", "differs", "changed", "partly checked"]


@attrs.frozen(kw_only=True)
class Verification:
    """Each field holds sentences.

    `differences` show an edit or other files. `changes` are results that today's software gives
    otherwise than an earlier one did. `unchecked` is what could not be compared, and `notes` count
    neither way.
    """

    agreements: tuple[str, ...] = ()
    differences: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, found: Iterable[str], agreement: str = "") -> "Verification":
        """One check: the differences that it found, or else what it shows to agree."""
        named = first_few(found)
        return cls(differences=named, agreements=(agreement,) if agreement and not named else ())

    @property
    def status(self) -> Status:
        if self.differences:
            return "differs"
        return "changed" if self.changes else "partly checked" if self.unchecked else "verified"

    @property
    def verified(self) -> bool:
        """Whether everything was compared, and agrees."""
        return self.status == "verified"

    def __add__(self, other: "Verification") -> "Verification":
        names = attrs.fields_dict(Verification)
        return Verification(**{name: getattr(self, name) + getattr(other, name) for name in names})

    def to_dict(self) -> dict[str, Any]:
        return {"verified": self.verified, "status": self.status, **attrs.asdict(self)}


def first_few(sentences: Iterable[str]) -> tuple[str, ...]:
    found = list(dict.fromkeys(sentences))
    rest = len(found) - MAX_NAMED
    return (*found[:MAX_NAMED], *([f"and {rest:,} more of that kind"] if rest > 0 else []))
