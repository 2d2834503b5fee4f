"""The version of the code behind a step: its modules' source, and the libraries that they import.

Imports are found in the text, inside functions too, so nothing need be imported to follow them.
"""

import hashlib
import inspect
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from biobank_assets.engine.fingerprints import digest

_ENGINE = Path(__file__).parent
_IMPORT = re.compile(r"(?m)^ *(?:from (\.*)([\w.]*) import (\([^)]*\)|.*)|import (.*))")
_IMPORTED_AT = time.time()
_PLUMBING = {"joblib", "pydantic", "requests", "threadpoolctl", *sys.stdlib_module_names}
"""These carry values and compute none, as does the engine."""
_DISTRIBUTIONS = {
    "jax": ("jax", "jaxlib"),
    "sklearn": ("scikit-learn",),
    "sksurv": ("scikit-survival",),
    "xgboost": ("xgboost", "xgboost-cpu"),
    "yaml": ("pyyaml",),
}
"""Saves a slow search for libraries that are installed under another name."""


def code_version(function: Callable[..., Any]) -> str:
    """A checksum of the function's module, and of all that it imports, directly or not.

    A function that is bound to it as an argument counts too.
    """
    if not isinstance(function, partial):
        return _version(function.__module__)
    bound = filter(inspect.isfunction, [*function.args, *function.keywords.values()])
    return digest([code_version(function.func), *map(code_version, bound)])


@cache
def _version(module: str) -> str:
    package = module.partition(".")[0]
    path = Path(str(sys.modules[module].__file__))
    root = path.parents[module.count(".") + (path.stem == "__init__")]
    roots = (package, root), (__package__.partition(".")[0], _ENGINE.parents[1])
    reached, pending, libraries = {path}, [path], set()
    while pending:
        _, modules, imported = _read(pending.pop(), roots)
        pending += modules - reached
        reached |= modules
        libraries |= imported
    sources = sorted(_read(path, roots)[0] for path in reached)
    return digest([sources, {name: _installed(name) for name in sorted(libraries - _PLUMBING)}])


@cache
def _read(path: Path, roots: tuple[tuple[str, Path], ...]) -> tuple[str, set[Path], set[str]]:
    """A module's checksum, the modules of its own package or of ours that it imports, and the
    libraries."""
    source, modules, libraries = path.read_text(encoding="utf-8"), set(), set()
    for dots, origin, members in _imports(source):
        parts = origin.split(".")
        if (root := path.parents[len(dots) - 1] if dots else dict(roots).get(parts[0])) is None:
            libraries.add(parts[0])
            continue
        base = root.joinpath(*parts)
        for member in members or ["__init__"]:
            modules.add(_file(base / member) or _file(base))
    own = {module for module in modules if module and not module.is_relative_to(_ENGINE)}
    # What is loaded may be older than a file that was edited since, so such results do not last.
    edited = _IMPORTED_AT < path.stat().st_mtime <= time.time() and _IMPORTED_AT
    return digest([source, edited, _data_version(path.parent)]), own, libraries


def _imports(source: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each import's leading dots, its module, and the names that it takes from there."""
    for dots, origin, members, modules in _IMPORT.findall(re.sub(r"#.*", "", source)):
        names = re.findall(r"(?:^|[(,])\s*([\w.]+)", members or modules)
        yield from [(dots, origin, names)] if members else (("", name, []) for name in names)


@cache
def _file(stem: Path) -> Path | None:
    return next(filter(Path.is_file, [stem.with_suffix(".py"), stem / "__init__.py"]), None)


@cache
def _installed(library: str) -> list[str]:
    versions = []
    for name in _DISTRIBUTIONS.get(library, [library]):
        with suppress(metadata.PackageNotFoundError):
            versions.append(metadata.version(name))
    return versions or [metadata.version(name) for name in _providers().get(library, ())]


_providers = cache(metadata.packages_distributions)


@cache
def _data_version(package: Path) -> list[str]:
    files = _data_files(package) if (package / "__init__.py").exists() else ()
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(files)]


def _data_files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith((".", "__")) or path.name == "dbt_like_sql":
            continue
        if path.is_dir() and not (path / "__init__.py").exists():
            yield from _data_files(path)
        elif path.is_file() and path.suffix not in (".py", ".md"):
            yield path
