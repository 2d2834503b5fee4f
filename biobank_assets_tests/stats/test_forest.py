import lightgbm
import numpy as np
import pytest

from biobank_assets.stats.forest import Forest


@pytest.mark.parametrize("gaps_in_training", [False, True])
def test_predictions_equal_lightgbms_bit_for_bit(gaps_in_training):
    rng = np.random.default_rng(0)
    features, new = rng.standard_normal((3000, 4)), rng.standard_normal((1300, 4))
    features[:, 3] = features[:, 3] > 0
    signals = [np.sin(3 * features[:, 0]), features[:, 1] * features[:, 3], np.ones(3000)]
    if gaps_in_training:
        is_gap = rng.random(features.shape) < 0.2
        features[is_gap], signals[1] = np.nan, signals[1] + 3 * is_gap[:, 2]
    new[rng.random(new.shape) < 0.2] = np.nan
    new = np.vstack([new, features[:50], np.zeros((1, 4)), np.full((1, 4), 1e9)])
    settings = {"verbose": -1, "num_threads": 1}
    boosters = [lightgbm.train(settings, lightgbm.Dataset(features, y), 25) for y in signals]

    forest = Forest.parse([booster.model_to_string() for booster in boosters], 4)

    expected = np.column_stack([booster.predict(new) for booster in boosters])
    np.testing.assert_array_equal(forest.predict(new), expected)


def test_an_output_without_trees_is_zero():
    predicted = Forest.parse(["", ""], 3).predict(np.ones((5, 3)))
    np.testing.assert_array_equal(predicted, np.zeros((5, 2)))
