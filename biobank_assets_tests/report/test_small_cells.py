import itertools

import numpy as np
import polars as pl
import pytest

from biobank_assets.project.document import Document
from biobank_assets.project.loading import configuration
from biobank_assets.project.reporting import sections
from biobank_assets.report.methods import methods
from biobank_assets.report.page import chapter
from biobank_assets.report.query import Query
from biobank_assets.report.results import read_results
from biobank_assets.report.shared import SharedTables
from biobank_assets.studies.card import describe_inputs
from biobank_assets.tables import Cell, Table, common, declare, figure, tally, text
from biobank_assets.tables.sentences import without_small_cells
from biobank_assets_tests.report.invented import CONFIG, DECLARED, every_table, published

STUDIES = CONFIG["studies"] | {"open": {"kind": "survival", "cohort": "nhanes", "exposures": "bmi"}}
NEW = declare(
    "new.means",
    "One row is a site.",
    common.STUDY,
    text("site", "The site."),
    common.STATUS,
    common.N,
    common.EVENTS,
    figure("age", "Their mean age."),
    key=("study", "site"),
)


def sharing(frames, **settings):
    config = configuration(Document("test", CONFIG | {"studies": STUDIES} | settings))
    rows = {table.name: frame for table, frame in frames.items()}
    return SharedTables(config, {t.name: t.disclosure for t in frames}, rows.__getitem__)


def shared(table, rows, **settings):
    table = DECLARED.get(table, table)
    frame = table.from_rows({"study": "scan", "cohort": "clinic"} | row for row in rows)
    return sharing({table: frame}, **settings).rows(table.name)


def sites(*counts, study="scan"):
    return [
        {"study": study, "site": f"s{i}", "status": "ok", "n": n, "events": events, "age": 50.0}
        for i, (n, events) in enumerate(counts)
    ]


def test_a_new_table_is_guarded_by_its_counts_alone():
    rows = shared(NEW, sites((4, 0), (5, 0), (50, 4), (50, 46), (50, 5), (50, 50)))
    assert rows["age"].is_null().to_list() == [True, False, True, True, False, False]
    assert rows.row(0) == ("scan", "s0", "suppressed", None, None, None)


def test_one_setting_changes_the_number_and_public_people_need_none():
    rows = sites((19, 0), (20, 0)) + sites((1, 0), study="open")
    assert shared(NEW, rows, smallest_cell=20)["n"].to_list() == [None, 20, 1]
    assert shared(NEW, rows, smallest_cell=1)["n"].to_list() == [19, 20, 1]
    assert shared("nhanes.means", [{"n": 1, "mean": 2.0}])["mean"].to_list() == [2]


def test_figures_that_name_no_people_are_not_shared_and_no_table_of_ours_forgets():
    columns = common.STUDY, figure("age", "A mean."), tally("taxa", "Not people.")
    forgetful = declare("new.forgetful", "", *columns)
    assert not sharing({forgetful: forgetful.empty()}).has(forgetful.name)
    assert [name for name, table in DECLARED.items() if table.disclosure is None] == []
    for table in DECLARED.values():
        assert table.rests_on in (None, *DECLARED)
        for cell in table.disclosure.cells:
            assert not cell.hides or cell.hides[0] in {column.name for column in table.columns}
            assert {*cell.across, *filter(None, [cell.along])} <= set(table.key)


@pytest.mark.parametrize("seed", range(20))
def test_no_suppressed_cell_follows_from_the_margins(seed):
    table = declare(
        "new.cross",
        "",
        text("row", ""),
        text("column", ""),
        common.N,
        key=("row", "column"),
        cells=(Cell("n", across=("row", "column")),),
    )
    random = np.random.default_rng(seed)
    sizes = random.choice([1, 3, 7, 20, 45, 80], (4, 3), p=[0.1, 0.1, 0.2, 0.2, 0.2, 0.2])
    places = list(itertools.product(range(4), range(3)))
    rows = shared(table, [{"row": str(r), "column": str(c), "n": sizes[r, c]} for r, c in places])
    is_hidden = rows["n"].is_null().to_numpy()
    assert is_hidden[sizes.ravel() < 5].all()
    margins = np.vstack([np.kron(np.eye(4), np.ones(3)), np.kron(np.ones(4), np.eye(3))])
    unknown = margins[:, is_hidden]
    # A cell is determined if it lies in the row space of the margins.
    assert (np.diag(np.linalg.pinv(unknown) @ unknown) < 1 - 1e-9).all()


