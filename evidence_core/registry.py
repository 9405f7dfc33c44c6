"""Finding plugins, and what they register."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import pluggy

from evidence_core import hooks
from evidence_core.errors import InputError, ModelError, listed, unknown
from evidence_core.files import PathLike
from evidence_core.loaded_code import watch

if TYPE_CHECKING:
    import typer

    from evidence_core.contract.model import Model
    from evidence_core.document.blocks import Renderer
    from evidence_core.scales import Scale


@attrs.frozen
class Origin:
    """The plugin that something came from, and the distribution that installed the plugin."""

    plugin: str
    distribution: str = ""
    version: str = ""

    def __str__(self) -> str:
        installer = f" ({self.distribution} {self.version})" if self.distribution else ""
        return self.plugin + installer


@attrs.frozen
class Failure:
    origin: Origin
    cause: str


class Registry:
    """The models, scales, renderers and commands of a set of plugins.

    A plugin that fails is noted in `failures`, and the others go on working.
    """

    def __init__(self, entry_points: Iterable[metadata.EntryPoint] = ()) -> None:
        self.failures: list[Failure] = []
        self._plugins: list[tuple[pluggy.PluginManager, Origin]] = []
        self._origins: dict[tuple[str, str], Origin] = {}
        for entry in entry_points:
            found = entry.dist.metadata if entry.dist else {"Name": "", "Version": ""}
            origin = Origin(entry.name, found["Name"], found["Version"])
            with self._noting(origin):
                watch(entry.module)
                self.add(entry.load(), origin)

    def add(self, plugin: object, origin: Origin) -> None:
        """Add a module or object that has hook implementations."""
        # A manager for each plugin, so that one plugin's failure stops no other's hook.
        manager = pluggy.PluginManager(hooks.PROJECT)
        manager.add_hookspecs(hooks)
        manager.register(plugin, origin.plugin)
        manager.check_pending()
        self._plugins.append((manager, origin))
        for collected in ("models", "scales", "renderers"):
            vars(self).pop(collected, None)

    @cached_property
    def models(self) -> Mapping[str, "Model"]:
        from evidence_core.contract.model import Model

        return self._collect("model", Model, "name")

    @cached_property
    def scales(self) -> Mapping[str, "Scale"]:
        from evidence_core.scales import Scale, packaged_scales

        return self._collect("scale", Scale, "name", packaged_scales())

    @cached_property
    def renderers(self) -> Mapping[str, "Renderer"]:
        from evidence_core.document.blocks import Renderer

        return self._collect("renderer", Renderer, "suffix")

    def model(self, name: str, approved: Mapping[str, str] | None = None) -> "Model":
        """A model by name. `approved` maps the allowed plugins or distributions to versions."""
        self._require("model", name, self.models, approved)
        return self.models[name]

    def scale(self, name: str, approved: Mapping[str, str] | None = None) -> "Scale":
        self._require("scale", name, self.scales, approved)
        return self.scales[name]

    def renderer(self, path: PathLike) -> "Renderer":
        """The renderer for a file's suffix."""
        suffix = Path(path).suffix.lower()
        if suffix not in self.renderers:
            raise InputError(f"{path}: the name must end in one of {listed(self.renderers)}")
        return self.renderers[suffix]

    def origin(self, model: str) -> Origin | None:
        """Where a registered model came from."""
        return self._origins["model", model] if model in self.models else None

    def add_commands(self, app: "typer.Typer") -> None:
        """Give `app` every plugin's commands. No plugin can replace another's."""
        import typer

        for plugin, origin in self._plugins:
            with self._noting(origin):
                plugin.hook.register_commands(app=(own := typer.Typer()))
                if taken := _command_names(own) & _command_names(app):
                    raise ModelError(f"the command {listed(taken)} exists already")
                app.registered_commands += own.registered_commands
                app.registered_groups += own.registered_groups

    def _collect(self, kind: str, base: type, key: str, own: Iterable[Any] = ()) -> dict[str, Any]:
        items = {getattr(item, key): item for item in own}
        for plugin, origin in self._plugins:
            offered: list[Any] = []
            sound = []
            with self._noting(origin):
                getattr(plugin.hook, f"register_{kind}s")(register=offered.append)
                if not all(isinstance(item, base) and hasattr(item, key) for item in offered):
                    cause = f"a {kind} must be an instance of {base.__name__} that has a {key}"
                    raise ModelError(cause)
                for item in offered:
                    with self._noting(origin):
                        sound.append(_whole(item) if kind == "model" else item)
            for item in sound:
                if (name := getattr(item, key)) in items:
                    first = self._origins.get((kind, name), "evidence-core")
                    raise ModelError(f"two {kind}s are named {name!r}: from {first} and {origin}")
                items[name] = item
                self._origins[kind, name] = origin
        return dict(sorted(items.items()))

    @contextmanager
    def _noting(self, origin: Origin) -> Iterator[None]:
        """Note a failure inside this block, and go on after it."""
        try:
            yield
        except (Exception, SystemExit) as error:
            failure = Failure(origin, f"{type(error).__name__}: {error}")
            if failure not in self.failures:
                self.failures.append(failure)

    def _require(
        self, kind: str, name: str, items: Mapping[str, Any], approved: Mapping[str, str] | None
    ) -> None:
        if name not in items:
            failed = "".join(f" The plugin {f.origin} failed: {f.cause}" for f in self.failures)
            raise InputError(f"{unknown(kind, name, items)}{failed}")
        origin = self._origins.get((kind, name))
        if approved is None or origin is None:
            return
        version = approved.get(origin.plugin, approved.get(origin.distribution))
        if version != origin.version:
            allowed = "does not approve it" if version is None else f"approves version {version}"
            raise InputError(f"{name} comes from the plugin {origin}, but the laboratory {allowed}")


@cache
def installed() -> Registry:
    """The registry of every plugin installed under the entry-point group `evidence`."""
    return Registry(sorted(metadata.entry_points(group=hooks.PROJECT), key=lambda e: e.name))


def _whole(model: "Model") -> "Model":
    """One model that cannot be described would otherwise stop the listing of them all."""
    from evidence_core.contract.inputs import declared_inputs
    from evidence_core.contract.model import Model

    if lacking := [name for name in Model.__annotations__ if not hasattr(model, name)]:
        raise ModelError(f"the model {model.name} must set {listed(lacking)}")
    declared_inputs(model.inputs)
    return model


def _command_names(app: "typer.Typer") -> set[str]:
    commands = {
        command.name or getattr(command.callback, "__name__", "").replace("_", "-")
        for command in app.registered_commands
    }
    return commands | {group.name for group in app.registered_groups if isinstance(group.name, str)}
