"""The analytes with the largest penalised coefficients in each disease's model."""

import numpy as np
import polars as pl

from biobank_assets.studies.transfer.explaining.tables import INFLUENTIAL
from biobank_assets.survival.cox_model import ArmModels

NEGLIGIBLE = 0.01
"""A hazard ratio within 1% of 1 per SD: what the penalty leaves of a panel that is of no use."""
_SURVIVES = 0.5
"""The share of a coefficient that the other analytes' must leave uncancelled."""
_SCHEMA = {"disease": pl.String, "analyte": pl.String, "coefficient": float, "net_effect": float}


def influence(models: ArmModels, block: str, imputed: pl.DataFrame) -> pl.DataFrame:
    """Each disease's coefficients of a block's analytes, largest first.

    `imputed` has some people's values of them. Collinear analytes can get large coefficients of
    opposite sign (suppression), so each also gets the slope of the whole panel's score on it.
    """
    own = {name: at for at, (b, name) in enumerate(models.columns) if b == block}
    present = set(imputed.columns)
    names = [name for name in own if name in present]
    values = imputed.select(pl.selectors.by_name(*names)).drop_nulls().to_numpy().astype(float)
    values = (
        (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12) if names else values
    )
    parts = [pl.DataFrame(schema=_SCHEMA)]
    if names and models.diseases:
        coef = np.stack([m.coef for m in models.diseases.values()])[:, [own[n] for n in names]]
        net = coef @ values.T @ values / len(values)
        diseases, analytes = np.indices(coef.shape).reshape(2, -1)
        labels = pl.Series(list(models.diseases))[diseases], pl.Series(names)[analytes]
        columns = dict(zip(_SCHEMA, (*labels, coef.ravel(), net.ravel()), strict=True))
        parts.append(pl.DataFrame(columns, _SCHEMA))
    size = pl.col("coefficient").abs()
    stands = (size >= NEGLIGIBLE) & (pl.col("net_effect") / pl.col("coefficient") >= _SURVIVES)
    return (
        pl.concat(parts)
        .sort("disease", -size, "analyte")
        .with_columns(rank=pl.int_range(1, pl.len() + 1).over("disease"))
        .with_columns(is_influential=stands & (pl.col("rank") <= INFLUENTIAL))
    )