def test_a_level_of_one_person_is_not_named_and_takes_the_next_smallest_with_it():
    sizes = {None: 201, "Leeds": 120, "York": 80, "Zennor": 1}
    rows = [
        {"exposure_level": level, "variable": "age", "estimate": 50.0, "n": n}
        for level, n in sizes.items()
    ] + [
        {"exposure_level": level, "variable": "sex", "category": sex, "estimate": 1.0, "n": n}
        for level, size in sizes.items()
        for sex, n in (("female", size // 2), ("male", size - size // 2))
    ]
    found = shared("survival.baseline", rows)
    assert set(found.drop_nulls("estimate")["exposure_level"]) == {None, "Leeds"}
    assert set(found["exposure_level"]) == {None, "Leeds", "York", "(suppressed)"}


@pytest.mark.parametrize(
    ("york", "hull", "ratios", "counts"),
    [
        ((100, 30), (100, 30), 2, 2),
        ((100, 30), (100, 3), 1, 0),
        ((100, 48), (100, 50), 0, 0),  # the reference has 2 events
        ((150, 40), (148, 60), 0, 0),  # the reference has 2 people
    ],
)
def test_a_ratio_needs_its_level_and_its_reference(york, hull, ratios, counts):
    model = {"n": 300, "events": 100, "reference": "Leeds", "hazard_ratio": 2.0, "status": "ok"}
    levels = [
        model | {"contrast": name, "level_n": n, "level_events": events}
        for name, (n, events) in (("York", york), ("Hull", hull))
    ]
    trend = model | {"contrast": "per SD", "reference": None}
    found = shared("survival.hazard_ratios", [trend, *levels])
    assert (found["hazard_ratio"].count(), found["level_n"].count()) == (1 + ratios, counts)


def test_a_small_exclusion_does_not_follow_from_those_who_remain():
    flow = [(0, 400), (2, 398), (50, 348), (20, 328)]
    rows = [{"step": i, "excluded": e, "remaining": r} for i, (e, r) in enumerate(flow)]
    found = shared("survival.exclusions", rows)["excluded", "remaining"].rows()
    assert found == [(0, None), (None, None), (50, None), (None, 328)]


def test_a_curve_steps_by_no_fewer_events_than_the_smallest_cell():
    events = [0, 1, 5, 5, 9, 11]
    rows = [
        {"years": float(t), "at_risk": 100 - n, "events": n, "incidence": n / 100}
        for t, n in enumerate(events)
    ]
    found = shared("risk.incidence", rows)
    assert found["incidence"].to_list() == [0, None, 0.05, 0.05, None, 0.11]
    assert found["at_risk"].to_list() == [100, None, 95, 95, None, 89]


def test_a_point_of_calibration_counts_no_few_cases():
    rows = [{"bin": i, "n": 60, "observed": cases / 60} for i, cases in enumerate((0, 3, 30, 57))]
    for table in ("risk.calibration", "classify.calibration", "validation.calibration"):
        assert shared(table, rows)["observed"].to_list() == [0, None, 0.5, None]


def test_no_extreme_is_shown_nor_a_mean_that_counts_a_few():
    few = np.array([1.0] * 2 + [0.0] * 98)
    figures = {"median": 1.0, "upper_quartile": 2.0, "suspect_code": 99.0, "mean": 3.0, "sd": 1.0}
    rows = [figures | {"samples": 100, "measured": n} for n in (19, 20, 100)]
    rows[2] |= {"mean": few.mean(), "sd": few.std(ddof=1)}
    found = shared("reliability.columns", rows)["median", "upper_quartile", "suspect_code", "mean"]
    assert found.rows() == [(1, None, None, 3), (1, 2, None, 3), (1, 2, None, None)]


def test_a_row_goes_with_the_one_that_counts_its_people():
    metrics, comparisons = DECLARED["survival.metrics"], DECLARED["survival.comparisons"]
    diseases = [
        {"disease": d, "n": 500, "events": n, "delta": 0.1} for d, n in (("a", 3), ("b", 9))
    ]
    rows = [row | {"study": "scan"} for row in diseases]
    tables = sharing({table: table.from_rows(rows) for table in (metrics, comparisons)})
    assert tables.rows(comparisons.name)["delta"].to_list() == [None, 0.1]
    assert tables.is_suppressed(comparisons.name, "scan")
    assert not tables.is_suppressed(comparisons.name, "future")


def test_a_sql_file_is_shared_as_its_query_of_what_is_shared():
    query = "SELECT site AS place, age * 2 AS twice FROM new.means ORDER BY 1"
    mart = Table("marts.mine", "", (), sql=query, reads=(NEW.name,))
    stored = pl.DataFrame({"place": ["s0", "s1"], "twice": 100.0})
    tables = sharing({NEW: NEW.from_rows(sites((1, 0), (9, 0))), mart: stored})
    assert tables.rows(mart.name)["twice"].to_list() == [None, 100]


def test_a_figure_of_single_people_needs_enough_of_them():
    people = declare("new.people", "", text("site", ""), is_person_level=True)
    tables = sharing({people: pl.DataFrame({"site": ["a"] * 5 + ["b"] * 4})})
    query = Query.of("SELECT site, count(*) AS samples FROM new.people GROUP BY site", "")
    assert tables.run(query).rows() == [("a", 5)]


@pytest.mark.parametrize(
    ("sentence", "shown"),
    [
        ("too few events: 3, and 4 are needed", "too few events: under 5, and 4 are needed"),
        ("bmi: 2 implausible; 1,003 events", "bmi: under 5 implausible; 1,003 events"),
        ("0 people, 5 people, 4 people", "0 people, 5 people, under 5 people"),
        ("beyond the follow-up, which ends at 12.3 years.", "beyond the follow-up."),
        ("age: 99 may be a code for a gap", "age: an extreme value may be a code for a gap"),
        ("separation in site=Zennor, west", "separation in site"),
    ],
)
def test_sentences_lose_small_counts_and_extremes(sentence, shown):
    assert without_small_cells(sentence, 5) == shown
    assert without_small_cells(sentence, 1) == sentence


@pytest.mark.parametrize(("smallest", "usual"), [(5, (4.5, 44.5, 84.5)), (7, (9.5, 44.5, 79.5))])
def test_a_card_has_no_extreme_and_no_rare_category(smallest, usual):
    training = pl.DataFrame({"age": [*range(89), 999], "site": ["Leeds"] * 89 + ["Zennor"]})
    age, site = (item.shared(smallest) for item in describe_inputs(training, {}))
    assert (age.usual, site.categories) == (usual, ("Leeds",))
    assert "Zennor" not in site.model_dump_json() and age.ranges == ()
    assert describe_inputs(training.head(10), {})[0].shared(5).usual is None


@pytest.mark.whole
def test_every_sentence_and_figure_can_do_without_its_numbers(tmp_path):
    project = published(tmp_path, every_table(), CONFIG | {"smallest_cell": 1000})
    with read_results(project) as results:
        for (owner, name), section in sections(project).items():
            written = chapter(results, name, "", section).finding
            said = [written.headline, *written.details]
            said += [methods(results, name, section)] if owner == "study" else []
            assert "None" not in " ".join(said) and "500" not in " ".join(said)
