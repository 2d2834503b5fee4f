import pytest

from biobank_assets.sources.gwas.names import name_keys


@pytest.mark.parametrize(
    "spellings",
    [
        ["arachidonic_acid_umol_l", "arachidonate 20:4n6 measurement", "Arachidonic acid (µmol/L)"],
        ["docosahexaenoate DHA; 22:6n3 measurement", "amount of docosahexaenoic acid in blood"],
        ["docosapentaenoic_n6_acid_umol_l", "docosapentaenoate (n6 DPA; 22:5n6) measurement"],
        ["β-carotene", "beta_carotene_ug_dl", "Serum beta-carotene levels"],
        ["X - 12063", "X12063 measurement", "x_12063"],
        ["1,3,7-trimethyluric acid", "1_3_7_trimethylurate"],
    ],
)
def test_spellings_of_one_name_meet(spellings):
    assert len(set(name_keys(spellings))) == 1


def test_near_misses_stay_apart():
    names = [
        *("linoleic acid", "linolenic acid", "alpha-linolenic acid", "linoleic acid change"),
        *("docosapentaenoate n3 DPA; 22:5n3", "docosapentaenoate (n6 DPA; 22:5n6)"),
        *("phosphatidylcholine 34:1", "phosphatidylcholine 34:2", "phosphatidylcholine"),
        *("1,3-dimethylurate", "13-dimethylurate", "homocysteine", "S-adenosylhomocysteine"),
        *("dimethyluric_acid_1_3_umol_l", "dimethyluric_acid_1_7_umol_l"),
        "docosapentaenoate (n3 DPA; 22:5n3)/eicosapentaenoate (EPA; 20:5n3)",
        "docosapentaenoic_n3_acid_umol_l_is_below_detection",
        *("DHA", "DHA_pct", "arachidonate (20:4n6)/dihomo-linolenate (20:3n3)", "arachidonate"),
    ]
    assert len(set(name_keys(names))) == len(names)
