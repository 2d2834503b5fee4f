"""A survival study's strata, time scale, sampling design, scales and terms."""

import json
from pathlib import Path

import lxml.html
import numpy as np
import polars as pl
import pytest

import biobank_assets as ba
from biobank_assets.errors import BiobankError
from biobank_assets.survival import concordance, fit_cox
from biobank_assets_tests.survival import designs

IN_R = json.loads(Path(designs.__file__).with_name("designs.json").read_text())
ADJUSTERS = ["x0", "x1", "x2"]
FOLLOWED = {"time": "years", "event": "event", "unit": "years"}


def studied(frame, cohort=None, **settings):
    """Every column but the follow-up is in one modality, unless `cohort` says otherwise."""
    frame = frame.with_row_index("id")
    columns = [name for name in frame.columns if name not in ("id", "years", "event", "w")]
    own = {
        "modalities": {"clinical": {"columns": columns}},
        "outcomes": {"gout": FOLLOWED},
        **(cohort or {}),
    }
    for part in ("modalities", "outcomes"):
        own[part] = {name: {"frame": frame, **each} for name, each in own[part].items()}
    study = {"kind": "survival", "cohort": "c", "replicates": 100, **settings}
    return ba.run_study(study, cohorts={"c": ba.Cohort.from_frames(id="id", **own)})


def of_design(cohort):
    return designs.people(cohort).select(
        *designs.FEATURES,
        "event",
        age="entry",
        years=pl.col("time") - pl.col("entry"),
        centre=pl.format("c{}", "strata"),
        family=pl.format("f{}", "clusters"),
        w="weights",
    )


def simulated(n=2000, **log_hazard):
    """Standard normal `a`, `b` and `c`, with the given coefficients."""
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=n) for name in "abc"}
    wait = random.exponential(20 / np.exp(sum(v * columns[k] for k, v in log_hazard.items())))
    followed = {"years": np.minimum(wait, 5), "event": (wait < 5).astype(int)}
    return pl.DataFrame({**columns, "age": random.uniform(40, 70, n), **followed})


def log_ratio(frame, *columns, **options):
    """Per SD of the last column."""
    X = frame.select(*columns).to_numpy()
    fit = fit_cox(X, frame["years"], frame["event"], **options)
    return fit.coef[-1] * X[:, -1].std(ddof=1)


@pytest.mark.parametrize(
    "design",
    ["entry", "strata+entry", "entry+weights", "entry+clusters", "strata+entry+weights+clusters"],
)
def test_both_kinds_of_ratio_equal_coxph(design):
    frame, expected = of_design("centres"), IN_R[f"centres {design}"]
    sampling = {"weight": "w"} if "weights" in design else {}
    sampling |= {"cluster": "family"} if "clusters" in design else {}
    result = studied(
        frame,
        sampling,
        covariates=ADJUSTERS,
        analytes="x3",
        exposures="x3",
        strata=["centre"] if "strata" in design else [],
        time_scale="age",
    )
    ratios = result["survival.hazard_ratios"].filter(adjustment="adjusted")
    [per_unit], [per_sd] = (ratios.filter(contrast=c).to_dicts() for c in ("per unit", "per SD"))
    # R's survey package has this small-sample factor, and coxph has none.
    units = frame["family"].n_unique() if "clusters" in design else frame.height
    se = expected["robust_se"][3] * (units / (units - 1)) ** 0.5 if sampling else expected["se"][3]
    assert per_unit["log_hazard_ratio"] == pytest.approx(expected["coef"][3], abs=1e-6)
    assert per_unit["se"] == pytest.approx(se, abs=1e-6)

    [analyte] = result["survival.associations"].to_dicts()
    for column in ("hazard_ratio", "ci_low", "ci_high"):
        assert analyte[column] == pytest.approx(per_sd[column], rel=2e-6)
    assert analyte["ph_p_value"] == pytest.approx(per_sd["ph_p_value"], rel=1e-3)
    account = {
        "adjusted_for": "x0, x1, x2",
        "time_scale": "age",
        "stratified_by": "centre" if "strata" in design else None,
        "weight": sampling.get("weight"),
        "has_clusters": "clusters" in design,
        "scale": "linear",
    }
    assert account.items() <= analyte.items() and account.items() <= per_sd.items()


