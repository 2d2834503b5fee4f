"""Analytes find their variants under the names that the Catalog prints."""

import gzip

from biobank_assets.sources.gwas.catalog import Catalog
from biobank_assets.sources.gwas.names import name_keys
from biobank_assets.sources.gwas.parse import read_catalog
from biobank_assets.sources.gwas.vocabulary import search_keys


def test_proteins_are_found_by_gene_symbol(shared_data):
    path = shared_data / "genetics/catalog/associations_2020-03-08_rebuilt.tsv.gz"
    catalog = Catalog.index(read_catalog(path))
    listed = shared_data / "cohorts/ukb_formats/olink_instance_field_names.txt.gz"
    names = [*gzip.decompress(listed.read_bytes()).decode().split(), "arginine", "Q99988"]
    found = set(catalog.find_variants(names, {}, {"Q99988": {"gene": "GDF15"}})["analyte"])
    assert {"gdf15", "il6r", "mmp12", "pcsk9", "lep", "arginine", "Q99988"} <= found
    assert len(found) > 550


def test_todays_labels_meet_the_same_analytes():
    today = {
        "white_cells_1000_ul": "leukocyte quantity",
        "mean_cell_volume_fl": "erythrocyte volume",
        "fasting_glucose_mg_dl": "blood glucose amount",
        "gdf15": "level of growth/differentiation factor 15 in blood",
    }
    keys = set(search_keys(list(today), {}).select("name", "key").rows())
    assert set(zip(today, name_keys(today.values()), strict=True)) <= keys
