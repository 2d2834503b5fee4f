"""`biobank apply`, `promote` and `serve`."""

import re
import shutil

import numpy as np
import polars as pl
import pytest
import requests
import yaml
from polars.testing import assert_frame_equal

import biobank_assets as ba
from biobank_assets.app.inputs import implausible, model_ready
from biobank_assets.app.server import MOST_UPLOAD_BYTES
from biobank_assets.cohort.info import TopCode
from biobank_assets.engine.observer import Observer
from biobank_assets.engine.store.npz import write_record
from biobank_assets.engine.store.pins import Pins
from biobank_assets.project import cleaning
from biobank_assets.project.build import writing
from biobank_assets.project.loading import load_project
from biobank_assets.studies.card import Input, ModelCard
from biobank_assets.studies.manifest import Manifest
from biobank_assets_tests.app.conftest import INPUTS, MARKUP, command
from biobank_assets_tests.commands import browser_page, serving
from biobank_assets_tests.conftest import write_config

PERSON = {"age": 60, "sex": "female", "glucose": 5.5, MARKUP: 1.5}


@pytest.fixture
def folder(clinic):
    return clinic.run.project.folder


@pytest.fixture
def new_people(folder):
    return pl.read_csv(folder / "others.csv").select("id", *INPUTS).head(30)


def apply(folder, study, people, tmp_path, *options, output="scores.parquet"):
    people.write_csv(tmp_path / "new.csv")
    arguments = [study, tmp_path / "new.csv", "-o", tmp_path / output, "-p", folder, *options]
    result = command("apply", *arguments)
    if result.exception:
        return str(result.exception)
    return pl.read_parquet(tmp_path / output) if output.endswith("parquet") else tmp_path / output


def test_apply_gives_the_pipelines_values(clinic, folder, new_people, tmp_path):
    shuffled = new_people.reverse().rename({"glucose": " Glucose"})
    scores = apply(folder, "lactate", shuffled.with_columns(pl.col("sex").str.head(1)), tmp_path)
    stored = clinic.sql("SELECT participant_id, lactate FROM imputed.lactate ORDER BY 1 LIMIT 30")
    assert_frame_equal(scores.select(stored.columns).reverse(), stored, check_dtypes=False)
    assert scores["interpretation"][0].endswith("not a future risk. For research only.")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.drop("glucose"), "lacks 1 of the inputs: glucose"),
        (
            lambda rows: rows.with_columns(pl.col("glucose") * 18),
            "'glucose' looks to be in another",
        ),
        (lambda rows: rows.with_columns(sex=1), "It takes female, male"),
        (lambda rows: rows.with_columns(age=pl.lit("sixty")), "'sixty'"),
        (lambda rows: rows.clear(), "no rows"),
    ],
)
def test_apply_refuses_what_it_would_misread(folder, new_people, tmp_path, change, cause):
    assert cause in apply(folder, "future", change(new_people), tmp_path)
    assert not (tmp_path / "scores.parquet").exists()


def test_gaps_and_odd_values_are_marked(folder, new_people, tmp_path):
    people = new_people.head(3).drop("age").with_columns(glucose=pl.Series([5.5, 13.0, None]))
    people[2, MARKUP] = None
    scores = apply(folder, "future", people, tmp_path, "--allow-missing")
    assert scores["death_risk_5y"].is_null().to_list() == [False, False, True]
    assert scores["unusual_inputs"].to_list() == [None, "glucose", None]
    assert scores["why_no_score"].to_list() == [None, None, "too many inputs are missing"]


@pytest.mark.filterwarnings("ignore:.*the ids are taken from")
@pytest.mark.parametrize("name", ["patient_id", "Subject ID", "record_id", "MRN", "barcode"])
def test_ids_are_kept_whatever_their_column_is_called(folder, new_people, tmp_path, name):
    people = new_people.with_columns(id=pl.format("00{}", pl.int_range(30))).rename({"id": name})
    if name != "barcode":
        people = people.select(pl.lit("A").alias("site_id"), *INPUTS, name)
    assert apply(folder, "future", people, tmp_path)["participant_id"].equals(people[name])
    model = ba.open_project(folder).model("groups")
    assert model.apply(people.to_pandas())["participant_id"].equals(people[name])


