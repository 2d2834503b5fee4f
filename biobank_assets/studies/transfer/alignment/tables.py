"""How the alignment methods of a transfer study compare, and what they have learnt."""

from biobank_assets.tables import common, count, declare, figure, flag, share, tally, text

ADVANTAGED, REMAINING, ALL = "panel_advantaged", "remaining", "all"

_TOP_5 = share("top_5", "The share of samples whose own panel is among the nearest five.")
_MEDIAN_R = figure("median_r", "The median of the analytes' `r` in alignment.recovery.")
_RECOVERED = tally("recovered", "Analytes recovered at r > 0.3.")
_DISEASES = tally("diseases", "Diseases compared.")
_MEDIAN_DELTA = figure("median_delta", "The median gain.")
_METRIC = text("metric", "`c_index`, `detection_rate` or `likelihood_ratio`.")
_ARM = text(
    "arm", "`imputed`: the representation replaces the inputs. `inputs_imputed`: it joins them."
)
_DISEASE_SET = text(
    "disease_set",
    "`panel_advantaged` if the measured panel beats the inputs by over 0.01 in C among paired test "
    "people; otherwise, or if that is unknown, `remaining`. `all` where the people who are scored "
    "are those who chose the sets.",
    allowed=(ADVANTAGED, REMAINING, ALL),
)
_FAMILY = (
    common.STUDY,
    text("setting", "`paired` for the source's test people, or `target`."),
    _DISEASE_SET,
    common.METHOD,
    _ARM,
)
FAMILY = tuple(column.name for column in _FAMILY[1:])
"""With the metric, the columns that bound a family of tests."""
_FAMILY_KEY = ("study", *FAMILY)
_ACROSS_DISEASES = (
    _DISEASES,
    figure("mean_delta", "The mean difference in C."),
    figure("median_delta", "The median difference in C."),
    figure("rank_biserial", "The matched-pairs effect size: 1 if every disease gains."),
    figure("p_value", "Of Wilcoxon's signed-rank test, which takes diseases as independent."),
)

RETRIEVAL = declare(
    "imputation.alignment",
    "One row is a method's retrieval of held-out samples' panels, as the mean of the folds.",
    common.STUDY,
    common.METHOD,
    text("fitted_method", "For `auto`, its choice; otherwise the method."),
    count("n", "Held-out samples."),
    tally("folds", "Folds that were held out."),
    figure("candidates", "The panels among which a match is sought, on average."),
    share("top_1", "The share of samples whose own panel is the nearest to their inputs."),
    _TOP_5,
    share("top_1_reverse", "As `top_1`, from a panel to its inputs."),
    share("top_5_reverse", "As `top_5`, from a panel to its inputs."),
    share(
        "neighbour_overlap",
        "The share of a sample's 10 nearest neighbours in the representation that are so in "
        "the measured panel.",
    ),
    share("inputs_neighbour_overlap", "The same, for the inputs themselves."),
    _MEDIAN_R,
    _RECOVERED,
    tally("dimensions", "Columns that the survival models get."),
    key=("study", "method"),
)

RECOVERY = declare(
    "alignment.recovery",
    "One row is how well a method recovers an analyte in held-out samples, beyond the covariates.",
    common.STUDY,
    common.METHOD,
    common.ANALYTE,
    count("n", "Held-out samples in which it was measured."),
    figure("r", "Pearson's r of the predicted and the measured residuals."),
    flag("is_recovered", "Whether r > 0.3."),
    key=("study", "method", "analyte"),
)

ENRICHMENT = declare(
    "alignment.enrichment",
    "One row is a gene set, tested for a method's recovered proteins against all those measured.",
    common.STUDY,
    common.METHOD,
    text("gene_set", "The set's name in the GMT file."),
    text("description", "Its description there."),
    tally("recovered_in_set", "Recovered proteins in the set."),
    tally("measured_in_set", "Measured proteins in the set."),
    tally("recovered", "Recovered proteins that are in any set."),
    tally("measured", "Measured proteins that are in any set."),
    figure("fold_enrichment", "The set's recovered share over the background's."),
    figure("p_value", "One-sided, from the hypergeometric distribution."),
    common.Q_VALUE,
    text("proteins", "The recovered proteins in the set."),
    key=("study", "method", "gene_set"),
    cells=(),
)

DISEASE_SETS = declare(
    "alignment.diseases",
    "One row is a disease, with the measured panel's advantage among paired test people.",
    common.STUDY,
    common.DISEASE,
    _DISEASE_SET,
    common.STATUS,
    common.N,
    common.EVENTS,
    figure("inputs_c_index", "C of the covariates and the inputs."),
    figure("measured_c_index", "C of the covariates and the measured panel."),
    figure("delta", "The second less the first."),
    common.CI_LOW,
    common.CI_HIGH,
    key=("study", "disease"),
)

