import polars as pl
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.sources.gwas.plink import run_gwas
from biobank_assets_tests.sources.gwas.genotypes import PEOPLE, needs_plink2, planted, unpack

VARIANT = "rs4970383"


@pytest.fixture
def run(shared_data, tmp_path):
    people = planted(shared_data, VARIANT).sample(fraction=1, shuffle=True, seed=0)
    path = unpack(shared_data, tmp_path)

    def run(components=0, ids=people["id"]):
        analytes = people.select("analyte", "ancestral", rare=pl.lit(None, pl.Float64))
        return run_gwas(path, ids, analytes, pl.DataFrame(), components, tmp_path)

    return run


@needs_plink2
def test_principal_components_leave_the_planted_variant_and_remove_the_effect_of_ancestry(run):
    naive, adjusted = run(0), run(10)
    assert naive["ancestral"].hits.height > 1000
    assert naive["ancestral"].inflation > 5
    assert adjusted["ancestral"].hits.is_empty()
    assert adjusted["ancestral"].inflation == pytest.approx(1, abs=0.1)
    assert adjusted["analyte"].hits["variant"].to_list() == [VARIANT]
    assert adjusted["analyte"].hits["effect_allele"].item() == "A"
    assert adjusted["analyte"].hits["beta"].item() == pytest.approx(0.55, abs=0.1)
    assert PEOPLE - 60 < adjusted["analyte"].n < PEOPLE, "a few of them are related"
    assert "rare" not in adjusted


def test_ids_that_do_not_match_are_refused(run):
    with pytest.raises(BiobankError, match=r"Only 0 of the IIDs in 1kg\.fam"):
        run(ids=pl.Series(map(str, range(PEOPLE))))


def test_a_missing_plink2_is_named(run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BiobankError, match="plink2 is not on the PATH"):
        run()


@needs_plink2
def test_plink2s_own_error_is_passed_on(run, tmp_path):
    (tmp_path / "1kg.bed").write_bytes((tmp_path / "1kg.bed").read_bytes()[:-100])
    with pytest.raises(BiobankError, match=r"plink2 stopped on 1kg\.bed: .*size"):
        run()
