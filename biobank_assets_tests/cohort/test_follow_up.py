import numpy as np
import polars as pl
import pytest

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.analysed import analysed
from biobank_assets.cohort.cohort import OUTCOMES, ROW, make_samples
from biobank_assets.settings.study import Study


@pytest.mark.parametrize(
    ("outcomes", "endpoints", "years"),
    [
        (["ill"], {}, [0.1, 2, 8, 9]),
        (["ill"], {"exclude_history": {"ill": "had_it"}}, [0.1, 8, 9]),
        (["ill"], {"exclude_days": 100, "cap_years": 7}, [2, 7, 7]),
        (["ill", "gout"], {}, [10, 10, 10, 3, 10, 9]),
    ],
)
def test_the_median_follow_up_is_of_those_at_risk(outcomes, endpoints, years):
    records = [
        (0, "ill", 0.0, False, True),
        (1, "ill", 0.5, False, True),
        (2, "ill", 0.1, True, False),
        (3, "ill", 2.0, True, False),
        (3, "gout", 3.0, True, False),
        (4, "ill", 8.0, True, False),
    ]
    samples = make_samples(range(6))
    cohort = Cohort(
        "c",
        samples,
        {"past": samples.select(ROW, had_it=pl.col(ROW) == 3).lazy()},
        outcomes=pl.LazyFrame(records, OUTCOMES, orient="row"),
        follow_up=samples.select(ROW, follow_up_years=pl.Series([10.0] * 5 + [9])).lazy(),
    )
    record = analysed(cohort, Study(endpoints=endpoints), outcomes=outcomes)
    assert record["follow_up_median"].item() == np.median(years)
