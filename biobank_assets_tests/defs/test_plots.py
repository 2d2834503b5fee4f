import re
from base64 import b64decode

import pytest

from biobank_assets.defs.plots import plot_metadata
from biobank_assets.report.figure import Figure
from biobank_assets.report.shared import SharedTables
from biobank_assets_tests.report.invented import DECLARED, PROJECT, invent


def plots(table, rows):
    shared = SharedTables(PROJECT.config, {table: DECLARED[table].disclosure}, lambda _: rows)
    found = plot_metadata(PROJECT, table, shared)
    images = {
        k: re.fullmatch(r"!\[.*\]\(data:image/png;base64,(.*)\)", v.value) for k, v in found.items()
    }
    return {key: b64decode(image[1]) for key, image in images.items()}


@pytest.mark.parametrize(
    ("table", "key"),
    [("classify.metrics", "plot of classes"), ("nhanes.prevalence", "plot")],
)
def test_a_key_table_has_a_small_image(table, key):
    ((name, image),) = plots(table, invent(DECLARED[table])).items()
    assert name == key and image.startswith(b"\x89PNG") and len(image) < 100_000


def test_each_study_has_its_own_and_a_simulated_one_is_marked():
    table = DECLARED["imputation.scores"]
    real = plots(table.name, invent(table, study=["a", "b"]))
    simulated = plots(table.name, invent(table, study=["a", "b"], is_simulated=[True]))
    assert list(real) == ["plot of a", "plot of b"]
    assert real["plot of a"] != simulated["plot of a"]


def test_other_tables_and_empty_ones_have_none():
    assert plots("risk.incidence", invent(DECLARED["risk.incidence"])) == {}
    assert plots("survival.metrics", DECLARED["survival.metrics"].empty()) == {}


def test_small_cells_are_not_drawn():
    assert plots("imputation.scores", invent(DECLARED["imputation.scores"], n=[4])) == {}


def test_a_plot_that_cannot_be_drawn_gives_its_cause(monkeypatch):
    monkeypatch.setattr(Figure, "standalone", lambda *_: {"mark": "no such mark"})
    table = DECLARED["classify.metrics"]
    shared = SharedTables(PROJECT.config, {table.name: table.disclosure}, lambda _: invent(table))
    [plot] = plot_metadata(PROJECT, table.name, shared).values()
    assert plot.value.startswith("It could not be drawn: Vega-Lite")
