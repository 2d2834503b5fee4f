import numpy as np
import polars as pl
import pytest

from biobank_assets.cohort.info import CohortInfo, OutcomeFacts
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.studies.transfer.explaining.back_transfer import risk_curves
from biobank_assets.survival import fit_cox
from biobank_assets.survival.cox_model import ArmModels

PEOPLE = pl.DataFrame({"x": [-1.0, 1.0]})


def curves(is_fatal, **info):
    """Illness comes at a rate of 0.05 exp(0.5 x), and death from other causes at 0.15."""
    rng = np.random.default_rng(0)
    inputs = pl.DataFrame({"x": rng.normal(size=20_000)})
    onset = rng.exponential(20 * np.exp(-0.5 * inputs["x"].to_numpy()))
    other = rng.exponential(1 / 0.15, len(onset))
    first, fitted = np.minimum(onset, other), Preprocessor.fit(inputs)
    outcomes = {"ill": (first, onset < other), "death": (first if is_fatal else other, first > 0)}
    fits = {name: fit_cox(fitted.transform(inputs), *o).model for name, o in outcomes.items()}
    facts = {"ill": OutcomeFacts(label="ill", is_death=is_fatal)}
    cohort = CohortInfo(all_cause_death="death", outcomes=facts, **info)
    models = (ArmModels(preprocessors={"b": fitted}, diseases={d: fits[d]}) for d in outcomes)
    return dict(risk_curves(*models, PEOPLE, 0, cohort))


@pytest.mark.parametrize("is_fatal", [False, True])
def test_risks_allow_for_dying_first(is_fatal):
    rate = 0.05 * np.exp(0.5 * PEOPLE["x"].to_numpy())
    truth = rate / (rate + 0.15) * -np.expm1(-10 * (rate + 0.15))
    found = curves(is_fatal)["ill"]
    assert found["risk_10y"].to_numpy() == pytest.approx(truth, rel=0.06)
    assert found["competing"][0] == "death"


def test_a_target_that_oversampled_its_cases_ranks_people_but_gives_no_risk():
    found = curves(False, is_enriched=True)["ill"]
    assert found["risk_5y"].is_nan().all() and found["log_hazard_ratio"].diff()[1] > 0.9
