"""Sampling designs, diseases of one sex, and deaths."""

import numpy as np
import polars as pl
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.stats.survey.weights import choose_weights


def table(**columns):
    frame = pl.DataFrame(columns)
    return frame.with_columns(id=pl.int_range(pl.len()) + 1000).write_csv()


def timed(event="e", **more):
    return {"path": "d.csv", "time": "t", "unit": "years", "event": event, **more}


def followed(release, disease):
    return release.cohort.events().filter(disease=disease)["time_years"].count()


SAMPLED = {"d.csv": table(x=[1.0, 2, 3, 4], w=[1, 1, 5, 5], s=list("aabb"), c=list("pqpq"))}


@pytest.mark.parametrize(
    ("settings", "weights", "psus", "strata"),
    [
        ({"weight": "w"}, [1, 1, 5, 5], 4, 1),
        ({"strata": "s"}, [1, 1, 1, 1], 4, 2),
        ({"cluster": "c"}, [1, 1, 1, 1], 2, 1),
        ({"weight": "w", "strata": "s", "cluster": "c"}, [1, 1, 5, 5], 4, 2),
    ],
)
def test_weight_strata_and_cluster_make_a_design(read, settings, weights, psus, strata):
    cohort = read(SAMPLED, **settings).cohort
    clusters = Clusters.of(cohort)
    assert choose_weights(cohort, "x").values.to_list() == weights
    assert (len(clusters.stratum), len(set(clusters.stratum))) == (psus, strata)
    assert cohort.info.is_weighted == ("weight" in settings)
    assert not set(settings.values()) & set(cohort.columns["m"])
    assert set(cohort.columns["design"]) <= set(cohort.info.barred)


@pytest.mark.parametrize(
    ("weights", "message"), [([1, None, 2], "have no 'w'"), ([1, -2, 2], "is negative")]
)
def test_a_weight_that_is_none_is_refused(read, weights, message):
    with pytest.raises(BiobankError, match=message):
        read({"d.csv": table(x=[1, 2, 3], w=weights)}, weight="w")


def sexed(cases_in_men, cases_in_women, sexes=("M", "F")):
    events = [int(at < cases) for cases in (cases_in_men, cases_in_women) for at in range(100)]
    return {"d.csv": table(sex=[s for s in sexes for _ in range(100)], t=[5] * 200, e=events)}


@pytest.mark.parametrize(
    ("name", "men", "women", "settings", "at_risk"),
    [
        ("prostate_cancer", 5, 0, {}, "men"),
        ("C61", 30, 1, {}, "men"),
        ("N80", 0, 3, {}, "women"),
        ("tumour", 30, 0, {}, "men"),
        ("tumour", 5, 0, {}, None),
        ("gout", 40, 4, {}, None),
        ("tumour", 30, 0, {"sex": "both"}, None),
        ("tumour", 3, 9, {"sex": "female"}, "women"),
        ("tumour", 9, 9, {"where": "sex = 'male'"}, "people for whom sex = 'male'"),
    ],
)
def test_a_disease_of_one_sex_is_studied_in_that_sex(read, name, men, women, settings, at_risk):
    release = read(sexed(men, women), outcomes={name: timed(**settings)})
    assert release.cohort.info.facts(name).at_risk == at_risk
    assert followed(release, name) == (100 if at_risk else 200)
    assert any("is studied" in notice for notice in release.notices) == bool(at_risk)


def test_a_condition_leaves_a_disease_of_men_one_of_men(read):
    outcomes = {"C61": timed(where="sex IS NOT NULL")}
    facts = read(sexed(9, 0), outcomes=outcomes).cohort.info.facts("C61")
    assert (facts.at_risk, facts.sex) == ("men for whom sex IS NOT NULL", "male")


def test_sex_in_unnamed_codes_is_seen_in_the_cases(read):
    assert followed(read(sexed(0, 6, (1, 2)), outcomes={"C56": timed()}), "C56") == 100


def test_a_disease_of_men_in_women_suggests_swapped_codes(read):
    with pytest.raises(BiobankError, match="Check how sex is coded"):
        read(sexed(0, 30), outcomes={"C61": timed()})


def dated(read, name, column="last", **settings):
    rng = np.random.default_rng(0)
    end, stroke = rng.integers(1, 6000, (2, 400))
    day = lambda days, is_seen: [  # noqa: E731
        str(np.datetime64("2010-01-01") + d) if seen else None
        for d, seen in zip(days, is_seen, strict=True)
    ]
    people = {"seen": ["2010-01-01"] * 400, "x": end % 7, column: day(end, end < 3000)}
    files = {"d.csv": table(**people, stroke=day(stroke, (stroke < end) & (stroke < 3000)))}
    outcomes = {
        name: {"path": "d.csv", "date": column},
        "stroke": {"path": "d.csv", "date": "stroke"},
    }
    release = read(files, date="seen", follow_up_until="2020-01-01", outcomes=outcomes, **settings)
    return release.cohort, np.where(end < 3000, end, 3652) / 365.25


@pytest.mark.parametrize(
    ("name", "column"),
    [("mortality", "last"), ("All-cause death", "last"), ("exit", "dateOfDeath")],
)
def test_the_dead_leave_at_death_whatever_it_is_called(read, name, column):
    cohort, ends = dated(read, name, column)
    assert cohort.info.all_cause_death == name and cohort.info.facts(name).is_death
    assert cohort.follow_up_years().to_numpy() == pytest.approx(ends)


@pytest.mark.parametrize("name", ["cvd_death", "tod"])
def test_an_unclear_death_is_asked_about(read, name):
    with pytest.raises(BiobankError, match="Set `death`"):
        dated(read, name)
    cohort, ends = dated(read, name, death=name)
    assert cohort.follow_up_years().to_numpy() == pytest.approx(ends)
    assert dated(read, name, death=False)[0].follow_up_years().n_unique() == 1


def test_an_outcome_with_its_own_times_ends_at_death_too(read):
    files = {"d.csv": table(x=[1, 2], t=[10, 10], e=[0, 0], lived=[3, 10], died=[1, 0])}
    outcomes = {"stroke": timed(), "mortality": timed("died", time="lived")}
    events = read(files, outcomes=outcomes).cohort.events()
    assert events.filter(disease="stroke")["time_years"].to_list() == [3, 10]


def test_batch_effects_are_taken_out(read):
    rng = np.random.default_rng(0)
    plate, truth = np.arange(3000) % 150, rng.normal(size=3000)
    files = {
        "d.csv": table(plate=[f"P{p}" for p in plate], a=truth + 3 * rng.normal(size=150)[plate])
    }
    cohort = read(files, modalities={"m": {"path": "d.csv", "adjust_for": "plate"}}).cohort
    assert np.corrcoef(cohort.select("a")["a"], truth)[0, 1] > 0.96
