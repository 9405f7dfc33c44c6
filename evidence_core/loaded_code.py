"""Whether a fresh process would run the same code as this one."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from types import FunctionType
from typing import Any

Definitions = Mapping[tuple[str, str], object]

_packages = {"evidence_core"}


def watch(module: str) -> None:
    """Count this module's whole package among the code that results depend on."""
    _packages.add(module.partition(".")[0])


def definitions() -> Definitions:
    """The functions, classes and constants that the watched packages hold just now."""
    return {
        (module_name, name): _members(value) if isinstance(value, type) else described(value)
        for module_name, names in _loaded_modules().items()
        if module_name.partition(".")[0] in _packages
        for name, value in names.copy().items()
        if name.isupper() or callable(value)
    }


def agree(first: Definitions, second: Definitions) -> bool:
    """Two processes need not have loaded the same modules."""
    return all(first[key] == second[key] for key in first.keys() & second.keys())


def described(value: object) -> object:
    """A function by where it was written, a plain constant as it is, and the rest by its type."""
    if isinstance(value, FunctionType):
        return value.__code__.co_filename, value.__code__.co_firstlineno
    return repr(value) if type(value) in (str, int, float, bool) else type(value).__name__


def changed_since(moment: float) -> bool:
    """Whether a watched package was edited, or a library installed again, after `moment`."""
    for name, names in _loaded_modules().items():
        watched = name.partition(".")[0] in _packages or "." not in name
        if watched and name != "__main__" and (file := names.get("__file__")):
            # A Path for each of several hundred modules would take longer than their dates do.
            with suppress(OSError):
                if os.stat(file).st_mtime > moment:  # noqa: PTH116
                    return True
    return False


def _loaded_modules() -> dict[str, dict[str, Any]]:
    return {name: getattr(module, "__dict__", {}) for name, module in sys.modules.copy().items()}


def _members(kind: type) -> object:
    # Python adds special names to a class as it is used.
    members = vars(kind).copy().items()
    return {name: described(value) for name, value in members if not name.startswith("__")}
