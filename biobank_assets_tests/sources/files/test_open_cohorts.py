"""Each open cohort loads by configuration alone, with the figures that its source states."""

import polars as pl
import pytest

from biobank_assets.sources.tcga_cdr.settings import TcgaCdrCohort
from biobank_assets.sources.tcga_cdr.workbook import read_tcga_cdr
from biobank_assets_tests.open_cohorts import COHORTS, load_open_cohort

# For each modality its samples and columns, and the counts of the first label or of events.
STATED = {
    "race_sepsis": (
        {"nmr": (228, 27), "acylcarnitines": (236, 24), "clinical": (247, 4)},
        [105, 142],
    ),
    "race_sepsis/visits": ({"cytokines": (189, 10)}, None),
    "su_covid": ({"metabolome": (378, 1050), "proteins": (378, 464)}, None),
    "ccle": ({"metabolome": (928, 225), "proteins": (899, 214)}, None),
    "qmdiab": ({"plasma": (356, 501), "urine": (359, 734)}, [177, 179]),
    "lung_adc/training": ({"metabolome": (82, 176)}, None),
    "lung_adc/test": ({"metabolome": (86, 152)}, [43, 43]),
    "franzosa_ibd/us": ({"metabolome": (155, 346), "species": (155, 777)}, [34, 53, 68]),
    "franzosa_ibd/dutch": ({"metabolome": (65, 346), "species": (65, 576)}, [20, 22, 23]),
    "jacobs_ibd": ({"genera": (90, 508), "metabolome": (90, 4626)}, [10, 26, 54]),
    "pharmahacks_2022": ({"gut": (5985, 71)}, [463, 970, 1559, 2993]),
    "metaml_stool": ({"species": (1989, 826)}, None),
    "nightingale_simulated": ({"nmr": (1887, 250)}, [238, 1649]),
    "olink_synthetic": ({"proteins": (156, 184)}, None),
}


@pytest.mark.parametrize("name", COHORTS)
def test_the_cohort_has_its_stated_size(name, shared_data):
    cohort = load_open_cohort(name, shared_data)
    shapes, counts = STATED[name]
    for modality, (samples, columns) in shapes.items():
        values = cohort.modalities[modality].collect()
        assert (values.height, values.width - 1) == (samples, columns)
        assert modality == "clinical" or pl.String not in values.dtypes
    if counts:
        classes = (
            cohort.label(cohort.label_names[0])
            if cohort.label_names
            else cohort.events()["is_event"]
        )
        assert sorted(classes.drop_nulls().unique_counts()) == counts


def test_paired_samples_are_found_by_id_and_grouped_by_person(shared_data):
    cohort = load_open_cohort("su_covid", shared_data)
    metabolome, proteins = (frame.select(pl.first()) for frame in cohort.modalities.values())
    paired = cohort.samples.join(metabolome.join(proteins, "__row__").collect(), "__row__")
    assert (paired.height, paired["person_id"].n_unique()) == (265, 145)


def test_nothing_that_tcga_learnt_later_is_an_input(shared_data):
    settings = TcgaCdrCohort(kind="tcga_cdr", path="TCGA-CDR-SupplementalTableS1.xlsx")
    tcga = read_tcga_cdr("tcga", settings, shared_data / "cohorts/tcga_cdr").cohort
    assert len(tcga) == 11_160
    assert {"vital_status", "OS.time", "treatment_outcome_first_course"} <= tcga.info.barred.keys()
    assert not tcga.info.barred.keys() & tcga.locate(tcga.columns).keys()
