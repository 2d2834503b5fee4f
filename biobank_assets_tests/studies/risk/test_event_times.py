import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from biobank_assets.errors import BiobankError
from biobank_assets.studies.risk import metrics
from biobank_assets.studies.risk.event_times import CENSORED, COMPETING, EVENT
from biobank_assets.studies.risk.people import extract
from biobank_assets_tests.studies.risk.clinics import R_COURSE, R, cohort_of, study_of, unweighted


def test_cumulative_incidence_equals_cmprsks():
    curves = R_COURSE.incidence(R["horizons"].astype(float))
    ours = curves["incidence", "competing_incidence"].to_numpy().T
    assert ours == pytest.approx(R["incidence"], abs=1e-10)


def test_weighting_for_censoring_gives_cmprsks_incidence_too():
    for horizon, incidence, se in zip(
        R["horizons"], R["incidence"][0], R["incidence_se"], strict=True
    ):
        observed = metrics.observed(R_COURSE.at(horizon))
        assert observed.value == pytest.approx(incidence, abs=1e-10)
        assert 0.98 < (observed.high - observed.low) / (2 * 1.96 * se) < 1.45


@pytest.mark.parametrize("cause", [EVENT, COMPETING, CENSORED])
def test_incidence_with_one_cause_or_none(cause):
    times = unweighted(np.array([1.0, 2, 3, 4]), np.array([cause, 0, cause, 0]), np.arange(4))
    curves = times.incidence(np.array([0.0, 1, 3, 5]))
    rising = np.array([0, 1 / 4, 5 / 8])
    assert curves["at_risk"].to_list() == [4, 4, 2]
    assert curves["incidence"].to_numpy() == pytest.approx(rising * (cause == EVENT))
    assert curves["competing_incidence"].to_numpy() == pytest.approx(rising * (cause == COMPETING))


@pytest.mark.parametrize(
    ("events", "survivors", "horizon", "status"),
    [
        (50, 50, 5, "ok"),
        (49, 50, 5, "too few events: 49, and 50 are needed"),
        (50, 49, 5, "too few non-events: 49, and 50 are needed"),
        (50, 50, 5.1, "beyond the follow-up, which ends at 5 years"),
    ],
)
def test_the_gate_counts_people_whose_outcome_is_known(events, survivors, horizon, status):
    sizes = events, survivors, 100, 100
    years, cause = np.repeat([1, 5, 2, 3], sizes), np.repeat([EVENT, 0, 0, COMPETING], sizes)
    twice = np.tile(np.arange(len(years)), 2)
    assert unweighted(years[twice], cause[twice], twice).status(horizon, 50) == status


def test_the_gate_cannot_be_lowered():
    with pytest.raises(ValidationError, match="cannot be under 50"):
        study_of(endpoints={"min_events": 49})


# In turn: an event and then death; death; both at once; death after follow-up ends; prevalent.
COHORT = cohort_of(
    pl.DataFrame({"x": [1.0, 2, 3, 4, 5], "dialysis": [1, 0, 1, 0, 1]}),
    {
        "failure": ([1, 9, 3, 4, 0], [1, 0, 1, 0, 0], [0, 0, 0, 0, 1]),
        "death": ([6, 2, 3, 7, 8], [1, 1, 1, 1, 0]),
    },
    barred={"dialysis": "it defines 'failure'"},
)


def event_times(disease, **settings):
    found = extract(COHORT, study_of(inputs="x", **settings))
    return found.event_times.filter(disease=disease).select("years", "cause").rows()


def test_death_competes_with_every_other_outcome():
    assert event_times("failure") == [(1, EVENT), (2, COMPETING), (3, EVENT), (4, CENSORED)]
    assert event_times("death") == [(6, EVENT), (2, EVENT), (3, EVENT), (7, EVENT), (8, CENSORED)]
    assert event_times("failure", competing=[])[1] == (9, CENSORED)


def test_whichever_comes_first_counts_and_a_past_competing_event_ends_the_risk():
    # In turn: a transplant and then death; both at once; a transplant before the sample.
    outcomes = {"death": ([6, 3, 4], [1, 1, 1]), "transplant": ([2, 3, 0], [1, 1, 0], [0, 0, 1])}
    cohort = cohort_of(pl.DataFrame({"x": [1.0, 2, 3]}), outcomes)
    found = extract(cohort, study_of(outcomes="death", competing="transplant"))
    assert found.event_times["years", "cause"].rows() == [(2, COMPETING), (3, EVENT)]


def test_an_event_stands_if_coarser_times_put_it_after_the_death():
    cohort = cohort_of(pl.DataFrame({"x": [1.0]}), {"stroke": ([3], [1]), "death": ([2.9], [1])})
    found = extract(cohort, study_of(outcomes="stroke"))
    assert found.event_times["years", "cause"].rows() == [(3, EVENT)]


def test_a_column_with_an_outcomes_name_is_no_input():
    cohort = cohort_of(pl.DataFrame({"x": [1.0], "stroke": [True]}), {"stroke": ([3], [1])})
    with pytest.raises(BiobankError, match=r"'stroke' .* it has the name of an outcome"):
        extract(cohort, study_of())


def test_time_zero_moves_past_the_excluded_days_and_those_who_died_in_them():
    assert event_times("failure", endpoints={"exclude_days": 2.5 * 365.25}) == [
        (0.5, EVENT),
        (1.5, CENSORED),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({}, "'dialysis' .* defines 'failure'"), ({"competing": "deaths"}, "Did you mean 'death'")],
)
def test_a_mistaken_study_is_refused(settings, message):
    with pytest.raises(BiobankError, match=message):
        extract(COHORT, study_of(**settings))
