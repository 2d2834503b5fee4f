"""AugMent's comparisons of methods across diseases, from each disease's gain over the inputs."""

from typing import Any

import polars as pl
from scipy.stats import wilcoxon

from biobank_assets.stats.fdr import q_values
from biobank_assets.studies.transfer.alignment.tables import ADVANTAGED, FAMILY, REMAINING
from biobank_assets.survival.evaluation import METRICS
from biobank_assets.survival.plan import EVERYONE

PANEL_ADVANTAGE = 0.01
FALSE_DISCOVERY_RATE = 0.05
THRESHOLDS = (0.65, 0.70, 0.75, 0.80, 0.85)

_BANDS_IN_ONE = 20
_DELTA, _BASELINE = pl.col("delta"), pl.col("baseline")
_SES_IN_INTERVAL = 3.92


def disease_set(advantage: pl.Expr) -> pl.Expr:
    chosen = pl.when(advantage.fill_nan(None) > PANEL_ADVANTAGE).then(pl.lit(ADVANTAGED))
    return chosen.otherwise(pl.lit(REMAINING)).alias("disease_set")


def gains(metrics: pl.DataFrame, comparisons: pl.DataFrame) -> pl.DataFrame:
    """From a scan's rows: each method's gain over the inputs, beside their own figure."""
    baselines = metrics.filter(arm="inputs", population=EVERYONE).unpivot(
        list(METRICS), index="disease", variable_name="metric", value_name="baseline"
    )
    is_method = pl.col("arm").is_in(["imputed", "inputs_imputed"])
    chosen = comparisons.filter(is_method, baseline="inputs", population=EVERYONE)
    return chosen.drop("baseline").join(baselines, ["disease", "metric"], maintain_order="left")


def advantages(metrics: pl.DataFrame, comparisons: pl.DataFrame) -> pl.DataFrame:
    """From a scan's rows: the arm `measured` against the inputs, and each disease's set."""
    measured = metrics.filter(arm="measured").select(
        "disease", "status", "n", "events", measured_c_index="c_index"
    )
    inputs = metrics.filter(arm="inputs").select("disease", inputs_c_index="c_index")
    differences = comparisons.filter(arm="measured", metric="c_index")
    joined = measured.join(inputs, "disease").join(differences, "disease", "left")
    return joined.with_columns(disease_set(_DELTA)).sort("disease")


def with_disease_sets(rows: pl.DataFrame, advantages: pl.DataFrame) -> pl.DataFrame:
    """For the rows that have no set. A disease not among the `advantages` is of the remaining."""
    known = advantages.select("disease", "disease_set")
    joined = rows.join(known, "disease", "left", maintain_order="left", suffix="_chosen")
    own_first = pl.coalesce(pl.col("^disease_set(_chosen)?$"), pl.lit(REMAINING))
    return joined.with_columns(disease_set=own_first).drop("disease_set_chosen", strict=False)


def in_families(gains: pl.DataFrame, advantages: pl.DataFrame) -> pl.DataFrame:
    """Gains, with the false discovery rate controlled within each disease set."""
    rows = with_disease_sets(gains.fill_nan(None), advantages)
    return rows.with_columns(q_values("p_value", *FAMILY, "metric")).sort(
        *FAMILY, "metric", "disease"
    )


def benchmark(gains: pl.DataFrame) -> pl.DataFrame:
    is_significant = pl.col("q_value") < FALSE_DISCOVERY_RATE
    return (
        gains.drop_nulls("delta")
        .group_by(*FAMILY, "metric", maintain_order=True)
        .agg(
            diseases=pl.len(),
            better=(_DELTA > 0).sum(),
            worse=(_DELTA < 0).sum(),
            significantly_better=((_DELTA > 0) & is_significant).sum(),
            significantly_worse=((_DELTA < 0) & is_significant).sum(),
            median_delta=_DELTA.median(),
            max_delta=_DELTA.max(),
            baseline_correlation=pl.when(pl.len() > 2).then(
                pl.corr(_DELTA, _independent_baseline(), method="spearman").fill_nan(None)
            ),
        )
    )


def threshold_sweep(gains: pl.DataFrame) -> pl.DataFrame:
    swept = _in_c(gains).join(pl.DataFrame({"threshold": THRESHOLDS}), how="cross")
    counted = swept.group_by(*FAMILY, "threshold").agg(
        diseases=pl.len(),
        above=(_BASELINE + _DELTA).gt(pl.col("threshold")).sum(),
        baseline_above=_BASELINE.gt(pl.col("threshold")).sum(),
    )
    return counted.sort(*FAMILY, "threshold")


def gain_by_baseline(gains: pl.DataFrame) -> pl.DataFrame:
    band = ((_independent_baseline().over(FAMILY) * _BANDS_IN_ONE).floor() / _BANDS_IN_ONE).round(2)
    banded = _in_c(gains).group_by(*FAMILY, baseline_from=band)
    return banded.agg(diseases=pl.len(), median_delta=_DELTA.median()).sort(
        *FAMILY, "baseline_from"
    )


def across_diseases(deltas: pl.Series) -> dict[str, Any]:
    """Wilcoxon's test and the rank-biserial correlation. Both leave out differences of zero."""
    moved = deltas.filter(deltas != 0)
    summary = {
        "diseases": len(deltas),
        "mean_delta": deltas.mean(),
        "median_delta": deltas.median(),
    }
    if moved.is_empty():
        return summary
    ranks = moved.abs().rank().to_numpy()
    effect = ranks @ moved.sign().to_numpy() / ranks.sum()
    return summary | {"rank_biserial": effect, "p_value": wilcoxon(moved.to_numpy()).pvalue}


def _independent_baseline() -> pl.Expr:
    """A family's baselines, less the sampling error that they share with the gains.

    A baseline that is low by chance makes its gain high (regression to the mean). Half of a gain's
    error is the baseline's, and the error is estimated by empirical Bayes.
    """
    noise = ((pl.col("ci_high") - pl.col("ci_low")) / _SES_IN_INTERVAL).pow(2)
    signal = (_DELTA.var() - noise.mean()).clip(lower_bound=0)
    error = (_DELTA - _DELTA.mean()) * noise / (noise + signal)
    return _BASELINE + error.fill_nan(0).fill_null(0) / 2


def _in_c(gains: pl.DataFrame) -> pl.DataFrame:
    return gains.filter(metric="c_index").drop_nulls("delta")
