import numpy as np
import polars as pl
import pytest

from biobank_assets.cohort.cohort import OUTCOMES
from biobank_assets.settings.study import Endpoints
from biobank_assets.survival.endpoints import Window

AUGMENT = Endpoints(cap_years=10, exclude_days=180, min_events=80)


def counted(rules, years, *, step=0.0, prevalent=False):
    """The time and event of one person with an event, or None if they are excluded."""
    schema = {"position": pl.UInt32} | dict(list(OUTCOMES.items())[1:])
    records = pl.DataFrame([(0, "gout", years, True, prevalent)], schema, orient="row")
    found = Window.of(rules, step).outcomes(records, np.array([3.0]), ["gout"])
    return (pytest.approx(found.time[0, 0]), found.event[0, 0]) if found.at_risk[0, 0] else None


def test_the_first_180_days_are_excluded_and_time_zero_moves():
    assert counted(AUGMENT, 180 / 365.25) is None
    assert counted(AUGMENT, 181 / 365.25) == (1 / 365.25, True)


def test_in_monthly_data_that_is_six_months():
    assert counted(AUGMENT, 6 / 12, step=1 / 12) is None
    assert counted(AUGMENT, 7 / 12, step=1 / 12) == (1 / 12, True)


def test_an_event_at_the_cap_counts_and_a_later_one_is_censored():
    assert counted(AUGMENT, 120 / 12, step=1 / 12) == (9.5, True)
    assert counted(AUGMENT, 121 / 12, step=1 / 12) == (9.5, False)


def test_by_default_only_prevalent_and_unfollowed_people_leave():
    assert counted(Endpoints(), 0.0) == (0, True)
    assert counted(Endpoints(), 30.0) == (30, True)
    assert counted(Endpoints(), 2.0, prevalent=True) is None
    assert counted(Endpoints(), None) is None


def test_someone_without_a_record_is_censored_if_they_were_followed():
    records = pl.DataFrame(schema={"position": pl.UInt32, **OUTCOMES})
    found = Window.of(AUGMENT, 1 / 12).outcomes(records, np.array([3, 14, 0.2, np.nan]), ["gout"])
    assert found.at_risk[:, 0].tolist() == [True, True, False, False]
    assert found.time[:2, 0].tolist() == [2.5, 9.5]
    assert not found.event.any()
