"""No kind of study sees sequencing depth, in training or when it scores new people."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import biobank_assets as ba
from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.cohort.guard import model_inputs

pytestmark = pytest.mark.filterwarnings("ignore:No result for")
TAXA = [f"g{n}" for n in range(6)]


@pytest.fixture(scope="module")
def people():
    """Those who are read more deeply die sooner, whatever their microbiome."""
    rng = np.random.default_rng(0)
    shares, log_depth = rng.dirichlet([4] * 6, 400), rng.normal(size=400)
    years = rng.exponential(6 * np.exp(-log_depth))
    return pl.DataFrame((shares * 1e4 * np.exp(log_depth)[:, None]).round(), TAXA).with_columns(
        id=np.arange(1000, 1400),
        butyrate=np.log(shares[:, 0]) + 0.2 * rng.normal(size=400),
        case=shares[:, 1] + 0.05 * rng.normal(size=400) > 1 / 6,
        years=years.clip(max=8),
        died=years < 8,
    )


@pytest.fixture(scope="module")
def cohort(people):
    return ba.Cohort.from_frames(
        id="id",
        modalities={
            "gut": {"frame": people, "columns": TAXA, "values": "counts"},
            "acids": {"frame": people, "columns": ["butyrate"]},
        },
        labels={"case": {"frame": people, "column": "case"}},
        outcomes={"death": {"frame": people, "time": "years", "event": "died", "unit": "years"}},
    )


def test_a_taxon_is_a_share_of_its_whole_library_but_for_what_is_predicted(people):
    rows = people.with_row_index(ROW).lazy()
    modalities = {"gut": rows.select(ROW, *TAXA), "acids": rows.select(ROW, "butyrate")}
    cohort = Cohort("c", make_samples(people["id"]), modalities, info=CohortInfo(counts=("gut",)))
    for predicts in ([], ["g5"]):
        total = people.select(TAXA).drop(predicts).sum_horizontal()
        given = model_inputs(cohort, ["g0", "butyrate"], predicts)
        assert given["g0"].to_numpy() == pytest.approx((1e6 * people["g0"] / total).to_numpy())
        assert given["butyrate"].to_numpy() == pytest.approx(people["butyrate"].to_numpy())


@pytest.mark.whole
def test_depth_gives_no_taxon_a_hazard_ratio(cohort):
    result = ba.run_study({"kind": "survival", "cohort": "c", "analytes": "gut"}, {"c": cohort})
    assert result["survival.associations"]["hazard_ratio"].log().abs().max() < 0.2


@pytest.mark.whole
@pytest.mark.parametrize(
    "study",
    [
        {"kind": "transfer", "source": "c", "target": "c", "inputs": "gut", "panel": "acids"}
        | {"methods": "ridge", "outcomes": [], "explaining": {"genetics": False}},
        {"kind": "risk", "cohort": "c", "inputs": ["g0", "g1"], "horizons": [3]},
        {"kind": "profile", "cohort": "c", "inputs": "gut", "outcomes": []},
        {"kind": "classify", "cohort": "c", "inputs": "g1", "label": "case", "splits": 1}
        | {"comparators": []},
    ],
    ids=lambda study: study["kind"],
)
def test_new_people_get_the_same_scores_at_any_depth(cohort, people, study):
    model = ba.run_study(study, {"c": cohort}).model
    scores = model.apply(people)
    assert scores.select(pl.selectors.float()).to_series().n_unique() > 20
    for factor in (1.8, 1e-4):
        deeper = people.with_columns(pl.col(TAXA) * factor)
        assert_frame_equal(model.apply(deeper), scores, rel_tol=1e-4, abs_tol=1e-4)
