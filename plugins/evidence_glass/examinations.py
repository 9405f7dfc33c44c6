"""Whole examinations of clothing, simulated as Evett's and Walsh's models describe them.

Each window leaves a group or none, by its T terms. Beside those, the person carries groups by the P
terms, whose sizes follow the S terms. Arrays of groups have the windows' places first.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import BoolArray, FloatArray, IntArray
from evidence_glass.formulas import curran
from evidence_glass.formulas.zeta import zeta_log_probability
from evidence_glass.models import transfer_terms
from evidence_glass.models.single_readings import listed_in
from evidence_glass.models.windows_and_groups import (
    MAX_GROUPS,
    Sources,
    each_apart,
    for_each,
    survey_fit,
)
from evidence_glass.surveys import LARGE_GROUP

_USUAL_READINGS, _USUAL_LARGE_GROUP = 10, 5
_USUAL_SHAPE = 2.0
_SOME_INDEX, _STAND_INS_APART = 1.52, 2e-3
# In standard errors: windows that no rule pools, and a group that resembles a window.
_APART_FROM, _MATCH_WITHIN = 8.0, 3.0
_MOST_REDRAWS, _SPARE = 200, 4
_SIZES = np.arange(curran.MAX_COUNT + 1.0)
_NOTES = {
    "sizes": (
        "The case gives s_n for one size of group alone, so the sizes of groups carried by chance "
        f"follow a zeta distribution of shape {_USUAL_SHAPE:g}. An s_survey replaces it."
    ),
    "large": "The case gives t_l but no law of transfer, so a large group has {large} fragments.",
    "later": (
        "The case's P terms leave {rest:.2g} for more groups. The next term was given half of "
        "that, the one after a quarter, and so on. A real finding of so many groups will need "
        "those terms, as p2 or p_survey."
    ),
    "apart": "The windows were taken to be distinguishable from each other.",
    "readings": "Each control was simulated as {readings} readings.",
    "grouped": "Every fragment found is taken to be measured and rightly grouped.",
    "match": (
        "The model has no match test, so the table of findings says that a group matches where it "
        f"lies within {_MATCH_WITHIN:g} standard errors of a window."
    ),
    "sizes named": f"A group is large where it has {LARGE_GROUP} or more fragments.",
}


def stand_ins(
    model: ec.Model, values: Mapping[str, Any], planned: Mapping[str, int]
) -> dict[str, Any]:
    """No glass yet, and controls where they are needed but have not been measured."""
    if planned.keys() - {"control"}:
        raise ec.InputError("how many fragments will be found cannot be planned; leave that out")
    inputs: dict[str, Any] = dict.fromkeys(
        name for name in ("fragments", "matches", "fragments_found", "grouping") if name in values
    )
    q = ec.Quantities.of_case(ec.reduce_inputs(model, values))
    laws = [n for n in ("expected_fragments", "transfer_count", "transfer", "t0", "t_l") if n in q]
    windows = max([listed_in(q, name).shape[1] for name in laws], default=1)
    if "f" in q:
        # With f, matches are counted and nothing is measured.
        windows = max(windows, listed_in(q, "f").shape[1], len(values.get("control", ())))
        inputs |= _for_each_window(values, windows)
        return (
            inputs | {"control": None, "recovered": None, "fragments": 0} | _first_of(values, "s_n")
        )
    if "control" not in values:
        sigma = values.get("sigma", model.declared["sigma"].default)
        offsets = sigma * np.resize([-1.0, 1.0], planned.get("control", _USUAL_READINGS))
        inputs["control"] = [_SOME_INDEX + w * _STAND_INS_APART + offsets for w in range(windows)]
    if len(values.get("f1", ())) > 1:
        raise ec.InputError("give one f1, for glass like the windows', or give a background")
    return inputs | {"recovered": []} | _first_of(values, "s_n")


def _for_each_window(values: Mapping[str, Any], windows: int) -> dict[str, Any]:
    """One transfer that serves all the controls, written out, as it must be without them."""
    return {
        name: [attrs.asdict(one) if attrs.has(type(one)) else one] * windows
        for name in ("expected_fragments", "transfer")
        if len(values.get(name, ())) == 1
        for one in values[name]
    }


def _first_of(values: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {name: values[name][0]} if name in values else {}


def examinations(
    rng: np.random.Generator, size: int, prosecution: bool, case: ec.PreparedCase
) -> Iterator[ec.Examinations]:
    """A batch for each number of groups found."""
    q, counted = case.quantities, "fragments" in case.quantities
    tested = not counted and "match_significance" in case.model.declared
    windows = case.reduction.details["window_count"]
    measured = not counted and "control" not in case.stand_ins and "f1" not in q
    poolings = case.reduction.details["poolings"]
    pooled = max(poolings, key=lambda each: each["weight"])["sources"]
    sources = tuple(tuple(w - 1 for w in s) for s in pooled) if measured else each_apart(windows)

    p, rest = _p_terms(q, MAX_GROUPS + 1)
    chance = _drawn(rng, p[: len(p) - windows], size)
    left = np.column_stack([_drawn(rng, t, size) for t in _t_terms(case, sources)]) * prosecution
    carried = _drawn(rng, _s_terms(q), (size, max(1, int(chance.max()))))
    sizes = np.hstack([left, carried * (np.arange(carried.shape[1]) < chance[:, None])])
    if counted:
        found, match = _counted(rng, q, sizes, windows)
        controls: dict[str, FloatArray] = {}
    else:
        controls, found, match = _measured(rng, case, sizes, sources, measured)
    if "s_n" in q:
        found["s_n"] = _s_terms(q)[sizes.clip(min=1)]
    if "f1" in q:
        found["f1"] = np.full(sizes.shape, q.f1.item())
    due = {
        "sizes": "s_n" in q,
        "large": "t_l" in q,
        "apart": windows > 1 and not measured,
        "readings": "control" in case.stand_ins,
        "later": rest > 0,
        "grouped": not counted,
        "match": not counted and not tested,
        "sizes named": True,
    }
    words = {"large": _USUAL_LARGE_GROUP, "readings": 0 if counted else int(q.m.max())}
    notes = [_NOTES[name].format(**words, rest=rest) for name in due if due[name]]

    groups = (sizes > 0).sum(axis=1)
    present_first = np.argsort(sizes == 0, axis=1, kind="stable")
    terms = {} if "p_survey_shape" in q else {"p2": p[None, 2:]}
    for count in np.unique(groups.clip(min=1)):
        rows = groups.clip(min=1) == count
        places = np.flatnonzero(rows)[:, None], present_first[rows, :count]
        own = {name: each[places] for name, each in found.items()}
        own |= {name: each[rows] for name, each in controls.items()} | terms
        matching = _by_own_test(case, own) if tested else match[places]
        largest = (sizes[places] * matching).max(axis=1)
        findings = {
            "no glass": groups[rows] == 0,
            "glass, but no matching group": (groups[rows] > 0) & (largest == 0),
            "a small matching group": (largest > 0) & (largest < LARGE_GROUP),
            "a large matching group": largest >= LARGE_GROUP,
        }
        yield ec.Examinations(own, findings=findings, notes=notes)


def of_one_group(
    rng: np.random.Generator, size: int, prosecution: bool, case: ec.PreparedCase
) -> dict[str, FloatArray] | None:
    """The examinations that find at most one group, for a case of one window and one group."""
    q, details = case.quantities, case.reduction.details
    if details["window_count"] > 1 or len(details["sizes"]) > 1 or details["grouped"]:
        return None
    if "f" in q and "fragments" not in q:
        # A typed f says how often other glass matches, and not what its measurements are.
        return None
    fewest = next(examinations(rng, _SPARE * size, prosecution, case)).quantities
    found = {name: np.asarray(each) for name, each in fewest.items() if name != "p2"}
    rows, groups = found["fragments" if "fragments" in found else "n"].shape
    chosen = rng.choice(rows, size, replace=rows < size)
    return {name: each[chosen, 0] for name, each in found.items()} if groups == 1 else None


def _by_own_test(case: ec.PreparedCase, found: Mapping[str, FloatArray]) -> BoolArray:
    """The groups that pass Evett's match test for some window."""
    model: Any = case.model
    with np.errstate(all="ignore"):
        weighings = model.weighings(case.quantities.replace(found), case.fitted)
    _, heaviest = max(weighings, key=lambda weighing: weighing[0].mean())
    return np.asarray(heaviest.pairs["match"].any(axis=1))


