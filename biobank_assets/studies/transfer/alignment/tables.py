"""How the alignment methods of a transfer study compare, and what they have learnt."""

import polars as pl

from biobank_assets.tables.common import (
    ANALYTE,
    CI_HIGH,
    CI_LOW,
    COHORT,
    DISEASE,
    EVENTS,
    METHOD,
    P_VALUE,
    Q_VALUE,
    STATUS,
    STUDY,
    N,
    count_column,
    figure_column,
)
from biobank_assets.tables.declaration import Column, Table

ADVANTAGED, REMAINING = "panel_advantaged", "remaining"


def _share(name: str, description: str) -> Column:
    return Column(name, pl.Float64, description, low=0, high=1)


_TOP_5 = _share("top_5", "The share of samples whose own panel is among the nearest five.")
_MEDIAN_R = figure_column("median_r", "The median of the analytes' `r` in alignment.recovery.")
_RECOVERED = count_column("recovered", "Analytes recovered at r > 0.3.")
_DISEASES = count_column("diseases", "Diseases compared.")
_MEDIAN_DELTA = figure_column("median_delta", "The median gain.")
_METRIC = Column("metric", pl.String, "`c_index`, `detection_rate` or `likelihood_ratio`.")
_ARM = Column(
    "arm",
    pl.String,
    "`imputed`: the representation replaces the inputs. `inputs_imputed`: it joins them.",
)
_DISEASE_SET = Column(
    "disease_set",
    pl.String,
    "`panel_advantaged` if the measured panel beats the inputs by over 0.01 in C among paired test "
    "people; otherwise, or if that is unknown, `remaining`.",
    allowed=(ADVANTAGED, REMAINING),
)
_FAMILY = (
    STUDY,
    Column("setting", pl.String, "`paired` for the source's test people, or `target`."),
    _DISEASE_SET,
    METHOD,
    _ARM,
)
FAMILY = tuple(column.name for column in _FAMILY[1:])
"""With the metric, the columns that bound a family of tests."""
_FAMILY_KEY = ("study", *FAMILY)
_ACROSS_DISEASES = (
    _DISEASES,
    figure_column("mean_delta", "The mean difference in C."),
    figure_column("median_delta", "The median difference in C."),
    figure_column("rank_biserial", "The matched-pairs effect size: 1 if every disease gains."),
    figure_column(
        "p_value", "Of Wilcoxon's signed-rank test, which takes diseases as independent."
    ),
)

RETRIEVAL = Table(
    "imputation.alignment",
    "One row is a method's retrieval of held-out samples' panels, as the mean of the folds.",
    (
        STUDY,
        METHOD,
        Column("fitted_method", pl.String, "For `auto`, its choice; otherwise the method."),
        count_column("n", "Held-out samples."),
        count_column("folds", "Folds that were held out."),
        figure_column("candidates", "The panels among which a match is sought, on average."),
        _share("top_1", "The share of samples whose own panel is the nearest to their inputs."),
        _TOP_5,
        _share("top_1_reverse", "As `top_1`, from a panel to its inputs."),
        _share("top_5_reverse", "As `top_5`, from a panel to its inputs."),
        _share(
            "neighbour_overlap",
            "The share of a sample's 10 nearest neighbours in the representation that are so in "
            "the measured panel.",
        ),
        _share("inputs_neighbour_overlap", "The same, for the inputs themselves."),
        _MEDIAN_R,
        _RECOVERED,
        count_column("dimensions", "Columns that the survival models get."),
    ),
    key=("study", "method"),
)

RECOVERY = Table(
    "alignment.recovery",
    "One row is how well a method recovers an analyte in held-out samples, beyond the covariates.",
    (
        STUDY,
        METHOD,
        ANALYTE,
        count_column("n", "Held-out samples in which it was measured."),
        figure_column("r", "Pearson's r of the predicted and the measured residuals."),
        Column("is_recovered", pl.Boolean, "Whether r > 0.3."),
    ),
    key=("study", "method", "analyte"),
)

ENRICHMENT = Table(
    "alignment.enrichment",
    "One row is a gene set, tested for a method's recovered proteins against all those measured.",
    (
        STUDY,
        METHOD,
        Column("gene_set", pl.String, "The set's name in the GMT file."),
        Column("description", pl.String, "Its description there."),
        count_column("recovered_in_set", "Recovered proteins in the set."),
        count_column("measured_in_set", "Measured proteins in the set."),
        count_column("recovered", "Recovered proteins that are in any set."),
        count_column("measured", "Measured proteins that are in any set."),
        figure_column("fold_enrichment", "The set's recovered share over the background's."),
        figure_column("p_value", "One-sided, from the hypergeometric distribution."),
        Q_VALUE,
        Column("proteins", pl.String, "The recovered proteins in the set."),
    ),
    key=("study", "method", "gene_set"),
)

