"""The demo project: simulated files, and the biobank.yaml that reads them."""

from pathlib import Path
from typing import Any

import yaml

from biobank_assets.engine.store.atomic import write_text
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.merging import deep_merge
from biobank_assets.studies.kind import STUDIES

_HEADING = "# SIMULATED by `biobank demo --size {size}`. Nothing here describes real people.\n"


class _WithoutAliases(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def write_demo(folder: Path, size: str) -> None:
    """Leaves an earlier demo of this size as it is, with its edits, and overwrites no project."""
    sizes = [kind.optional("demo", "PARTS") or {} for kind in STUDIES]
    if not (parts := [part for by_size in sizes for part in by_size.get(size, ())]):
        advice = did_you_mean(size, (name for by_size in sizes for name in by_size))
        raise BiobankError(f"There is no demo of size {size!r}. {advice}")
    path, heading = folder / "biobank.yaml", _HEADING.format(size=size)
    if path.exists() and path.read_bytes().startswith(heading.rstrip().encode()):
        return
    if path.exists() or (folder / "data" / "store").exists():
        raise BiobankError(f"{folder} holds another project. Name a new folder with -p.")
    folder.mkdir(parents=True, exist_ok=True)
    config: dict[str, Any] = {}
    for part in parts:
        config = deep_merge(config, part(folder))
    settings = yaml.dump(config, Dumper=_WithoutAliases, sort_keys=False, default_flow_style=None)
    write_text(path, heading + settings)
