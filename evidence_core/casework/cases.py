"""Case files: their structure, checked strictly. A model's inputs are checked in `preparation`."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import attrs

from evidence_core.contract.reader import Folder
from evidence_core.contract.uncertainty import Uncertainty, parse_uncertainty
from evidence_core.contract.values import checked_table, checked_text, described
from evidence_core.errors import InputError, located
from evidence_core.files import PathLike, assumed_encodings, read_toml

T = TypeVar("T")

FORMAT_VERSION = 1
MAX_EVALUATIONS = 1000

TEXT_FIELDS = (
    "reference",
    "laboratory",
    "customer",
    "examiner",
    "authorised_by",
    "question",
    "circumstances",
    "qualifications",
    "range_of_opinion",
    "opinion_qualifications",
    "reliability",
    "duty_to_court",
    "declaration_of_truth",
    "code_compliance",
    "error_rates",
    "supersedes",
    "reviewed_by",
    "sampling",
    "place_of_work",
    "marking",
    "accreditation",
    "reasons",
    "disclosure",
)
LIST_FIELDS = (
    "dates",
    "items",
    "literature",
    "facts_given",
    "own_knowledge",
    "contributors",
    "publications",
    "testimony",
    "changes",
    "methods",
    "deviations",
    "external_results",
    "contributor_certificates",
)
_WORDING = ("model", "title", "prosecution", "defence", "conclusion", "scale")
_TABLES = ("inputs", "sources", "uncertainty")


@attrs.frozen
class Request:
    """One `[[evaluation]]` of a case, or one of its `defences`. `place` names it in messages.

    For the latter, `defence_of` is that evaluation's number, and `own_inputs` are not shared.
    """

    model: str
    inputs: Mapping[str, Any] = attrs.Factory(dict)
    sources: Mapping[str, str] = attrs.Factory(dict)
    uncertainty: Mapping[str, Uncertainty] = attrs.Factory(dict)
    title: str | None = None
    prosecution: str | None = None
    defence: str | None = None
    conclusion: str | None = None
    scale: str | None = None
    folder: Folder = Path()
    place: str = "the evaluation"
    defence_of: int | None = None
    own_inputs: tuple[str, ...] = ()


@attrs.frozen
class Case:
    """A case. `details` is its `[case]` table, and `content` the whole file as it was read.

    `assumed_encoding` holds the name of that file if its encoding had to be assumed.
    """

    details: Mapping[str, str | list[str]]
    requests: tuple[Request, ...]
    content: Mapping[str, Any]
    folder: Path
    path: Path | None = None
    assumed_encoding: tuple[str, ...] = ()

    def request_for(self, model: str) -> Request:
        """The case's one evaluation with this model."""
        requests = [request for request in self.requests if request.model == model]
        if len(requests) != 1:
            raise InputError(
                f"{self.path or 'the case'}: one evaluation with {model} is needed, "
                f"and this has {len(requests)}"
            )
        return requests[0]


CaseSource = Case | PathLike | Mapping[str, Any]


def load_case(source: CaseSource, folder: PathLike = ".") -> Case:
    """A case from its file, or from a mapping of that shape whose paths start at `folder`."""
    if isinstance(source, Case):
        return source
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    with assumed_encodings() as assumed:
        content: Any = read_toml(path) if path else source
    folder = path.parent if path else Path(folder)
    name = str(path or "the case")
    with located(name):
        checked_table(content, ["format_version", "case", "evaluation"])
        if content.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
            raise InputError(
                f"this release reads case files of format_version {FORMAT_VERSION}, "
                f"not {described(content['format_version'])}"
            )
        with located("[case]"):
            details = _details(content.get("case", {}))
        entries = content.get("evaluation", [])
        entries = entries if isinstance(entries, list | tuple) else [entries]
        if not 1 <= len(entries) <= MAX_EVALUATIONS:
            raise InputError(f"a case needs from 1 to {MAX_EVALUATIONS:,} [[evaluation]] tables")
    requests = tuple(
        request
        for number, entry in enumerate(entries, 1)
        for request in _requests(entry, folder, f"{name}: evaluation {number}", number)
    )
    if len(requests) > MAX_EVALUATIONS:
        raise InputError(f"{name}: a case takes at most {MAX_EVALUATIONS:,} defences in all")
    return Case(details, requests, content, folder, path, tuple(assumed))


def _details(raw: Any) -> dict[str, str | list[str]]:
    details: dict[str, str | list[str]] = {}
    for key, value in checked_table(raw, TEXT_FIELDS + LIST_FIELDS).items():
        with located(key):
            details[key] = _texts(value) if key in LIST_FIELDS else checked_text(value)
    return details


def _texts(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{label}: {checked_text(text)}" for label, text in value.items()]
    return [checked_text(item) for item in (value if isinstance(value, list) else [value])]


def _requests(raw: Any, folder: Path, place: str, number: int) -> Iterator[Request]:
    """An evaluation; or one for each of its `defences`, which add to what it gives."""
    with located(place):
        checked_table(raw, [*_WORDING, *_TABLES, "defences"], ["model"])
        defences = raw.get("defences")
        if defences is not None and not (isinstance(defences, list | tuple) and defences):
            raise InputError("write each defence proposition as an [[evaluation.defences]] table")
        if defences and (stray := raw.keys() & {"defence", "conclusion"}):
            raise InputError(f"with several defences, give each its own {min(stray)}")
    shared = _request(raw, folder, place)
    if not defences:
        yield shared
    seen: list[str] = []
    for position, entry in enumerate(defences or (), 1):
        with located(where := f"{place}, defence {position}"):
            checked_table(entry, ["title", "defence", "conclusion", *_TABLES])
        own = _request({"model": shared.model, **entry}, folder, where)
        tables: dict[str, Any] = {k: {**getattr(shared, k), **getattr(own, k)} for k in _TABLES}
        if (inputs := repr(sorted(tables["inputs"].items()))) in seen:
            raise InputError(
                f"{where}: its inputs are those of defence {seen.index(inputs) + 1}. Words alone "
                "change no LR, so give the inputs in which this proposition differs"
            )
        seen.append(inputs)
        yield attrs.evolve(
            own,
            **tables,
            title=own.title or shared.title,
            prosecution=shared.prosecution,
            scale=shared.scale,
            defence_of=number,
            own_inputs=tuple(own.inputs),
        )


def _request(raw: Any, folder: Path, place: str) -> Request:
    with located(place):
        return Request(
            **_each({key: raw[key] for key in _WORDING if key in raw}, "", checked_text),
            inputs=_each(raw.get("inputs", {}), "inputs", lambda value: value),
            sources=_each(raw.get("sources", {}), "sources", checked_text),
            uncertainty=_each(raw.get("uncertainty", {}), "uncertainty", parse_uncertainty),
            folder=folder,
            place=place,
        )


def _each(raw: Any, name: str, check: Callable[[Any], T]) -> dict[str, Any]:
    with located(name):
        table = checked_table(raw)
    checked = {}
    for key, value in table.items():
        with located(f"{name}.{key}" if name else key):
            checked[key] = check(value)
    return checked
