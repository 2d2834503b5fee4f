from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from biobank_assets.studies.classify.abundance import MIN_PANEL, best_taxa, differential_abundance
from biobank_assets.studies.classify.demo import PLANTED, simulate
from biobank_assets.studies.classify.evaluation import TrialPlan
from biobank_assets.studies.classify.samples import LabelledSamples, LabelSchema
from biobank_assets_tests.open_cohorts import load_open_cohort
from biobank_assets_tests.studies.classify.stools import cohort_of, samples_of, study_of

LABELS, COUNTS = simulate()


def test_tests_agree_with_edger(shared_data):
    cohort = load_open_cohort("jacobs_ibd", shared_data)
    genera, classes = cohort.select("genera"), ("Normal", "CD", "UC")
    target = cohort.label("diagnosis").cast(pl.Enum(classes)).to_physical().cast(int)
    layout = LabelSchema(
        classes=classes,
        counts={"genera": genera.columns},
        studied=genera.height,
        required=(),
        units={},
    )
    ours = differential_abundance(
        LabelledSamples(cohort.samples.with_columns(target=target), genera, layout)
    )

    edger = pl.read_csv(Path(__file__).with_name("reference.csv"))
    edger = edger.with_columns(taxon=pl.Series(genera.columns).gather(edger["column"]))
    both = ours.join(edger, ["taxon", "class_name"])
    assert both.height == ours.height == edger.height
    assert both["log2_cpm"].to_numpy() == pytest.approx(both["logCPM"].to_numpy(), abs=1e-3)
    assert both["log2_fold_change"].to_numpy() == pytest.approx(both["logFC"].to_numpy(), abs=0.02)
    # The port follows a later edgeR, which estimates the prior degrees of freedom differently.
    assert np.log(both["p_value"].to_numpy()) == pytest.approx(
        np.log(both["PValue"].to_numpy()), rel=0.1, abs=0.01
    )


def test_the_planted_markers_make_the_panel():
    tests = differential_abundance(samples_of(cohort_of(LABELS, COUNTS)))
    assert set(best_taxa(tests)) == {marker for markers in PLANTED.values() for marker in markers}
    for disease, markers in PLANTED.items():
        for marker, change in markers.items():
            found = tests.filter(class_name=disease, taxon=marker)["log2_fold_change"].item()
            assert found == pytest.approx(change, abs=0.7)
    significant = tests.filter("is_significant").select("class_name", "taxon").rows()
    assert set(significant) == {(d, marker) for d, markers in PLANTED.items() for marker in markers}


def test_the_rank_test_stops_what_edger_finds_in_real_counts_with_shuffled_labels(shared_data):
    samples = samples_of(load_open_cohort("pharmahacks_2022", shared_data), label="disease")
    rows = samples.rows.with_columns(pl.col("target").shuffle(0))
    tests = differential_abundance(replace(samples, rows=rows))
    assert (tests["q_value"] < 0.01).sum() > 5
    assert not tests["is_significant"].any()


def test_shuffled_labels_find_nothing_but_still_give_a_panel():
    shuffled = LABELS.sample(fraction=1, shuffle=True, seed=0)
    tests = differential_abundance(samples_of(cohort_of(shuffled, COUNTS)))
    assert tests["q_value"].min() > 0.01
    assert len(best_taxa(tests)) == MIN_PANEL


def test_a_persons_repeated_samples_count_once():
    twice = cohort_of(pl.concat([LABELS] * 2), pl.concat([COUNTS] * 2), np.arange(600) % 300)
    once = differential_abundance(samples_of(cohort_of(LABELS, COUNTS)))
    assert differential_abundance(samples_of(twice)).equals(once)


def test_held_out_samples_have_no_say_in_the_panel():
    samples, study = samples_of(cohort_of(LABELS, COUNTS)), study_of(splits=1, panel_sizes=[2, 9])
    is_marked = samples.random_split(0) & (samples.target == 1)
    marked = samples.inputs.with_columns(pl.col("taxon_020") + pl.Series(50_000 * is_marked))
    plans = [TrialPlan.of(each, study) for each in (samples, replace(samples, inputs=marked))]
    assert [trial.taxa for trial in plans[0].trials] == [trial.taxa for trial in plans[1].trials]
    assert "taxon_020" in best_taxa(differential_abundance(replace(samples, inputs=marked)))
