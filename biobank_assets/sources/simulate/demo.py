"""The demo project: simulated files, and the biobank.yaml that reads them."""

from pathlib import Path
from typing import Any

import yaml

from biobank_assets.errors import BiobankError
from biobank_assets.nested import merge
from biobank_assets.sources.simulate import biobank, clusters, microbiome, paired, transfer, visits
from biobank_assets.store.atomic import write_text

_PARTS = {"small": (transfer, paired, microbiome, visits, clusters), "biobank": (biobank,)}
_HEADING = "# SIMULATED by `biobank demo --size {size}`. Nothing here describes real people.\n"


def write_demo(folder: Path, size: str) -> None:
    """Leaves an earlier demo of this size as it is, with its edits, and overwrites no project."""
    path, heading = folder / "biobank.yaml", _HEADING.format(size=size)
    if path.exists() and path.read_bytes().startswith(heading.rstrip().encode()):
        return
    if path.exists() or (folder / "data" / "store").exists():
        raise BiobankError(f"{folder} holds another project. Name a new folder with -p.")
    folder.mkdir(parents=True, exist_ok=True)
    config: dict[str, Any] = {}
    for part in _PARTS[size]:
        config = merge(config, part.write(folder))
    write_text(path, heading + yaml.safe_dump(config, sort_keys=False, default_flow_style=None))
