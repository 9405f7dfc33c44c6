"""Where a recorded evaluation and its recomputation differ."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from evidence_core.brittleness.verdict import REACH
from evidence_core.record.results_in_words import result_in_words
from evidence_core.record.verification import first_few
from evidence_core.results.evaluation import RecordedEvaluation

#: Numbers agree within this share of their size, or within this much of zero.
RESULT_TOLERANCE = (1e-6, 1e-9)
#: The audit counts draws and searches, so rounding on another machine moves it further.
AUDIT_TOLERANCE = (1e-3, 1e-3)
#: On a rough cliff, rounding has moved a distance by up to 13%. It does not explain this factor.
SEARCH_FACTOR = 2
#: The case's own figures are read and not computed, so they agree to their last digit.
INPUT_TOLERANCE = (1e-14, 0.0)

_TOLERANCES = {"audit": AUDIT_TOLERANCE, "inputs": INPUT_TOLERANCE}
_ABSENT = object()
# The audit's figures that a report's first pages rest on.
_OF_THE_AUDIT = ("distance_to_flip", "flip_probability", "withheld_probability")

Place = tuple[str | int, ...]


def differences(
    recorded: Any, recomputed: Any, source: str = "recomputing gives", exact: bool = False
) -> Iterator[str]:
    """A sentence for each value that does not agree."""
    for place, old, new in _leaves(recorded, recomputed):
        if not (old == new if exact else _agree(old, new, place) or _found_again(old, new, place)):
            yield f"{_name(place)} is recorded as {_shown(old)}, but {source} {_shown(new)}"


def unconfirmed(recorded: RecordedEvaluation, recomputed: RecordedEvaluation) -> Iterator[str]:
    """Where the audit's plotted data and cliffs differ, as they may on another machine."""
    leaves = _leaves(recorded["audit"], recomputed["audit"], ("audit",), whole=True)
    found = [(place, old, new) for place, old, new in leaves if not _agree(old, new, place)]
    if found:
        cause = "they are not those found today, which another machine can explain"
        yield f"the audit's pictures and cliffs, as {cause}"
    for place, old, new in found:
        # A report's first pages print the sentences, which may quote a cliff.
        if place[1] == "sentences" or _is_distance(place[-1]):
            yield f"{_name(place)}, recorded as {_shown(old)}; today's search gives {_shown(new)}"


def changed_figures(
    then: RecordedEvaluation, now: RecordedEvaluation
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What other software changes: the figures that a conclusion rests on, and lesser ones."""
    changes = []
    old, new = then["log10_lr"], now["log10_lr"]
    same_words = (then["stated"], then["supports"]) == (now["stated"], now["supports"])
    if not (same_words and _agree(old, new, ("log10_lr",))):
        figures = f" (log10 LR {old:.6g}, today {new:.6g})" if old and new else ""
        reason = f": {now['withheld']}" if now["withheld"] else figures
        changes.append(f"it reported {result_in_words(then)}; today {result_in_words(now)}{reason}")
    before, after = then["audit"]["verdict"], now["audit"]["verdict"]
    lesser: list[str] = []
    if before != after:
        # Nobody was misled by a warning that proves too careful.
        verdict = f"the audit's verdict was {before}; today it is {after}"
        (lesser if after == "robust" else changes).append(verdict)
    changes += _moved(_given(then), _given(now))
    return first_few(changes), first_few([*lesser, *_moved(_derived(then), _derived(now))])


def _given(evaluation: RecordedEvaluation) -> dict[str, Any]:
    inputs = {name: i["value"] for name, i in evaluation["inputs"].items() if not i["default"]}
    return {"opinion": evaluation["opinion"], "inputs": inputs}


def _derived(evaluation: RecordedEvaluation) -> dict[str, Any]:
    scope: Mapping[str, Any] = evaluation["audit"]["combined"]
    validation = (evaluation["validation"] or {}).items()
    return {
        "audit": {key: scope[key] for key in _OF_THE_AUDIT},
        "validation": {key: value for key, value in validation if isinstance(value, float)},
        "terms": evaluation["terms"],
        "quantities": evaluation["quantities"],
    }


def _moved(then: Any, now: Any) -> Iterator[str]:
    """Only numbers that both have are compared, as versions differ in their keys and words."""
    for place, old, new in _leaves(then, now):
        if {type(old), type(new)} <= {int, float} and not _agree(old, new, place):
            yield f"{_name(place)} was {old:.9g}; today it is {new:.9g}"


def _leaves(
    old: Any, new: Any, place: Place = (), whole: bool = False
) -> Iterator[tuple[Place, Any, Any]]:
    if not whole and _is_skipped(place):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**new, **old}:
            yield from _leaves(old.get(key, _ABSENT), new.get(key, _ABSENT), (*place, key), whole)
    elif isinstance(old, list) and isinstance(new, list):
        yield (*place, "length"), len(old), len(new)
        for index, pair in enumerate(zip(old, new, strict=False)):
            yield from _leaves(*pair, (*place, index), whole)
    else:
        yield place, old, new


def _is_skipped(place: Place) -> bool:
    match place:
        # A changed file is named on its own, and so is other software.
        case ("files", _, "sha256") | ("method", "origin"):
            return True
        case ("audit", "figures"):
            return True
        # Rounding can lead the search to another point of a rough cliff, or to another cliff.
        case ("audit", _, "cliffs", _, key):
            return key != "distance"
        case ("audit", "measurement" | "assumptions" | "combined", key):
            return _is_distance(key) and str(key).endswith("_reason")
    return False


def _is_distance(key: str | int) -> bool:
    return str(key).startswith("distance_to_")


def _found_again(recorded: Any, recomputed: Any, place: Place) -> bool:
    """Whether two searches could give these distances. A cliff not found is out of reach."""
    if place[:1] != ("audit",) or not (_is_distance(place[-1]) or place[2:3] == ("cliffs",)):
        return False
    pair: list[Any] = [
        REACH if each is None else each.get("distance") if isinstance(each, dict) else each
        for each in (recorded, recomputed)
    ]
    return all(type(each) is float for each in pair) and max(pair) <= SEARCH_FACTOR * min(pair)


def _agree(recorded: Any, recomputed: Any, place: Place) -> bool:
    if type(recomputed) is float and type(recorded) in (int, float):
        relative, absolute = _TOLERANCES.get(str(place[0]), RESULT_TOLERANCE)
        return math.isclose(recorded, recomputed, rel_tol=relative, abs_tol=absolute)
    return type(recorded) is type(recomputed) and bool(recorded == recomputed)


def _name(place: Place) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in place)[1:] or "it"


def _shown(value: Any) -> str:
    text = "nothing" if value is _ABSENT else "null" if value is None else repr(value)
    return text if len(text) <= 400 else text[:400] + "..."