def _drawn(rng: np.random.Generator, terms: FloatArray, shape: Any) -> IntArray:
    """Counts with these probabilities of 0, 1, 2, ... What the terms leave over comes next."""
    known = terms[: np.append(np.isnan(terms), True).argmax()]
    counts = np.searchsorted(known.cumsum(), rng.random(shape), side="right")
    return np.asarray(counts.clip(max=len(terms) - 1))


def _p_terms(q: ec.Quantities, count: int) -> tuple[FloatArray, float]:
    """The first `count` P terms, and the probability that the typed ones leave to later ones."""
    if "p_survey_shape" in q:
        return np.exp(zeta_log_probability(np.arange(1.0, count + 1), *survey_fit(q, "p")))[0], 0
    typed = np.concatenate([q[name].ravel() for name in ("p0", "p1", "p2") if name in q])
    rest = max(0, round(1 - typed.sum(), 9))
    # Where nothing is left, later terms are unknown, so that more groups are withheld.
    return np.append(typed, (rest or np.nan) / 2 ** np.arange(1, count))[:count], rest


def _s_terms(q: ec.Quantities) -> FloatArray:
    """The probabilities that a group carried by chance has 0, 1, 2, ... fragments."""
    fit = survey_fit(q, "s") if "s_survey_shape" in q else (np.full((1, 1), _USUAL_SHAPE),)
    terms = np.append(0, np.exp(zeta_log_probability(_SIZES[1:], *fit))[0])
    if "s_l" in q:
        small = terms[:LARGE_GROUP].sum()
        terms *= np.where(_SIZES < LARGE_GROUP, (1 - q.s_l) / small, q.s_l / (1 - small))
    return terms


