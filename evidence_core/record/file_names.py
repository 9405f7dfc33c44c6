"""A record knows each file by its name and hash. Folders' names may be those of suspects."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

from evidence_core.results.evaluation import HashedFile


def file_name(path: str) -> str:
    """The last part of a path that was written on any system."""
    return PurePosixPath(path.replace("\\", "/")).name


def recorded_names(files: Iterable[HashedFile]) -> dict[str, str]:
    """The name for each path. A second, different `ri.csv` becomes `2/ri.csv`."""
    hashes: dict[str, dict[str, int]] = {}
    names = {}
    for file in files:
        name = file_name(file["path"]) or "."
        alike = hashes.setdefault(name, {})
        number = alike.setdefault(file["sha256"], len(alike) + 1)
        names[file["path"]] = name if number == 1 else f"{number}/{name}"
    return names


def case_without_folders(
    content: Mapping[str, Any], names: Mapping[str, str], supersedes: str | None = None
) -> dict[str, Any]:
    """A stored case whose inputs point to `names`. The examiner's own words stay as they are."""

    def walk(value: Any, is_input: bool) -> Any:
        if isinstance(value, Mapping):
            return {key: walk(item, is_input or key == "inputs") for key, item in value.items()}
        if isinstance(value, list):
            return [walk(item, is_input) for item in value]
        if is_input and isinstance(value, str):
            return names.get(value.replace("\\", "/"), value)
        return value

    case: dict[str, Any] = walk(content, False)
    if supersedes:
        case["case"]["supersedes"] = supersedes
    return case


def renamed(evaluations: Any, names: Mapping[str, str]) -> Any:
    """Evaluations with each path replaced by its name, even inside a model's sentence."""
    slashed = {path.replace("\\", "/"): name for path, name in names.items()}
    paths = sorted((path for path in slashed if path != slashed[path]), key=len, reverse=True)
    if not paths:
        return evaluations
    either_slash = "|".join(re.escape(path).replace("/", r"[/\\]") for path in paths)
    pattern = re.compile(rf"(?<![\w/\\.])(?:{either_slash})(?!\w)")

    def walk(value: Any) -> Any:
        if isinstance(value, dict):
            own_words = ("source",) if "read_from" in value else ("case_wording",)
            return {key: item if key in own_words else walk(item) for key, item in value.items()}
        if isinstance(value, list):
            return [walk(item) for item in value]
        if isinstance(value, str):
            return pattern.sub(lambda found: slashed[found[0].replace("\\", "/")], value)
        return value

    return walk(evaluations)
