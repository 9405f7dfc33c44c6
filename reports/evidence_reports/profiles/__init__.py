"""What each profile asks of the examiner."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import attrs

from evidence_core import unknown
from evidence_core.document import Paper


@attrs.frozen
class Profile:
    """One TOML file of this folder.

    `statements` gives the examiner's own statements their headings. They are required too, but for
    those `where_relevant`: fields that only some cases need, of which the examiner is reminded.
    """

    required: list[str]
    where_relevant: list[str]
    statements: Mapping[str, str] = attrs.Factory(dict)
    introduction: str = ""
    #: The rules ask for the expert's opinion itself, which no computed figure can stand for.
    own_conclusion: bool = False
    paper: Paper = "a4"

    @property
    def required_fields(self) -> list[str]:
        fields = [*self.required, *self.statements]
        return [key for key in fields if key not in self.where_relevant]


@cache
def profiles() -> dict[str, Profile]:
    """Every profile by name. Each adds to what the general one holds."""
    files = sorted(Path(__file__).parent.glob("*.toml"))
    content = {file.stem: tomllib.loads(file.read_text("utf-8")) for file in files}
    general = content["general"]
    for own in content.values():
        relevant = [*general["where_relevant"], *own.get("where_relevant", ())]
        own["where_relevant"] = list(dict.fromkeys(relevant))
    return {name: Profile(**general | own) for name, own in content.items()}


def find_profile(name: str) -> Profile:
    if name not in profiles():
        raise unknown("profile", name, profiles())
    return profiles()[name]


def all_statements() -> dict[str, str]:
    """The heading of each of the examiner's statements that any profile knows."""
    return {key: words for each in profiles().values() for key, words in each.statements.items()}
