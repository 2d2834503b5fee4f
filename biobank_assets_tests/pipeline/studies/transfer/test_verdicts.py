"""The rules of marts.verdicts, on made-up comparisons."""

import duckdb
import polars as pl
import pytest

from biobank_assets.project.sql_files import built_in_folder

BASELINES = ("inputs", "inputs_splines", "inputs_shuffled")


def verdicts(*diseases):
    """Each disease is a (delta, half width, p) against each baseline. Its q-value is its p."""
    shared = {"study": "s", "arm": "inputs_imputed", "method": "m", "population": "all"}
    shared |= {"is_simulated": False, "is_stale": False}
    model = {**shared, "status": "ok", "n": 1000, "events": 100, "c_index": 0.7}
    metrics = pl.DataFrame({**model, "disease": f"{d:02}"} for d in range(len(diseases)))
    comparisons = pl.DataFrame(
        shared
        | {"disease": f"{d:02}", "baseline": baseline, "metric": "c_index", "delta": delta}
        | {"ci_low": delta - width, "ci_high": delta + width, "p_value": p, "q_value": p}
        for d, disease in enumerate(diseases)
        for baseline, (delta, width, p) in zip(BASELINES, disease, strict=False)
    )
    with duckdb.connect() as connection:
        connection.execute("CREATE SCHEMA survival")
        for name, rows in {"metrics": metrics, "comparisons": comparisons}.items():
            connection.from_arrow(rows).create(f"survival.{name}")
        query = (built_in_folder() / "marts/verdicts.sql").read_text(encoding="utf-8")
        return connection.sql(query).pl()["verdict"].to_list()


WIN, LOSS, TIE = (0.02, 0.01, 0.001), (-0.02, 0.01, 0.001), (0.0, 0.01, 0.9)


@pytest.mark.parametrize(
    ("disease", "expected"),
    [
        ((WIN, WIN, WIN), "improves"),
        ((WIN, TIE, WIN), "explained by non-linearity"),
        ((WIN, WIN, TIE), "explained by non-linearity"),
        ((WIN, LOSS, WIN), "explained by non-linearity"),
        ((WIN, WIN), "explained by non-linearity"),
        ((LOSS, LOSS, LOSS), "worse"),
        (((0.001, 0.0039, 0.6), WIN, WIN), "no gain"),
        (((0.001, 0.0041, 0.6), WIN, WIN), "inconclusive"),
    ],
)
def test_each_verdict(disease, expected):
    assert verdicts(disease) == [expected]


def test_a_narrow_win_does_not_survive_many_diseases():
    narrow = (WIN, (0.01, 0.008, 0.02), WIN)
    assert verdicts(narrow, (TIE,) * 3)[0] == "improves"
    assert verdicts(narrow, *[(TIE,) * 3] * 2)[0] == "explained by non-linearity"
    assert verdicts(narrow, narrow, *[(TIE,) * 3] * 2)[:2] == ["improves"] * 2
