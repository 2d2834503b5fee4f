"""`biobank export`, and its files in `biobank apply` and `load_model`."""

import json
import re
import shutil
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import biobank_assets as ba
from biobank_assets.engine.store.npz import read_tree
from biobank_assets.studies.card import Input, ModelCard
from biobank_assets.studies.manifest import Manifest
from biobank_assets.studies.model_file import FORMAT, ModelFile
from biobank_assets_tests.app.conftest import command
from biobank_assets_tests.sharing.sites import CLINICAL, PANEL, TRAINED, cohort, people

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NEW = people(60, 2)


def unpacked(path):
    """A file's text, and its arrays."""
    with np.load(path) as archive:
        arrays = [archive[name] for name in archive if name != "tree"]
        return archive["tree"].tobytes().decode(), arrays


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(item)


def leaks(path, rows):
    """What a search of the file finds of the people: raw, halved, logged or standardised."""
    text, arrays = unpacked(path)
    written = np.array(re.findall(r"-?\d+\.\d+(?:e-?\d+)?", text), float)
    held = np.concatenate([written, *(a.ravel() for a in arrays if a.dtype.kind == "f")])
    held = np.unique(held[np.isfinite(held)])

    def share_held(values, tolerance):
        at = held.searchsorted(values).clip(1, len(held) - 1)
        nearest = np.minimum(abs(held[at] - values), abs(held[at - 1] - values))
        return np.mean(nearest <= tolerance * abs(values))

    found = [word for word in ("ID1x", "Canaryville", "home.csv", "gone.csv") if word in text]
    for column in rows.select(pl.selectors.float()):
        values = column.drop_nulls().to_numpy()
        forms = [values, values / 2, np.log(abs(values)), np.log(abs(values) / 2)]
        for scale in nodes(json.loads(text)):
            if column.name in (scale.get("source"), scale.get("name")) and "sd" in scale:
                unscaled = np.log(values) if scale["log_floor"] else values
                forms.append((unscaled - scale["mean"]) / scale["sd"])
        for form in forms:
            # Among so many numbers, a few agree with someone's to single precision by chance.
            ends = np.array([form.min(), form.max()])
            if share_held(form, 1e-13) or share_held(form, 1e-7) > 0.2 or share_held(ends, 1e-7):
                found.append(column.name)
    found += [f"rows {a.shape}" for a in arrays if a.ndim == 2 and 690 < len(a) <= rows.height]
    counts = " ".join(re.findall(r"leaf_count=([\d ]+)", text)).split()
    found += ["a small leaf"] * any(int(count) < 10 for count in counts)
    return found + re.findall(r"events: [1-4],|ends at", text)


@pytest.mark.parametrize("study", TRAINED)
def test_a_search_of_the_file_finds_nobody(home, home_people, study):
    assert leaks(home / f"{study}.model", home_people) == []


@pytest.mark.whole
def test_nor_does_it_in_a_networks(home_people, tmp_path):
    frames = {"clinical": CLINICAL, "panel": PANEL}
    modalities = {m: {"frame": home_people, "columns": columns} for m, columns in frames.items()}
    study = TRAINED["panel"] | {"methods": "clip", "alignment": {"epochs": 5, "cross_fit": False}}
    model = ba.run_study(
        study, {"home": ba.Cohort.from_frames(id="id", modalities=modalities)}
    ).model
    model.export(tmp_path / "clip.model")
    assert leaks(tmp_path / "clip.model", home_people) == []
    assert_frame_equal(ba.load_model(tmp_path / "clip.model").apply(NEW), model.apply(NEW))


def test_that_search_finds_them_in_a_model_that_was_not_exported(home, home_people, tmp_path):
    ba.open_project(home).model("ill").save(tmp_path / "whole.model")
    found = set(leaks(tmp_path / "whole.model", home_people))
    assert found >= {"ID1x", "Canaryville", "a small leaf", "rows (700, 6)", "crp"}


