"""One person has an unmistakable id and values. Every kind of study is run, with failures on the
way. They are in nothing that is meant to be shared, and once they withdraw, nowhere in `data/`."""

import json
import re
from base64 import b64encode
from dataclasses import dataclass
from functools import cached_property

import fastexcel
import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from biobank_assets.defs.instance import open_instance
from biobank_assets.defs.renderer import Renderer
from biobank_assets.project.dictionary import declared_tables
from biobank_assets.project.loading import load_project
from biobank_assets.studies.kind import STUDIES as KINDS
from biobank_assets_tests.clinic import clinic_people, clinic_settings
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.defs.history import biobank
from biobank_assets_tests.traces import Person, parts_of, unpacked

OTHERS = 420
MEASURES = ("crp", "bmi", "a", "b", "c")
MODELLED = [kind for kind in KINDS.names if KINDS[kind].model]

_INPUTS = {"cohort": "clinic", "inputs": ["panel", "crp", "site"]}
_EXPOSED = {"cohort": "clinic", "exposures": ["crp", "site"], "covariates": ["age", "sex", "site"]}
STUDIES = {
    "survival": _EXPOSED
    | {"arms": {"base": [], "full": ["panel", "crp"]}, "replicates": 100}
    | {"signatures": {"panel": ["panel", "crp"], "sizes": [2]}},
    "transfer": {"source": "clinic", "target": "clinic", "inputs": "clinical", "panel": "panel"}
    | {"explaining": {"genetics": False}, "replicates": 100},
    "classify": _INPUTS | {"label": "group", "splits": 1, "comparators": []},
    "profile": _INPUTS | {"outcomes": []},
    "risk": _INPUTS | {"horizons": [5, 150]},
    "regression": _EXPOSED
    | {"responses": ["a", "is_high", "death"], "subgroups": ["site"], "splines": True}
    | {"terms": {"is_high": "c > 1"}},
    "validate": {"cohort": "clinic", "score": "crp", "subgroups": ["site"], "replicates": 20},
}
SQL = {
    "copied": "FROM survival.baseline",
    "failing": "SELECT site::INTEGER FROM measured.clinic__clinical WHERE site LIKE '%ville'",
    "people": "-- key: participant_id\n-- headline: crp\n-- materialized: view\n"
    "SELECT participant_id, site, crp * {factor} AS crp FROM measured.clinic__clinical",
}
THEIRS = pl.col("site").str.ends_with("ville")
MISHAPS = {
    "repeats an id": lambda rows: pl.concat([rows, rows.filter(THEIRS).with_columns(age=1.0)]),
    "is not a number": lambda rows: rows.with_columns(
        years=pl.when(THEIRS).then(pl.format("{} at {}", "years", "site")).otherwise("years")
    ),
    "shrank": lambda rows: rows.filter(THEIRS | (pl.int_range(pl.len()) < OTHERS // 3)),
}
"""What goes wrong with the export, by the words of its error."""

COMMONPLACE = Person({"site": "Leeds", "outcome": "death"}, {})
LEGIBLE = {"report.html", "report-tables.xlsx", "report-tables.docx", "risk.csv", "card of risk"}
LEGIBLE |= {"Dagster's preview", "Dagster's plot", *(f"{kind}.model" for kind in MODELLED)}
"""Where the search must find what is commonplace, or else it is blind."""


@dataclass(frozen=True)
class Case:
    seed: int
    """Of their id and values, and so of whether they are trained on or held out."""
    has_numeric_id: bool
    extremes: frozenset[str]
    """The measures in which theirs is the minimum or maximum."""
    has_died: bool
    row: int
    mishap: str
    is_mended: bool
    """Whether the export is whole again when they withdraw."""
    updated: str
    """What the run after their withdrawal names."""

    @cached_property
    def person(self):
        rng = np.random.default_rng(self.seed)
        name, site, stage = ("".join(rng.choice(list("jkqvwxz"), 9)) for _ in range(3))
        id = str(rng.integers(10**10, 10**11)) if self.has_numeric_id else f"{name.upper()}-7"
        signs = {c: rng.choice([-1, 1]) if len(c) == 1 else 1 for c in sorted(self.extremes)}
        numbers = {
            c: sign * rng.uniform(2, 10) * 10.0 ** rng.integers(6, 8) for c, sign in signs.items()
        }
        numbers["years"] = rng.uniform(101, 110)
        return Person(
            {"id": id, "site": f"{site.title()}ville", "stage": f"stage {stage}"}, numbers
        )

    @cached_property
    def export(self):
        levels = np.random.default_rng(0).integers(2, size=(2, OTHERS))
        rows = clinic_people(OTHERS).with_columns(
            pl.col("id").str.replace("p", "10" if self.has_numeric_id else "p"),
            site=pl.Series(["Leeds", "York"]).gather(levels[0]),
            stage=pl.Series(["early", "late"]).gather(levels[1]),
        )
        cells = self.person.words | self.person.numbers | {"died": self.has_died}
        planted = rows.head(1).with_columns(pl.lit(v).alias(k) for k, v in cells.items())
        return pl.concat([rows[: self.row], planted, rows[self.row :]], how="vertical_relaxed")


CASES = st.builds(
    Case,
    seed=st.integers(0, 2**32),
    has_numeric_id=st.booleans(),
    extremes=st.frozensets(st.sampled_from(MEASURES), min_size=2),
    has_died=st.booleans(),
    row=st.integers(0, OTHERS),
    mishap=st.sampled_from(list(MISHAPS)),
    is_mended=st.booleans(),
    updated=st.sampled_from(["clinic", "risk", "transfer"]),
)
THOROUGH = Case(1, True, frozenset(MEASURES) - {"a"}, True, OTHERS, "shrank", False, "clinic")
"""Every kind of study gives results here. Elsewhere, values so wild may fail a fit."""


def write_project(folder, case):
    cohort = clinic_settings(path="people.csv") | {"withdrawn": "withdrawn.txt"}
    cohort["modalities"]["clinical"]["columns"].append("site")
    cohort["labels"]["stage"] = {"path": "people.csv", "column": "stage"}
    studies = {kind: {"kind": kind, **STUDIES[kind]} for kind in KINDS.names}
    others = {"where": f"sample_id <> '{case.person.words['id']}'"}
    studies["without"] = studies["risk"] | others | {"horizons": [5]}
    studies["apart"] = {"kind": "survival", "cohort": "clinic", "exposures": "crp"} | others
    studies["failing"] = studies["classify"] | {"label": "stage"}
    write_config(folder, {"cohorts": {"clinic": cohort}, "studies": studies})
    (folder / "withdrawn.txt").write_text("")
    (folder / "dbt_like_sql").mkdir()
    write_sql(folder, factor=1)
    case.export.write_csv(folder / "people.csv")


def write_sql(folder, factor):
    for name, query in SQL.items():
        (folder / f"dbt_like_sql/{name}.sql").write_text(query.format(factor=factor))


def models_and_cards(folder, kinds):
    shared = {}
    for kind in kinds:
        for name in [f"{kind}.model", *[f"{kind}.csv"] * (kind in ("risk", "survival"))]:
            assert biobank(folder, "export", kind, "-o", str(folder / name)).exit_code == 0, name
            shared[name] = list(parts_of(folder / name))
        shared[f"card of {kind}"] = [biobank(folder, "promote", kind).output]
    return shared


def reports_and_previews(folder):
    shared = {path.name: list(parts_of(path)) for path in folder.glob("data/report*")}
    with open_instance(load_project(folder)) as instance:
        for key in instance.get_asset_keys():
            for record in instance.fetch_materializations(key, limit=100).records:
                for name, entry in record.asset_materialization.metadata.items():
                    if name != "state":  # which is an error message, as in Dagster's logs
                        place = f"Dagster's {name.partition(' of ')[0]}"
                        shared.setdefault(place, []).extend(unpacked(repr(entry).encode()))
    return shared


def small_counts(workbook):
    book, declared = fastexcel.read_excel(workbook), declared_tables()
    sheets = book.load_sheet("Contents").to_polars().filter(pl.col("name").is_in(list(declared)))
    for sheet, name in sheets["sheet", "name"].rows():
        rows = book.load_sheet(sheet, dtypes="string").to_polars()
        counts = {cell.size for cell in declared[name].disclosure.cells} & set(rows.columns)
        yield from ((name, column) for column in counts if rows[column].is_in(list("1234")).any())


def sightings(person, places):
    return {place: found for place, parts in places.items() if (found := person.found_in(parts))}


@pytest.fixture(scope="module")
def _legible_plots():
    """In place of its pixels, a plot holds all that it is drawn from."""

    def legible(_, spec):
        return b64encode(json.dumps(spec).encode()).decode()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Renderer, "png", legible)
        yield


@pytest.mark.whole
@pytest.mark.usefixtures("_legible_plots")
@settings(max_examples=2, derandomize=True, deadline=None, phases=[Phase.explicit, Phase.generate])
@given(case=CASES)
@example(case=THOROUGH)
def test_a_person_is_never_shared_and_leaves_no_trace(tmp_path_factory, case):
    folder, person = tmp_path_factory.mktemp("planted"), case.person
    write_project(folder, case)
    output = biobank(folder, "run").output
    failed = set(re.findall(r"Failed: \w+/(\w+)", output))
    assert "failing" in failed and len(failed) <= (1 if case == THOROUGH else 2), output
    held = person.found_in(parts_of(folder / "data/warehouse.duckdb"))
    assert held == {*person.words, *person.numbers}
    assert not list(small_counts(folder / "data/report-tables.xlsx"))
    shared = models_and_cards(folder, [kind for kind in MODELLED if kind not in failed])

    MISHAPS[case.mishap](case.export).write_csv(folder / "people.csv")
    write_sql(folder, factor=2)
    assert case.mishap in biobank(folder, "run").output
    shared |= reports_and_previews(folder)
    assert not sightings(person, shared)
    assert len(failed) > 1 or sightings(COMMONPLACE, shared).keys() >= LEGIBLE

    if case.is_mended:
        case.export.write_csv(folder / "people.csv")
    (folder / "withdrawn.txt").write_text(person.words["id"].lower())
    biobank(folder, "run", case.updated)
    files = (path for path in folder.glob("data/**/*") if path.is_file())
    assert not sightings(person, {path: parts_of(path) for path in files})
    [samples] = folder.glob("data/store/steps/cohorts.clinic.cohort/*/samples.*")
    assert pl.read_parquet(samples).height == OTHERS