def test_what_tracks_only_age_or_centre_gains_nothing_within_them():
    frame = of_design("large")[:6000]
    settings = {"arms": {"base": [], "tracks": ["x0", "x1"], "acts": ["x3"]}}
    plain, within = (
        dict(studied(frame, **settings, **more)["survival.metrics"]["arm", "c_index"].rows())
        for more in ({}, {"strata": "centre", "time_scale": "age"})
    )
    assert plain["tracks"] > plain["base"] + 0.08
    assert within["tracks"] == pytest.approx(within["base"], abs=0.005)
    entry, strata = frame["age"], frame["centre"]
    risk = 0.5 * frame["x3"] + 0.07 * entry
    truth = concordance(risk, entry + frame["years"], frame["event"], entry=entry, strata=strata)
    assert within["acts"] == pytest.approx(truth, abs=0.015)


def test_people_without_an_age_leave_the_age_scale():
    frame = simulated(a=0.5).with_columns(
        age=pl.when(pl.int_range(pl.len()) >= 10).then("age"),
    )
    result = studied(frame, analytes="a", exposures="a", time_scale="age")
    assert result["survival.associations"]["adjusted_for", "n"].row(0) == ("age", 1990)
    assert set(result["survival.hazard_ratios"]["n"]) == {1990}
    assert any("10 people have no age" in notice for notice in result.notices)


@pytest.fixture(scope="module")
def case_cohort():
    """A whole cohort, and its cases with a twentieth of the others."""
    whole = simulated(40_000, a=np.log(2)).with_columns(
        event=pl.col("event") * (pl.col("years") < 0.5), years=pl.col("years").clip(0, 0.5)
    )
    sample = whole.filter((pl.col("event") == 1) | (pl.int_range(pl.len()) % 20 == 0))
    return whole, sample.with_columns(w=20 - 19 * pl.col("event"))


def test_oversampled_cases_give_no_ratio_without_their_weights(case_cohort):
    for sampling in ({}, {"cluster": "age"}):
        result = studied(
            case_cohort[1], {"enriched": True, **sampling}, analytes="a", exposures="a"
        )
        for table in ("survival.associations", "survival.hazard_ratios"):
            assert result[table]["hazard_ratio"].is_null().all()
            assert result[table]["status"].str.contains("oversampled.*`weight`").all()


def test_with_their_weights_they_give_the_cohorts_ratio_and_c(case_cohort):
    whole, sample = case_cohort
    result = studied(sample, {"enriched": True, "weight": "w"}, arms={"base": [], "full": "a"})
    [found], [full] = (
        result["survival.associations"].to_dicts(),
        result["survival.metrics"].filter(arm="full").to_dicts(),
    )
    assert np.exp(log_ratio(sample, "a")) < found["ci_low"] < 2 < found["ci_high"]
    unweighted, truth = (concordance(f["a"], f["years"], f["event"]) for f in (sample, whole))
    assert full["weight"] == "w"
    assert unweighted < full["c_index_low"] < truth < full["c_index_high"]


def test_copies_of_people_in_one_cluster_do_not_narrow_c():
    frame = simulated(500, a=0.5).with_columns(family=pl.format("f{}", pl.int_range(pl.len())))
    once, copied = (
        studied(people, sampling, arms={"full": "a"})["survival.metrics"].row(0, named=True)
        for people, sampling in ((frame, {}), (pl.concat([frame] * 6), {"cluster": "family"}))
    )
    widths = [row["c_index_high"] - row["c_index_low"] for row in (once, copied)]
    assert widths[1] == pytest.approx(widths[0], rel=0.35)


def test_one_cluster_gives_no_interval():
    frame = simulated(600, a=0.5).with_columns(site=(pl.col("b") > 0).cast(pl.String))
    settings = {"arms": {"base": [], "full": "a"}, "exposures": "a", "where": "b > 0"}
    result = studied(frame, {"cluster": "site"}, **settings)
    for table in ("survival.associations", "survival.hazard_ratios"):
        assert set(result[table]["status"]) == {"no degrees of freedom"}
    assert result["survival.comparisons"]["p_value"].is_null().all()


def test_a_skewed_analyte_has_its_ratio_per_sd_of_its_log():
    frame = simulated(a=0.5).with_columns(peptide=(1.5 * pl.col("a")).exp())
    result = studied(frame, analytes=["peptide", "b"], exposures="peptide")
    rows = {row["analyte"]: row for row in result["survival.associations"].to_dicts()}
    assert (rows["peptide"]["scale"], rows["b"]["scale"]) == ("log", "linear")
    on_logs = np.exp(log_ratio(frame, "age", "a"))
    assert rows["peptide"]["hazard_ratio"] == pytest.approx(on_logs)
    ratios = result["survival.hazard_ratios"].filter(
        pl.col("reference").is_null(), adjustment="adjusted"
    )
    per_unit = np.exp(log_ratio(frame, "age", "peptide") / frame["peptide"].std())
    assert ratios.sort("contrast")["contrast", "scale", "hazard_ratio"].rows() == [
        ("per SD", "log", pytest.approx(on_logs)),
        ("per unit", "linear", pytest.approx(per_unit)),
    ]


