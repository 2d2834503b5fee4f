"""Polars reads a lazy iterable in chunks of 1,000, and takes the Series of a chunk for rows."""

import ast
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import biobank_assets
from biobank_assets.studies.transfer import boosting
from biobank_assets.studies.transfer.fitting import fit_imputer
from biobank_assets.studies.transfer.method import FitContext
from biobank_assets.studies.transfer.settings import Recipe
from biobank_assets_tests.studies.transfer.test_fitting import training_of


@pytest.mark.parametrize("analytes", [520, 2000])
def test_a_wide_panel_has_a_column_for_each_analyte(analytes):
    rng = np.random.default_rng(0)
    inputs = pl.DataFrame(rng.normal(size=(90, 2)), ["a", "b"])
    panel = pl.DataFrame(inputs["a"].to_numpy()[:, None] + 0.1 * rng.normal(size=(90, analytes)))
    imputer, _ = fit_imputer(Recipe(method="ridge"), training_of(inputs, panel), FitContext())
    imputed = imputer.impute(inputs)
    assert imputed.shape == imputer.scales.frame(panel).shape == (90, analytes)
    assert imputer.intervals(imputed).shape == (90, 2 * analytes)


def test_no_frame_is_made_from_a_lazy_iterable():
    def is_lazy(node):
        called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        return isinstance(node, ast.GeneratorExp) or called in ("map", "filter", "zip", "chain")

    calls = [
        f"{path}:{node.lineno}"
        for path in Path(biobank_assets.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) in ("pl.DataFrame", "pl.LazyFrame")
        and any(map(is_lazy, node.args[:1]))
    ]
    assert not calls


def test_trees_find_the_few_analytes_that_need_them_without_trying_all():
    random = np.random.default_rng(0)
    features, targets = random.normal(size=(600, 5)), random.normal(size=(600, 200))
    targets[:, [150, 199]] += np.sign(features[:, :2]) - features[:, :2]
    tried = []

    def boost(target):
        tried.append(int(np.flatnonzero(targets[0] == target[0])[0]))
        return ""

    boosting._screened_forest(boost, targets, features, np.ones(600, bool))
    assert set(tried[:2]) == {150, 199} and len(tried) == 64
