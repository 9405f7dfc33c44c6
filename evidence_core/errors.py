"""The errors that a user is meant to read."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

import attrs

_KEY = r"(?P<table>inputs|sources|uncertainty)(?:\.(?P<name>\w+)(?: \(.*\)|: correlation|\S*))?"
_MISSING = r"'(?P<name>\w+)' is missing"
_EVALUATION = r"(?s)(?P<file>.*): evaluation (?P<evaluation>\d+)(?:, defence (?P<defence>\d+))?"


class EvidenceError(Exception):
    """A refusal. The command line prints its message and exits with 2."""


@attrs.frozen
class Place:
    """Where in a case a fault lies. Whatever is not known is None.

    `evaluation` and `defence` count from 1. `table` is "inputs", "sources", "uncertainty" or
    "case", and `name` is a key in it.
    """

    file: str | None = None
    evaluation: int | None = None
    defence: int | None = None
    table: str | None = None
    name: str | None = None


class InputError(EvidenceError, ValueError):
    """Bad input. The message names the place and the cause, which are also kept apart.

    A model blames one input with `located("inputs.name")`, or by starting its message so.
    """

    #: What `located` put in front of the message, from the outermost place inward.
    places: tuple[str, ...] = ()

    @property
    def place(self) -> Place:
        return self._split()[0]

    @property
    def cause(self) -> str:
        """The message without what `place` holds."""
        return self._split()[1]

    def _split(self) -> tuple[Place, str]:
        own = str(self).removeprefix("".join(f"{part}: " for part in self.places))
        parts = [*self.places, *own.split(": ", 1)]
        place, used = Place(), 0
        for count, part in enumerate(parts[:-1], 1):
            if key := re.fullmatch(_KEY, part):
                place = attrs.evolve(place, table=key["table"], name=key["name"] or place.name)
            elif at := re.fullmatch(_EVALUATION, part):
                defence = int(at["defence"]) if at["defence"] else None
                place = Place(at["file"], int(at["evaluation"]), defence)
            elif part == "[case]":
                place = Place(parts[count - 2] if count > 1 else None, table="case")
            elif place.table == "case" and not place.name and count <= len(self.places):
                place = attrs.evolve(place, name=part)
            else:
                continue
            used = count
        cause = ": ".join(parts[used:])
        if place.table == "inputs" and (missing := re.match(_MISSING, cause)):
            place = attrs.evolve(place, name=place.name or missing["name"])
        return place, cause


class ModelError(EvidenceError):
    """A model or plugin broke its contract."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a place in front of any `InputError` raised inside, unless it stands there already."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{place}: "):
            raise
        placed = InputError(f"{place}: {error}")
        placed.places = (str(place), *error.places)
        raise placed from None


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = {option.casefold(): option for option in valid}
    nearest = get_close_matches(str(name).casefold(), names, n=1)
    if nearest:
        hint = f"did you mean {names[nearest[0]]!r}?"
    else:
        hint = f"choose from {listed(names.values())}" if names else "there are none here"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def listed(names: Iterable[object], most: int = 20) -> str:
    """Names for a message, cut short where there are many."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest
