"""A laboratory's settings: its letterhead, scale, report profile, wording and rules."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import attrs

from evidence_core.brittleness.verdict import VerdictRule
from evidence_core.contract.values import checked_table, checked_text, described
from evidence_core.document.wording import MAX_TEMPLATE_BYTES
from evidence_core.errors import InputError, located, unknown
from evidence_core.files import PathLike, read_bytes, read_text, read_toml
from evidence_core.scales import Scale, load_scale

FORMAT_VERSION = 1
MAX_LOGO_BYTES = 5 * 2**20


@attrs.frozen(kw_only=True)
class Laboratory:
    """All that the settings file says, with the content of the files that it points to.

    `templates` holds the text of each template that replaces a packaged one, by its name.
    `approved` maps plugins or distributions to the version allowed; None allows all.
    """

    name: str | None = None
    address: str | None = None
    logo: bytes | None = attrs.field(default=None, repr=False)
    scale: str | None = None
    scales: tuple[Scale, ...] = ()
    profile: str = "general"
    templates: Mapping[str, str] | None = attrs.field(default=None, repr=False)
    verdict: Mapping[str, float] = attrs.Factory(dict)
    criteria: Mapping[str, float] = attrs.Factory(dict)
    approved: Mapping[str, str] | None = None

    def __attrs_post_init__(self) -> None:
        with located("[verdict]"):
            VerdictRule(**checked_table(self.verdict, attrs.fields_dict(VerdictRule)))
        with located("[criteria]"):
            if checked_table(self.criteria):
                from evidence_core.validation.criteria import check_criteria

                check_criteria(self.criteria)


def load_laboratory(path: PathLike | None) -> Laboratory:
    """The settings in a TOML file, whose paths start at its folder. None gives the defaults."""
    if path is None:
        return Laboratory()
    content = dict(read_toml(path))

    def beside(raw: Any) -> Path:
        return Path(path).parent / checked_text(raw).replace("\\", "/")

    readers: dict[str, Callable[[Any], Any]] = {
        "logo": lambda raw: read_bytes(beside(raw), MAX_LOGO_BYTES),
        "scales": lambda raw: tuple(
            load_scale(beside(file)) for file in (raw if isinstance(raw, list) else [raw])
        ),
        "templates": lambda raw: _read_templates(beside(raw)),
        "verdict": checked_table,
        "criteria": checked_table,
        "approved": _versions,
    }
    with located(path):
        checked_table(content, ["format_version", *attrs.fields_dict(Laboratory)])
        if content.pop("format_version", FORMAT_VERSION) != FORMAT_VERSION:
            raise InputError(f"this release reads settings of format_version {FORMAT_VERSION}")
        for key, raw in content.items():
            with located(key):
                content[key] = readers[key](raw) if key in readers else checked_text(raw)
        return Laboratory(**content)


def _versions(raw: Any) -> dict[str, str]:
    for plugin, version in checked_table(raw).items():
        if not isinstance(version, str):
            cause = f"must be a version in quotation marks, not {described(version)}"
            raise InputError(f"{plugin}: {cause}")
    return dict(raw)


def _read_templates(folder: Path) -> dict[str, str]:
    templates = {}
    for path in sorted(folder.rglob("*.jinja")):
        name = path.relative_to(folder).as_posix()
        # A misplaced file would otherwise be ignored, and the report keep its old wording.
        if not path.name.startswith("_"):
            _require_packaged(name)
        templates[name] = read_text(path, MAX_TEMPLATE_BYTES)
    if not templates:
        raise InputError(f"{folder} is not a folder that holds .jinja files")
    return templates


def _require_packaged(name: str) -> None:
    package = name.partition("/")[0]
    spec = find_spec(package) if package.isidentifier() else None
    if spec is None or not spec.submodule_search_locations:
        raise InputError(
            f"{name} must lie in a folder named for the package whose file it replaces"
        )
    root = Path(str(files(package)), "templates")
    packaged = [f"{package}/{path.relative_to(root).as_posix()}" for path in root.rglob("*.jinja")]
    if name not in packaged:
        raise unknown("template", name, packaged)
