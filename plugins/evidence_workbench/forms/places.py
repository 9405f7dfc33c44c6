"""Places in a case's content, and edits to them. Each works on plain data and on tomlkit's."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import tomlkit
from tomlkit.container import Container
from tomlkit.items import Item

import evidence_core as ec

#: Keys, and positions from 0: ("evaluation", 0, "inputs", "sigma").
Place = tuple[str | int, ...]


@attrs.frozen
class Scope:
    """An [[evaluation]], or one of its defences. Both count from 1, and 0 is no defence."""

    evaluation: int
    defence: int = 0

    @classmethod
    def of(cls, place: Place) -> "Scope":
        return cls(*(step + 1 for step in place if isinstance(step, int)))

    @property
    def place(self) -> Place:
        own = ("defences", self.defence - 1) if self.defence else ()
        return ("evaluation", self.evaluation - 1, *own)

    @property
    def shared(self) -> "Scope":
        return Scope(self.evaluation)


def _listed(tables: Any) -> Sequence[Any]:
    """A case may write its only evaluation as [evaluation]."""
    return tables if isinstance(tables, list) else [tables] if isinstance(tables, Mapping) else []


def value_at(content: Any, place: Place) -> Any:
    """What is there, or None."""
    for step in place:
        if isinstance(step, int):
            content = _listed(content)[step] if 0 <= step < len(_listed(content)) else None
        else:
            content = content.get(step) if isinstance(content, Mapping) else None
    return content


def table_of(content: Any, scope: Scope) -> Any:
    if not isinstance(table := value_at(content, scope.place), Mapping):
        raise ec.InputError("The case has no such evaluation.")
    return table


def scopes(content: Any) -> Iterator[Scope]:
    """Each evaluation, followed by its defences."""
    for number, table in enumerate(_listed(content.get("evaluation")), 1):
        defences = _listed(value_at(table, ("defences",)))
        yield from (Scope(number, defence) for defence in range(len(defences) + 1))


def weighed_scopes(content: Any) -> list[Scope]:
    """The scopes that give a result, in the order of the case's requests."""
    return [s for s in scopes(content) if not value_at(content, (*s.place, "defences"))]


def keep_their_places(old: Any, new: Any) -> bool:
    """Whether each evaluation and defence is still where it was, though values have changed."""

    def traits(content: Any, scope: Scope) -> set[str]:
        inputs = value_at(content, (*scope.place, "inputs"))
        given = inputs.items() if isinstance(inputs, Mapping) else ()
        return {*map(repr, given), repr(value_at(content, (*scope.place, "title")))}

    def outline(content: Any) -> list[Any]:
        return [(scope, value_at(content, (*scope.place, "model"))) for scope in scopes(content)]

    before, after = ([traits(each, scope) for scope in scopes(each)] for each in (old, new))
    return outline(old) == outline(new) and all(
        len(now & own) == max(len(now & any_other) for any_other in before)
        for own, now in zip(before, after, strict=True)
    )


def put(content: Any, place: Place, value: Any) -> None:
    """Set a value, or remove it with None."""
    if value is None and value_at(content, place) is None:
        return
    table = content
    for step in place[:-1]:
        if isinstance(step, str) and step not in table:
            table[step] = {}
        table = value_at(table, (step,))
        if not isinstance(table, Mapping | list):
            raise ec.InputError(f"{step} is not a table in this case. Mend it under Case file.")
    if value is None:
        del table[place[-1]]
    else:
        is_document = isinstance(content, Container | Item)
        table[place[-1]] = tomlkit.value(ec.inline_toml(value)) if is_document else value


def add_evaluation(content: Any, table: Mapping[str, Any]) -> None:
    earlier = content.get("evaluation")
    if not isinstance(earlier, list):
        content["evaluation"] = [*map(dict, _listed(earlier)), {"model": table["model"]}]
    else:
        earlier.append({"model": table["model"]})
    _fill(content, Scope(len(content["evaluation"])).place, table)


def add_defence(content: Any, scope: Scope) -> None:
    """The evaluation's own defence becomes the first of several. Each keeps the item's title."""
    table, place = table_of(content, scope.shared), scope.shared.place
    if not table.get("defences"):
        table["defences"] = [{}]
        for key in ("defence", "conclusion"):
            put(content, (*place, "defences", 0, key), value_at(table, (key,)))
            put(content, (*place, key), None)
    table["defences"].append({})


def remove(content: Any, scope: Scope) -> None:
    table_of(content, scope)
    *parent, position = scope.place
    if len(tables := _listed(value_at(content, tuple(parent)))) > 1:
        del tables[position]  # type: ignore[attr-defined]
    elif scope.defence:
        put(content, tuple(parent), None)
    else:
        raise ec.InputError("A case needs at least one evaluation.")


def _fill(content: Any, place: Place, table: Mapping[str, Any]) -> None:
    for key, value in table.items():
        if isinstance(value, Mapping):
            for name, item in value.items():
                put(content, (*place, key, name), item)
        else:
            put(content, (*place, key), value)
