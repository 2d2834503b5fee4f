"""Times each command and each kind of study as users call them, at three sizes.

    python benchmarks/commands.py [PEOPLE ...]

The cohort has 30 inputs, 20 analytes measured in a fifth of the people, 10 diseases and a label.
Times are seconds of wall time, with the numba kernels already compiled. A command is a new process.
The Python calls share one, so the first to need a library pays for importing it.
"""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import requests
import yaml

import biobank_assets as ba
from biobank_assets.warehouse import Warehouse

BIOBANK = [sys.executable, "-m", "biobank_assets"]
OF_COHORT = {"cohort": "people", "inputs": "clinical"}
STUDIES = {
    "survival": {"cohort": "people", "arms": {"base": [], "full": "clinical"}},
    "transfer": {
        **{"source": "people", "target": "people", "inputs": "clinical", "panel": "panel"},
        "explaining": {"genetics": False},
    },
    "classify": {"label": "group", **OF_COHORT},
    "profile": OF_COHORT,
    "risk": {"horizons": [5], "outcomes": ["d0"], **OF_COHORT},
    "regression": {"cohort": "people", "exposures": "panel", "adjustments": {"basic": ["age"]}},
    "validate": {"cohort": "people", "score": "age", "outcomes": ["d0"], "horizons": [5]},
}
WITH_MODELS = ("transfer", "classify", "profile", "risk")
IN_PYTHON = "import sys, biobank_assets as ba; ba.open_project(sys.argv[1]).run('survival')"


def write_project(
    folder: Path, size: int, studies: list[str], width: int = 30, diseases: int = 10
) -> Path:
    rng = np.random.default_rng(size)
    factors = rng.normal(size=(size, 6))
    inputs, panel = (
        factors @ rng.normal(size=(6, n)) + rng.normal(size=(size, n)) for n in (width, 20)
    )
    onset = rng.exponential(60 * np.exp(-factors @ rng.normal(0, 0.3, (6, diseases))))
    ids = pl.Series("id", np.arange(size))
    folder.mkdir()
    people = pl.DataFrame(inputs.round(3)).with_columns(ids, age=rng.integers(40, 75, size))
    people.write_csv(folder / "clinical.csv")
    measured = pl.DataFrame(panel.round(3), [f"analyte_{n}" for n in range(20)]).with_columns(ids)
    measured.head(size // 5).write_csv(folder / "panel.csv")
    events = {"group": factors[:, 0] + rng.normal(size=size) > 0.5}
    for n, years in enumerate(onset.T):
        events |= {f"years{n}": years.clip(max=10).round(2), f"d{n}": years < 10}
    pl.DataFrame(events).with_columns(ids).write_csv(folder / "events.csv")
    outcome = {"path": "events.csv", "unit": "years"}
    cohort = {
        "id": "id",
        "modalities": {name: {"path": f"{name}.csv"} for name in ("clinical", "panel")},
        "labels": {"group": {"path": "events.csv", "column": "group"}},
        "outcomes": {
            f"d{n}": {"time": f"years{n}", "event": f"d{n}", **outcome} for n in range(diseases)
        },
    }
    config = {
        "cohorts": {"people": cohort},
        "studies": {kind: {"kind": kind, **STUDIES[kind]} for kind in studies},
        "ui": {"check_files_seconds": 5},
    }
    (folder / "biobank.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return folder


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command(*arguments: object) -> float:
    line = list(map(str, arguments))
    return seconds(lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL))


def wait_for(condition: Callable[[], object]) -> None:
    for _ in range(6000):
        with suppress(requests.ConnectionError):
            if condition():
                return
        time.sleep(0.1)
    raise TimeoutError


@contextmanager
def serving(name: str, folder: Path) -> Iterator[tuple[str, float]]:
    """The server's address, and how long it took to answer."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line, url = [*BIOBANK, name, "-p", str(folder), "--port", str(port)], f"http://127.0.0.1:{port}"
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            yield url, seconds(lambda: wait_for(lambda: requests.get(url).ok))
        finally:
            server.terminate()


def of_commands(root: Path, folder: Path, size: int) -> Iterator[tuple[str, float]]:
    in_python, in_ui = (write_project(root / name, size, ["survival"]) for name in ("python", "ui"))
    project, people = ("-p", folder), folder / "clinical.csv"
    yield "`--help`", command(*BIOBANK, "--help")
    drafted = shutil.copytree(folder, root / "drafted", ignore=shutil.ignore_patterns("*.yaml"))
    yield "`init`", command(*BIOBANK, "init", drafted)
    yield "`run` of the cohort", command(*BIOBANK, "run", "people", *project)
    for kind in STUDIES:
        yield f"`run` of a `{kind}` study", command(*BIOBANK, "run", kind, *project)
    yield "`run`, unchanged", command(*BIOBANK, "run", *project)
    yield "`status`", command(*BIOBANK, "status", *project)
    yield "`sql`", command(*BIOBANK, "sql", "FROM marts.verdicts", *project)
    yield "`report`", command(*BIOBANK, "report", *project)
    for kind in WITH_MODELS:
        line = (*BIOBANK, "apply", kind, people, "-o", root / "scores.csv", *project)
        yield f"`apply` of `{kind}` to everyone", command(*line)
    yield "`export`", command(*BIOBANK, "export", "risk", "-o", root / "risk.model", *project)
    yield "`promote`", command(*BIOBANK, "promote", "risk", *project)
    with serving("serve", folder) as (url, started):
        yield "`serve`, until it answers", started
        body = pl.read_csv(people, n_rows=1000).write_csv()
        post = lambda: requests.post(f"{url}/api/models/risk/score-file", body).raise_for_status()  # noqa: E731
        yield "1,000 people through the endpoint", seconds(post)
    yield (
        "The cohort and `survival`, by `open_project`",
        command(sys.executable, "-c", IN_PYTHON, in_python),
    )
    with serving("ui", in_ui) as (_, started):
        yield "`ui`, until it answers", started
        published = Warehouse(in_ui / "data").edition
        yield "The cohort and `survival`, by the daemon", seconds(lambda: wait_for(published))
        wait_for((in_ui / "data/report.html").exists)


def of_calls(folder: Path) -> Iterator[tuple[str, float]]:
    cohorts = {"people": ba.open_project(folder).cohort("people")}
    for kind, study in STUDIES.items():
        call = partial(ba.run_study, {"kind": kind, **study}, cohorts=cohorts)
        yield f"`run_study` of `{kind}`", seconds(call)
    people = pl.read_csv(folder / "clinical.csv")
    for kind in WITH_MODELS:
        model = ba.open_project(folder).model(kind)
        yield f"`Model.apply` of `{kind}` to everyone", seconds(partial(model.apply, people))


def timings(root: Path, size: int) -> Iterator[tuple[str, float]]:
    folder = write_project(root / "all", size, list(STUDIES))
    yield from of_commands(root, folder, size)
    yield from of_calls(folder)


def main(sizes: list[int]) -> None:
    rows: dict[str, list[str]] = {}
    for size in sizes:
        with TemporaryDirectory(ignore_cleanup_errors=True) as root:
            for name, taken in timings(Path(root), size):
                rows.setdefault(name, []).append(f"{taken:.1f}")
                print(f"{size:>9,} {taken:6.1f} {name}", file=sys.stderr)
    print("| People |", " | ".join(f"{size:,}" for size in sizes), "|")
    print("|---|" + "---:|" * len(sizes))
    for name, cells in rows.items():
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1_000, 10_000, 100_000])
