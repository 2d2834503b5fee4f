"""What every report needs and is slow to make, kept in the user's cache. None of it is data."""

import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from jinja2 import BytecodeCache, FileSystemBytecodeCache
from platformdirs import user_cache_path

from biobank_assets.engine.store.atomic import write_text

_END = "\n// The end of the bundle."


@cache
def vega() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script, which vl-convert takes a second to bundle."""
    path = _folder() / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError, ValueError):
        if (script := path.read_text(encoding="utf-8")).endswith(_END):
            return script
    import vl_convert

    script = vl_convert.javascript_bundle() + _END  # type: ignore[call-arg]
    with suppress(OSError):
        write_text(path, script)
    return script


def compiled_templates() -> BytecodeCache | None:
    folder = _folder()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return FileSystemBytecodeCache(str(folder)) if os.access(folder, os.W_OK) else None


def _folder() -> Path:
    return user_cache_path("biobank-assets", appauthor=False)
