"""The rules of the transfer marts, on made-up tables."""

import duckdb
import polars as pl
import pytest

from biobank_assets.warehouse.sql_files import built_in_folder

BASELINES = ("inputs", "inputs_splines", "inputs_shuffled", "inputs_interactions")


def mart(name, tables):
    with duckdb.connect() as connection:
        for table, rows in tables.items():
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {table.partition('.')[0]}")
            connection.from_arrow(rows).create(table)
        query = (built_in_folder() / f"marts/{name}.sql").read_text(encoding="utf-8")
        return connection.sql(query).pl()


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
    tables = {"survival.metrics": metrics, "survival.comparisons": comparisons}
    return mart("verdicts", tables)["verdict"].to_list()


WIN, LOSS, TIE = (0.02, 0.01, 0.001), (-0.02, 0.01, 0.001), (0.0, 0.01, 0.9)


@pytest.mark.parametrize(
    ("disease", "expected"),
    [
        ((WIN, WIN, WIN, WIN), "improves"),
        ((WIN, WIN, WIN, TIE), "explained by non-linearity"),
        ((WIN, TIE, WIN, WIN), "explained by non-linearity"),
        ((WIN, WIN, TIE, WIN), "explained by non-linearity"),
        ((WIN, LOSS, WIN, WIN), "explained by non-linearity"),
        ((WIN, (0.025, 0.03, 0.1), (0.015, 0.03, 0.3), WIN), "inconclusive"),
        (((0.002, 0.001, 0.001), *[(0.002, 0.003, 0.2)] * 3), "inconclusive"),
        ((WIN, WIN, WIN), "inconclusive"),
        ((LOSS, LOSS, LOSS), "worse"),
        (((0.001, 0.0039, 0.6), WIN, WIN), "no gain"),
        (((0.001, 0.0041, 0.6), WIN, WIN), "inconclusive"),
    ],
)
def test_each_verdict(disease, expected):
    assert verdicts(disease) == [expected]


def test_a_narrow_win_does_not_survive_many_diseases():
    narrow = (WIN, (0.01, 0.008, 0.02), WIN, WIN)
    assert verdicts(narrow, (TIE,) * 3)[0] == "improves"
    assert verdicts(narrow, *[(TIE,) * 3] * 2)[0] == "explained by non-linearity"
    assert verdicts(narrow, narrow, *[(TIE,) * 3] * 2)[:2] == ["improves"] * 2


@pytest.mark.parametrize(
    ("measured", "expected"),
    [
        ((1.3, 1.0, 1.7, 0.2), False),
        ((1.1, 1.0, 1.2, 0.01), True),
        ((0.95, 0.6, 1.5, 0.9), True),
        (None, None),
    ],
)
def test_a_measured_ratio_disagrees_if_it_is_apart_or_opposite(measured, expected):
    ratios = {"imputed": (1.5, 1.3, 1.7, 0.001), "measured": measured}
    shared = {"study": "s", "disease": "d", "analyte": "a", "method": "m", "status": "ok"}
    shared |= {"events": 100, "scale": "log", "is_simulated": False, "is_stale": False}
    shared |= {"effective_n": None, "measured_n": None}
    names = "hazard_ratio", "ci_low", "ci_high", "q_value"
    rows = pl.DataFrame(
        {**shared, "origin": origin, **dict(zip(names, figures, strict=True))}
        for origin, figures in ratios.items()
        if figures
    )
    found = mart("hazard_ratios", {"survival.associations": rows})
    assert found["has_disagreement", "scale"].rows() == [(expected, "log")]


def test_corrected_ratios_choose_the_explained_analytes_where_there_are_any():
    shared = {"study": "s", "method": "m", "is_simulated": False, "is_stale": False}
    tested = [("gout", "a", 0.01), ("gout", "b", 0.001), ("gout", "c", 0.3), ("null", "a", 0.5)]
    ratios = [
        {"disease": d, "analyte": a, "status": "ok", "p_value": q, "q_value": q}
        for d, a, q in tested
    ]
    ratios.append({"disease": "rare", "analyte": "a", "status": "too few events"})
    leaned_on = {"analyte": "c", "rank": 1, "is_influential": True}
    chain = {"study": "s", "analyte": list("abc"), "evidence": "catalog", "term": "t", "trait": "t"}
    chain |= {"trait_rank": 1, "enrichment": 9.0, "gene": "G", "rank": 1, "neg_log10_p": 9.0}
    chains = pl.DataFrame(chain | {"is_group": False, "is_stale": False, "q_value": 0.01})
    diseases = {"disease": ["gout", "null", "rare"]}
    found = mart(
        "explanations",
        {
            "survival.associations": pl.DataFrame(
                shared | {"origin": "corrected", "hazard_ratio": 1.5} | row for row in ratios
            ),
            "explaining.influence": pl.DataFrame(shared | diseases | leaned_on),
            "genetics.phewas": chains,
            "genetics.traits": chains,
            "marts.verdicts": pl.DataFrame(shared | diseases | {"verdict": "no gain", "gain": 0.0}),
        },
    )
    assert found["disease", "analyte", "chosen_by"].rows() == [
        ("gout", "b", "corrected ratio"),
        ("gout", "a", "corrected ratio"),
        ("rare", "c", "influence"),
    ]


def test_the_metabolome_prefers_a_measurement_and_says_so():
    people = pl.DataFrame({"participant_id": [1, 2, 3], "cycle": "2011-2012", "is_in_pooled": True})
    flagged = people.with_columns(is_out_of_fold=False, is_unlike_training=False)
    tables = {}
    for panel in ("fatty_acids", "carotenoids", "caffeine", "one_carbon"):
        tables[f"imputed.{panel}"] = flagged.hstack([pl.Series(panel[:3], [1.5, 2.5, None])])
        tables[f"measured.{panel}"] = people.head(1).hstack([pl.Series(panel[:3], [9.0])])
    tables["measured.caffeine"] = tables["measured.caffeine"].with_columns(dropped=4.0)

    rows = mart("metabolome", tables).filter(panel="caffeine").sort("participant_id", "analyte")

    assert rows.select("participant_id", "analyte", "value", "origin", "imputed_value").rows() == [
        (1, "caf", 9.0, "measured", 1.5),
        (1, "dropped", 4.0, "measured", None),
        (2, "caf", 2.5, "imputed", 2.5),
    ]
