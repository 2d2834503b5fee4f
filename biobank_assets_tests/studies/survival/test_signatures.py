"""Signatures, on a small version of the proteome demo."""

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from biobank_assets.engine.store.npz import read_record
from biobank_assets.studies.survival.demo import proteome
from biobank_assets.studies.survival.settings import SurvivalStudy
from biobank_assets.survival.cox_model import DiseaseModels
from biobank_assets.survival.figures import C_BY_SIZE
from biobank_assets.survival.splits import Preprocessing

SPARSE, DENSE, NONE = "sparse_036", "dense_037", "none_039"


def project(folder, proteins, **changes):
    config = proteome.write(folder, people=8000, proteins=proteins, diseases=40)
    study = config["studies"]["scan"]
    study |= {"outcomes": [SPARSE, DENSE, NONE], "replicates": 100}
    study |= {"signatures": {"panel": "proteins", "sizes": [2, 5]}, **changes}
    return config


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("signatures")


@pytest.fixture(scope="module")
def built(build, folder):
    return build(folder, project(folder, 520))


def c_index(built, disease):
    return dict(
        built.sql(f"SELECT arm, c_index FROM survival.metrics WHERE disease = '{disease}'").rows()
    )


def test_the_planted_proteins_are_chosen_in_most_folds_with_their_effects(built, folder):
    planted = pl.read_csv(folder / "proteome" / "planted.csv").filter(disease=SPARSE)
    found = built.sql("FROM survival.signatures WHERE size = 5 AND rank <= 4")
    both = planted.join(found, ["disease", "analyte"])
    assert both.height == 4 and both["selection_share"].min() >= 0.8
    shrunk_to = both["coefficient_right"] / both["coefficient"]
    assert shrunk_to.min() > 0 and 0.9 < shrunk_to.max() < 1.2
    assert built.sql("SELECT count(*) FROM survival.signatures").item() == 3 * (2 + 5)


def test_c_rises_with_size_toward_the_whole_panels(built):
    sparse, dense = c_index(built, SPARSE), c_index(built, DENSE)
    assert sparse["base"] + 0.02 < sparse["signature_2"] < sparse["signature_5"]
    assert sparse["signature_5"] == pytest.approx(sparse["full"], abs=0.01)
    assert dense["signature_5"] < dense["full"] - 0.01


def test_choosing_among_noise_gains_nothing(built):
    none = c_index(built, NONE)
    assert none["signature_5"] == pytest.approx(none["base"], abs=0.01)


def test_a_signature_is_compared_and_drawn_beside_the_baseline_and_the_whole_panel(built):
    drawn = built.sql(C_BY_SIZE.sql.replace("$study", "'scan'"))
    assert drawn["disease"][0] == "median of 3 outcomes"
    at_five = dict(drawn.filter(disease=SPARSE, size=5)["model", "c_index"].rows())
    c = c_index(built, SPARSE)
    assert at_five == {"signature": c["signature_5"], "base": c["base"], "full": c["full"]}


def test_the_stored_model_needs_only_its_analytes(built):
    def stored(step, partition, output, kind):
        store, name = built.run.store, f"studies/scan/{step}"
        return read_record(store.path(name, store.records(name)[partition], output), kind)

    fitted = stored("features", "", "preprocessing", Preprocessing).by_population["all"]
    model = stored("scan", SPARSE, "models", DiseaseModels).by_arm[-1]
    names = (name for block in fitted.values() for name in block.names)
    rows = built.sql(f"FROM survival.signatures WHERE size = 5 AND disease = '{SPARSE}'")
    coefficients = {name: coef for name, coef in zip(names, model.coef, strict=True) if coef}
    assert list(coefficients)[:3] == ["age", "sex", "bmi"]
    assert dict(list(coefficients.items())[3:]) == dict(rows["analyte", "coefficient"].rows())
    assert 0.03 < model.cumulative_hazard[-1] * np.exp(-model.reference) < 0.06


@pytest.mark.parametrize(
    ("arms", "expected"),
    [
        ({}, {"covariates", "whole_panel", "signature_2"}),
        ({"full": ["proteins"]}, {"full", "signature_2"}),
        ({"known": ["protein_0000"]}, {"known", "whole_panel", "signature_2"}),
    ],
)
def test_the_whole_panel_is_fitted_whatever_the_arms(build, tmp_path, arms, expected):
    signatures = {"panel": "proteins", "sizes": [2, 30]}
    changes = {"arms": arms, "signatures": signatures, "outcomes": SPARSE, "evaluation": "holdout"}
    built = build(tmp_path, project(tmp_path, 8, **changes))
    assert set(c_index(built, SPARSE)) == expected
    rows = built.sql("FROM survival.signatures")
    assert rows["selection_share"].to_list() == [None, None]
    assert "known" not in arms or "protein_0000" not in rows["analyte"]


def test_an_arm_cannot_take_a_signatures_name():
    with pytest.raises(ValidationError, match="rename the arm 'signature_5'"):
        SurvivalStudy(
            kind="survival", cohort="c", arms={"signature_5": []}, signatures={"panel": "p"}
        )
