"""Takes the effects of plates or batches out of a modality."""

import numpy as np
import polars as pl

from biobank_assets.cohort.cohort import ROW


def without_batch_effects(frame: pl.DataFrame, batches: pl.Series) -> pl.DataFrame:
    """Each column less its batch's random effect (BLUP, by one-way ANOVA), keeping its level.

    `batches` has a value for each `ROW`. A column that is always positive is adjusted by a factor.
    Categories, yes-or-no columns and samples with no batch are left as they are.
    """
    index = batches.gather(frame[ROW]).rank("dense").fill_null(0).cast(pl.Int64).to_numpy()
    return frame.with_columns(
        pl.Series(
            column.name, _adjusted(column.cast(pl.Float64).to_numpy(), index), nan_to_null=True
        )
        for column in frame
        if column.dtype.is_float()
        and column.name != batches.name
        and column.drop_nulls().n_unique() > 2
    )


def _adjusted(values: np.ndarray, batch: np.ndarray) -> np.ndarray:
    is_used = ~np.isnan(values) & (batch > 0)
    if is_positive := np.nanmin(values) > 0:
        values = np.log(values)
    used, groups = values[is_used], batch[is_used]
    sizes = np.bincount(groups, minlength=batch.max() + 1)
    n, levels = len(used), np.count_nonzero(sizes)
    if 1 < levels < n:
        used = used - used.mean()
        means = np.bincount(groups, used, len(sizes)) / np.maximum(sizes, 1)
        within = ((used - means[groups]) ** 2).sum() / (n - levels)
        usual_size = (n - (sizes**2).sum() / n) / (levels - 1)
        between = max((sizes * means**2).sum() / (levels - 1) - within, 0) / usual_size
        values = values - (means * sizes * between / (sizes * between + within + 1e-300))[batch]
    return np.exp(values) if is_positive else values
