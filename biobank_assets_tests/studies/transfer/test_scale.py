import numpy as np
import polars as pl
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.studies.transfer.scale import AnalyteScale, PanelScale

NORMAL = np.random.default_rng(0).standard_normal(500)


def in_own_units(scale, scores):
    return PanelScale(scales=(scale,)).restore(scores[:, None])[:, 0]


@pytest.mark.parametrize(
    ("values", "kind"),
    [(np.exp(NORMAL), "log"), (NORMAL + 10, "linear"), (np.exp(NORMAL) - 1, "linear")],
)
def test_auto_logs_skewed_concentrations_and_restores_their_units(values, kind):
    scale = AnalyteScale.fit(pl.Series(values), "auto")
    scores = scale.standardise(pl.Series(values))
    assert (scale.transformation, scores.mean(), scores.std()) == (
        kind,
        pytest.approx(0),
        pytest.approx(1),
    )
    np.testing.assert_allclose(in_own_units(scale, scores), values)


def test_zero_is_about_half_the_least_detected_value():
    measured = pl.Series([0, 2, 4, None, 64])
    scale = AnalyteScale.fit(measured, "log")
    sixteenth_of_the_mean = 17.5 / 16
    restored = in_own_units(scale, scale.standardise(measured))
    np.testing.assert_allclose(restored, [sixteenth_of_the_mean, 2, 4, np.nan, 64])


@pytest.mark.parametrize(
    ("values", "cause"),
    [([-1.0, 2], "negative"), ([1.0, np.inf], "infinite"), ([1, 1], "constant")],
)
def test_unusable_analytes_are_named(values, cause):
    with pytest.raises(BiobankError, match=f"'urea'.*{cause}"):
        AnalyteScale.fit(pl.Series("urea", values), "log")
