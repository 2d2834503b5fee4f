import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from biobank_assets.cli import app
from biobank_assets_tests.conftest import write_config

MARKUP = "<img src=x onerror=alert(1)>"
INPUTS = ["age", "sex", "glucose", MARKUP]
LABELS = {"glucose": "Plasma glucose", "future": "Five-year mortality"}
PEOPLE = 900


def command(*arguments):
    """The outcome of a command. An error that the user would see is its `exception`."""
    return CliRunner().invoke(app, list(map(str, arguments)))


def write_clinic(folder):
    rng = np.random.default_rng(0)
    glucose, marker = rng.lognormal(1.7, 0.15, PEOPLE).round(2), rng.normal(size=PEOPLE).round(3)
    onset = rng.exponential(25 * np.exp(-marker))
    people = {
        "id": [f"p{n:03d}" for n in range(PEOPLE)],
        "age": rng.integers(40, 75, PEOPLE),
        "sex": rng.choice(["female", "male"], PEOPLE),
        "glucose": glucose,
        MARKUP: marker,
        "lactate": (glucose * rng.lognormal(0, 0.1, PEOPLE)).round(3),
        "years": onset.clip(max=6).round(3),
        "died": (onset < 6).astype(int),
        "group": np.where(marker + rng.normal(size=PEOPLE) > 0, "=ill", "well"),
    }
    pl.DataFrame(people).write_csv(folder / "people.csv")
    of_clinic = {"cohort": "clinic", "inputs": "clinical"}
    transfer = {"source": "clinic", "target": "others", "inputs": "clinical", "panel": "panel"}
    clinical = {
        "clinical": {"path": "people.csv", "columns": INPUTS, "units": {"glucose": "mmol/L"}}
    }
    pl.DataFrame(people).with_columns(id="q" + pl.col("id")).head(200).write_csv(
        folder / "others.csv"
    )
    cohorts = {
        "clinic": {
            "id": "id",
            "withdrawn": "withdrawn.csv",
            "modalities": clinical | {"panel": {"path": "people.csv", "columns": ["lactate"]}},
            "labels": {"group": {"path": "people.csv", "column": "group"}},
            "outcomes": {
                "death": {"path": "people.csv", "time": "years", "event": "died", "unit": "years"}
            },
        },
        "others": {
            "id": "id",
            "modalities": {"clinical": {"path": "others.csv", "columns": INPUTS}},
        },
    }
    (folder / "withdrawn.csv").write_text("nobody\n")
    studies = {
        "future": {"kind": "risk", "horizons": [0.1, 5], **of_clinic},
        "groups": {"kind": "classify", "label": "group", **of_clinic},
        "lactate": {"kind": "transfer", "explaining": {"genetics": False}, **transfer},
    }
    write_config(folder, {"cohorts": cohorts, "studies": studies, "labels": LABELS})


@pytest.fixture(scope="session")
def clinic(tmp_path_factory, build):
    """A built project, in which `future` and `groups` are promoted and `lactate` is not."""
    folder = tmp_path_factory.mktemp("clinic")
    write_clinic(folder)
    built = build(folder)
    for study in ("future", "groups"):
        result = command("promote", study, "-p", folder)
        assert result.exit_code == 0, result.exception
    return built
