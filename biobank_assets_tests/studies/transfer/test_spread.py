import numpy as np
import polars as pl

from biobank_assets.studies.transfer.spread import InputDistribution


def test_gaps_and_distances_follow_the_shrunken_normal_distribution():
    rng = np.random.default_rng(0)
    inputs = pl.DataFrame(rng.standard_normal((500, 1)) + rng.standard_normal((500, 4)))
    spread = InputDistribution.fit(inputs, indicators=False)
    features = spread.preprocessor.transform(inputs)
    covariance = np.cov(features.T, bias=True) + 0.3 * np.eye(4)

    filled = spread.filled(inputs.with_columns(column_0=pl.lit(None, pl.Float64)))

    expected = features[:, 1:] @ np.linalg.solve(covariance[1:, 1:], covariance[1:, 0])
    np.testing.assert_allclose(filled[:, 0], expected, atol=0.05)
    np.testing.assert_array_equal(filled[:, 1:], features[:, 1:])
    distances = np.einsum("ij,jk,ik->i", features, np.linalg.inv(covariance), features)
    np.testing.assert_allclose(spread.distance(inputs), distances)
