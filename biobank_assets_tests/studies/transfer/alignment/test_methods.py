from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

from biobank_assets.engine.store.npz import read_record, write_record
from biobank_assets.errors import BiobankError
from biobank_assets.stats import training
from biobank_assets.studies.transfer.alignment.agreement import agreement
from biobank_assets.studies.transfer.alignment.aligned import Aligned
from biobank_assets.studies.transfer.alignment.methods import fit
from biobank_assets.studies.transfer.alignment.settings import Alignment
from biobank_assets.studies.transfer.method import FitContext
from biobank_assets_tests.studies.transfer.alignment.planted import ANALYTES, planted_pairs

PAIRS = planted_pairs()
ONE_SPLIT = Alignment(cross_fit=False, epochs=60)


@cache
def fitted(method):
    return fit(method, PAIRS, ONE_SPLIT, FitContext())


def recovery(model, pairs=PAIRS):
    return dict(agreement(model, pairs, ANALYTES).recovery.select("analyte", "r").iter_rows())


def carried(model):
    return model.apply(PAIRS.inputs).representation


@pytest.mark.parametrize("method", ["ridge", "cca", "mlp", "transformer", "fedcoder", "clip"])
def test_each_method_finds_the_shared_factors_and_not_the_covariate(method):
    r = recovery(fitted(method))
    assert min(r[analyte] for analyte in "abcd") > 0.75
    assert max(abs(r["aged"]), abs(r["noise"])) < 0.3
    assert agreement(fitted(method), PAIRS, ANALYTES).summary["top_5"] > 0.4


def test_the_predicted_panel_has_the_covariates_put_back():
    predicted = fitted("cca").apply(PAIRS.inputs).panel
    assert np.mean((predicted - PAIRS.panel)[:, 5] ** 2) < 0.12


def test_only_a_network_finds_the_square():
    assert recovery(fitted("mlp"))["square"] > 0.8 > 0.3 > recovery(fitted("ridge"))["square"]


def test_mismatched_pairs_retrieve_by_chance():
    model = fit("clip", PAIRS.mismatched(0), ONE_SPLIT, FitContext())
    assert agreement(model, PAIRS.mismatched(0), ANALYTES).summary["top_5"] < 0.12


def test_auto_chooses_without_the_held_out_fold():
    settings = ONE_SPLIT.model_copy(update={"candidates": ("ridge", "mlp")})
    is_held_out = (PAIRS.fold == 0)[:, None]
    spoilt = replace(
        PAIRS,
        panel=np.where(is_held_out, 5.0, PAIRS.panel),
        inputs=PAIRS.inputs.with_columns(x0=pl.col("x0") + 100 * is_held_out[:, 0]),
    )
    model, other = (fit("auto", pairs, settings, FitContext()) for pairs in (PAIRS, spoilt))
    assert model.method == "mlp"
    assert "auto chose mlp" in model.notes[0]
    assert model.validation_ranks == other.validation_ranks
    assert np.array_equal(carried(model), carried(other))


def test_a_seed_repeats_exactly_even_after_an_interruption(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)

    def interrupt(share):
        if share > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit("clip", PAIRS, ONE_SPLIT, FitContext(progress=interrupt, checkpoints=tmp_path))
    shares = []
    resumed = fit(
        "clip", PAIRS, ONE_SPLIT, FitContext(progress=shares.append, checkpoints=tmp_path)
    )
    assert min(shares) > 0.7
    assert np.array_equal(carried(resumed), carried(fitted("clip")))


def test_folds_share_one_basis_and_never_see_their_own_panel():
    model = fit("cca", PAIRS, Alignment(), FitContext())
    blinded = replace(PAIRS, panel=np.where((PAIRS.fold == 3)[:, None], 0, PAIRS.panel))
    other = fit("cca", blinded, Alignment(), FitContext())
    own = model.apply(PAIRS.inputs, 3)
    assert model.held_out == (0, 1, 2, 3, 4)
    assert np.array_equal(own.panel, other.apply(PAIRS.inputs, 3).panel)
    assert np.abs(own.representation - carried(model)).mean() < 0.1


def test_a_stored_encoder_scores_any_number_of_rows_alike(tmp_path):
    write_record(fitted("transformer"), tmp_path / "model")
    model, whole = read_record(tmp_path / "model", Aligned), carried(fitted("transformer"))
    assert model.apply(PAIRS.inputs.clear()).representation.shape == (0, whole.shape[1])
    many = model.apply(pl.concat([PAIRS.inputs] * 5)).representation
    assert many[-len(whole) :] == pytest.approx(whole, abs=1e-4)


def test_a_gap_in_new_people_is_filled_from_their_other_inputs():
    gapped = fitted("cca").apply(PAIRS.inputs.with_columns(x0=pl.lit(None, pl.Float64)))
    assert np.abs(gapped.representation - carried(fitted("cca"))).mean() < 0.08


def test_a_ragged_panel_is_scored_only_where_it_was_measured():
    is_gap = np.random.default_rng(0).random(PAIRS.panel.shape) < 0.2
    pairs = replace(PAIRS, panel=np.where(is_gap, np.nan, PAIRS.panel))
    rows = agreement(fit("cca", pairs, ONE_SPLIT, FitContext()), pairs, ANALYTES).recovery
    assert rows["n"].to_list() == (~is_gap[PAIRS.fold == 0]).sum(axis=0).tolist()
    assert rows["r"][:4].min() > 0.85


def test_the_papers_preset_is_2048_wide_and_reaches_the_scan_reduced():
    model = fit("clip", PAIRS, Alignment(preset="paper", epochs=1, cross_fit=False), FitContext())
    assert model.main.points(PAIRS.inputs).shape == (600, 2048)
    assert carried(model).shape[1] <= 32


def test_too_few_pairs_are_refused():
    with pytest.raises(BiobankError, match="too few people with both assays: 40, and 50"):
        fit("clip", planted_pairs(40), Alignment(), FitContext())


def test_a_missing_input_is_named():
    with pytest.raises(BiobankError, match="missing: x3"):
        fitted("cca").apply(PAIRS.inputs.drop("x3"))


def test_inputs_that_the_covariates_determine_are_refused():
    inputs = PAIRS.inputs.select("age", months=pl.col("age") * 12)
    with pytest.raises(BiobankError, match="covariates"):
        fit("cca", replace(PAIRS, inputs=inputs), ONE_SPLIT, FitContext())


def test_covariates_that_are_the_only_inputs_are_aligned_themselves():
    pairs = replace(PAIRS, inputs=PAIRS.inputs.select("age"))
    r = recovery(fit("cca", pairs, ONE_SPLIT, FitContext()), pairs)
    assert r["aged"] > 0.9 > 0.3 > abs(r["noise"])


@pytest.mark.parametrize("method", ["ridge", "cca"])
def test_the_smallest_study_runs_with_one_input_and_one_analyte(method):
    few = planted_pairs(50)
    pairs = replace(few, inputs=few.inputs.select("x0"), panel=few.panel[:, :1], covariates=())
    found = agreement(fit(method, pairs, Alignment(), FitContext()), pairs, ["a"])
    assert found.summary["n"] == 50
    assert found.summary["median_r"] > 0.4
