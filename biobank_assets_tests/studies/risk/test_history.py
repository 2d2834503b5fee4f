import polars as pl
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.studies.risk.history import History

HISTORY = History(clock="visit_years", tracked=("x",))
VISITS = pl.DataFrame(
    {
        "person_id": ["a", "b", "a", "a", "a"],
        "visit_years": [2004.0, 2001, 2000, 2002, 2005],
        "x": [16.0, 7, 10, 13, None],
    }
)


def added(frame):
    return frame["x (mean)"].to_list(), frame["x (trend)"].to_list()


def test_each_visit_sees_only_its_own_past_whatever_the_order_of_rows():
    means, trends = added(HISTORY.extend(VISITS))
    assert means == [13, 7, 10, 11.5, 13]
    assert trends == pytest.approx([12 / (8 + 1), 0, 0, 3 / (2 + 1), 12 / (8 + 1)])
    assert HISTORY.visits_so_far(VISITS).to_list() == [3, 1, 1, 2, 4]


def test_the_control_is_the_history_run_backwards():
    backwards = HISTORY.extend(VISITS.with_columns(-pl.col("visit_years")))
    assert HISTORY.extend(VISITS, reverse=True).row(4)[2:] == pytest.approx(backwards.row(2)[2:])


def test_visits_without_times_count_only_by_their_order():
    history, visits = History(clock="visit", tracked=("x",)), VISITS.drop("visit_years")
    as_trained, as_months = (
        history.extend(visits.with_columns(visit=pl.Series(visit)))
        for visit in ([2, 0, 0, 1, 3], [12, 0, 0, 6, 24])
    )
    assert added(as_months) == added(as_trained)


def test_rows_without_a_person_are_first_visits():
    assert added(HISTORY.extend(VISITS.drop("person_id"))) == (
        [16, 7, 10, 13, None],
        [0, 0, 0, 0, None],
    )


@pytest.mark.parametrize("visits", [VISITS.drop("visit_years"), VISITS.with_columns(visit_years=1)])
def test_visits_in_no_known_order_are_refused(visits):
    with pytest.raises(BiobankError, match="'visit_years' that differs"):
        HISTORY.extend(visits)
