import polars as pl
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.studies.profile import tables
from biobank_assets.studies.profile.evaluation import evaluate
from biobank_assets_tests.studies.profile import planted


@pytest.fixture(scope="module")
def cohort(shared_data):
    return planted.nhanes(shared_data)


def test_the_embedding_reaches_its_aurocs_over_five_seeds(cohort):
    probes = []
    for seed in range(5):
        labels = ["cancer", "diagnosed_diabetes"]
        samples = planted.samples_of(cohort, inputs="clinical", labels=labels, seed=seed)
        profiler = planted.fit(samples, seed)
        probes.append(evaluate(profiler, samples, 10, seed)[tables.PROBES])
    assert profiler.dimensions == 16
    own = pl.concat(probes).filter(representation="autoencoder")
    assert own.filter(label="cancer")["auroc"].mean() >= 0.775
    assert own.filter(label="diagnosed_diabetes")["auroc"].mean() >= 0.925


@pytest.mark.parametrize(
    "column", ["diabetes_diagnosis_age_years", "diabetes_duration_years", "is_taking_insulin"]
)
def test_what_defines_diabetes_is_no_input(cohort, column):
    with pytest.raises(BiobankError, match=f"'{column}' .* cannot be an input"):
        planted.samples_of(cohort, inputs=["clinical", column])
