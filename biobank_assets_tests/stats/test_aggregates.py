import numpy as np
import polars as pl
import pytest

from biobank_assets.stats.aggregates import extremes, is_rare, middle, quantiles
from biobank_assets.stats.preprocess import Preprocessor


def test_summaries_are_of_five_values_and_exact_at_a_limit_of_detection():
    squares = np.arange(11.0) ** 2
    assert (middle(squares), extremes(squares)) == (27, (6, 66))
    assert extremes(np.r_[np.full(5, 0.1), squares + 1])[0] == 0.1
    assert [is_rare(np.r_[np.zeros(50), 1 : 1 + n]) for n in (0, 4, 5)] == [True, True, False]


@pytest.mark.parametrize("count", [35, 5000])
def test_quantiles_are_nobodys_value_and_hold_their_shares(count):
    rng, shares = np.random.default_rng(0), np.array([0, 0.05, 0.5, 0.95, 1])
    samples = rng.lognormal(size=(200_000 // count, count))
    found = np.array([quantiles(values, shares) for values in samples])
    assert not np.isin(found, samples).any() and (np.diff(found) > 0).all()
    below = (rng.lognormal(size=(1000, 1, 1)) < found).mean(axis=(0, 1))
    assert below == pytest.approx(shares, abs=0.035)


def test_a_shareable_fit_drops_what_a_few_people_have_and_ignores_units():
    rng, few = np.random.default_rng(0), np.arange(200) < 4
    frame = pl.DataFrame(
        {
            "site": np.where(few, "isle", rng.choice(["north", "south"], 200)),
            "trace": few * rng.random(200),
            "crp": np.where(few, np.nan, rng.lognormal(size=200) * (rng.random(200) > 0.1)),
        }
    )
    fitted = Preprocessor.fit(frame, shareable=True)
    assert len(fitted.names) == 2 and len(Preprocessor.fit(frame).names) == 5
    scaled = frame.with_columns(pl.col("crp") * 88.4)
    again = Preprocessor.fit(scaled, shareable=True).transform(scaled)
    assert again == pytest.approx(fitted.transform(frame))
