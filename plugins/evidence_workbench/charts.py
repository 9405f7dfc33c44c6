"""Coordinates for the two pictures that must follow the hand: the scale and an input's curve.

They are SVG in the page, since matplotlib would take longer than the evaluation itself.
"""

import math
from itertools import groupby, pairwise
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core.document import power_of_ten
from evidence_core.record import stated_lr

WIDTH, HEIGHT = 540, 300
_CLIFFS = {
    "flip": "changes side",
    "withholding": "LR withheld",
    "band_change": "changes band",
}
# An LR that falls without end would flatten the part of the curve that matters.
_LEAST_REACH, _BEYOND_THE_CASE = 3.0, 2.0


def ruler_share(log10_lr: float, scale: ec.Scale) -> float:
    """Where an LR lies along the scale, from 0 to 100."""
    return round(50 + 50 * ec.ruler_position(log10_lr, scale) / len(scale.bands), 2)


@attrs.frozen
class Chart:
    """One input's curve in a box of WIDTH by HEIGHT, whose y runs downward.

    The curve may leave the box. Held at its edge, it would seem to level off.
    """

    curve: ec.InputCurve
    scale: ec.Scale
    quantity: str
    low: float
    high: float

    @classmethod
    def of(cls, curve: ec.InputCurve, evaluation: ec.Evaluation) -> "Chart":
        # For replicates, the number that moves is their mean.
        factor = next(each for each in evaluation.prepared.factors if each.name == curve.name)
        moved = evaluation.model.declared_quantities.get(factor.quantity)
        is_part = moved and factor.quantity != factor.name and not factor.shift
        quantity = moved.meaning if moved and is_part else curve.meaning
        if quantity.endswith(of_input := f" of {curve.name}"):
            quantity = f"their {quantity.removesuffix(of_input)}"
        # Where the case has no LR, the nearest that is given must be in view.
        outward = (curve.results[stop]["log10_lr"] for stop in np.argsort(np.abs(curve.scores)))
        stated = [each for each in outward if each is not None]
        at_case = stated[0] if stated else 0.0
        reach = max(_LEAST_REACH, abs(at_case) + _BEYOND_THE_CASE)
        low, high = np.clip([min([0, *stated]), max([0, *stated])], -reach, reach)
        return cls(curve, evaluation.scale, quantity, float(low) - 0.5, float(high) + 0.5)

    @property
    def case_stop(self) -> int:
        return self.curve.scores.index(0)

    def x(self, score: float) -> float:
        scores = self.curve.scores
        return round(float(np.interp(score, [scores[0], scores[-1]], [0, WIDTH])), 1)

    def y(self, log10_lr: float) -> float:
        return round(HEIGHT * float(self.high - log10_lr) / (self.high - self.low), 1)

    def runs(self) -> list[tuple[bool, float, float, str]]:
        """Stretches with an LR and without: which it is, the two ends, and the line's points."""
        runs = []
        for stated, run in groupby(self.stops(), lambda stop: stop["y"] is not None):
            stops = list(run)
            points = " ".join(f"{stop['x']},{stop['y']}" for stop in stops)
            runs.append((stated, stops[0]["x"], stops[-1]["x"], points))
        return runs

    def bands(self) -> list[dict[str, Any]]:
        edges = [*self.scale.log10_edges, *-self.scale.log10_edges]
        edges += [] if self.scale.bands[0].neutral else [0.0]
        inside = sorted([self.low, self.high, *(e for e in edges if self.low < e < self.high)])
        return [
            {
                "top": self.y(top),
                "bottom": self.y(bottom),
                "label": self.scale.label((bottom + top) / 2),
                "step": int(self.scale.signed_band((bottom + top) / 2)),
            }
            for bottom, top in pairwise(inside)
        ]

    def lr_ticks(self) -> list[tuple[float, str]]:
        step = math.ceil((self.high - self.low) / 9)
        powers = range(math.ceil(self.low / step) * step, math.floor(self.high) + 1, step)
        return [(self.y(p), "1/" * (p < 0) + power_of_ten(abs(p))) for p in powers]

    def value_ticks(self) -> list[tuple[float, str]]:
        scores, values = np.array(self.curve.scores), np.array(self.curve.values, dtype=object)
        if self.is_one_number and np.all(np.diff(values) > 0):
            xs = np.array([self.x(score) for score in scores])
            return _round_ticks(xs, values.astype(float))
        if not isinstance(values[0], float | str):
            step = math.ceil(scores[-1] / 3.5)
            marks = np.arange(-3, 4) * step
            inside = marks[abs(marks) <= scores[-1]]
            return [(self.x(at), f"{abs(at)} sd" if at else "the case") for at in inside]
        nearest = [int(abs(scores - at).argmin()) for at in np.linspace(scores[0], scores[-1], 5)]
        return [(self.x(scores[stop]), self._position(stop)) for stop in nearest]

    def cliffs(self) -> list[dict[str, Any]]:
        """Each cliff, the gravest first, with the first stop that lies beyond it."""
        scores, found = np.array(self.curve.scores), []
        is_withheld = self.curve.results[self.case_stop]["withheld"]
        labels = {**_CLIFFS, "withholding": "LR given"} if is_withheld else _CLIFFS
        for kind, score in ((k, self.curve.cliffs[k]) for k in labels if k in self.curve.cliffs):
            beyond = scores * np.sign(score) - abs(score)
            if beyond.max() > 0:
                stop = int(np.where(beyond > 0, beyond, np.inf).argmin())
                at = {"x": self.x(score), "stop": stop, "value": self._position(stop, 1)}
                found.append({"label": labels[kind], "sd": abs(score), **at})
        return found

    def stops(self) -> list[dict[str, Any]]:
        """All that the page shows at each position of the slider."""
        results: list[Any] = self.curve.results
        return [
            {
                "x": self.x(score),
                "y": None if result["log10_lr"] is None else self.y(result["log10_lr"]),
                "value": self._value(stop),
                "distance": self._distance(score),
                "ratio": stated_lr(result),
                "words": words_for(result),
                "side": result["supports"] or "none",
            }
            for stop, (score, result) in enumerate(zip(self.curve.scores, results, strict=True))
        ]

    @property
    def is_one_number(self) -> bool:
        """Several numbers have no "higher": some rise while others fall."""
        return isinstance(self.curve.values[0], float)

    def _position(self, stop: int, digits: int = 0) -> str:
        """A short label for the axis."""
        if isinstance(self.curve.values[0], float | str):
            return self._value(stop, digits)
        return f"{abs(score):.1f} sd" if (score := self.curve.scores[stop]) else "the case"

    def _value(self, stop: int, digits: int = 1) -> str:
        """With enough digits to tell neighbouring stops apart, and so many more."""
        values: list[Any] = self.curve.values
        if values[stop] is None:
            return f"{abs(score):.2f} sd" if (score := self.curve.scores[stop]) else "as given"
        if isinstance(values[stop], str):
            return str(values[stop])
        step = np.max(np.abs(np.subtract(values[-1], values[0]))) / len(values)
        return "; ".join(_rounded(value, step, digits) for value in np.ravel(values[stop]))

    def _distance(self, score: float) -> str:
        way = ("above" if score > 0 else "below") if self.is_one_number else "from"
        return f"{abs(score):.2f} standard deviations {way} the case" if score else "as in the case"


