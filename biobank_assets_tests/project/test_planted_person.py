"""One person has an unmistakable id and values. Every kind of study is run, with failures on the
way, and all that is meant to be shared is unpacked and searched for them."""

import base64
import io
import re
import zipfile

import duckdb
import fastexcel
import lxml.html
import numpy as np
import polars as pl
import pytest

from biobank_assets.defs.instance import open_instance
from biobank_assets.project.dictionary import declared_tables
from biobank_assets.project.loading import load_project
from biobank_assets.studies.kind import STUDIES as KINDS
from biobank_assets_tests.clinic import clinic_people, clinic_settings
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.defs.history import biobank

pytestmark = pytest.mark.whole

WORDS = {"id": "ZQX-CANARY", "site": "Canaryville", "stage": "canary stage"}
NUMBERS = {"crp": 7_654_321.0987, "b": -4_321_987.6, "years": 107.91}
"""Each is its column's minimum or maximum."""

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
    "copied.sql": "FROM survival.baseline",
    "people.sql": "FROM measured.clinic__clinical",
    "failing.sql": "SELECT site::INTEGER FROM measured.clinic__clinical WHERE crp > 1e6",
}


def people():
    rows = clinic_people().with_columns(pl.col("id").cast(pl.String), pl.col("years").cast(float))
    levels = np.random.default_rng(0).integers(2, size=(2, rows.height))
    rows = rows.with_columns(
        site=pl.Series(["Leeds", "York"]).gather(levels[0]),
        stage=pl.Series(["early", "late"]).gather(levels[1]),
    )
    planted = rows.head(1).with_columns(pl.lit(v).alias(k) for k, v in (WORDS | NUMBERS).items())
    return pl.concat([rows, planted], how="vertical_relaxed")


def traces(content):
    """What some text or an array holds of the person, to any precision of three digits or more."""
    found = []
    if isinstance(content, str):
        found = ["canary"] * ("canary" in content.lower())
        written = re.findall(
            r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?(?![\w.])", content, re.I
        )
        content = [
            float(n) for text in written for n in {text.replace(",", ""), *text.split(",")} if n
        ]
    values = np.ravel(content).astype(float)
    values = values[(values != values.round()) | (abs(values) > 1000)]  # not counts
    for name, number in NUMBERS.items():
        tolerance = 0.001 * abs(number) if abs(number) > 1000 else 0.011
        found += [name] * bool((abs(values - number) < tolerance).any())
    return found


def columns(frame):
    for column in frame:
        yield column.to_numpy() if column.dtype.is_float() else str(set(map(str, column.to_list())))


