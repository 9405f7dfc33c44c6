"""What a record keeps of an elemental case beside its LR: the pairs, the cautions and the rates."""

from typing import Any

import attrs
import numpy as np

from evidence_core import Outcome, Reduction
from evidence_core.document import text_from
from evidence_glass.elemental.fitting.background import Background
from evidence_glass.elemental.fitting.scope import pooled_spread
from evidence_glass.elemental.items import Glasses
from evidence_glass.elemental.matching.criteria import CaseCriterion
from evidence_glass.elemental.measurements import Measured
from evidence_glass.elemental.notes import caution, note
from evidence_glass.readings import readings_notes

Sides = tuple[Measured, Measured]


def describe_case(
    sides: Sides, compared: Outcome, background: Background, criterion: CaseCriterion
) -> Reduction:
    """The validation, the calibration and the differences are those of the strongest pair."""
    controls, groups = (side.items for side in sides)
    precision, system = background.precision, background.system
    i, j = np.indices((len(controls), len(groups))).reshape(2, -1)
    x, y = precision.glasses(controls).take(i), precision.glasses(groups).take(j)
    m, n = precision.counts(x), precision.counts(y)
    differences = (y.mean - x.mean) / np.sqrt(np.outer(1 / m + 1 / n, np.diag(precision.within)))
    withheld = sum(map(np.asarray, compared.withheld.values()), np.zeros(len(i))) > 0
    log10_lrs = np.asarray(compared.log10_lr)
    pairs = [
        {
            "control": str(controls.names[i[row]]),
            "recovered": str(groups.names[j[row]]),
            "log10_lr": None if withheld[row] else float(log10_lrs[row]),
            "standardised_differences": differences[row],
            "distinguishable": None if result["not_applied"] else bool(result["elements"]),
            **result,
        }
        for row, result in enumerate(criterion.results(controls, groups))
    ]
    best = int(log10_lrs.argmax())
    designs = list(map(system.design, m, n))
    calibration = system.calibration(designs[best])
    validation = system.validation(designs[best]) | {"notes": [note("cross-validation")]}
    caveats = []
    if len(pairs) > 1 and not withheld.any():
        caveats.append(caution("search", pairs=pairs))
    scores, closenesses = (np.asarray(compared.terms[f"log10_{k}"]) for k in ("score", "closeness"))
    if undecided := [
        pair
        for pair, design, *values in zip(pairs, designs, scores, closenesses, strict=True)
        if pair["log10_lr"] == 0 and system.calibration(design).in_gap(*values)
    ]:
        caveats.append(caution("gap", pairs=undecided, several=len(pairs) > 1))
    if disagreeing := [pair for pair in pairs if _disagrees(pair)]:
        caveats.append(caution("disagreement", pairs=disagreeing, several=len(pairs) > 1))
    if any(side.unassigned for side in sides):
        caveats.append(text_from("evidence_glass/caveats.jinja", note="unassigned"))
    notes = _notes(sides, background)
    if unlike := bool(np.asarray(compared.terms["unlikeness"])[best]):
        notes.insert(
            0, _unlike_note(x.take(np.array([best])), y.take(np.array([best])), background)
        )
    if len(pairs) > 1 and not unlike:
        validation["notes"].append(caution("rates of one pair"))
    return Reduction(
        details=background.describe()
        | {
            "controls": list(map(str, controls.names)),
            "groups": list(map(str, groups.names)),
            "pieces": len(set(sides[1].fragment_names.tolist())),
            "pairs": pairs,
            "strongest": best,
            "criterion": attrs.asdict(criterion.criterion),
            "logarithms": criterion.logarithms,
            "standardised_differences": differences[best],
            "lowest": background.scope.lowest,
            "highest": background.scope.highest,
            "calibrators": {
                "score": calibration.raw.to_json(),
                "closeness": calibration.closeness.to_json(),
            },
        },
        notes=notes,
        caveats=caveats,
        validation=None if unlike else validation,
        prosecution=caution("prosecution", controls=len(controls)) if len(pairs) > 1 else None,
        defence=caution("defence", controls=len(controls)) if len(pairs) > 1 else None,
    )


def _disagrees(pair: dict[str, Any]) -> bool:
    if pair["distinguishable"] is None or pair["log10_lr"] is None:
        return False
    return bool(pair["distinguishable"] == (pair["log10_lr"] >= 0))


def _notes(sides: Sides, background: Background) -> list[str]:
    """What was left out or averaged, and findings that are possible but more often a slip."""
    layout, scope, known = background.layout, background.scope, background.system.background
    items = [side.items for side in sides]
    averaged = any(each.readings.max() > 1 for each in items)
    notes = readings_notes([row for side in sides for row in side.rejected], averaged)
    notes += background.notes()
    rows = [[{row.tobytes() for row in own} for own in each.rows_by_item()] for each in items]
    if any(one <= other or other <= one for one in rows[0] for other in rows[1]):
        notes.append(note("identical"))
    means = np.concatenate([each.means for each in items])
    if (beyond := ((means < scope.lowest) | (means > scope.highest)).any(axis=0)).any():
        notes.append(note("beyond", names=np.array(layout.variables)[beyond].tolist()))
    if (replicates := sum(each.counts.max() for each in items)) > known.counts.max():
        notes.append(note("extrapolated", replicates=replicates, most=known.counts.max()))
    if in_both := [name for name in layout.unused(sides[0].table) if name in sides[1].table]:
        notes.append(note("unused", names=in_both))
    if all(each.counts.max() == 1 for each in items):
        notes.append(caution("precision unchecked"))
    if any(side.surfaces for side in sides):
        notes.append(caution("surface"))
    if background.system.method == "heavy-tailed":
        notes.append(caution("own method"))
    if background.identity:
        notes.append(caution("system", **background.identity))
    return notes


def _unlike_note(x: Glasses, y: Glasses, background: Background) -> str:
    precision, scope = background.precision, background.scope
    spread, freedom = pooled_spread(x, y)
    distance = np.minimum(scope.distance(x.mean), scope.distance(y.mean))
    ratio = (spread / precision.usual_spreads[1])[precision.unlikeness(spread, freedom) > 0]
    return caution("unlike", ratios=ratio.tolist(), far=scope.unlikeness(distance).any())
