"""Who enters a transfer study's scan, and what happens when there is nothing to add."""

import numpy as np
import polars as pl
import pytest

from biobank_assets.engine.store.npz import read_record
from biobank_assets.studies.transfer.transfer_model import TransferModel

PEOPLE, LACKING, ASSAYED = 900, 40, 300


@pytest.fixture(scope="module")
def built(tmp_path_factory, build):
    """Everyone has two visits. The first people lack their inputs at both."""
    folder, rng = tmp_path_factory.mktemp("scan"), np.random.default_rng(0)
    person = np.tile(np.arange(PEOPLE), 2)
    x, y, z, error, noise = rng.standard_normal((5, 2 * PEOPLE))
    onset = rng.exponential(20 * np.exp(-x))
    columns = {"person": person, "visit": np.repeat([0, 1], PEOPLE), "x": x, "y": y, "z": z}
    columns |= {"age": rng.uniform(40, 70, len(x)), "signal": x + error, "noise": noise}
    columns |= {"years": 1 + onset.clip(max=8), "died": (onset < 8).astype(int)}
    rows = pl.DataFrame(columns).with_columns(
        pl.when(pl.col("person") >= LACKING).then(pl.col("x", "y")),
        pl.when(pl.col("person") >= PEOPLE - ASSAYED).then(pl.col("signal", "noise")),
    )
    rows.with_row_index("id").write_csv(folder / "rows.csv")
    cohort = {
        **{"id": "id", "person": "person", "visit": "visit"},
        "modalities": {"all": {"path": "rows.csv"}},
        "outcomes": {
            "death": {"path": "rows.csv", "time": "years", "event": "died", "unit": "years"}
        },
    }
    study = {"kind": "transfer", "source": "c", "target": "c", "inputs": ["x", "y", "z"]}
    study |= {"explaining": {"genetics": False}}
    studies = {"real": {**study, "panel": "signal"}, "empty": {**study, "panel": "noise"}}
    studies["aligned"] = {**study, "panel": "signal", "methods": "ridge", "outcomes": []}
    return build(folder, {"cohorts": {"c": cohort}, "studies": studies})


def stored_model(store, study):
    step = f"studies/{study}/model"
    return read_record(store.path(step, store.records(step)[""], "model"), TransferModel)


def test_each_person_with_inputs_is_scanned_once(built):
    sizes = built.sql("SELECT DISTINCT population, n FROM survival.metrics ORDER BY 1")
    assert sizes.rows() == [("all", PEOPLE - LACKING), ("measured", ASSAYED)]
    assert f"real: {2 * LACKING} samples lack over half the inputs" in " ".join(built.notices)
    assert built.sql("FROM imputed.real")["signal"].null_count() == 2 * LACKING


def test_a_panel_that_cannot_be_learnt_adds_exactly_nothing(built):
    assert any("predicts no analyte" in notice for notice in built.notices)
    assert "noise" not in built.sql("FROM imputed.empty").columns
    verdict = built.sql("SELECT verdict, gain FROM marts.verdicts WHERE study = 'empty'")
    assert verdict.rows() == [("no gain", pytest.approx(0, abs=1e-4))]


def test_the_stored_model_scores_new_people_as_the_pipeline_does(built):
    model = stored_model(built.run.store, "real")
    people = pl.read_csv(built.run.project.folder / "rows.csv").slice(LACKING, 50)

    scored = model.score(people)

    published = built.sql(
        f"""FROM imputed.real JOIN intervals.real USING (participant_id)
        ORDER BY participant_id::INT LIMIT 50 OFFSET {LACKING}"""
    )
    np.testing.assert_allclose(scored, published[scored.columns], atol=1e-5)
    assert [column.name for column in model.card.inputs] == ["x", "y", "z", "age"]
    moves = model.drivers(people).mean().row(0, named=True)
    assert moves.pop("x") > 5 * max(moves.values())


def test_a_stored_alignment_also_gives_its_representation(built):
    people = pl.read_csv(built.run.project.folder / "rows.csv").tail(200)
    scored = stored_model(built.run.store, "aligned").score(people)
    assert abs(np.corrcoef(scored["dimension_1"], people["x"])[0, 1]) > 0.9
