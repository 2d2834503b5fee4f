"""What every report needs and is slow to make."""

import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from jinja2 import BytecodeCache, FileSystemBytecodeCache

from biobank_assets.engine.store import user_cache


@cache
def vega() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script, which vl-convert takes a second to bundle."""

    def bundle() -> str:
        import vl_convert

        return vl_convert.javascript_bundle()  # type: ignore[call-arg]

    return user_cache.remembered(f"vega-{version('vl-convert-python')}.js", bundle)


def compiled_templates() -> BytecodeCache | None:
    folder = user_cache.folder()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return FileSystemBytecodeCache(str(folder)) if os.access(folder, os.W_OK) else None