def test_a_disease_of_one_sex_has_its_ratio_per_sd_of_that_sex():
    frame = simulated(a=0.5).with_columns(
        sex=pl.when(pl.col("b") > 0).then(pl.lit("M")).otherwise(pl.lit("F")),
        hormone=pl.col("a") + 10 * (pl.col("b") > 0),
    )
    frame = frame.with_columns(of_men=pl.col("event") * (pl.col("sex") == "M"))
    cohort = {
        "modalities": {"clinical": {"columns": ["age", "sex", "hormone"]}},
        "outcomes": {"gout": FOLLOWED, "prostate_cancer": FOLLOWED | {"event": "of_men"}},
    }
    result = studied(frame, cohort, analytes="hormone", exposures="hormone")
    expected = pytest.approx(np.exp(log_ratio(frame.filter(sex="M"), "age", "hormone")))
    exposure = result["survival.hazard_ratios"].filter(adjustment="adjusted", contrast="per SD")
    for rows in (exposure, result["survival.associations"]):
        own = rows.filter(disease="prostate_cancer")
        assert own["hazard_ratio", "adjusted_for"].row(0) == (expected, "age")


@pytest.mark.whole
def test_the_report_says_how_the_models_were_set_up(tmp_path):
    frame = of_design("centres").with_columns(crp=pl.col("x3").exp())
    frame.with_row_index("id").write_csv(tmp_path / "people.csv")
    cohort = {
        "id": "id",
        "weight": "w",
        "cluster": "centre",
        "modalities": {"clinical": {"path": "people.csv", "columns": ["age", "crp", "centre"]}},
        "outcomes": {"gout": {"path": "people.csv", **FOLLOWED}},
    }
    study = {"kind": "survival", "cohort": "c", "arms": {"full": "crp"}, "replicates": 100}
    study |= {"strata": "centre", "time_scale": "age"}
    config = {"cohorts": {"c": cohort}, "studies": {"s": study}}
    (tmp_path / "biobank.yaml").write_text(json.dumps(config))
    ba.open_project(tmp_path).run()
    page = lxml.html.parse(tmp_path / "data/report.html").getroot().text_content()
    for words in (
        "per SD of its log.",
        "were weighted by w, and whole clusters were resampled",
        "age as the time scale (delayed entry), strata of centre, survey weights (w) and design",
    ):
        assert words in page


def test_counts_give_the_same_ratios_at_any_depth():
    frame, taxa = simulated(a=0.5), ["t1", "t2", "t3"]

    def ratios(depth):
        counts = {
            t: (500 * pl.col(c).exp()).ceil() * depth for t, c in zip(taxa, "abc", strict=True)
        }
        modalities = {
            "clinical": {"columns": ["age"]},
            "gut": {"columns": taxa, "values": "counts"},
        }
        result = studied(
            frame.with_columns(**counts),
            {"modalities": modalities},
            terms={"both": "t1 + t2"},
            analytes=["t1", "both"],
            exposures="t1",
        )
        tables = result["survival.associations"], result["survival.hazard_ratios"]
        return [ratio for table in tables for ratio in table["hazard_ratio"]]

    assert ratios(1 + 9 * pl.col("event")) == pytest.approx(ratios(1))


def test_times_found_by_subtracting_ages_are_tied():
    frame = simulated(a=0.5).with_columns(pl.col("years").ceil(), pl.col("age").round(1))
    frame = frame.with_columns(exit_age=(pl.col("age") + pl.col("years")).round(1))
    assert (frame["exit_age"] - frame["age"]).n_unique() > 5
    cohort = {
        "modalities": {"clinical": {"columns": ["age", "a"]}},
        "outcomes": {"by_time": FOLLOWED, "by_age": {"age": "exit_age", "event": "event"}},
    }
    result = studied(frame, cohort, arms={"full": "a"})
    for table, column in (("metrics", "c_index"), ("associations", "hazard_ratio")):
        first, second = result[f"survival.{table}"][column]
        assert first == pytest.approx(second, rel=1e-9)


@pytest.mark.parametrize("role", [{"strata": "centre"}, {"covariates": [*ADJUSTERS, "centre"]}])
def test_hundreds_of_plates_are_strata_either_way(role):
    frame = of_design("plates").with_columns(years=pl.col("years") + pl.col("age"))
    settings = {"covariates": ADJUSTERS, "arms": {"base": [], "full": "x3"}, "exposures": "x3"}
    result = studied(frame, **settings | role)
    expected = np.exp(IN_R["plates strata"]["coef"][3] * frame["x3"].std())
    exposure = result["survival.hazard_ratios"].filter(adjustment="adjusted", contrast="per SD")
    for rows in (exposure, result["survival.associations"]):
        assert rows["hazard_ratio", "stratified_by"].row(0) == (pytest.approx(expected), "centre")
    risk = frame[designs.FEATURES].to_numpy() @ IN_R["plates strata"]["coef"]
    within = concordance(risk, frame["years"], frame["event"], strata=frame["centre"])
    [full] = result["survival.metrics"].filter(arm="full").to_dicts()
    assert full["c_index"] == pytest.approx(within, abs=0.02)


