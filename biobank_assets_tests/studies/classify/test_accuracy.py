"""Accuracy on public data. benchmarks/classify.py measures the whole of each study."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

from biobank_assets.studies.classify.evaluation import TrialPlan, run_trial
from biobank_assets.studies.classify.samples import LabelledSamples
from biobank_assets.studies.classify.tables import METRICS
from biobank_assets_tests.open_cohorts import load_open_cohort
from biobank_assets_tests.studies.classify.stools import evaluate, samples_of, study_of

AUTHORS_KAPPA = 0.635


@pytest.fixture(scope="module")
def pharmahacks(shared_data):
    return samples_of(load_open_cohort("pharmahacks_2022", shared_data), label="disease")


def test_the_default_beats_the_published_model_on_pharmahacks(pharmahacks):
    plan = TrialPlan.of(pharmahacks, study_of(splits=1, comparators=["xgboost"]))
    kappas = {}
    for model in ("ensemble", "xgboost"):
        [trial] = plan.panels[model, "all"]
        actual = pharmahacks.target[trial.split.is_held_out]
        kappas[model] = cohen_kappa_score(actual, run_trial(pharmahacks, 0, trial)[0].predicted)
    assert kappas["ensemble"] > max(kappas["xgboost"], AUTHORS_KAPPA) + 0.02


def test_shuffled_labels_give_no_kappa_with_panel_selection_included(pharmahacks):
    some = pharmahacks.filter(np.arange(len(pharmahacks)) % 4 == 0)
    rows = some.rows.with_columns(pl.col("target").shuffle(0))
    layout = some.layout.model_copy(update={"studied": len(some)})
    metrics = evaluate(LabelledSamples(rows, some.inputs, layout), study_of())[METRICS]
    means = metrics.filter(split="mean")
    assert means["panel"].to_list() == ["all", "reduced"]
    assert means["kappa"].abs().max() < 0.04
    assert means["auroc"].to_numpy() == pytest.approx(0.5, abs=0.04)


def test_cirrhosis_shows_in_metaml_relative_abundances(shared_data):
    settings = {
        "inputs": "species",
        "label": "disease",
        "where": "dataset = 'Quin_gut_liver_cirrhosis'",
        "splits": 2,
    }
    samples = samples_of(load_open_cohort("metaml_stool", shared_data), **settings)
    metrics = evaluate(samples, study_of(**settings))[METRICS]
    assert metrics.filter(split="mean")["auroc"].min() > 0.88
