import numpy as np
import polars as pl
import pytest

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.cohort.design import SurveyDesign, Weight
from biobank_assets.settings.study import Study
from biobank_assets.studies.transfer.mortality import fit_mortality

pytestmark = pytest.mark.whole


def death_model(inputs, years, weights=None):
    """Everyone is followed for one year."""
    records = pl.DataFrame({"time_years": years.clip(max=1), "is_event": years < 1})
    records = records.with_row_index(ROW).with_columns(disease=pl.lit("death"), is_prevalent=False)
    design, modalities = None, {}
    if weights is not None:
        design = SurveyDesign(weights={"w": Weight()}, default_weight="w")
        sampled = records.select(ROW, stratum=0, psu=ROW, w=weights)
        modalities = {"design": sampled.lazy()}
    info = CohortInfo(all_cause_death="death", design=design)
    samples = make_samples(range(len(years)))
    cohort = Cohort("c", samples, modalities, outcomes=records.lazy(), info=info)
    models = fit_mortality(cohort, {"covariates": pl.DataFrame(), "inputs": inputs}, Study())
    return models.diseases.get("death")


@pytest.mark.parametrize("width", [10, 600])
def test_death_is_modelled_on_narrow_and_wide_inputs(width):
    random = np.random.default_rng(0)
    inputs = pl.DataFrame(random.normal(size=(300, width)))
    years = random.exponential(np.exp(-inputs["column_7"].to_numpy()))
    assert death_model(inputs, years).coef[7] == pytest.approx(1, abs=0.2)
    assert death_model(inputs, years + 1) is None


def test_sampling_weights_give_the_populations_risk_of_death():
    random = np.random.default_rng(0)
    years = random.exponential(20, 10_000)
    years = years[(years < 1) | (random.random(len(years)) < 0.1)]
    inputs = pl.DataFrame(random.normal(size=(len(years), 2)))
    model = death_model(inputs, years, np.where(years < 1, 1.0, 10.0))
    assert 1 - model.survival([[0, 0]], 1).item() == pytest.approx(1 - np.exp(-1 / 20), rel=0.1)
