"""A laboratory's settings: its letterhead, scale, report profile, wording and rules."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import attrs

from evidence_core.brittleness.verdict import VerdictRule
from evidence_core.contract.values import checked_table, checked_text, described
from evidence_core.document.wording import MAX_TEMPLATE_BYTES
from evidence_core.errors import InputError, located, unknown
from evidence_core.files import (
    MAX_TOML_BYTES,
    PathLike,
    assumed_encodings,
    portable_path,
    read_bytes,
    read_text,
    read_toml,
    text_encoding,
)
from evidence_core.scales import Scale, load_scale

FORMAT_VERSION = 1
MAX_LOGO_BYTES = 5 * 2**20

_ASCII = "encoding = 1"


@attrs.frozen(kw_only=True)
class Laboratory:
    """All that the settings file says, with the content of the files that it points to.

    `templates` holds the text of each template that replaces a packaged one, by its name.
    `approved` maps plugins or distributions to the version allowed; None allows all.
    `approved_files` maps an input's name to the SHA-256 hashes of the files allowed for it.
    `encoding` is that of the laboratory's text files, where they are not Unicode.
    `data_folders` hold reference data that the workbench may read, outside its own folder.
    `assumed_encoding` names those of the settings' own files whose encoding had to be assumed.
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
    approved_files: Mapping[str, tuple[str, ...]] = attrs.Factory(dict)
    encoding: str | None = None
    data_folders: tuple[Path, ...] = ()
    assumed_encoding: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        if self.encoding is not None:
            _checked_encoding(self.encoding)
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
    with text_encoding(named_encoding(path)), assumed_encodings() as assumed:
        return attrs.evolve(_read_laboratory(path), assumed_encoding=tuple(assumed))


def named_encoding(path: PathLike) -> str | None:
    """The `encoding` in a settings file, which that file may itself be saved in."""
    if not Path(path).is_file():  # A pipe can be read only once.
        return None
    # Every byte is a character in Latin-1, and the key and its value are plain ASCII.
    with text_encoding("latin_1"):
        text = read_text(path, MAX_TOML_BYTES)
    found = re.search(r"""(?m)^[ \t]*["']?encoding["']?[ \t]*=[ \t]*["']?([^"'#\r\n]*)""", text)
    with located(path):
        return _checked_encoding(found[1].strip()) if found else None


def _checked_encoding(name: str) -> str:
    with suppress(LookupError, ValueError):
        if _ASCII.encode(name) == _ASCII.encode():
            return name
    raise InputError(
        f"encoding: {name!r} is not an encoding of files that are not Unicode; "
        'give one such as "Windows-1250"'
    )


def _read_laboratory(path: PathLike) -> Laboratory:
    content = dict(read_toml(path))

    def beside(raw: Any) -> Path:
        return Path(path).parent / portable_path(checked_text(raw))

    def each_beside(raw: Any) -> list[Path]:
        return [beside(each) for each in (raw if isinstance(raw, list) else [raw])]

    readers: dict[str, Callable[[Any], Any]] = {
        "logo": lambda raw: read_bytes(beside(raw), MAX_LOGO_BYTES),
        "scales": lambda raw: tuple(map(load_scale, each_beside(raw))),
        "data_folders": lambda raw: tuple(folder.absolute() for folder in each_beside(raw)),
        "templates": lambda raw: _read_templates(beside(raw)),
        "verdict": checked_table,
        "criteria": checked_table,
        "approved": _versions,
        "approved_files": _hashes,
    }
    with located(path):
        keys = [key for key in attrs.fields_dict(Laboratory) if key != "assumed_encoding"]
        checked_table(content, ["format_version", *keys])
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


def _hashes(raw: Any) -> dict[str, tuple[str, ...]]:
    approved = {}
    for name, given in checked_table(raw).items():
        hashes = given if isinstance(given, list) else [given]
        if not all(re.fullmatch("[0-9a-fA-F]{64}", str(each)) for each in hashes):
            raise InputError(f"{name}: must be a list of SHA-256 hashes, of 64 characters each")
        approved[name] = tuple(str(each).lower() for each in hashes)
    return approved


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
