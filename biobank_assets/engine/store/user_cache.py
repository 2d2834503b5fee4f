"""What every project needs and is slow to make, kept in the user's cache. None of it is data."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from biobank_assets.engine.store.atomic import write_text

_END = "\n// The end."


def folder() -> Path:
    return user_cache_path("biobank-assets", appauthor=False)


def remembered(name: str, make: Callable[[], str]) -> str:
    """The text is made again if it was cut short, or cannot be kept. `name` holds its version."""
    path = folder() / name
    with suppress(OSError, ValueError):
        if (kept := path.read_text(encoding="utf-8")).endswith(_END):
            return kept.removesuffix(_END)
    text = make()
    with suppress(OSError):
        write_text(path, text + _END)
    return text
