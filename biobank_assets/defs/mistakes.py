"""While a project has a mistake, the UI shows it beside the last graph that loaded."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import dagster as dg

from biobank_assets.defs.metadata import code
from biobank_assets.defs.naming import CAUSE_TAG, Names
from biobank_assets.engine import Project
from biobank_assets.engine.graph import Graph
from biobank_assets.engine.store.atomic import replacing
from biobank_assets.errors import BiobankError
from biobank_assets.project.assembly import build_graph
from biobank_assets.project.loading import FILE_NAME, read_project

_LAST_GOOD = Path("data/last_good_settings.yaml")
_LONGEST_NAME = 120


def remember(folder: Path) -> None:
    """The file is read and checked again, since it may have been saved in the meantime."""
    with suppress(OSError, BiobankError):
        settings = (folder / FILE_NAME).read_bytes() if (folder / FILE_NAME).exists() else b"{}"
        read_project(folder, settings)
        with replacing(folder / _LAST_GOOD) as temporary:
            temporary.write_bytes(settings)


def last_good(folder: Path) -> tuple[Project, Graph] | None:
    if not (folder / _LAST_GOOD).exists():
        return None
    project = read_project(folder, (folder / _LAST_GOOD).read_bytes())
    try:
        return project, build_graph(project)
    except BiobankError:  # the mistake is among its SQL files, so they are left out
        return project, build_graph(replace(project, folder=project.data, elsewhere=project.data))


def notice(error: BiobankError, folder: Path, names: Names) -> dg.Definitions:
    """An asset that fails once with the mistake. Dagster's first page has no text but the names of
    jobs that have run, so the asset's job is named after the mistake."""
    text, loaded_at = str(error).replace(f"{folder}/", ""), time.time()

    @dg.asset(
        key=names.key("mistake"),
        group_name=names.path("MISTAKE"),
        description=f"{code(text)}\n\nNothing can run. The other assets are as they last loaded.",
    )
    def mistake() -> None:
        raise dg.Failure(text, allow_retries=False)

    words = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:_LONGEST_NAME]
    job = dg.define_asset_job(names.of(words), [mistake], description=code(text))

    @dg.sensor(name=names.of("mistakes"), job=job, default_status=dg.DefaultSensorStatus.RUNNING)
    def show() -> dg.RunRequest:
        return dg.RunRequest(run_key=str(loaded_at), tags={CAUSE_TAG: text})

    return dg.Definitions(assets=[mistake], jobs=[job], sensors=[show])