def _round_ticks(xs: ec.FloatArray, values: ec.FloatArray) -> list[tuple[float, str]]:
    """Round values along a rising axis: at equal steps, or else the roundest near equal places."""
    span = values[-1] - values[0]
    if np.allclose((values - values[0]) / span, xs / WIDTH, atol=0.01):
        unit = 10.0 ** math.floor(math.log10(span / 6))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= span / 6)
        ticks = step * np.arange(math.ceil(values[0] / step), math.floor(values[-1] / step) + 1)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        labels = [f"{tick:.{decimals}f}" if decimals < 8 else f"{tick:.12g}" for tick in ticks]
    else:
        labels = []
        for x in np.linspace(0.06, 0.94, 5) * WIDTH:
            low, at, high = np.interp([x - 0.05 * WIDTH, x, x + 0.05 * WIDTH], xs, values)
            rounded = (float(f"{at:.{digits}g}") for digits in range(1, 18))
            labels.append(f"{next(each for each in rounded if low <= each <= high):.12g}")
    return [(round(float(np.interp(float(label), values, xs)), 1), label) for label in labels]


def _rounded(value: float, step: float, more: int) -> str:
    digits = math.ceil(math.log10(abs(value) / step)) + more if step and value % 1 else 12
    return f"{value:.{min(max(digits, 3), 12)}g}"


def words_for(result: Any) -> str:
    """What a result means, or why there is none."""
    if result["log10_lr"] is None:
        return str(result["withheld"] or result["excluded"])
    side = result["supports"]
    return f"{result['verbal']}" + ("" if side == "neither" else f" for the {side} proposition")
