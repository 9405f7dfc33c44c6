"""A new plugin package, to start from."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from evidence_core.errors import InputError
from evidence_core.files import PathLike, writing_folder

_PACKAGE = Path(__file__).parent / "package"


def new_plugin(name: str, folder: PathLike, force: bool = False) -> str:
    """Write an installable package with one working model. Returns that model's name.

    The name `fibre` gives the model `fibre.match`; `fibre.colour` gives a model of that name.
    """
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*(\.[a-z][a-z0-9_]*)?", name):
        raise InputError(
            f"{name!r} cannot name a plugin: use lower-case letters, digits and hyphens, "
            "as in fibre or fibre.colour"
        )
    plugin, _, model = name.partition(".")
    short = re.sub(r"^evidence[_-]", "", plugin).replace("-", "_")
    names = {
        "plugin": plugin,
        "model": f"{plugin}.{model or 'match'}",
        "package": f"evidence_{short}",
        "distribution": f"evidence-{short}".replace("_", "-"),
    }
    if find_spec(names["package"]) and not force:
        raise InputError(f"the package {names['package']} is installed already; use another name")
    with writing_folder(folder, force) as scratch:
        for source in _PACKAGE.rglob("*.template"):
            text = source.read_text(encoding="utf-8")
            path = scratch / Template(str(source.relative_to(_PACKAGE))).substitute(names)
            path.parent.mkdir(exist_ok=True)
            path.with_suffix("").write_text(Template(text).substitute(names), encoding="utf-8")
    return names["model"]