def test_a_plate_without_events_leaves_the_ratio_of_the_other_plates():
    frame = simulated(a=0.5).with_columns(plate=pl.format("p{}", pl.int_range(pl.len()) % 8))
    frame = frame.with_columns(event=pl.col("event") * (pl.col("plate") != "p3"))
    result = studied(frame, covariates="plate", analytes="a", exposures="a")
    others = frame.filter(pl.col("plate") != "p3").to_dummies("plate", drop_first=True)
    expected = log_ratio(others, pl.selectors.starts_with("plate"), "a") / others["a"].std()
    exposure = result["survival.hazard_ratios"].filter(adjustment="adjusted", contrast="per SD")
    for rows in (exposure, result["survival.associations"]):
        assert rows["hazard_ratio"].item() == pytest.approx(np.exp(expected * frame["a"].std()))


def test_a_formula_is_a_baseline_a_covariate_an_analyte_and_a_stratum():
    terms = {
        "score": "half + 0.3 * b",
        "half": "0.5 * a",
        "decade": "floor(age / 10)",
        "c2": "c * c",
    }
    frame = simulated(a=0.5, b=0.3, c=0.5)
    settings = {"covariates": "c2", "strata": "decade", "exposures": "score"}
    settings["arms"] = {"published": "score", "more": ["score", "c"]}
    written = frame.with_columns(
        score=0.5 * pl.col("a") + 0.3 * pl.col("b"), decade=pl.col("age") // 10, c2=pl.col("c") ** 2
    )
    by_term, by_column = studied(frame, terms=terms, **settings), studied(written, **settings)
    for table in ("survival.associations", "survival.hazard_ratios"):
        ratios = (result[table]["hazard_ratio"].to_list() for result in (by_term, by_column))
        assert next(ratios) == pytest.approx(next(ratios))
    gain = by_term["survival.comparisons"].filter(metric="c_index")
    assert gain["baseline"].item() == "published" and gain["ci_low"].item() > 0


def test_a_window_runs_over_the_people_analysed():
    frame = simulated(a=0.5).with_columns(
        a=pl.when(pl.col("b") < 1).then("a"), c=pl.when(pl.col("a") > -1).then("c")
    )
    ratios = studied(
        frame,
        where="age >= 55",
        terms={"third": "'T' || rank", "rank": "ntile(3) OVER (ORDER BY a)"},
        exposures="third",
        adjustments={"full": "c"},
        reference_levels={"third": "T1"},
    )["survival.hazard_ratios"]
    analysed = frame.filter(pl.col("age") >= 55).drop_nulls().height
    assert ratios["contrast", "n"].rows() == [("T2", analysed), ("T3", analysed)]
    assert ratios["level_n"].to_list() == pytest.approx([analysed / 3] * 2, abs=1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"terms": {"t": "ntile(3) OVER (ORDER BY a)"}, "analytes": "t"}, "window"),
        ({"terms": {"t": "u + 1", "u": "2 * t"}, "analytes": "t"}, "'t' uses 'u' uses 't'"),
        ({"terms": {"t": "ln(a)"}, "analytes": "t"}, "undefined for"),
        ({"terms": {"t": "2 * Gout"}, "analytes": "t"}, "name of an outcome"),
        ({"terms": {"t": "2 * Gout"}, "exposures": "t"}, "name of an outcome"),
        ({"strata": "Gout", "analytes": "a"}, "name of an outcome"),
        ({"strata": "b", "analytes": "a"}, "alone in their stratum"),
        ({"strata": "b", "exposures": "a"}, "alone in their stratum"),
        ({"covariates": "same", "analytes": "a"}, "'same' is constant"),
        ({"adjustments": {"full": "same"}, "exposures": "a"}, "'same' is constant"),
        ({"time_scale": "age", "analytes": "a"}, "age in years"),
    ],
)
def test_settings_that_would_mislead_are_refused(settings, message):
    frame = simulated(400, a=0.5).with_columns(same=1, Gout=pl.col("c") > 0, age=pl.col("age") * 12)
    with pytest.raises(BiobankError, match=message):
        studied(frame.with_columns(pl.col("Gout").cast(int)), **settings)