def unpacked(content):
    """The texts and arrays in a file, however deep."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from unpacked(archive.read(name))
    elif content.startswith(b"\x93NUMPY"):
        array = np.load(io.BytesIO(content))
        yield array if array.dtype.kind == "f" else array.tobytes().decode(errors="replace")
    elif content.startswith(b"PAR1"):
        yield from columns(pl.read_parquet(content))
    else:
        yield content.decode(errors="replace")


def report_parts(folder):
    page = lxml.html.parse(folder / "data/report.html", lxml.html.HTMLParser(huge_tree=True))
    [workbook] = page.xpath("//script[@id='workbook-data']")
    yield from unpacked(base64.b64decode(workbook.text))
    for script in [workbook, *page.xpath("//script[@type='module']")]:  # the latter are Vega's
        script.text = ""
    yield lxml.html.tostring(page, encoding=str)
    for tables in folder.glob("data/report-tables.*"):
        yield from unpacked(tables.read_bytes())


def dagster_previews(folder):
    with open_instance(load_project(folder)) as instance:
        for key in instance.get_asset_keys():
            for record in instance.fetch_materializations(key, limit=100).records:
                preview = record.asset_materialization.metadata.get("preview")
                yield from (str(row.data) for row in getattr(preview, "records", ()))


def found_in(parts):
    return {trace for part in parts for trace in traces(part)}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    cohort = clinic_settings(path="people.csv") | {"withdrawn": "withdrawn.txt"}
    cohort["modalities"]["clinical"]["columns"].append("site")
    cohort["labels"]["stage"] = {"path": "people.csv", "column": "stage"}
    studies = {kind: {"kind": kind, **STUDIES[kind]} for kind in KINDS.names}
    others = {"where": f"sample_id <> '{WORDS['id']}'"}
    studies["without"] = studies["risk"] | others | {"horizons": [5]}
    studies["apart"] = {"kind": "survival", "cohort": "clinic", "exposures": "crp"} | others
    studies["failing"] = studies["classify"] | {"label": "stage"}
    write_config(folder, {"cohorts": {"clinic": cohort}, "studies": studies})
    (folder / "withdrawn.txt").write_text("")
    (folder / "dbt_like_sql").mkdir()
    for name, query in SQL.items():
        (folder / "dbt_like_sql" / name).write_text(query)
    people().write_csv(folder / "people.csv")
    output = biobank(folder, "run").output
    failed = set(re.findall(r"Failed: \w+/(\w+)", output))
    assert failed == {"failing"}, output
    return folder


@pytest.fixture(scope="module")
def exported(project):
    files = []
    for kind in (name for name in KINDS.names if KINDS[name].model):
        files.append(project / f"{kind}.model")
        assert biobank(project, "export", kind, "-o", str(files[-1])).exit_code == 0
    return [part for file in files for part in unpacked(file.read_bytes())]


@pytest.fixture(scope="module")
def disputed(project, exported):
    """The project, with a promoted model, once a second row of the person has failed the cohort."""
    card = biobank(project, "promote", "risk").output
    pl.concat([people(), people().tail(1).with_columns(age=pl.col("age") + 1)]).write_csv(
        project / "people.csv"
    )
    assert WORDS["id"] in biobank(project, "run").output
    return project, card


def test_the_search_finds_the_person_where_they_are(project):
    stored = (part for f in project.glob("data/**/*.parquet") for part in unpacked(f.read_bytes()))
    assert found_in(stored) == {"canary", *NUMBERS}
    assert found_in(["Q4 (1.46 to 7.654e+06)", np.float32([-4.32e6])]) == {"crp", "b"}


def test_no_exported_model_holds_the_person(exported):
    assert not found_in(exported)


def test_no_report_workbook_card_or_preview_holds_the_person(disputed):
    project, card = disputed
    parts, previews = list(report_parts(project)), list(dagster_previews(project))
    assert all(any("Leeds" in text for text in texts) for texts in (parts, previews, [card]))
    assert not [(traces(text), text[:200]) for text in [*parts, *previews, card] if traces(text)]


def test_no_sheet_counts_a_few_people(project):
    book, declared = fastexcel.read_excel(project / "data/report-tables.xlsx"), declared_tables()
    sheets = book.load_sheet("Contents").to_polars().filter(pl.col("name").is_in(list(declared)))
    for sheet, name in sheets["sheet", "name"].rows():
        rows = book.load_sheet(sheet, dtypes="string").to_polars()
        counts = {cell.size for cell in declared[name].disclosure.cells} & set(rows.columns)
        assert not [c for c in counts if rows[c].is_in(list("1234")).any()], name


def test_after_their_withdrawal_they_are_nowhere_under_data(disputed):
    project, _ = disputed
    (project / "withdrawn.txt").write_text(WORDS["id"].lower())
    assert "1 people have withdrawn" in biobank(project, "run", "clinic").output
    files = [path for path in project.glob("data/**/*") if path.is_file()]
    assert not [f for f in files if b"canary" in f.read_bytes().lower()]
    stored = (f for f in files if f.suffix in (".parquet", ".npz", ".json", ".model", ".manifest"))
    assert not [file for file in stored if found_in(unpacked(file.read_bytes()))]
    with duckdb.connect(project / "data/warehouse.duckdb", read_only=True) as warehouse:
        names = warehouse.sql("SELECT name FROM meta.tables").fetchall()
        for (name,) in names:
            assert not found_in(columns(warehouse.sql(f"FROM {name}").pl())), name
    assert not found_in(report_parts(project))
