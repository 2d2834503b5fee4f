import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from biobank_assets.errors import BiobankError
from biobank_assets.studies.classify.demo import simulate
from biobank_assets.studies.classify.samples import labelled_samples
from biobank_assets_tests.real_nhanes import nhanes_cohort
from biobank_assets_tests.studies.classify.stools import cohort_of, samples_of, study_of

LABELS, COUNTS = simulate()
COHORT = cohort_of(LABELS, COUNTS)


def test_classes_merge_values_and_leave_out_the_rest():
    samples = samples_of(COHORT, classes={"ill": "colitis", "well": ["healthy"]}, reference="ill")
    assert samples.layout.classes == ("ill", "well")
    expected = [(LABELS["diagnosis"] == name).sum() for name in ("colitis", "healthy")]
    assert np.bincount(samples.target).tolist() == expected


def test_the_reference_is_false_or_else_the_commonest_class():
    assert samples_of(COHORT).layout.classes == ("healthy", "adenoma", "colitis")
    mostly_true = LABELS.with_columns(pl.col("diagnosis") != "adenoma")
    assert samples_of(cohort_of(mostly_true, COUNTS)).layout.classes == ("false", "true")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classes": {"a": "colitis", "b": "helthy"}}, "no value 'helthy'. Did you mean 'healthy'"),
        ({"reference": "well"}, "no class 'well'"),
        ({"where": "diagnosis = 'healthy'"}, "needs two classes"),
        ({"label": "sample"}, "too few people in"),
        ({"leave_out": "sample"}, "2 to 100 values"),
        ({"leave_out": "release"}, "'release' has 1"),
        ({"inputs": ["gut", "site"]}, "'site' .* cannot be an input"),
        ({"covariates": "diagnosis"}, "'diagnosis' .* cannot be an input"),
    ],
)
def test_a_mistaken_study_is_refused(settings, message):
    with pytest.raises(BiobankError, match=message):
        samples_of(COHORT, **settings)


def test_a_value_belongs_to_one_class():
    with pytest.raises(ValidationError, match="'colitis' is in more than one class"):
        study_of(classes={"a": "colitis", "b": ["colitis", "healthy"]})


@pytest.mark.parametrize("people", [19, 20])
def test_the_gate_counts_people_and_not_samples(people):
    is_case = np.arange(300) < 100
    ids = np.where(is_case, np.arange(300) % people, np.arange(300))
    cohort = cohort_of(pl.DataFrame({"diagnosis": is_case}), COUNTS, ids)
    if people == 20:
        assert len(samples_of(cohort)) == 300
    else:
        with pytest.raises(BiobankError, match="too few people in 'true': 19, and 20 are needed"):
            samples_of(cohort)


def test_pancreatic_cancer_among_nhanes_diabetics_is_refused(shared_data):
    study = study_of(inputs="clinical", label="pancreatic_cancer", where="diagnosed_diabetes")
    with pytest.raises(BiobankError, match=r"too few people in 'true': \d, and 20 are needed"):
        labelled_samples(nhanes_cohort(shared_data), study)


def test_samples_without_the_inputs_are_counted_and_left_out():
    counts = COUNTS.select(pl.when(pl.int_range(pl.len()) >= 7).then(pl.all()))
    notices = []
    samples = labelled_samples(cohort_of(LABELS, counts), study_of(), notices.append)
    assert len(samples) == 293
    assert notices == ["7 samples lack over half the inputs, and are left out."]


def test_nobody_is_on_both_sides_of_a_split():
    samples = samples_of(cohort_of(LABELS, COUNTS, np.arange(300) // 2), leave_out="site")
    held_out = samples.random_split(0)
    for is_training, is_held_out in [(~held_out, held_out), *samples.left_out().values()]:
        training, held = (set(samples.people.filter(side)) for side in (is_training, is_held_out))
        assert training and held and not training & held


def test_a_split_holds_out_a_fifth_of_each_class():
    samples = samples_of(COHORT)
    held_out = np.bincount(samples.target[samples.random_split(3)])
    assert held_out == pytest.approx(np.bincount(samples.target) / 5, abs=1)