def _t_terms(case: ec.PreparedCase, sources: Sources) -> FloatArray:
    """For each source, the probabilities that it leaves 0, 1, 2, ... fragments."""
    q, fitted = case.quantities, case.fitted
    with np.errstate(all="ignore"):
        if "t_l" not in q:
            log_t = transfer_terms.log_t0_and_tn(q, fitted, sources, _SIZES[None, None])[1]
            return np.asarray(np.exp(log_t[0]))
        t0, t_l = np.exp(transfer_terms.log_t0_and_tl(q, fitted, sources))[:, 0]
    terms = np.zeros((len(sources), _USUAL_LARGE_GROUP + 1))
    terms[:, :LARGE_GROUP] = ((1 - t0 - t_l).clip(min=0) / (LARGE_GROUP - 1))[:, None]
    terms[:, 0], terms[:, -1] = t0, t_l
    return terms


def _counted(
    rng: np.random.Generator, q: ec.Quantities, sizes: IntArray, windows: int
) -> tuple[dict[str, Any], BoolArray]:
    """A group carried by chance matches each window with that window's f."""
    f = for_each(q, "f", windows, "window")[0]
    if f.sum() > 1:
        raise ec.InputError("inputs.f: for windows that can be told apart, it adds up to 1 at most")
    matches = _drawn(rng, np.append(1 - f.sum(), f), sizes.shape)
    matches[:, :windows] = np.arange(1, windows + 1)
    return {"fragments": sizes, "matches": matches * (sizes > 0)}, matches > 0


def _measured(
    rng: np.random.Generator, case: ec.PreparedCase, sizes: IntArray, sources: Sources, kept: bool
) -> tuple[dict[str, FloatArray], dict[str, Any], BoolArray]:
    """The controls unless they are `kept`, the groups' measurements, and which groups match."""
    q, sigma, population = case.quantities, case.fitted.findings.sigma, case.fitted.population
    m, size = listed_in(q, "m")[0], len(sizes)
    if m.min() < 2:
        raise ec.InputError("inputs.control: Welch's comparison needs two or more readings")

    def readings(index: FloatArray, n: Any) -> tuple[FloatArray, FloatArray]:
        freedom = np.broadcast_to(np.maximum(n - 1, 1), index.shape)
        sd = np.where(n > 1, sigma * np.sqrt(rng.chisquare(freedom) / freedom), np.nan)
        return rng.normal(index, sigma / np.sqrt(np.maximum(n, 1))), sd

    if population:
        glass = population.draw(rng, sizes.size).reshape(sizes.shape)
    else:
        # Glass is spread evenly, at the density f1, and the windows lie evenly within it.
        places = rng.random(sizes.shape)
        places[:, : len(m)] = (np.arange(len(m)) + 0.5) / len(m)
        glass = _SOME_INDEX + places / q.f1.item()
    if kept:
        x, controls = listed_in(q, "control_mean"), {}
        for place, source in enumerate(map(list, sources)):
            mean = np.average(x[0, source], weights=m[source])
            glass[:, place] = rng.normal(mean, sigma / np.sqrt(m[source].sum()), size)
    else:
        if population:
            _set_apart(
                rng, glass[:, : len(m)], population, _APART_FROM * sigma * (2 / m.min()) ** 0.5
            )
        x, sd = readings(glass[:, : len(m)], m)
        controls = {"control_mean": x, "control_sd": sd}
    y, sd = readings(glass, sizes)
    error = sigma * np.sqrt(1 / m[:, None] + 1 / sizes.clip(min=1)[:, None])
    match = (np.abs(x[:, :, None] - y[:, None]) <= _MATCH_WITHIN * error).any(axis=1)
    return controls, {"recovered_mean": y, "n": sizes, "recovered_sd": sd}, match


def _set_apart(
    rng: np.random.Generator, windows: FloatArray, population: Any, least: float
) -> None:
    """Draw again the rows in which two windows are alike."""
    for _ in range(_MOST_REDRAWS):
        alike = (np.diff(np.sort(windows)) < least).any(axis=1)
        if not alike.any():
            return
        windows[alike] = population.draw(rng, windows[alike].size).reshape(-1, windows.shape[1])
    raise ec.InputError("so many windows can seldom be told apart; measure the controls first")