DISEASE_SETS = Table(
    "alignment.diseases",
    "One row is a disease, with the measured panel's advantage among paired test people.",
    (
        STUDY,
        DISEASE,
        _DISEASE_SET,
        STATUS,
        N,
        EVENTS,
        figure_column("inputs_c_index", "C of the covariates and the inputs."),
        figure_column("measured_c_index", "C of the covariates and the measured panel."),
        figure_column("delta", "The second less the first."),
        CI_LOW,
        CI_HIGH,
    ),
    key=("study", "disease"),
)

GAINS = Table(
    "alignment.gains",
    "One row is a method's gain over the inputs for a disease. Each disease set is its own family.",
    (
        *_FAMILY,
        DISEASE,
        _METRIC,
        figure_column("baseline", "The metric of the arm `inputs`."),
        figure_column("delta", "The arm's metric less the baseline."),
        CI_LOW,
        CI_HIGH,
        P_VALUE,
        Q_VALUE,
    ),
    key=(*_FAMILY_KEY, "disease", "metric"),
)

BENCHMARK = Table(
    "alignment.benchmark",
    "One row counts the diseases of a set that a method predicts better and worse than the inputs.",
    (
        *_FAMILY,
        _METRIC,
        _DISEASES,
        count_column("better", "Diseases with a gain above zero."),
        count_column("worse", "Diseases with a gain below zero."),
        count_column("significantly_better", "Of the better ones, those with q < 0.05."),
        count_column("significantly_worse", "Of the worse ones, those with q < 0.05."),
        _MEDIAN_DELTA,
        figure_column("max_delta", "The greatest gain."),
        figure_column(
            "baseline_correlation", "Spearman's correlation of the gain with the baseline."
        ),
    ),
    key=(*_FAMILY_KEY, "metric"),
)

THRESHOLDS = Table(
    "alignment.thresholds",
    "One row counts the diseases of a set whose C is above a threshold.",
    (
        *_FAMILY,
        _share("threshold", "A value of C."),
        _DISEASES,
        count_column("above", "Diseases above it with the method."),
        count_column("baseline_above", "Diseases above it with the inputs."),
    ),
    key=(*_FAMILY_KEY, "threshold"),
)

GAIN_BY_BASELINE = Table(
    "alignment.gain_by_baseline",
    "One row is the gain in C among the diseases that the inputs predict about equally well.",
    (
        *_FAMILY,
        _share("baseline_from", "The lower end of a band of the inputs' C, 0.05 wide."),
        _DISEASES,
        _MEDIAN_DELTA,
    ),
    key=(*_FAMILY_KEY, "baseline_from"),
)

TEMPERATURE_ABLATION = Table(
    "alignment.temperature_ablation",
    "One row is `clip` retrained from a temperature, against `clip` from 0.01, in a disease set.",
    (
        STUDY,
        figure_column("temperature", "The temperature that training started from."),
        _TOP_5,
        _MEDIAN_R,
        _RECOVERED,
        _DISEASE_SET.optional(),
        *(column.optional() for column in _ACROSS_DISEASES),
    ),
    key=("study", "temperature", "disease_set"),
)

COVARIATE_ABLATION = Table(
    "alignment.covariate_ablation",
    "One row compares two models, with or without the covariates, across a set of diseases.",
    (
        STUDY,
        METHOD.optional(),
        Column("model", pl.String, "What it holds. Inputs have the covariates regressed out."),
        Column("reference", pl.String, "What the model that it is compared with holds."),
        _DISEASE_SET,
        *_ACROSS_DISEASES,
    ),
    key=("study", "method", "model", "reference", "disease_set"),
)

SHAP = Table(
    "alignment.shap",
    "One row is a feature's part in what a representation adds to a disease's log hazard.",
    (
        STUDY,
        DISEASE,
        METHOD,
        Column(
            "kind",
            pl.String,
            "A `dimension` of the representation, or an `input` with the covariates regressed out.",
            allowed=("dimension", "input"),
        ),
        Column("feature", pl.String, "Its name."),
        figure_column("mean_abs_shap", "Its mean absolute SHAP value."),
        figure_column("direction", "The correlation of its value with its SHAP value."),
        count_column("rank", "From 1, within the disease, method and kind."),
    ),
    key=("study", "disease", "method", "kind", "feature"),
)

EXTERNAL = Table(
    "alignment.external",
    "One row is a frozen encoder's gain in ROC-AUC for a label of a cross-sectional cohort.",
    (
        STUDY,
        COHORT,
        Column("label", pl.String, "The label."),
        METHOD,
        _ARM,
        STATUS,
        N,
        count_column("cases", "People with the label."),
        figure_column("auroc", "The arm's ROC-AUC, as the mean of the repeated splits."),
        figure_column("baseline_auroc", "That of the covariates and the inputs."),
        figure_column("delta", "The first less the second."),
        CI_LOW,
        CI_HIGH,
        P_VALUE,
        Q_VALUE,
    ),
    key=("study", "label", "method", "arm"),
)
