import numpy as np
import polars as pl
from scipy.interpolate import CubicSpline

from biobank_assets.survival.splines import splines


def test_the_terms_span_the_natural_cubic_splines():
    values = np.random.default_rng(0).standard_normal(2001)
    knots = np.quantile(values, [0.05, 0.35, 0.65, 0.95])
    inside = (values >= knots[0]) & (values <= knots[-1])
    curve = CubicSpline(knots, [2, -1, 0.5, 3], bc_type="natural")(values[inside])

    terms = splines(pl.DataFrame({"x": values})).to_numpy()

    basis = np.column_stack([np.ones_like(values), values, terms])[inside]
    np.testing.assert_allclose(basis @ np.linalg.lstsq(basis, curve)[0], curve, atol=1e-5)
    np.testing.assert_allclose(terms.T @ values, 0, atol=1e-3)


def test_categories_flags_and_constants_have_no_curve():
    flat = {"text": ["a", "b", "c"] * 9, "flag": [0, 1, None] * 9, "one": [1.0] * 27}
    flat |= {"gapped flag": [0.0, 1.0, np.nan] * 9, "empty": [np.nan] * 27}
    assert splines(pl.DataFrame({**flat, "x": range(27)})).columns == ["x spline 1", "x spline 2"]
