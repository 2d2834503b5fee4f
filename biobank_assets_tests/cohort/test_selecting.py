from dataclasses import replace

import polars as pl
import pytest

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW, make_samples

ASSAY = pl.DataFrame({ROW: pl.Series([4, 1, 2], dtype=pl.UInt32), "crp": [40.0, 10.0, 20.0]})


@pytest.mark.parametrize(("kept_cells", "reads"), [(100, 1), (4, 2)])
def test_subsets_share_the_columns_that_are_small_enough_to_keep(monkeypatch, kept_cells, reads):
    monkeypatch.setattr("biobank_assets.cohort.cohort._KEPT_CELLS", kept_cells)
    read = []
    assay = ASSAY.lazy().map_batches(lambda frame: read.append(frame) or frame)
    cohort = Cohort("people", make_samples(range(5)), {"assay": assay})
    later, even = cohort.filter(pl.col(ROW) > 0), pl.col(ROW) % 2 == 0

    assert later.select("crp")["crp"].to_list() == [10, 20, None, 40]
    assert later.filter(even).select("assay")["crp"].to_list() == [20, 40]
    assert len(read) == reads


def test_a_subset_with_other_modalities_gives_its_own_values():
    subset = Cohort("people", make_samples(range(5)), {"assay": ASSAY.lazy()}).filter(
        pl.col(ROW) > 3
    )
    assert subset.select("crp").item() == 40
    doubled = replace(subset, modalities={"assay": ASSAY.with_columns(pl.col("crp") * 2).lazy()})
    assert doubled.filter(pl.lit(True)).select("crp").item() == 80
