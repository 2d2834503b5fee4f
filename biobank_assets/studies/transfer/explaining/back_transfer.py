"""Applies the target's survival models to the source cohort, which need have no outcomes."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import exprel

from biobank_assets.cohort import CohortInfo
from biobank_assets.studies.transfer.explaining.correlations import correlate
from biobank_assets.survival.cox_model import ArmModels, CoxModel

YEARS = np.arange(1, 11)


def risk_curves(
    models: ArmModels, mortality: ArmModels, inputs: pl.DataFrame, start: float, info: CohortInfo
) -> Iterator[tuple[str, pl.DataFrame]]:
    """By disease, each sample's `log_hazard_ratio` and its cumulative incidence by each of `YEARS`.

    The models count time from `start` years after the sample. Death competes, by `mortality`.
    """
    matrix, of_death = (
        each.matrix(dict.fromkeys(each.preprocessors, inputs)) for each in (models, mortality)
    )

    def yearly_hazards(model: CoxModel, matrix: np.ndarray) -> np.ndarray:
        free = model.survival(matrix, YEARS - start)
        return np.diff(-np.log(np.maximum(free, 1e-300)), prepend=0)

    death = next(iter(mortality.diseases), None)
    any_death = yearly_hazards(mortality.diseases[death], of_death) if death else 0
    for disease, model in models.diseases.items():
        own, dying = yearly_hazards(model, matrix), 0 if disease == death else any_death
        # Death from any cause includes death from this one.
        total = np.maximum(own, dying) if info.facts(disease).is_death else own + dying
        risks = np.cumsum(np.exp(total - total.cumsum(axis=1)) * own * exprel(-total), axis=1)
        if info.is_enriched:
            risks[:] = np.nan
        curve = pl.DataFrame(
            [
                pl.Series("log_hazard_ratio", model.linear_predictor(matrix)),
                *(pl.Series(f"risk_{y}y", risks[:, y - 1], pl.Float32) for y in YEARS),
            ]
        ).with_columns(competing=pl.lit(None if disease == death else death, pl.String))
        yield disease, curve


def log_hazard_ratios(models: ArmModels, inputs: pl.DataFrame) -> pl.DataFrame:
    """A column for each disease."""
    matrix = models.matrix(dict.fromkeys(models.preprocessors, inputs))
    return pl.DataFrame({d: model.linear_predictor(matrix) for d, model in models.diseases.items()})


def correlate_by_visit(
    samples: pl.DataFrame,
    panel: pl.DataFrame,
    has_panel: pl.Series,
    risks: pl.DataFrame,
    covariates: pl.DataFrame,
) -> pl.DataFrame:
    """Partial correlations for each visit. Frames align by sample.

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
    return pl.concat(found)
