"""The built-in study's accuracy on real NHANES. No setting may be chosen by these releases."""

import numpy as np
import pytest

from biobank_assets.cohort.guard import model_inputs
from biobank_assets.cohort.population import eligible
from biobank_assets.project.loading import load_project
from biobank_assets.studies.transfer.accuracy import accuracy
from biobank_assets.studies.transfer.boosting import TreesBySex
from biobank_assets.studies.transfer.fitting import fit_imputer
from biobank_assets.studies.transfer.method import FitContext
from biobank_assets.studies.transfer.training import TrainingSet
from biobank_assets_tests.real_nhanes import nhanes_cohort


@pytest.fixture(scope="module")
def scores(shared_data, tmp_path_factory):
    """For each test release, both methods' accuracy on the acids that all three releases have."""
    study = load_project(tmp_path_factory.mktemp("built_in")).config.studies["fatty_acids"]
    source = eligible(nhanes_cohort(shared_data, *study.train_releases), None)
    inputs, panel = model_inputs(source, study.inputs), source.select(study.panel)
    training = TrainingSet.select(source, inputs, panel, required=inputs.columns, scale=study.scale)
    imputer, _ = fit_imputer(study.recipe("lightgbm"), training, FitContext())
    by_sex = TreesBySex.fit(training.pairs, seed=0)
    tests = {r: eligible(nhanes_cohort(shared_data, r), None) for r in study.test_releases}
    is_common = np.isin(imputer.analytes, tests["2003-2004"].columns["fatty_acids"])
    assert is_common.sum() == 23

    def score(cohort):
        inputs = model_inputs(cohort, study.inputs)
        measured = training.scales.standardise(cohort.select(study.panel))
        ours = imputer.standardised(inputs).to_numpy()
        papers = np.where(np.isnan(ours), np.nan, by_sex.predict(inputs))
        return [accuracy(measured, p, imputer.errors).filter(is_common) for p in (ours, papers)]

    return {release: score(cohort) for release, cohort in tests.items()}


def test_median_r2_in_the_next_release(scores):
    ours, papers = scores["2013-2014"]
    assert ours["r2"].median() >= 0.51
    assert papers["r2"].median() == pytest.approx(0.457, abs=0.02)


@pytest.mark.parametrize("release", ["2013-2014", "2003-2004"])
def test_the_default_beats_the_papers_method_and_its_intervals_hold(scores, release):
    ours, papers = scores[release]
    assert (ours["r2"] > papers["r2"]).sum() >= 21
    assert 0.87 <= ours["coverage_90"].median() <= 0.93
