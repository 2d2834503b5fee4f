import gzip
import math

import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.sources.gwas.summary_statistics import read_hits, scan_tests, stated_build

SSF = """\
chromosome\tbase_pair_location\teffect_allele\tother_allele\tbeta\tstandard_error\teffect_allele_frequency\tp_value\trsid
23\t500\tA\tG\t0.5\t0.01\t0.3\t2.0E-545\trs1
1\t600\tA\tG\t0.1\t0.1\t0.3\t0.3\trs2
1\t700\tA\tG\t#NA\t#NA\t0.3\t#NA\trs3
"""
PLINK = """\
#CHROM\tPOS\tID\tREF\tALT\tA1\tFIRTH?\tTEST\tOBS_CT\tOR\tLOG(OR)_SE\tZ_STAT\tP\tERRCODE
chrX\t500\trs1\tA\tG\tA\tN\tADD\t900\t1.6487212707\t0.01\t50\t2e-545\t.
chrX\t500\trs1\tA\tG\tA\tN\tage\t900\t3\t0.01\t99\t1e-999\t.
1\t600\trs2\tA\tG\tG\tY\tADD\t900\t9\t0.1\t22\t1e-99\tUNFINISHED
"""
REGENIE = """\
##MASKS=<M1="LoF">
CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ N TEST BETA SE CHISQ LOG10P EXTRA
23 500 rs1 G A 0.3 900 ADD 0.5 0.01 2500 544.699 NA
1 600 rs2 G A 0.3 900 ADD 0.5 0.01 2500 99 TEST_FAIL
1 700 rs3 G A 0.3 900 ADD 0.5 0.2 6 1.9 NA
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "gwas [1].gz"
        path.write_bytes(gzip.compress(text.encode()))
        return read_hits(path)

    return read


@pytest.mark.parametrize("text", [SSF, PLINK, REGENIE], ids=["ssf", "plink2", "regenie"])
def test_each_format_gives_the_same_hit(read, text):
    [hit] = read(text).rows()
    assert hit == pytest.approx(("rs1", "X", 500, 544.699, "A", 0.5), abs=1e-3)


def test_a_p_value_of_zero_is_worked_out_from_the_effect(read):
    [strength] = read(SSF.replace("2.0E-545", "0"))["neg_log10_p"]
    assert strength == pytest.approx((50**2 / 2 + math.log(50 * (math.pi / 2) ** 0.5)) / 2.302585)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SSF.replace("2.0E-545", "2,0E-54"), "gives '2,0E-54' as the p-value of variant rs1"),
        (SSF.replace("2.0E-545", "2.0E-5x"), "gives '2.0E-5x'"),
        (SSF.replace("2.0E-545", "12.5"), "gives '12.5' as the p-value"),
        (SSF.replace("\t500\t", "\t1,500\t"), "has text for a number"),
        (SSF.replace("p_value", "score"), "no column of p-values"),
        ("p\tn\n1e-9\t5\n", "no column of variants"),
        ("snp\tp\ttrait\nrs1\t1e-9\ta\nrs2\t1e-9\tb\n", "several phenotypes"),
        (PLINK.replace("ADD", "DOM"), "no additive test"),
        (SSF.replace("\n", "\r"), "line ends"),
        ("", "cannot be read"),
    ],
)
def test_bad_files_are_refused(read, text, message):
    with pytest.raises(BiobankError, match=message):
        read(text)


def test_a_cut_off_file_is_refused(tmp_path):
    lines = "".join(f"rs{n}\t0.{n}\n" for n in range(1, 20_000))
    (tmp_path / "gwas.gz").write_bytes(gzip.compress(f"snp\tp\n{lines}".encode())[:-2000])
    with pytest.raises(BiobankError, match=r"gwas\.gz"):
        read_hits(tmp_path / "gwas.gz")


def test_the_build_comes_from_the_metadata_and_must_agree_with_the_setting(tmp_path):
    path = tmp_path / "gwas.tsv"
    assert stated_build(path, None) is None
    assert stated_build(path, "GRCh38") == "GRCh38"
    (tmp_path / "gwas.tsv-meta.yaml").write_text("genome_assembly: GRCh37.p13")
    assert stated_build(path, None) == "GRCh37"
    with pytest.raises(BiobankError, match="but `build` says GRCh38"):
        stated_build(path, "GRCh38")


def test_real_files(shared_data):
    folder = shared_data / "genetics"
    standard = read_hits(folder / "format_samples/gwas_ssf_example.tsv.gz")
    assert standard.row(0) == pytest.approx(
        ("rs142640435", "2", 70478797, 29.45593, "T", 0.0187528)
    )
    for name, tests in [("example_Y1.regenie.gz", 1000), ("GCST90293086_head.h.tsv.gz", 999)]:
        assert (
            scan_tests(folder / "format_samples" / name).collect()["neg_log10_p"].count() == tests
        )


def test_padded_columns_and_genetic_positions(tmp_path):
    def hits(text):
        (tmp_path / "g.txt").write_text(text)
        return read_hits(tmp_path / "g.txt").select("variant", "position", "beta").rows()

    plink = " CHR   SNP    BP  A1  TEST  BETA      P \n   1   rs1   500   G   ADD   0.5  4e-12\n"
    bolt = "SNP\tCHR\tBP\tGENPOS\tALLELE1\tBETA\tP_BOLT_LMM\nrs1\t1\t500\t0.73\tG\t0.5\t1E-21\n"
    assert hits(plink) == hits(bolt) == [("rs1", 500, 0.5)]
    with pytest.raises(BiobankError, match="genetic positions"):
        hits(bolt.replace("\tBP", "\tOTHER"))
    with pytest.raises(BiobankError, match="as the p-value"):
        hits(plink.replace("   G", ""))
