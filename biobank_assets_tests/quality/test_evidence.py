"""The evidence table: its wording, and its join to the results."""

import numpy as np
import polars as pl
import pytest

from biobank_assets.quality.evidence import objections


@pytest.mark.parametrize(
    ("finding", "design", "fault"),
    [
        ("High urate causes gout", "prospective cohort", "causally"),
        ("Urate increases the risk of gout", "non-randomised trial", "causally"),
        ("Urate increases gout risk", "cohort", "causally"),
        ("Coffee lowered the risk of gout", "cohort", "causally"),
        ("Gout is due to high urate", "case-control", "causally"),
        ("High urate causes gout", "cohort nested in a randomised trial", "causally"),
        ("High urate causes gout", "non-RCT", "causally"),
        ("Urate was associated with an increased risk of gout", "cohort", None),
        ("Raised urate is a risk marker of death due to any cause", "cohort", None),
        ("High urate causes gout", "Mendelian randomisation", None),
        ("Lowering urate prevents flares", "Randomized controlled trial", None),
        ("Associated with all-cause mortality and any cause of death", "cohort", None),
        ("Cancers have no specific biomarkers", "review", "blanket"),
        ("CA19-9 detects all pancreatic cancers", "RCT", "blanket"),
        ("No single marker is sufficient across cancers", "review", None),
    ],
)
def test_wording(finding, design, fault):
    found = [
        t for t, rows in objections(pl.Series([finding]), pl.Series([design])).items() if rows[0]
    ]
    assert [fault in text for text in found] == ([True] if fault else [])


def test_evidence_stands_beside_the_results_unless_it_overclaims(tmp_path, build):
    rng = np.random.default_rng(0)
    urate = rng.normal(size=300)
    onset = rng.exponential(np.exp(-urate))
    people = {"id": range(300), "age": rng.normal(60, 5, 300), "serum_urate": urate}
    pl.DataFrame(people | {"years": onset, "gout": 1}).write_csv(tmp_path / "people.csv")
    cohort = {
        "id": "id",
        "modalities": {"clinical": {"path": "people.csv"}},
        "outcomes": {
            "gout": {"path": "people.csv", "time": "years", "event": "gout", "unit": "years"}
        },
    }
    study = {"kind": "survival", "cohort": "c", "arms": {"age": "age", "all": "clinical"}}
    config = {"cohorts": {"c": cohort}, "studies": {"s": study}, "evidence": "evidence.csv"}
    header = "Marker,Disease,Study design,Lead time,Finding,Citation"
    table = header + "\nSerum urate,Gout,cohort,5,{},A test\n"

    (tmp_path / "evidence.csv").write_text(table.format("Precedes gout"))
    [row] = build(tmp_path, config).sql("FROM marts.evidence").to_dicts()
    assert (row["lead_time_years"], row["study"], row["analyte"]) == (5, "s", "serum_urate")
    assert row["ci_low"] < np.e < row["ci_high"]

    (tmp_path / "evidence.csv").write_text(table.format("").replace("urate", "urate+"))
    assert build(tmp_path).sql("SELECT study FROM marts.evidence").item() is None

    (tmp_path / "evidence.csv").write_text(table.format("Causes gout"))
    failure = build(tmp_path, may_fail=True).failures["evidence/markers"]
    assert "row 2: 'Causes gout' is worded causally" in failure