def test_rows_are_numbered_only_with_a_note(folder, new_people, tmp_path):
    new_people.drop("id").write_csv(tmp_path / "new.csv")
    arguments = ["future", tmp_path / "new.csv", "-o", tmp_path / "scores.csv", "-p", folder]
    assert "has no column of ids, so its rows are numbered" in command("apply", *arguments).output


@pytest.mark.parametrize(
    ("name", "value"), [("age", 660), ("age", 8), ("glucose", 99), ("glucose", 0.3), (MARKUP, -99)]
)
def test_an_implausible_person_gets_a_reason_and_no_score(
    folder, new_people, tmp_path, name, value
):
    people = new_people.clone()
    people[1, name] = value
    scores, usual = (apply(folder, "future", rows, tmp_path) for rows in (people, new_people))
    assert scores["why_no_score"][1].startswith(f"implausible: {name} is {value}, and in training")
    assert set(scores.select(pl.selectors.starts_with("death")).row(1)) == {None}
    assert_frame_equal(scores[2:], usual[2:])
    accepted = apply(folder, "future", people, tmp_path, "--accept-shift")
    assert (accepted["death_risk_5y"][1] is None) == (value == 660)


def test_a_few_people_reveal_a_unit_that_one_would_not():
    """Urea in mmol/L, for urea nitrogen in mg/dL: each value alone is low, but possible."""
    urea = Input(name="urea", usual=(3, 13, 36), quartiles=(10, 16.5))
    manifest = Manifest.model_construct(
        card=ModelCard.model_construct(inputs=(urea,)), top_codes={}
    )
    rng = np.random.default_rng(0)

    def share_refused(times):
        files = (pl.DataFrame({"urea": times * rng.lognormal(2.56, 0.36, 8)}) for _ in range(200))
        return np.mean(
            [implausible(f, manifest, (), accept_shift=False).count() / 8 for f in files]
        )

    assert share_refused(0.357) > 0.95 and share_refused(1) < 0.01


def test_an_empty_input_and_a_row_without_an_id_are_pointed_out(folder, new_people, tmp_path):
    people = new_people.with_columns(glucose=None)
    people[-1, "id"] = None
    people.write_csv(tmp_path / "new.csv")
    arguments = ["future", tmp_path / "new.csv", "-o", tmp_path / "scores.csv", "-p", folder]
    printed = command("apply", *arguments).output
    assert "Nobody has a value for glucose." in printed
    assert "Rows without an id: 1." in printed


def test_text_stays_text_in_spreadsheets(folder, new_people, tmp_path):
    people = new_people.with_columns(id="=" + pl.col("id"))
    as_csv = pl.read_csv(apply(folder, "groups", people, tmp_path, output="scores.csv"))
    assert as_csv["participant_id"][0] == "'=qp000"
    assert set(as_csv["predicted_class"]) == {"'=ill", "well"}
    as_workbook = pl.read_excel(apply(folder, "groups", people, tmp_path, output="scores.xlsx"))
    assert as_workbook["participant_id"][0] == "=qp000"


def test_a_capped_age_is_capped_in_new_people():
    inputs = (Input(name="age"), Input(name="is_capped", is_boolean=True))
    manifest = Manifest.model_construct(
        card=ModelCard.model_construct(inputs=inputs),
        top_codes={"age": TopCode(limit=80, indicator="is_capped")},
    )
    ready = model_ready(pl.DataFrame({"age": [50, 80, 91, None]}), manifest)
    assert ready.rows() == [(50, False), (80, True), (80, True), (None, None)]


