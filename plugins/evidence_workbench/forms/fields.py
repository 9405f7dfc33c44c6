"""A field of a form: one place in the case, and the ways to give its value."""

import re
from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Any
from urllib.parse import quote

import attrs
import msgspec

import evidence_core as ec
import evidence_reports
from evidence_workbench.case_files import Edit
from evidence_workbench.forms import ways
from evidence_workbench.forms.places import Place, Scope, put, table_of, value_at
from evidence_workbench.forms.ways import Way
from evidence_workbench.workspace import Workspace

WORDING = {
    "title": ("Title", "Names this evaluation in the report, such as the item examined."),
    "prosecution": (
        "Prosecution's proposition",
        "In your words. It is printed beside the model's.",
    ),
    "defence": ("Defence's proposition", "In your words. It is printed beside the model's."),
    "conclusion": ("Conclusion", "Your own opinion, which the report prints with the result."),
}


class Part(msgspec.Struct):
    """A value, or one item of a list, as the texts in the boxes of one way."""

    way: str
    texts: list[str]


class Change(msgspec.Struct):
    """A field that differs from the file."""

    place: Place
    parts: list[Part]


class FieldFault(ec.InputError):
    """Texts that give no value at all."""

    field: str


def field_id(place: Place) -> str:
    return ".".join(quote(str(step)) for step in place)


@attrs.frozen
class Field:
    """`usual` says what holds while it is blank. With `several`, a list of values will do."""

    place: Place
    saved: Any
    label: str
    ways: tuple[Way, ...]
    meaning: str = ""
    hint: str = ""
    usual: str = ""
    unit: str = ""
    several: bool = False
    required: bool = False

    @property
    def id(self) -> str:
        return field_id(self.place)

    @property
    def items(self) -> list[Any]:
        """The saved value, or each item of it."""
        is_list = self.several and isinstance(self.saved, list) and self.saved
        is_split = is_list and not any(isinstance(item, int | float) for item in self.saved)
        return list(self.saved) if is_split else [self.saved]

    def shown(self, item: Any) -> dict[str, Sequence[str]]:
        """The texts of each way that can hold an item. The first is the one to show."""
        if item is None:
            return {self.ways[0].name: [""] * self.ways[0].boxes}
        return {way.name: texts for way in self.ways if (texts := way.show(item)) is not None}

    def read(self, parts: Sequence[Part]) -> Any:
        """The value for the case file, or None where the field is blank."""
        by_name, values = {way.name: way for way in self.ways}, []
        for part in parts:
            way, texts = by_name.get(part.way), [text.strip() for text in part.texts]
            if way is None or len(texts) != way.boxes or (len(parts) > 1 and not self.several):
                raise ec.InputError("the page does not fit this case; load it again")
            if any(texts) or not texts:
                value = way.read(texts)
                alone = way is ways.NUMBERS and not isinstance(value, list)
                values.append([value] if alone and self.several else value)
        return values if len(values) > 1 else values[0] if values else None


def field_at(workspace: Workspace, content: Mapping[str, Any], place: Place) -> Field:
    """The field for a place. Every form is made of these, and no other place can be changed."""
    saved, text = value_at(content, place), (ways.TEXT, ways.WRITTEN)
    match place:
        case ("case", str(key)):
            for known in evidence_reports.case_fields(workspace.laboratory):
                if known.key == key:
                    return _case_field(place, saved, known, workspace.laboratory)
        case ("evaluation", int(), "defences", int(), *rest) | ("evaluation", int(), *rest):
            scope = Scope.of(place)
            table_of(content, scope)
            model = workspace.model(table_of(content, scope.shared).get("model"))
            shared = value_at(content, (*scope.shared.place, *rest)) if scope.defence else None
            usual = "" if shared is None else f"as shared: {_in_brief(shared)}"
            match rest:
                case ["inputs", str(name)] if name in model.declared:
                    return _input_field(place, saved, model, name, usual)
                case ["sources", str(name)] if name in model.declared:
                    meaning = model.declared[name].meaning
                    return Field(place, saved, f"Source of {name}", text, meaning, usual=usual)
                case ["uncertainty", str(name)]:
                    return Field(place, saved, name, ways.UNCERTAINTY, hint=usual)
                case [str(key)] if key in WORDING:
                    return Field(place, saved, WORDING[key][0], text, WORDING[key][1])
                case ["scale"]:
                    return _scale_field(place, saved, model, workspace.laboratory)
    raise ec.InputError(f"No form has the field {field_id(place)}.")


def edit_of(workspace: Workspace, content: Mapping[str, Any], changes: Sequence[Change]) -> Edit:
    values = {}
    for change in changes:
        field = field_at(workspace, content, change.place)
        try:
            values[field.place] = field.read(change.parts)
        except ec.InputError as error:
            fault = FieldFault(f"{field.label}: {error}")
            fault.field = field.id
            raise fault from None

    def edit(target: Any) -> None:
        for place, value in values.items():
            put(target, place, value)

    return edit


def is_placeholder(value: Any) -> bool:
    """Whether it is only such a phrase as "[examiner]", which a new case's example holds."""
    texts = value if isinstance(value, list) and value else [value]
    return all(isinstance(text, str) and re.fullmatch(r"\[[^\]]*\]", text) for text in texts)


def _in_brief(value: Any) -> str:
    if isinstance(value, list):
        return shorten(", ".join(map(_in_brief, value)), 60, placeholder=" …") or "none"
    if isinstance(value, dict):
        return str(value.get("file") or _in_brief([f"{k} {v}" for k, v in value.items()]))
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value)


def _case_field(
    place: Place, saved: Any, known: evidence_reports.CaseField, laboratory: ec.Laboratory
) -> Field:
    # Shown as text, a placeholder would have to be deleted first, or end up in the report.
    usual = (known.key == "laboratory" and laboratory.name) or ""
    if is_placeholder(saved):
        saved, usual = None, usual or _in_brief(saved)
    own = (ways.LINES if known.is_list else ways.TEXT, ways.WRITTEN)
    required = known.need == "required"
    return Field(place, saved, known.label, own, known.meaning, usual=usual, required=required)


def _input_field(place: Place, saved: Any, model: ec.Model, name: str, shared: str) -> Field:
    declared = model.declared[name]
    is_in_a_set = any(name in names for either in model.alternatives for names in either.sets)
    blank = "" if declared.required or is_in_a_set else "optional"
    entry, default = declared.kind.entry, None if declared.required else declared.default
    return Field(
        place,
        saved,
        declared.name,
        ways.ways_of(entry),
        declared.meaning,
        hint=str(declared.kind) if entry.typed in ("number", "numbers", None) else "",
        usual=shared or (blank if default is None else f"default: {_in_brief(default)}"),
        unit=declared.unit,
        several=entry.several,
        required=declared.required,
    )


def _scale_field(place: Place, saved: Any, model: ec.Model, laboratory: ec.Laboratory) -> Field:
    names = [*(scale.name for scale in laboratory.scales), *ec.installed().scales]
    return Field(
        place,
        saved,
        "Verbal scale",
        (ways.choice({name: name for name in names}), ways.WRITTEN),
        "The words for the strength of the support.",
        usual=f"default: {laboratory.scale or model.scale}",
    )
