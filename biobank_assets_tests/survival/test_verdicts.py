"""Small runs of benchmarks/verdicts.py: each way in which a verdict can be wrong."""

from dataclasses import replace

import polars as pl
import pytest

from benchmarks.verdicts import TRUTHS, simulate, summary, verdicts


def simulated(name, diseases, people=3000, **changes):
    return verdicts(*simulate(replace(TRUTHS[name], **changes), 7, people, diseases))


def test_a_baseline_finds_the_one_input_of_a_hundred_that_matters():
    """Under a ridge penalty alone, the panel gains 0.03."""
    rows = simulated("sparse", 3, events=(240,))
    assert rows["gain"].max() < 0.008
    assert "improves" not in rows["verdict"]


@pytest.mark.parametrize(
    "name", ["interacting", "interacting traits", "thresholds", "differs by sex"]
)
def test_an_interaction_of_the_inputs_is_not_credited_to_the_panel(name):
    rows = simulated(name, 2, events=(900,))
    assert rows["gain_over_splines"].mean() > 0.01
    assert rows["verdict"].to_list() == ["explained by non-linearity"] * 2


@pytest.mark.parametrize("name", ["linear", "curved", "one sex"])
def test_a_panel_that_repeats_the_inputs_does_not_improve(name):
    rows = simulated(name, 3)
    assert rows["status"].to_list() == ["ok"] * 3
    assert "improves" not in rows["verdict"]


def test_a_real_gain_passes_every_control():
    rows = simulated("real, 400 events", 2, events=(900,))
    assert rows["verdict"].to_list() == ["improves"] * 2


def test_a_gain_that_training_often_misses_is_not_ruled_out():
    found = summary(simulated("real, 100 events", 60, people=1500))
    assert found["gain"] == pytest.approx(0.02, abs=0.008)
    assert found["no_gain"] <= 0.05
    assert found["covered"] >= 0.9


def test_enough_events_do_rule_out_a_gain():
    rows = simulated("real, 400 events", 3, people=6000, events=(2000,), effect=0)
    assert rows["verdict"].to_list() == ["no gain"] * 3
    assert rows.select(pl.col("gain_over_interactions").is_null().all()).item()