def test_a_promoted_model_goes_stale_and_leaves_with_a_withdrawal(folder, build, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy", symlinks=True)
    assert "The promoted model of future is current." in command("status", "-p", copy).output

    people = pl.read_csv(copy / "people.csv")
    people.with_columns(pl.col("age") + 1).write_csv(copy / "people.csv")
    assert "have changed since its model" in str(command("promote", "future", "-p", copy).exception)
    assert "promoted model of future is stale" in command("status", "-p", copy).output

    (copy / "withdrawn.csv").write_text("p001\n")
    notices = build(copy, None, "future").notices
    assert sum("trained before people withdrew" in notice for notice in notices) == 2
    assert not list((copy / "data/promoted").iterdir())


def copied(folder, tmp_path):
    """A copy of the project, and its settings."""
    copy = shutil.copytree(folder, tmp_path / "copy", symlinks=True)
    return copy, yaml.safe_load((copy / "biobank.yaml").read_text())


def test_a_pinned_model_reads_files_as_when_it_was_trained(folder, new_people, tmp_path):
    copy, config = copied(folder, tmp_path)
    before = apply(copy, "future", new_people, tmp_path, "--promoted")
    config["cohorts"]["clinic"]["modalities"]["clinical"]["convert"] = {MARKUP: 3}
    write_config(copy, config)
    assert_frame_equal(apply(copy, "future", new_people, tmp_path, "--promoted"), before)


def test_a_pin_of_another_version_says_how_to_replace_it(folder, new_people, tmp_path):
    copy, _ = copied(folder, tmp_path)
    write_record(Input(name="another layout"), Pins(copy / "data").files("future").model)
    assert "`biobank promote future`" in apply(copy, "future", new_people, tmp_path, "--promoted")


def test_the_marks_of_a_cohort_reach_the_scores_and_outdate_a_pin(
    folder, build, new_people, tmp_path
):
    copy, config = copied(folder, tmp_path)
    config["cohorts"]["clinic"]["simulated"] = True
    build(copy, config, "future")
    assert "promoted model of future is stale" in command("status", "-p", copy).output

    config["cohorts"]["clinic"]["enriched"] = True
    config["studies"]["future"]["where"] = "age >= 45"
    built = build(copy, config, "future")
    statement = apply(copy, "future", new_people, tmp_path)["interpretation"][0]
    assert "simulated data" in statement and "oversampled" in statement
    card = built.sql("SELECT card FROM meta.models WHERE study = 'future'").item()
    assert "samples of clinic where age >= 45" in card
    assert "No risk is given for death at 0.1 years: cases were oversampled" in card
    for table in "calibration", "incidence", "predictions":
        assert built.sql(f"FROM risk.{table}").is_empty()


def test_a_removed_studys_pin_is_not_served_and_goes_when_the_study_does(
    folder, build, new_people, tmp_path, monkeypatch
):
    copy, config = copied(folder, tmp_path)
    without = config | {"studies": {"groups": config["studies"]["groups"]}}
    build(copy, without)
    with serving("serve", "-p", copy) as url:
        assert [model["study"] for model in requests.get(f"{url}/api/models").json()] == ["groups"]
    assert "no promoted model" in apply(copy, "future", new_people, tmp_path, "--promoted")
    assert "promoted model of future is not served" in command("status", "-p", copy).output

    write_config(copy, config)
    assert "promoted model of future is current" in command("status", "-p", copy).output

    monkeypatch.setattr(cleaning, "KEEP_REMOVED_DAYS", 0)
    build(copy, without)
    assert {path.name.split(".")[0] for path in (copy / "data/promoted").iterdir()} == {"groups"}


def test_a_model_that_is_out_of_date_says_so(folder, build, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy", symlinks=True)
    scoring = ["apply", "lactate", copy / "others.csv", "-o", tmp_path / "scores.csv", "-p", copy]
    assert "out of date" not in command(*scoring).output

    people = pl.read_csv(copy / "people.csv")
    people.with_columns(pl.col("lactate") * 2).write_csv(copy / "people.csv")
    assert "This model is out of date" in command(*scoring).output
    assert build(copy, None, "clinic").run.behind == ["future", "groups", "lactate"]

    with writing(load_project(copy), Observer()) as stopped:
        stopped.update(stopped.graph.with_ancestors(["studies/lactate/model"]))
    assert "did not finish" in str(command(*scoring).exception)


def test_a_smoke_run_is_not_promoted(folder, build, tmp_path):
    copy, config = copied(folder, tmp_path)
    config["studies"]["lactate"] |= {"methods": ["mlp"], "alignment": {"epochs": 1}}
    build(copy, config, "lactate")
    assert "smoke run" in str(command("promote", "lactate", "-p", copy).exception)


@pytest.fixture(scope="module")
def server(clinic, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        uploads = tmp_path_factory.mktemp("uploads")
        patch.setenv("TMPDIR", str(uploads))
        with serving("serve", "-p", clinic.run.project.folder) as url:
            patch.undo()
            yield url, uploads


def test_apply_the_endpoint_and_the_page_agree(server, folder, new_people, tmp_path):
    url, uploads = server
    people = new_people.with_columns(id=pl.lit(MARKUP) + pl.col("id"))
    applied = apply(folder, "future", people, tmp_path)

    endpoint = f"{url}/api/models/future"
    from_file = requests.post(f"{endpoint}/score-file", (tmp_path / "new.csv").read_bytes()).json()
    records = people.rename({"id": "participant_id"}).to_dicts()
    from_json = requests.post(f"{endpoint}/score", json={"people": records}).json()
    for answer in (from_file, from_json):
        assert answer["results"] == applied.drop("interpretation").to_dicts()
        assert answer["labels"]["death_risk_5y"] == "Risk of death from any cause within 5 years"
        assert (answer["claim"], answer["is_for_research_only"]) == ("future risk", True)

    with browser_page() as page:
        page.goto(url)
        page.get_by_text("An estimate of future risk. For research only.").wait_for()
        page.set_input_files("#file", tmp_path / "new.csv")
        page.get_by_text("What drives it").wait_for()
        page.wait_for_selector("#download[href*=download]")
        with page.expect_download() as download:
            page.click("#download")
        assert_frame_equal(pl.read_csv(download.value.path(), schema=applied.schema), applied)
        assert page.locator("img").count() == 0
        assert not [path for path in uploads.rglob("*") if path.is_file()]
        page.screenshot(path=tmp_path / "file.png")

        page.get_by_text("Type one person in", exact=True).click()
        for name in ("age", "glucose", MARKUP):
            page.get_by_label(name, exact=name != "glucose").fill(str(PERSON[name]))
        page.get_by_label("sex").select_option(PERSON["sex"])
        page.click("#score")
        [typed] = requests.post(f"{endpoint}/score", json={"people": [PERSON]}).json()["results"]
        page.get_by_text("One person scored").wait_for()
        page.get_by_text(f"{typed['death_risk_5y']:.1%}", exact=True).wait_for()
        page.get_by_text("Risk of death from any cause within 5 years").wait_for()
        page.get_by_text("model card").click()
        shown = page.locator("body").inner_text()
        assert "Five-year mortality" in shown and "Death from any cause at 5 years: AUROC" in shown
        assert re.findall(r"\w+_\w+|does not have it", shown) == []
        page.screenshot(path=tmp_path / "typed.png")


def test_the_page_shows_only_what_it_has_just_scored(server, new_people, tmp_path):
    many = pl.concat([new_people] * 20).with_columns(id=pl.format("n{}", pl.int_range(600)))
    many[599, "age"] = 660
    many.rename({"id": "patient_id"}).write_csv(tmp_path / "many.csv")
    many.drop("age").write_csv(tmp_path / "lacking.csv")
    (tmp_path / "large.csv").write_bytes(bytes(MOST_UPLOAD_BYTES + 1))
    with browser_page() as page:
        page.goto(server[0])
        page.wait_for_selector("#blank_file[href*=download]")
        with page.expect_download() as download:
            page.click("#blank_file")
        assert pl.read_csv(download.value.path()).columns == ["participant_id", *INPUTS]

        page.set_input_files("#file", tmp_path / "many.csv")
        page.get_by_text("599 of 600 people scored").wait_for()
        page.get_by_text("Effect (log hazard ratio)").wait_for()
        page.screenshot(path=tmp_path / "many.png")
        page.get_by_label("Find by id").fill("n599")
        page.get_by_text("No score. Implausible: age is 660").wait_for()

        page.set_input_files("#file", tmp_path / "large.csv")
        page.get_by_text("That file is over 20 MB").wait_for()
        assert page.get_by_text("people scored").count() == 0
        page.set_input_files("#file", tmp_path / "lacking.csv")
        page.get_by_text("(tick “Allow inputs to be missing”)").wait_for()


def test_eight_people_in_another_unit_get_no_score_by_any_route(
    server, folder, new_people, tmp_path
):
    people = new_people.head(8).with_columns(pl.col("glucose") * 18)
    applied = apply(folder, "future", people, tmp_path)
    assert applied["death_risk_5y"].count() == 0
    assert applied["why_no_score"].str.starts_with("implausible: glucose is").sum() == 8
    file = tmp_path / "new.csv"
    answer = requests.post(f"{server[0]}/api/models/future/score-file", file.read_bytes()).json()
    assert answer["results"] == applied.drop("interpretation").to_dicts()
    with browser_page() as page:
        page.goto(server[0])
        page.wait_for_selector("#blank_file[href*=download]")
        page.set_input_files("#file", file)
        page.get_by_text("0 of 8 people scored").wait_for()
        page.get_by_text("Check the units").wait_for()
        assert people["id"][7] in page.locator("#result table").inner_text()


def test_the_form_has_units_takes_enter_and_outlasts_a_change_of_model(server, tmp_path):
    with browser_page() as page:
        page.goto(server[0])
        page.get_by_text("Type one person in", exact=True).click()
        page.click("#score")
        page.get_by_text("The form is blank.").wait_for()
        page.get_by_label("age", exact=True).fill("sixty")
        page.keyboard.press("Enter")
        message = page.get_by_role("alert").filter(has_text="sixty").inner_text()
        assert not re.search(r"parquet|`|--", message), message
        page.get_by_label("age", exact=True).fill("60")
        page.keyboard.press("Enter")
        page.get_by_text("This person has no score").wait_for()

        page.get_by_label("sex").select_option("female")
        page.get_by_label("glucose (mmol/L)").fill("99")
        page.keyboard.press("Enter")
        page.get_by_text("No score. Implausible: Plasma glucose (mmol/L) is 99").wait_for()
        page.get_by_label("glucose (mmol/L)").fill("5.5")
        page.select_option("#study", "groups")
        page.get_by_text("An association at the time of the sample").wait_for()
        assert page.get_by_label("sex").input_value() == "female"
        assert page.get_by_label("glucose (mmol/L)").input_value() == "5.5"
        page.click("#score")
        page.get_by_text("Effect (log odds of the predicted class)").wait_for()
        page.screenshot(path=tmp_path / "form.png")


def test_an_interval_stands_beside_its_value(folder, new_people, tmp_path):
    copy, _ = copied(folder, tmp_path)
    assert command("promote", "lactate", "-p", copy).exit_code == 0
    [row] = apply(copy, "lactate", new_people.head(1), tmp_path).to_dicts()
    value, low, high = (f"{row[f'lactate{end}']:.4g}" for end in ("", "_low", "_high"))
    with serving("serve", "-p", copy) as url, browser_page() as page:
        page.goto(url)
        page.select_option("#study", "lactate")
        page.get_by_text("Imputes 1 analyte").wait_for()
        page.set_input_files("#file", tmp_path / "new.csv")
        page.get_by_role("cell", name=f"{value} (90% interval {low} to {high})").wait_for()
        assert page.get_by_role("cell", name=high).count() == 1


@pytest.mark.parametrize(
    ("study", "request_body", "status", "cause"),
    [
        ("future", {"horizon_years": 0.1}, 409, "too few events"),
        ("future", {"horizon_years": 20}, 409, "20"),
        ("groups", {"horizon_years": 5}, 409, "gives associations"),
        ("lactate", {}, 404, "no promoted model"),
        ("future", {"people": [{"age": 60}]}, 422, "lacks 3 of the inputs"),
        ("future", {"people": [PERSON | {"age": "old"}]}, 422, "'old'"),
        ("future", {"people": [{"age": 60}]}, 422, "(allow_missing)"),
        ("future", {"people": [PERSON | {"age": 660}]}, 200, "implausible: age is 660"),
        ("future", {"people": [PERSON | {"subject_id": "s07"}]}, 200, '"participant_id":"s07"'),
        ("future", {"horizon_years": 5, "drivers": True}, 200, "onerror"),
    ],
)
def test_the_endpoint_answers_only_what_the_data_supports(
    server, study, request_body, status, cause
):
    reply = requests.post(
        f"{server[0]}/api/models/{study}/score", json={"people": [PERSON]} | request_body
    )
    assert (reply.status_code, cause in reply.text) == (status, True), reply.text


def test_the_server_describes_itself_and_limits_uploads(server):
    url, _ = server
    operation = requests.get(f"{url}/openapi.json").json()["paths"]["/api/models/{study}/score"]
    assert "409" in operation["post"]["responses"]
    assert [m["study"] for m in requests.get(f"{url}/api/models").json()] == ["future", "groups"]
    too_large = bytes(MOST_UPLOAD_BYTES + 1)
    assert requests.post(f"{url}/api/models/future/score-file", too_large).status_code == 413
    assert requests.get(url, headers={"Host": "elsewhere.example"}).status_code == 400
