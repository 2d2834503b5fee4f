import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge

from biobank_assets.studies.transfer.narrowing import WIDEST, narrowed

ROWS, ANALYTES = 900, 400
IS_TRAINING = np.arange(ROWS) < 700


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((ROWS, 20)) @ rng.standard_normal((20, ANALYTES)) / 5
    values += rng.normal(0, 0.45, values.shape)
    return pl.DataFrame(values / values.std(axis=0), orient="row")


def test_ridge_on_the_standardised_mixtures_is_ridge_on_the_analytes(panel):
    truth = panel[:, 0].to_numpy() + np.random.default_rng(1).standard_normal(ROWS)
    mixtures = narrowed(panel, IS_TRAINING).to_numpy()
    assert mixtures.shape == (ROWS, WIDEST)
    wide, narrow = (
        Ridge(alpha=5 * X.shape[1]).fit(X[IS_TRAINING], truth[IS_TRAINING]).predict(X[~IS_TRAINING])
        for X in (panel.to_numpy(), mixtures / mixtures[IS_TRAINING].std(axis=0))
    )
    assert np.corrcoef(wide, narrow)[0, 1] > 0.999


def test_held_out_rows_and_their_gaps_change_nobody_else(panel):
    blanked = panel.select(pl.when(pl.Series(IS_TRAINING)).then(pl.all()).name.keep())
    before, after = (narrowed(rows, IS_TRAINING) for rows in (panel, blanked))
    assert_frame_equal(before.filter(IS_TRAINING), after.filter(IS_TRAINING))
    assert not after.filter(~IS_TRAINING).to_numpy().any()


def test_a_narrow_panel_is_left_as_it_is(panel):
    assert_frame_equal(narrowed(panel[:, :WIDEST], IS_TRAINING), panel[:, :WIDEST])
