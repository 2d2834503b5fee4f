from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import r2_score

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.errors import BiobankError
from biobank_assets.studies.transfer.accuracy import accuracy
from biobank_assets.studies.transfer.boosting import BoostedRidge, TreesBySex
from biobank_assets.studies.transfer.fitting import fit_control, fit_imputer, fit_model
from biobank_assets.studies.transfer.imputer import carry
from biobank_assets.studies.transfer.method import FitContext
from biobank_assets.studies.transfer.settings import Recipe
from biobank_assets.studies.transfer.training import TrainingSet


def simulate(people, seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.standard_normal((3, people))
    is_male, noise = rng.random(people) < 0.5, iter(rng.standard_normal((6, people)))
    inputs = pl.DataFrame({"a": a, "b": b, "c": c, "sex": np.where(is_male, "male", "female")})
    panel = {
        "logged": 100 * np.exp(a + 0.5 * next(noise)),
        "stepped": 2.0 * (b > 0.5) + 0.5 * next(noise),
        "in_men": np.where(is_male, c, 0) + 0.5 * next(noise),
        "floored": np.exp(a + b + next(noise)).clip(min=0.6),
        "ragged": np.where(rng.random(people) < 0.3, c + 0.5 * next(noise), np.nan),
        "noise": next(noise),
    }
    return inputs, pl.DataFrame(panel, nan_to_null=True)


def training_of(inputs, panel, persons=None):
    ids = range(inputs.height)
    samples = make_samples(ids, person_id=ids if persons is None else persons)
    modalities = {"inputs": inputs.with_row_index(ROW).lazy()}
    cohort = Cohort("source", samples, modalities, info=CohortInfo(roles={"sex": "sex"}))
    return TrainingSet.select(cohort, inputs, panel, required=inputs.columns)


@pytest.fixture(scope="module")
def training():
    return training_of(*simulate(1600, 0))


@pytest.fixture(scope="module")
def imputer(training):
    return fit_imputer(Recipe(), training, FitContext())[0]


def test_noise_is_dropped_and_the_rest_imputed_in_its_own_units(imputer):
    inputs, _ = simulate(2000, 1)
    imputed = imputer.impute(inputs)
    assert imputed.columns == ["logged", "stepped", "in_men", "floored", "ragged"]
    assert np.median(imputed["logged"] / (100 * inputs["a"].exp())) == pytest.approx(1, abs=0.05)
    assert r2_score(inputs["c"], imputed["ragged"]) > 0.9
    assert imputed["floored"].min() == pytest.approx(0.6)


def test_trees_find_a_step_that_the_linear_start_cannot(imputer):
    inputs, _ = simulate(2000, 1)
    assert r2_score(2 * (inputs["b"].to_numpy() > 0.5), imputer.impute(inputs)["stepped"]) > 0.85


def test_intervals_cover_nine_new_people_in_ten(imputer):
    inputs, panel = simulate(5000, 2)
    limits = imputer.intervals(imputer.impute(inputs))
    for name in imputer.kept:
        is_covered = (limits[f"{name}_low"] <= panel[name]) & (
            panel[name] <= limits[f"{name}_high"]
        )
        assert is_covered.mean() == pytest.approx(0.9, abs=0.04), name


def test_people_unlike_the_training_cohort_are_flagged(imputer):
    inputs, _ = simulate(5000, 3)
    assert imputer.is_unlike(inputs).mean() == pytest.approx(0.01, abs=0.007)
    assert imputer.is_unlike(inputs.with_columns(pl.col("b") + 8)).all()
    assert imputer.is_unlike(inputs.with_columns(sex=pl.lit("unknown"))).all()


def test_people_who_lack_over_half_the_inputs_get_nulls(imputer):
    inputs = pl.DataFrame({"a": [1.0, 1.0], "b": [None, np.nan], "c": None, "sex": ["male", None]})
    inputs = inputs.cast({"c": pl.Float64})
    assert imputer.impute(inputs)["logged"].is_null().to_list() == [False, True]
    assert imputer.is_unlike(inputs).to_list() == [False, None]
    assert imputer.impute(inputs.clear()).shape == (0, 5)


def test_blocks_change_no_value(imputer, training, monkeypatch):
    whole = imputer.impute(training.inputs, training.pairs.fold)
    monkeypatch.setattr("biobank_assets.studies.transfer.method._CELLS_AT_ONCE", 4000)
    in_blocks = imputer.impute(training.inputs, training.pairs.fold)
    np.testing.assert_allclose(in_blocks, whole, rtol=1e-5)


def test_a_folds_values_do_not_depend_on_its_measurements():
    pairs = training_of(*simulate(500, 4)).pairs
    is_held_out = pairs.fold == 2
    spoilt = replace(pairs, panel=np.where(is_held_out[:, None], -pairs.panel, pairs.panel))
    first, second = (
        carry(fit_model(Recipe(), p, FitContext()), p.inputs, p.fold).panel for p in (pairs, spoilt)
    )
    np.testing.assert_array_equal(first[is_held_out], second[is_held_out])
    assert np.abs(first - second)[~is_held_out].mean() > 0.05


def test_the_control_has_the_same_analytes_and_no_signal(imputer, training):
    inputs, panel = simulate(2000, 5)
    shuffled = fit_control(Recipe(), imputer, training, FitContext()).impute(inputs)
    assert shuffled.columns == list(imputer.kept)
    assert r2_score(panel["stepped"], shuffled["stepped"]) < 0.05


@pytest.mark.parametrize("samples_each", [1, 4])
def test_p_values_of_noise_are_not_too_small(samples_each):
    """Repeated samples are near copies, and a third of the analytes are heavy-tailed and ragged."""
    rng = np.random.default_rng(6)
    persons = np.repeat(np.arange(70 if samples_each > 1 else 150), samples_each)
    inputs, panel = (
        rng.standard_normal((150, width))[persons] + rng.normal(0, 0.1, (len(persons), width))
        for width in (30, 300)
    )
    panel[:, :100] = panel[:, :100] ** 5
    panel[rng.random(len(persons)) < 0.3, :100] = np.nan
    training = training_of(pl.DataFrame(inputs), pl.DataFrame(panel), persons)

    imputer, scores = fit_imputer(Recipe(), training, FitContext())

    p_values = scores.by_sex["p_value"].drop_nulls()
    assert len(p_values) == 300
    assert stats.binomtest((p_values < 0.05).sum(), 300, 0.05, "greater").pvalue > 0.05
    assert imputer.kept == ()


def test_by_sex_keeps_only_what_is_significant_in_both_sexes(monkeypatch):
    monkeypatch.setattr("biobank_assets.studies.transfer.significance.SHUFFLES", 8)
    inputs, panel = simulate(500, 7)
    training = training_of(inputs, panel["logged", "in_men", "noise"])

    imputer, scores = fit_imputer(Recipe(method="lightgbm_by_sex"), training, FitContext())

    assert imputer.kept == ("logged",)
    passed = scores.by_sex.filter(pl.col("q_value") < 0.05).select("analyte", "sex").rows()
    assert sorted(passed) == [("in_men", "male"), ("logged", "female"), ("logged", "male")]


@pytest.mark.parametrize("objective", ["mse", "r2"])
def test_by_sex_is_plain_lightgbm_under_either_objective(objective):
    import lightgbm

    inputs, panel = simulate(400, 8)
    pairs = training_of(inputs, panel[["stepped"]]).pairs
    model = TreesBySex.fit(pairs, 0, objective)
    is_male = (inputs["sex"] == "male").to_numpy()
    features = model.preprocessor.transform(inputs)
    binned = lightgbm.Dataset(features[is_male], pairs.panel[is_male, 0])
    plain = lightgbm.train({"verbose": -1, "num_threads": 1}, binned).predict(features[is_male])
    np.testing.assert_allclose(model.predict(inputs)[is_male, 0], plain, atol=1e-4)


def test_by_sex_is_refused_without_sex(training):
    with pytest.raises(BiobankError, match="needs sex"):
        TreesBySex.fit(replace(training.pairs, sex=None), 0)


def test_a_fit_repeats_exactly(training):
    first, second = (BoostedRidge.fit(training.pairs, 0).predict(training.inputs) for _ in "12")
    np.testing.assert_array_equal(first, second)


def test_accuracy_equals_scikit_learns_on_the_measured_rows():
    measured, error = np.random.default_rng(9).standard_normal((2, 200, 2))
    predicted = measured + error + 0.5
    measured[:50, 0], measured[5:, 1] = np.nan, np.nan

    found = accuracy(measured, predicted, np.array([[-1, -1], [0.5, 0.5]]))

    truth, guess = measured[50:, 0], predicted[50:, 0]
    coverage = np.mean((truth >= guess - 1) & (truth <= guess + 0.5))
    expected = 150, r2_score(truth, guess), stats.pearsonr(truth, guess)[0], coverage
    assert found.rows() == [pytest.approx(expected), (5, None, None, None)]


def test_too_few_pairs_and_text_analytes_are_refused():
    inputs, panel = simulate(100, 10)
    with pytest.raises(BiobankError, match=r"too few people with both.*: 20, and 30"):
        training_of(inputs.head(20), panel.head(20))
    with pytest.raises(BiobankError, match="'batch' is text"):
        training_of(inputs, panel.with_columns(batch=pl.lit("x")))
