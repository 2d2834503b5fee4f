"""Runs Dagster's web server and daemon for a project."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import requests

from biobank_assets.defs.instance import dagster_home
from biobank_assets.defs.naming import PROJECT_VARIABLE
from biobank_assets.engine import Project
from biobank_assets.engine.project import source_variable
from biobank_assets.errors import BiobankError
from biobank_assets.project.assembly import build_graph
from biobank_assets.project.build import project_lock
from biobank_assets.project.loading import load_project
from biobank_assets.warehouse.sql_files import FOLDER

_HOST = "127.0.0.1"
_POLL_SECONDS = 2


def serve_ui(project: Project, port: int) -> int:
    """Serves until it is interrupted, and returns the exit status."""
    if not (project.data / "dagster").exists():
        with project_lock(project):
            dagster_home(project)
    environment = {
        "DAGSTER_HOME": str(dagster_home(project)),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        PROJECT_VARIABLE: str(project.folder),
    }
    # Dagster reads settings from the folder that it starts in, so it starts in the project's data.
    # Sources that the environment names by relative paths must then be spelled out.
    for name, _ in project.config.sources:
        if os.environ.get(source_variable(name)):
            environment[source_variable(name)] = str(project.source(name))
    command = [sys.executable, "-W", "ignore", "-m", "dagster", "dev", "--log-level", "warning"]
    command += ["--module-name", "biobank_assets.defs.definitions"]
    command += ["--host", _HOST, "--port", str(port)]
    print(f"Starting the UI at http://{_HOST}:{port}/asset-groups (Ctrl-C stops it)", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with subprocess.Popen(command, env=os.environ | environment, cwd=project.data) as server:
        try:
            return _reload_on_edits(server, project, port)
        except KeyboardInterrupt:
            server.send_signal(signal.SIGINT)
            server.wait()
            return 0


def _reload_on_edits(server: "subprocess.Popen[bytes]", project: Project, port: int) -> int:
    """Has the UI show new studies and SQL files. Runs read them afresh in any case."""
    shown = _edit_times(project)
    while True:
        with suppress(subprocess.TimeoutExpired):
            return server.wait(_POLL_SECONDS)
        with suppress(OSError), requests.Session() as session:
            if (edited := _edit_times(project)) != shown:
                session.trust_env = False
                reload = {"query": "mutation { reloadWorkspace { __typename } }"}
                session.post(f"http://{_HOST}:{port}/graphql", json=reload, timeout=120)
                shown = edited
                _say_any_mistake(project)


def _say_any_mistake(project: Project) -> None:
    try:
        build_graph(load_project(project.folder))
    except BiobankError as error:
        print(f"Error: {error}\nThe UI keeps the last graph that loaded.", file=sys.stderr)


def _edit_times(project: Project) -> dict[str, int]:
    paths = [*project.folder.glob("biobank.yaml"), *(project.folder / FOLDER).rglob("*.sql")]
    return {str(path): path.stat().st_mtime_ns for path in paths}
