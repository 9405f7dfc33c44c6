"""Reading plain data back as the type that wrote it."""

import sys
from typing import Annotated, Any, TypeVar

import msgspec

from evidence_core.errors import InputError

Stored = TypeVar("Stored")
Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


def parsed(data: Any, kind: type[Stored], what: str) -> Stored:
    """`data` as this type. Only what the type refuses is called damage."""
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise InputError(
            f"the stored {what} is damaged, or from a later release: {error}"
        ) from None


def require(condition: object, what: str, cause: str) -> None:
    if not condition:
        raise InputError(f"the stored {what} is damaged: {cause}")
