import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from biobank_assets.errors import BiobankError
from biobank_assets_tests.studies.profile import planted

PEOPLE = 3000
RNG = np.random.default_rng(0)
INPUTS = RNG.standard_normal((PEOPLE, 4))
LABELS = pl.DataFrame(
    {
        "ill": INPUTS[:, 0] > 1,
        "stage": RNG.choice(["^i.*$", "ii", "iii"], PEOPLE),
        "arm": RNG.choice(["placebo", "drug"], PEOPLE, p=[0.7, 0.3]),
        "score": RNG.random(PEOPLE),
    }
)


def test_people_are_split_70_15_15_with_all_their_samples():
    rows = planted.samples_of(planted.cohort_of(INPUTS, person_id=np.arange(PEOPLE) // 2)).rows
    assert rows.select("person_id", "split").n_unique() == PEOPLE // 2
    shares = dict(rows["split"].value_counts(normalize=True).rows())
    assert shares == pytest.approx({"training": 0.7, "validation": 0.15, "holdout": 0.15}, abs=0.03)


def test_labels_with_classes_are_probed_unless_they_are_controls():
    cohort = planted.cohort_of(INPUTS, labels=LABELS)
    stages = ["stage=^i.*$", "stage=ii", "stage=iii"]
    assert planted.samples_of(cohort).labels.columns == ["ill", *stages, "arm=drug"]
    samples = planted.samples_of(cohort, controls="stage")
    assert samples.labels.columns == ["ill", "arm=drug"]
    assert samples.controls.columns == ["release", "column stage"]
    with pytest.raises(ValidationError, match="both `labels` and `controls`"):
        planted.samples_of(cohort, controls="stage", labels="stage")


@pytest.mark.parametrize(
    ("info", "is_probed"),
    [
        ({}, True),
        ({"barred": {"x3": "it is listed"}}, False),
        ({"defined_by": {"ill": ["x3"]}}, False),
    ],
)
def test_an_age_that_may_not_be_an_input_is_still_a_control(info, is_probed):
    cohort = planted.cohort_of(INPUTS, labels=LABELS, info=info | {"roles": {"age": "x3"}})
    samples = planted.samples_of(cohort, inputs=["x0", "x1", "x2"])
    assert "age" in samples.controls
    assert samples.notes.is_age_probed is is_probed


@pytest.mark.parametrize(
    ("info", "settings", "message"),
    [
        ({"defined_by": {"ill": ["x0"]}}, {}, "'x0' .* cannot be an input: it defines 'ill'"),
        ({"barred": {"x1": "it is a date of death"}}, {"labels": []}, "it is a date of death"),
        ({}, {"inputs": ["panel", "ill"], "labels": []}, "it is a label"),
        ({}, {"labels": "score"}, "no classes to probe"),
        ({}, {"labels": "il"}, "Did you mean 'ill'"),
        ({}, {"controls": "plate"}, "no modality or column 'plate'"),
        ({}, {"where": "x0 > 2.5"}, "too few people with half the inputs or more"),
    ],
)
def test_leaks_and_mistakes_are_refused(info, settings, message):
    with pytest.raises(BiobankError, match=message):
        planted.samples_of(planted.cohort_of(INPUTS, labels=LABELS, info=info), **settings)
