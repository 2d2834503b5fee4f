"""Applies the target's survival models to the source cohort, which need have no outcomes."""

import numpy as np
import polars as pl

from biobank_assets.stats.fdr import q_values
from biobank_assets.studies.transfer.explaining.correlations import correlate
from biobank_assets.survival.cox_model import ArmModels

YEARS = np.arange(1, 11)


def risk_curves(models: ArmModels, inputs: pl.DataFrame, start: float) -> dict[str, pl.DataFrame]:
    """By disease, each sample's `log_hazard_ratio` and its risk within each of `YEARS`.

    The models count time from `start` years after the sample.
    """
    matrix = models.matrix(dict.fromkeys(models.preprocessors, inputs))
    names = [f"risk_{years}y" for years in YEARS]
    return {
        disease: pl.DataFrame(1 - model.survival(matrix, YEARS - start), names, orient="row")
        .cast(pl.Float32)
        .insert_column(0, pl.Series("log_hazard_ratio", model.linear_predictor(matrix)))
        for disease, model in models.diseases.items()
    }


def correlate_by_visit(
    samples: pl.DataFrame,
    panel: pl.DataFrame,
    has_panel: pl.Series,
    risks: pl.DataFrame,
    covariates: pl.DataFrame,
) -> pl.DataFrame:
    """Partial correlations for each visit, with q-values over all of them. Frames align by sample.

    A visit without the panel takes the person's last one before it, so that a panel measured once
    is set against the risks of later visits too. A person counts once in a visit.
    """
    rows = samples.select("person_id", "visit", has_panel=has_panel).with_row_index("row")
    assayed_row = pl.when("has_panel").then("row").forward_fill().over("person_id")
    paired = (
        rows.sort("visit", ~pl.col("has_panel"), "row")
        .unique(["person_id", "visit"], keep="first", maintain_order=True)
        .with_columns(assayed_row=assayed_row)
        .drop_nulls("assayed_row")
    )
    found = [
        correlate(panel[at["assayed_row"]], risks[at["row"]], covariates[at["row"]]).with_columns(
            visit=visit
        )
        for (visit,), at in paired.group_by("visit", maintain_order=True)
    ]
    return pl.concat(found).with_columns(q_values("p_value"))
