"""Finds the kinds of source and study: built-in folders, and other packages' entry points."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules, resolve_name
from typing import Any, Generic, TypeVar

from biobank_assets.errors import BiobankError, did_you_mean


@dataclass(frozen=True)
class Kind:
    """A folder whose `__init__.py` holds this as `KIND`. Its modules are imported on first use."""

    package: str
    settings: str
    """Its settings class, as `.module:Class`."""
    position: int = 100
    """The order of kinds in the demo, and in a project that `biobank init` drafts."""

    @property
    def settings_class(self) -> Any:
        return self.load(self.settings)

    def load(self, reference: str) -> Any:
        """What `module:name` stands for. A leading dot starts at the kind's folder."""
        return resolve_name(self.package * reference.startswith(".") + reference)

    def optional(self, module: str, name: str) -> Any:
        """A name in one of the folder's modules, or None if it has no such module."""
        return self.load(f".{module}:{name}") if find_spec(f"{self.package}.{module}") else None


K = TypeVar("K", bound=Kind)


class Registry(Generic[K]):
    """The kinds under a package, and those in the entry-point group that has its name."""

    def __init__(self, package: str) -> None:
        self._package = package

    def __getitem__(self, name: str) -> K:
        if name in self._built_in:
            return self._built_in[name]
        if name not in self._plugins:
            raise BiobankError(f"there is no kind {name!r}. {did_you_mean(name, self.names)}")
        return self._plugins[name].load()

    def __iter__(self) -> Iterator[K]:
        return map(self.__getitem__, self.names)

    @property
    def names(self) -> list[str]:
        return sorted(self._built_in | self._plugins, key=lambda name: self[name].position)

    @cached_property
    def _built_in(self) -> dict[str, K]:
        names = (m.name for m in iter_modules(import_module(self._package).__path__) if m.ispkg)
        folders = {name: import_module(f"{self._package}.{name}") for name in names}
        return {name: folder.KIND for name, folder in folders.items() if hasattr(folder, "KIND")}

    @cached_property
    def _plugins(self) -> dict[str, Any]:
        from importlib.metadata import entry_points

        return {point.name: point for point in entry_points(group=self._package)}