GAINS = declare(
    "alignment.gains",
    "One row is a method's gain over the inputs for a disease. Each disease set is its own family.",
    *_FAMILY,
    common.DISEASE,
    _METRIC,
    figure("baseline", "The metric of the arm `inputs`."),
    figure("delta", "The arm's metric less the baseline."),
    common.CI_LOW,
    common.CI_HIGH,
    common.P_VALUE,
    common.Q_VALUE,
    key=(*_FAMILY_KEY, "disease", "metric"),
    cells=(),
)

BENCHMARK = declare(
    "alignment.benchmark",
    "One row counts the diseases of a set that a method predicts better and worse than the inputs.",
    *_FAMILY,
    _METRIC,
    _DISEASES,
    tally("better", "Diseases with a gain above zero."),
    tally("worse", "Diseases with a gain below zero."),
    tally("significantly_better", "Of the better ones, those with q < 0.05."),
    tally("significantly_worse", "Of the worse ones, those with q < 0.05."),
    _MEDIAN_DELTA,
    figure("max_delta", "The greatest gain."),
    figure(
        "baseline_correlation",
        "Spearman's correlation of the gain with the baseline, less the noise that they share.",
    ),
    key=(*_FAMILY_KEY, "metric"),
    cells=(),
)

THRESHOLDS = declare(
    "alignment.thresholds",
    "One row counts the diseases of a set whose C is above a threshold.",
    *_FAMILY,
    share("threshold", "A value of C."),
    _DISEASES,
    tally("above", "Diseases above it with the method."),
    tally("baseline_above", "Diseases above it with the inputs."),
    key=(*_FAMILY_KEY, "threshold"),
    cells=(),
)

GAIN_BY_BASELINE = declare(
    "alignment.gain_by_baseline",
    "One row is the gain in C among the diseases that the inputs predict about equally well.",
    *_FAMILY,
    share("baseline_from", "The lower end of a band of the inputs' C, 0.05 wide."),
    _DISEASES,
    _MEDIAN_DELTA,
    key=(*_FAMILY_KEY, "baseline_from"),
    cells=(),
)

TEMPERATURE_ABLATION = declare(
    "alignment.temperature_ablation",
    "One row is `clip` retrained from a temperature, against `clip` from 0.01, in a disease set.",
    common.STUDY,
    figure("temperature", "The temperature that training started from."),
    _TOP_5,
    _MEDIAN_R,
    _RECOVERED,
    _DISEASE_SET.optional(),
    *(column.optional() for column in _ACROSS_DISEASES),
    key=("study", "temperature", "disease_set"),
    cells=(),
)

COVARIATE_ABLATION = declare(
    "alignment.covariate_ablation",
    "One row compares two models, with or without the covariates, across a set of diseases.",
    common.STUDY,
    common.METHOD.optional(),
    text("model", "What it holds. Inputs have the covariates regressed out."),
    text("reference", "What the model that it is compared with holds."),
    _DISEASE_SET,
    *_ACROSS_DISEASES,
    key=("study", "method", "model", "reference", "disease_set"),
    cells=(),
)

SHAP = declare(
    "alignment.shap",
    "One row is a feature's part in what a representation adds to a disease's log hazard.",
    common.STUDY,
    common.DISEASE,
    common.METHOD,
    text(
        "kind",
        "A `dimension` of the representation, or an `input` with the covariates regressed out.",
        allowed=("dimension", "input"),
    ),
    text("feature", "Its name."),
    figure("mean_abs_shap", "Its mean absolute SHAP value."),
    figure("direction", "The correlation of its value with its SHAP value."),
    tally("rank", "From 1, within the disease, method and kind."),
    key=("study", "disease", "method", "kind", "feature"),
    cells=(),
)

EXTERNAL = declare(
    "alignment.external",
    "One row is a frozen encoder's gain in ROC-AUC for a label of a cross-sectional cohort.",
    common.STUDY,
    common.COHORT,
    text("label", "The label."),
    common.METHOD,
    _ARM,
    common.STATUS,
    common.N,
    count("cases", "People with the label.", of="n"),
    figure("auroc", "The arm's ROC-AUC, as the mean of the repeated splits."),
    figure("baseline_auroc", "That of the covariates and the inputs."),
    figure("delta", "The first less the second."),
    common.CI_LOW,
    common.CI_HIGH,
    common.P_VALUE,
    common.Q_VALUE,
    key=("study", "label", "method", "arm"),
)
