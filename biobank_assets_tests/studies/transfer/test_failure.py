import numpy as np
import polars as pl
import pytest

import biobank_assets as ba

STUDY = {"kind": "transfer", "source": "a", "target": "b", "inputs": "routine", "panel": "panel"}
STUDY |= {"methods": "ridge", "explaining": {"genetics": False}}


def cohort(seed, slope):
    x, y, noise = np.random.default_rng(seed).normal(size=(3, 150))
    people = pl.DataFrame({"id": range(150), "x": x, "y": y, "m": slope * x + 0.7 * noise})
    columns = {"routine": ["x", "y"], "panel": ["m"]}
    modalities = {name: {"frame": people, "columns": own} for name, own in columns.items()}
    return ba.Cohort.from_frames(id="id", modalities=modalities), people


@pytest.mark.whole
@pytest.mark.parametrize("slope", [0, 1])
def test_a_transfer_that_fails_in_its_target_says_so_first_and_on_its_card(slope):
    (source, _), (target, people) = cohort(0, 1), cohort(1, slope)
    result = ba.run_study(STUDY, {"a": source, "b": target})
    r2 = result["imputation.scores"].filter(split="target", sex="all")["r2"].item()
    card = result["meta.models"]["card"].item()
    assert f"{r2:.2f}" in result.finding
    assert card.index(f"the target: {r2:.3f}") < card.index("kept analytes: ")
    statement = result.model.apply(people)["interpretation"][0]
    for text in (result.finding, card.splitlines()[2], statement):
        assert text.replace("“", "").startswith("The transfer failed in b") == (slope == 0)
