"""How an evaluation's fields are arranged: by role, with the rarely used ones set apart."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

import evidence_core as ec
from evidence_workbench.forms.fields import WORDING, Field, field_at
from evidence_workbench.forms.places import Place, Scope, scopes, table_of, value_at
from evidence_workbench.workspace import Workspace


@attrs.frozen
class Row:
    """An input, with its source where it can need one."""

    declared: ec.Input
    value: Field
    source: Field | None
    is_given: bool
    is_in_example: bool


@attrs.frozen
class Group:
    """One input; or several, of which the set at `chosen` among `sets` is given."""

    rows: Sequence[Row]
    sets: Sequence[tuple[str, ...]] = ()
    chosen: int | None = None

    def meanings(self, index: int) -> str:
        """One of the sets in words. Where it adds to the set before it, they say only what."""
        names, before = self.sets[index], self.sets[index - 1] if index else ()
        adds = bool(before) and set(before) < set(names)
        meanings = {row.declared.name: row.declared.meaning for row in self.rows}
        own = [meanings.get(name, name) for name in names if not (adds and name in before)]
        return ", and ".join(["the same"] * adds + own) or "none of these"

    @property
    def is_rare(self) -> bool:
        """Whether it is blank, and may well stay so. No finding is put out of sight."""
        if any(
            row.is_given or row.is_in_example or row.declared.role == "measurement"
            for row in self.rows
        ):
            return False
        return () in self.sets if self.sets else not self.rows[0].value.required


@attrs.frozen
class Sheet:
    """The form of one evaluation or defence."""

    workspace: Workspace
    content: Mapping[str, Any]
    scope: Scope

    @property
    def model(self) -> ec.Model:
        return self.workspace.model(table_of(self.content, self.scope.shared).get("model"))

    def field(self, *rest: str) -> Field:
        return field_at(self.workspace, self.content, (*self.scope.place, *rest))

    def place(self, table: str, name: str) -> Place:
        """Where the value in force stands: with a defence, or else among what is shared."""
        own, shared = ((*each.place, table, name) for each in (self.scope, self.scope.shared))
        return shared if value_at(self.content, own) is None else own

    def given(self, table: str) -> list[str]:
        """The names in one of the tables, the shared ones included."""
        found = (value_at(self.content, (*s.place, table)) for s in (self.scope.shared, self.scope))
        return list({name: None for each in found if isinstance(each, dict) for name in each})

    def groups(self, role: ec.Role) -> list[Group]:
        if self.scope.defence and role == "measurement":
            return []
        return [group for group in self._groups() if group.rows[0].declared.role == role]

    def needed(self) -> list[ec.Input]:
        """What must still be given, with the sets that the form shows."""
        given, needed = set(self.given("inputs")), []
        for group in self._groups():
            chosen = () if group.chosen is None else group.sets[group.chosen]
            is_begun = any(given & set(each) for each in group.sets)
            if () in group.sets and not is_begun:
                continue
            needed += [
                row.declared
                for row in group.rows
                if not row.is_given and (row.declared.required or row.declared.name in chosen)
            ]
        return needed

    def wording(self) -> list[Field]:
        has_defences = value_at(self.content, (*self.scope.place, "defences"))
        barred = ["prosecution", "scale"] if self.scope.defence else []
        barred += ["defence", "conclusion"] if has_defences else []
        return [self.field(key) for key in (*WORDING, "scale") if key not in barred]

    def uncertainties(self, prepared: ec.PreparedCase | None = None) -> list[Field]:
        """A field for each factor of the audit, and for any other that the file names."""
        fields = {name: self.field("uncertainty", name) for name in self.given("uncertainty")}
        if prepared is None:
            return list(fields.values())
        known = {}
        for factor in prepared.model.factors(prepared):
            field = self.field("uncertainty", factor.name)
            hint = (
                field.hint or f"the model's default: {factor.uncertainty_in(prepared.quantities)}"
            )
            if factor.dimensions:
                known[factor.name] = attrs.evolve(field, meaning=factor.meaning, hint=hint)
        return [*known.values(), *(field for name, field in fields.items() if name not in known)]

    def _groups(self) -> Iterator[Group]:
        left = dict(self.model.declared)
        # The inputs of the example are the usual ones, so an empty case starts with those.
        given = set(self.given("inputs"))
        while left:
            first = next(iter(left))
            either = next(
                (e for e in self.model.alternatives if any(first in s for s in e.sets)), None
            )
            sets = either.sets if either else ()
            names = dict.fromkeys([name for each in sets for name in each] or [first])
            rows = [self._row(left.pop(name)) for name in names if name in left]
            own = given & names.keys() or self.model.example.keys() & names.keys()
            fitting = [index for index, each in enumerate(sets) if own <= set(each)]
            yield Group(rows, sets, min(fitting, key=lambda i: len(sets[i]), default=None))

    def _row(self, declared: ec.Input) -> Row:
        source = self.field("sources", declared.name)
        is_data = declared.role == "setting" and declared.kind.entry.typed != "number"
        has_source = declared.role == "assumption" or (is_data and declared.kind.reads_files)
        shown = has_source or source.saved is not None
        value, is_given = self.field("inputs", declared.name), declared.name in self.given("inputs")
        own = (
            value_at(self.content, (*each.place, "inputs", declared.name))
            for each in scopes(self.content)
            if each.defence and each.shared == self.scope
        )
        if any(each is not None for each in own):
            value = attrs.evolve(value, meaning=f"{value.meaning}, where a defence gives none")
        is_in_example = declared.name in self.model.example
        return Row(declared, value, source if shown else None, is_given, is_in_example)
