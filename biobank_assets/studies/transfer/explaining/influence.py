"""The analytes with the largest penalised coefficients in each disease's model."""

from collections.abc import Collection

import polars as pl

from biobank_assets.studies.transfer.explaining.tables import INFLUENTIAL
from biobank_assets.survival.cox_model import ArmModels

NEGLIGIBLE = 0.01
"""A hazard ratio within 1% of 1 per SD: what the penalty leaves of a panel that is of no use."""


def influence(models: ArmModels, block: str, analytes: Collection[str]) -> pl.DataFrame:
    """Each disease's coefficients of a block's analytes, largest first.

    A method that gives the models a representation has no analytes among them, and so no rows.
    """
    own = [
        (at, name) for at, (b, name) in enumerate(models.columns) if b == block and name in analytes
    ]
    rows = [(d, name, model.coef[at]) for d, model in models.diseases.items() for at, name in own]
    schema = {"disease": pl.String, "analyte": pl.String, "coefficient": pl.Float64}
    size = pl.col("coefficient").abs()
    return (
        pl.DataFrame(rows, schema, orient="row")
        .sort("disease", -size, "analyte")
        .with_columns(rank=pl.int_range(1, pl.len() + 1).over("disease"))
        .with_columns(is_influential=(pl.col("rank") <= INFLUENTIAL) & (size >= NEGLIGIBLE))
    )