@pytest.mark.parametrize("study", TRAINED)
def test_the_file_scores_as_the_project_does_and_needs_none(home, study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(home / f"{study}.model", "sent.model")
    NEW.write_csv("new.csv")
    assert command("apply", "sent.model", "new.csv", "-o", "out.parquet").exit_code == 0
    assert {path.name for path in tmp_path.iterdir()} == {"sent.model", "new.csv", "out.parquet"}
    scores, own = pl.read_parquet("out.parquet"), ba.open_project(home).model(study).apply(NEW)
    assert_frame_equal(ba.load_model("sent.model").apply(NEW), scores)
    if study == "ill":
        assert np.corrcoef(scores[:, 3], own[:, 3])[0, 1] > 0.98
    else:
        numbers = pl.selectors.float()
        assert_frame_equal(scores.select(numbers), own.select(numbers))
    scorer = ModelFile.read(tmp_path / "sent.model")
    assert scorer.model.drivers(NEW).select(pl.sum_horizontal(pl.all().abs()).min()).item() > 0


def test_the_card_of_an_exported_classifier_describes_what_is_left(home):
    card, own = ba.load_model(home / "ill.model").card, ba.open_project(home).model("ill").card
    assert "kernel" in own and "Protect it" in own
    assert "kernel" not in card and "Protect it" not in card
    assert "urea: usually" in card and "mg/dL" in card and "site: north, south" in card
    aurocs = [float(re.search(r"AUROC: (\S+)", text)[1]) for text in (card, own)]
    assert aurocs[0] == pytest.approx(aurocs[1], abs=0.02)


def test_someone_of_a_rare_category_is_scored_and_marked(home, home_people):
    scores = ba.load_model(home / "future.model").apply(home_people.head(9))
    assert scores["death_risk_5y"].null_count() == 0
    assert scores["unusual_inputs"][7:].to_list() == ["site", "site"]


def score_of(weights, rows):
    total = 0.0
    for row in weights.iter_rows(named=True):
        name, _, level = row["column"].partition("=")
        if name == "(intercept)":
            total += row["weight"]
            continue
        x = (rows[name] == level if level else rows[name]).cast(pl.Float64).to_numpy()
        x = np.log(np.maximum(x, row["floor"])) if row["transform"] else x
        total += row["weight"] * (x - row["center"]) / row["sd"]
    return total


def test_one_signature_travels_with_its_own_inputs_and_as_weights(home, tmp_path):
    for name in ("one.model", "one.csv"):
        arguments = "-o", tmp_path / name, "--outcome", "death", "--size", 1
        assert command("export", "scan", "-p", home, *arguments).exit_code == 0
    model = ba.load_model(tmp_path / "one.model")
    assert set(model.inputs) <= {"age", "sex", "marker"} and "marker" in model.inputs
    scores = model.apply(NEW.select("id", *model.inputs))["death_signature_1"]
    weights = pl.read_csv(tmp_path / "one.csv")
    assert scores.to_numpy() == pytest.approx(score_of(weights, NEW))
    per_sd = weights.filter(column="marker")["weight"].item()
    assert per_sd == pytest.approx(0.8, abs=0.15)


def test_the_weights_of_ridge_give_its_imputed_values(home_people, tmp_path):
    frames = {"clinical": CLINICAL, "panel": PANEL}
    modalities = {m: {"frame": home_people, "columns": columns} for m, columns in frames.items()}
    study = TRAINED["panel"] | {"methods": "ridge"}
    model = ba.run_study(
        study, {"home": ba.Cohort.from_frames(id="id", modalities=modalities)}
    ).model
    model.export(tmp_path / "weights.csv")
    weights, imputed = pl.read_csv(tmp_path / "weights.csv"), model.apply(NEW)
    for analyte, restore in {"lipid": np.exp, "amine": np.array}.items():
        ours = restore(score_of(weights.filter(target=analyte), NEW))
        assert np.mean(np.isclose(ours, imputed[analyte], rtol=1e-4)) > 0.95  # but for the clipped


def test_the_weights_of_a_cox_risk_model_are_a_term_and_give_its_risks(tmp_path):
    rows = people(600, 3).with_columns(pl.when(pl.int_range(600) % 9 > 0).then("marker"))
    modalities = {"clinical": {"frame": rows, "columns": CLINICAL}}
    death = {"frame": rows, "time": "years", "event": "died", "unit": "years"}
    cohorts = {
        "home": ba.Cohort.from_frames(id="id", modalities=modalities, outcomes={"death": death})
    }
    model = ba.run_study(TRAINED["future"] | {"horizons": [5]}, cohorts).model
    [disease] = model._scorer.model.diseases
    model.export(tmp_path / "weights.csv")
    weights = pl.read_csv(tmp_path / "weights.csv")
    assert "marker is missing" in weights["column"]
    baseline = weights.filter(cause="event baseline")["weight"].item()
    terms = {
        "index": {"weights": {"path": str(tmp_path / "weights.csv"), "keep": {"cause": "event"}}},
        "chance": f"1 - exp(-{baseline} * exp(index))",
    }
    study = {"kind": "validate", "cohort": "home", "terms": terms, "score": "chance"}
    curve = ba.run_study(study | {"risk_years": 5}, cohorts)["validation.calibration"]
    mean = np.average(curve["predicted"], weights=curve["n"])
    assert mean == pytest.approx(disease.cox.risks(rows).mean(), rel=1e-5)
    is_same = np.allclose(disease.cox.risks(rows), disease.equation.risks(rows))
    assert set(weights["is_selected"]) == {is_same}


def test_what_cannot_be_exported_says_why(home, tmp_path):
    def refusal(study, name, *options, folder=home):
        return str(
            command("export", study, "-p", folder, "-o", tmp_path / name, *options).exception
        )

    assert "is not linear" in refusal("ill", "w.csv")
    assert "must end in .model" in refusal("ill", "biobank.yaml")
    assert "Only a model of signatures" in refusal("ill", "m.model", "--size", 1)
    assert "Choose from [1, 2]" in refusal("scan", "m.model", "--size", 7)
    copy = shutil.copytree(home, tmp_path / "copy", symlinks=True)
    (copy / "gone.csv").write_text("ID1x9998\nID1x0011\n")
    assert "out of date" in refusal("ill", "m.model", folder=copy)
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


def test_a_stricter_project_exports_no_weight_of_a_small_group(tmp_path, build):
    rows = people(400, 3).with_columns(
        site=pl.when(pl.int_range(400) < 7).then(pl.lit("isle")).otherwise("site")
    )
    config = {"cohorts": {"home": cohort(tmp_path, "home", rows)}, "smallest_cell": 10}
    build(tmp_path, config | {"studies": {"panel": TRAINED["panel"] | {"methods": "ridge"}}})
    refused = command("export", "panel", "-p", tmp_path, "-o", tmp_path / "panel.model")
    assert "'site=isle', which fewer than 10" in str(refused.exception)


def rewritten(source, target, change):
    """The file, with a change to its JSON tree and its arrays."""
    with np.load(source) as archive:
        arrays = dict(archive)
    tree = json.loads(arrays.pop("tree").tobytes())
    change(tree, arrays)
    with target.open("wb") as file:
        np.savez(file, **arrays, tree=np.frombuffer(json.dumps(tree).encode(), np.uint8))
    return target


class Runs:
    """Unpickling it would create a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_file_that_cannot_be_trusted_is_refused_and_runs_nothing(home, tmp_path):
    def refusal(change):
        with pytest.raises(ba.BiobankError) as raised:
            ba.load_model(rewritten(home / "panel.model", tmp_path / "x.model", change))
        return str(raised.value)

    def with_wild_tree(tree, arrays):
        forest = next(node for node in nodes(tree) if "cuts" in node)
        arrays[f"arr_{forest['trees']['__array__']}"] = np.array([[99, 0, 5, 0]])

    assert read_tree(home / "panel.model")["format"] == FORMAT
    assert "from a newer version" in refusal(lambda tree, _: tree.update(format=FORMAT + 1))
    assert "kind 'os'" in refusal(lambda tree, _: tree["manifest"]["card"].update(kind="os"))
    assert "damaged" in refusal(lambda tree, _: tree["model"].pop("imputer"))
    assert "damaged" in refusal(with_wild_tree)
    pickled = np.array([Runs(tmp_path / "ran")], object)
    assert "damaged" in refusal(lambda _, arrays: arrays.update(arr_0=pickled))
    assert not (tmp_path / "ran").exists()


def test_damage_anywhere_is_refused_or_changes_nothing(home, tmp_path):
    whole, path = (home / "future.model").read_bytes(), tmp_path / "x.model"
    expected, refused = ba.load_model(home / "future.model").card, 0
    for at in range(0, len(whole), len(whole) // 60):
        for content in whole[:at], whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :]:
            path.write_bytes(content)
            try:
                assert ba.load_model(path).card == expected
            except ba.BiobankError as error:
                refused += "damaged, or is not a model" in str(error)
    assert refused > 100
    with zipfile.ZipFile(path, "w") as other:
        other.writestr("notes.txt", "no model")
    for name in (path, tmp_path):
        with pytest.raises(ba.BiobankError, match="is not a model"):
            ba.load_model(name)


@pytest.mark.parametrize(("level", "is_quoted"), [("York", True), ("Sark", False)])
def test_a_condition_that_names_a_rare_category_is_not_quoted(level, is_quoted):
    site = Input(name="site", categories=("Sark", "York"), sizes=(2, 500))
    card = ModelCard.model_construct(inputs=(site,))
    manifest = Manifest.model_construct(card=card, where=f"site = '{level}' OR age > 40")
    assert (level in manifest.shared().where) == is_quoted
