"""Wide arms, against the narrow solver, which has each disease's whole information matrix."""

import numpy as np
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.survival import features
from biobank_assets.survival.features import ArmDesign, Block
from biobank_assets.survival.likelihood import at_log_ratios
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.width import refuse_too_wide

COLUMNS, SCORED = 120, 1000


def simulated(people, signal, copies=1):
    """Two covariates, of which the first drives the panel too. The last rows are scored."""
    random, rows = np.random.default_rng(3), people + SCORED
    covariates = random.normal(size=(rows, 2))
    panel = np.c_[covariates[:, 0], random.normal(size=(rows, 3))] @ random.normal(
        size=(4, COLUMNS)
    )
    panel = 0.4 * panel + random.normal(size=panel.shape)
    panels = [panel + 0.3 * copy * random.normal(size=panel.shape) for copy in range(copies)]
    effects = random.normal(size=(COLUMNS, 4))
    effects[{"sparse": 2, "dense": COLUMNS, "none": COLUMNS}[signal] :] = 0
    truth = panel @ effects
    truth = 0.8 * (signal != "none") * truth / truth.std(axis=0) + 0.5 * covariates[:, :1]
    wait = random.exponential(np.exp(-truth[:people]))
    end = np.quantile(wait, 0.3, axis=0)
    blocks = []
    for X in (covariates, *panels):
        X = ((X - X[:people].mean(axis=0)) / X[:people].std(axis=0)).astype(np.float32)
        blocks.append(Block(X[:people], X[people:], np.zeros(X.shape[1], bool)))
    return blocks, truth[people:].T, np.minimum(wait, end), wait < end


def fitted(blocks, time, event, *, is_wide=True, **design):
    outcomes = Outcomes.checked(len(time), time, event, **design)
    diseases = [RiskSets.of(outcomes, d) for d in range(outcomes.diseases)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(features, "WIDEST_NARROW", 50 if is_wide else 500)
        return *ArmDesign(blocks).fit(diseases), diseases


def error(risks, truth):
    return (risks - truth).var(axis=1).mean()


@pytest.mark.parametrize("signal", ["sparse", "dense", "none"])
@pytest.mark.parametrize(("people", "copies"), [(100, 1), (1200, 1), (600, 2)])
def test_it_predicts_about_as_well_as_the_narrow_solver(people, copies, signal):
    blocks, truth, *outcome = simulated(people, signal, copies)
    wide, narrow = (error(fitted(blocks, *outcome, is_wide=w)[1], truth) for w in (True, False))
    assert wide < 1.15 * narrow + 0.01


@pytest.mark.parametrize("design", ["strata", "entry", "weights", "at_risk"])
def test_it_follows_the_design(design):
    blocks, _, time, event = simulated(1500, "sparse")
    is_apart = blocks[1].training[:, 0] > 0
    given = {
        "strata": np.argsort(np.argsort(blocks[1].training[:, 0])) // 30,
        "entry": np.where(is_apart, 0.9 * time.min(axis=1), 0),
        "weights": np.where(is_apart, 1.0, 4.0),
        "at_risk": is_apart,
    }
    options = {design: given[design]}
    wide, narrow = (fitted(blocks, time, event, is_wide=w, **options)[1] for w in (True, False))
    assert error(wide, narrow) < 0.02


def test_the_model_holds_the_likelihood_and_hazard_of_its_coefficients():
    blocks, _, time, event = simulated(100, "sparse")
    solutions, _, diseases = fitted(blocks, time, event)
    X = np.hstack([block.training for block in blocks])
    for solution, disease in zip(solutions, diseases, strict=True):
        exact = at_log_ratios(disease, X @ solution.coef)
        assert solution.log_likelihood == pytest.approx(exact.value, abs=1e-2)
        np.testing.assert_allclose(solution.model.cumulative_hazard, exact.cumulative_hazard, 1e-3)


def test_a_rare_value_in_a_case_or_two_is_not_taken_for_an_effect():
    random = np.random.default_rng(0)
    X = (random.random((4000, 400)) < 0.003).astype(np.float32)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    wait = random.exponential(size=(4000, 6))
    risks = fitted([Block(X, X, np.zeros(400, bool))], wait.clip(max=0.015), wait < 0.015)[1]
    assert risks.var(axis=1).mean() < 0.05


def test_a_disease_without_events_or_in_another_batch_changes_nothing():
    blocks, _, time, event = simulated(600, "sparse")
    event[:, 0] = False
    solutions, together, _ = fitted(blocks, time, event)
    assert [solution.status for solution in solutions] == ["no events", "ok", "ok", "ok"]
    np.testing.assert_allclose(together[[2]], fitted(blocks, time[:, 2], event[:, 2])[1], atol=2e-3)


def test_the_stated_widths_are_the_limits():
    refuse_too_wide("proteins", 500_000, 16_000)
    refuse_too_wide("genes", 1000, 60_000)
    for people, columns in ((20_000, 16_001), (10, 60_001)):
        with pytest.raises(BiobankError, match=f"'genes' has {columns:,} columns"):
            refuse_too_wide("genes", people, columns)
