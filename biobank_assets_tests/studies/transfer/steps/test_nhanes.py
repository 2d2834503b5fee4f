"""2017-2020 holds the people of 2017-2018 under other ids."""


def test_a_release_that_repeats_the_training_people_is_never_scored(tmp_path, build, shared_data):
    study = {"kind": "transfer", "source": "nhanes", "target": "nhanes", "outcomes": []}
    study |= {"inputs": ["haemoglobin_g_dl", "mean_cell_volume_fl"], "panel": "total_folate_nmol_l"}
    study |= {"train_releases": "2017-2018", "where": "age_years >= 70"}
    study |= {"explaining": {"genetics": False}}
    source = tmp_path / "source"
    for release in ("2015-2016", "2017-2018", "2017-2020", "mortality"):
        (source / release).mkdir(parents=True)
        for path in (shared_data / "nhanes" / release).iterdir():
            (source / release / path.name).symlink_to(path)
    config = {
        "sources": {"nhanes": str(source)},
        "cohorts": {"nhanes": {"kind": "nhanes"}},
        "studies": {"folate": study, "leaky": {**study, "test_releases": "2017-2020"}},
    }

    built = build(tmp_path, config, "folate", "leaky", may_fail=True)

    assert list(built.failures) == ["studies/leaky/pairs"]
    assert "holds the same people" in built.failures["studies/leaky/pairs"]
    flags = built.sql(
        "SELECT cycle, bool_or(is_out_of_fold) FROM imputed.folate GROUP BY 1 ORDER BY 1"
    )
    assert flags.rows() == [("2015-2016", False), ("2017-2018", True), ("2017-2020", None)]
    splits = built.sql("SELECT DISTINCT split FROM imputation.scores ORDER BY 1")
    assert splits["split"].to_list() == ["2015-2016", "validation"]
