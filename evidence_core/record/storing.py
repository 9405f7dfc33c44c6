"""A case and a laboratory as plain data, and back again."""

import base64
import datetime
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import msgspec

from evidence_core.casework.cases import Case, load_case
from evidence_core.errors import InputError
from evidence_core.json_values import plain
from evidence_core.laboratory import Laboratory
from evidence_core.scales import parse_scale
from evidence_core.tables import Table

_TABLE = "table in memory"


def stored_case(case: Case) -> dict[str, Any]:
    """The case's content, with tables given from Python written out."""
    return {key: _stored(value, case.folder.absolute()) for key, value in case.content.items()}


def restored_case(content: Mapping[str, Any], folder: Path) -> Case:
    """The case that `stored_case` gave, with its files looked for in `folder`."""
    return load_case(_restored(dict(content)), folder)


def stored_laboratory(laboratory: Laboratory) -> dict[str, Any]:
    logo = laboratory.logo and base64.b64encode(laboratory.logo).decode()
    # A record names no folder.
    settings = {key: value for key, value in plain(laboratory).items() if key != "data_folders"}
    return {**settings, "logo": logo}


def restored_laboratory(content: Mapping[str, Any]) -> Laboratory:
    try:
        logo = content["logo"] and base64.b64decode(content["logo"])
        scales = tuple(map(parse_scale, content["scales"]))
        kinds = {**content, "logo": None, "scales": ()}
        return attrs.evolve(msgspec.convert(kinds, Laboratory), logo=logo, scales=scales)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"it is damaged: {error}") from None


def _stored(value: Any, folder: Path, is_input: bool = False) -> Any:
    if isinstance(value, Mapping):
        return {key: _stored(value[key], folder, is_input or key == "inputs") for key in value}
    if isinstance(value, list | tuple):
        return [_stored(item, folder, is_input) for item in value]
    if hasattr(value, "columns"):
        frame = value.to_frame() if isinstance(value, Table) else value
        cells = frame.astype(object).where(frame.notna(), None)
        return {_TABLE: plain(cells.to_dict("split"))}
    if hasattr(value, "tolist"):
        return _stored(value.tolist(), folder, is_input)
    # A full path into the case's own folder would not survive a move of that folder.
    if is_input and isinstance(value, str | os.PathLike) and Path(value).is_relative_to(folder):
        return Path(value).relative_to(folder).as_posix()
    if isinstance(value, str | float | int | os.PathLike | datetime.date | datetime.time | None):
        return plain(value)
    raise InputError(
        f"a record cannot hold a {type(value).__name__} in memory; save it and give its path"
    )


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return [_restored(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _TABLE in value:
        from pandas import DataFrame

        try:
            return DataFrame(**value[_TABLE])
        except (TypeError, ValueError) as error:
            raise InputError(f"a table in the record is damaged: {error}") from None
    return {key: _restored(item) for key, item in value.items()}
