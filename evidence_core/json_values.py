"""Values as plain data and as strict JSON."""

import datetime
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs


def plain(value: Any) -> Any:
    """`value` in JSON's types alone. A number that is not finite becomes None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is float:
        return value if math.isfinite(value) else None
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    elif attrs.has(type(value)):
        value = attrs.asdict(value, recurse=False)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    match value:
        case float():
            return value if math.isfinite(value) else None
        case Mapping():
            return {str(key): plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case os.PathLike():
            return Path(value).as_posix()
        case datetime.date() | datetime.time():
            return value.isoformat()
    return value


def to_json(value: Any) -> str:
    """Strict JSON, with no NaN or Infinity tokens."""
    return json.dumps(plain(value), indent=2, allow_nan=False)
