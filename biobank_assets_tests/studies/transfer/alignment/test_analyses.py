"""The statistics of the analyses, against independent references and planted truths."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy.special import log_softmax
from scipy.stats import false_discovery_control, fisher_exact
from sklearn.cross_decomposition import CCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

from biobank_assets.errors import BiobankError
from biobank_assets.studies.transfer.alignment import architectures, external, linear, summaries
from biobank_assets.studies.transfer.alignment.enrichment import enrichment, parse_gmt
from biobank_assets.studies.transfer.alignment.retrieval import match_ranks, neighbour_overlap
from biobank_assets.studies.transfer.alignment.shapley import importance, shapley_values
from biobank_assets.studies.transfer.alignment.space import Residuals


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def pairs(rng):
    inputs = rng.normal(size=(400, 6))
    panel = inputs[:, :3] * [2, 1, 0.5] + rng.normal(size=(400, 3))
    return Residuals(*((v - v.mean(0)) / v.std(0) for v in (inputs, panel)))


def test_ridge_equals_scikit_learns(pairs):
    expected = Ridge(alpha=0.5 * len(pairs)).fit(pairs.inputs, pairs.panel).coef_.T
    assert linear.ridge(pairs, 0.5) == pytest.approx(expected, abs=1e-5)


def test_unshrunk_cca_finds_scikit_learns_variates(pairs):
    points = linear.cca(pairs)(0, 0).inputs(pairs.inputs)
    expected = CCA(3, tol=1e-12).fit(pairs.inputs, pairs.panel).transform(pairs.inputs)
    assert np.abs(np.corrcoef(points.T, expected.T).diagonal(3)) == pytest.approx(1, abs=1e-4)


def test_clips_loss_is_the_symmetric_cross_entropy_at_the_clamped_temperature(rng):
    batch = rng.normal(size=(2, 8, 3)).astype(np.float32)
    same = {"linear": [{"weight": np.eye(3), "bias": np.zeros(3)}]}
    weights = {"inputs": same, "panel": same, "log_scale": np.log(np.float32(1000))}
    inputs, panel = batch / np.linalg.norm(batch, axis=2, keepdims=True)
    logits = 100 * inputs @ panel.T
    expected = -np.mean([log_softmax(logits, axis).diagonal() for axis in (0, 1)])
    assert architectures.clip_loss(weights, batch) == pytest.approx(expected, rel=1e-4)


def test_a_temperature_on_its_clamp_can_still_be_learnt():
    import jax

    assert jax.grad(architectures.inverse_temperature)(np.log(101.0)) == pytest.approx(100)


def test_ranks_count_ties_against_the_match_and_stay_within_a_pool(rng):
    assert match_ranks(np.eye(3), np.eye(3)[[0, 2, 1]]).tolist() == [1, 3, 3]
    assert match_ranks(np.ones((2500, 2)), np.zeros((2500, 2))).max() == 834


def test_neighbours_overlap_wholly_under_rotation_and_by_chance_otherwise(rng):
    first, second = rng.normal(size=(2, 201, 5))
    assert neighbour_overlap(first, first[:, ::-1]) == 1
    assert neighbour_overlap(first, second) == pytest.approx(10 / 200, abs=0.02)


def test_shapley_values_equal_the_mean_over_every_order(rng):
    people = rng.normal(size=(40, 3))

    def function(values):
        a, b, c = values.T
        return (a * b - 3 * a + b**2 * np.tanh(c))[:, None]

    expected = np.zeros(people.shape)
    for order in permutations(range(3)):
        known = [function(people * np.isin(range(3), order[:count])) for count in range(4)]
        expected[:, order] += np.diff(np.hstack(known)) / 6
    values = shapley_values(function, people, seed=0)[..., 0]
    assert values == pytest.approx(expected)
    first = importance(values, people, list("abc")).row(0, named=True)
    assert (first["feature"], first["rank"]) == ("a", 1)
    assert first["direction"] < -0.9


def test_enrichment_is_fishers_test_against_the_measured_background():
    recovery = pl.DataFrame(
        {"analyte": [f"g{i};protein" for i in range(21)], "is_recovered": np.arange(21) < 6}
    )
    members = {"rich": [0, 1, 2, 3, 10, 50, 51], "rest": range(4, 20), "tiny": [0, 1, 60]}
    lines = ["\t".join([name, "", *(f"G{i}" for i in genes)]) for name, genes in members.items()]
    rows = enrichment(recovery, parse_gmt([*lines, "\r\n"], "sets.gmt"))
    assert rows["gene_set"].to_list() == ["rich", "rest"]
    assert rows["p_value"][0] == pytest.approx(fisher_exact([[4, 1], [2, 13]], "greater").pvalue)
    assert rows["fold_enrichment"][0] == pytest.approx((4 / 5) / (6 / 20))
    assert rows["proteins"][0] == "G0, G1, G2, G3"


def test_gene_sets_that_cannot_be_used_are_refused():
    with pytest.raises(BiobankError, match=r"Line 1 of sets\.csv is not in GMT"):
        parse_gmt(["set,description,APOA1"], "sets.csv")
    recovery = pl.DataFrame({"analyte": ["protein_1"], "is_recovered": [True]})
    with pytest.raises(BiobankError, match="by gene symbol"):
        enrichment(recovery, parse_gmt(["set\t\tAPOA1"], "sets.gmt"))


def test_each_disease_set_is_its_own_family():
    p = [0.02, 0.04, 0.03, 0.6, 0.9]
    gains = pl.DataFrame(
        {
            "disease": list("abcde"),
            "baseline": [0.62, 0.74, 0.71, 0.72, 0.86],
            "delta": [0.05, 0.02, -0.02, 0.0, -0.03],
            "p_value": p,
        }
    ).with_columns(
        **{name: pl.lit("x") for name in ("setting", "method", "arm")}, metric=pl.lit("c_index")
    )
    gains = gains.with_columns(ci_low="delta", ci_high="delta")
    advantages = pl.DataFrame({"disease": list("abcd"), "delta": [0.2, 0.011, 0.01, None]})
    advantages = advantages.with_columns(summaries.disease_set(pl.col("delta")))
    gains = summaries.in_families(gains, advantages)
    expected = [*false_discovery_control(p[:2]), *false_discovery_control(p[2:])]
    assert gains["q_value"].to_list() == pytest.approx(expected)
    counts = summaries.benchmark(gains).select("better", "worse", "^significantly_.*$")
    assert counts.rows() == [(2, 0, 2, 0), (0, 2, 0, 0)]
    swept = summaries.threshold_sweep(gains).filter(disease_set="panel_advantaged")
    assert swept["above"].to_list() == [2, 1, 1, 0, 0]
    assert swept["baseline_above"].to_list() == [1, 1, 0, 0, 0]
    bands = summaries.gain_by_baseline(gains).filter(disease_set="remaining")
    assert bands.select("baseline_from", "median_delta").rows() == [(0.7, -0.01), (0.85, -0.03)]


@pytest.mark.parametrize("slope", [0, -1])
def test_noise_in_the_baseline_does_not_make_gains_look_larger_where_it_is_low(rng, slope):
    true_c, noise = rng.normal(0.7, 0.03, 3000), rng.normal(0, 0.02, (2, 3000))
    spread = rng.normal(0, 0.03, 3000)
    delta = 0.02 + spread + slope * (true_c - 0.7) + noise[1] - noise[0]
    half_width = 1.96 * 0.02 * 2**0.5
    gains = pl.DataFrame({"baseline": true_c + noise[0], "delta": delta}).with_columns(
        **{name: pl.lit("x") for name in ("setting", "disease_set", "method", "arm")},
        metric=pl.lit("c_index"),
        ci_low=delta - half_width,
        ci_high=delta + half_width,
        q_value=1.0,
    )
    found = summaries.benchmark(gains)["baseline_correlation"].item()
    expected = np.corrcoef(true_c + noise.mean(axis=0), delta)[0, 1]
    assert found == pytest.approx(expected, abs=0.05)
    assert gains.select(pl.corr("baseline", "delta")).item() < expected - 0.12
    bands = summaries.gain_by_baseline(gains).filter(pl.col("diseases") > 200)
    assert (np.ptp(bands["median_delta"].to_numpy()) < 0.01) == (slope == 0)


def test_the_rank_biserial_is_the_difference_of_the_signed_ranks_shares():
    summary = summaries.across_diseases(pl.Series([0.4, 0.3, -0.2, 0.1, 0.0]))
    assert summary["rank_biserial"] == pytest.approx((8 - 2) / 10)
    assert summary["p_value"] == pytest.approx(6 / 16)


def test_external_aurocs_match_logistic_regression_and_noise_gains_nothing(rng):
    blocks = dict(zip(("signal", "noise"), rng.normal(size=(2, 600, 4)), strict=True))
    is_case = rng.logistic(size=600) + 1 < blocks["signal"] @ [1, -1, 0.5, 0]
    tested = external.tested_people(pl.Series(range(600)), is_case, repeats=10, seed=0)
    signal, noise, both = (
        external.repeated_aurocs(blocks, names, is_case, tested)
        for names in (["signal"], ["noise"], ["signal", "noise"])
    )
    for rows, actual in zip(tested.T, signal, strict=True):
        model = LogisticRegression().fit(blocks["signal"][~rows], is_case[~rows])
        expected = roc_auc_score(is_case[rows], model.decision_function(blocks["signal"][rows]))
        assert actual == pytest.approx(expected, abs=0.01)
    assert external.gain(both, noise)["p_value"] < 0.001
    assert external.gain(both, signal)["p_value"] > 0.05
