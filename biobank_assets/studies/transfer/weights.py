"""The weights of the one linear method, `ridge`, on the inputs themselves."""

import numpy as np
import polars as pl

from biobank_assets.studies.transfer.alignment.aligned import Aligned
from biobank_assets.studies.transfer.imputer import Imputer
from biobank_assets.studies.weights import INTERCEPT, constant_row, weight_rows


def linear_weights(imputer: Imputer) -> pl.DataFrame | None:
    """For each kept analyte, on its modelling scale. Gaps and extreme values aside, it is exact."""
    if not isinstance(imputer.model, Aligned) or imputer.model.method != "ridge":
        return None
    assays, projection = imputer.model.main.assays, imputer.model.main.space.inputs.projection
    assert projection is not None
    sds = np.where(assays.inputs.residual_sd > 0, assays.inputs.residual_sd, np.inf)
    of_inputs = projection / sds[:, None] * assays.panel.residual_sd
    of_design = assays.panel.coefficients - assays.inputs.coefficients @ of_inputs
    rows, kept = [], set(imputer.kept)
    for index, scale in enumerate(imputer.scales.scales):
        if scale.name in kept:
            keys = {"target": scale.name, "scale": scale.transformation}
            intercept, *of_covariates = scale.sd * of_design[:, index].astype(float)
            rows += [
                constant_row(INTERCEPT, intercept + scale.mean, **keys),
                weight_rows(assays.regressed_out, np.array(of_covariates), **keys),
                weight_rows(assays.columns, scale.sd * of_inputs[:, index], **keys),
            ]
    return pl.concat(rows) if rows else None
