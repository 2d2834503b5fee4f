"""The results of `classify` studies."""

import polars as pl

from biobank_assets.tables import (
    Cell,
    Column,
    common,
    count,
    declare,
    figure,
    flag,
    number,
    share,
    tally,
    text,
)

ENSEMBLE = "ensemble"
ALL, REDUCED = "all", "reduced"
MEAN = "mean"

_MODEL = text("model", "`ensemble` (the default), or a published comparator.")
_PANEL = text(
    "panel",
    "`all` inputs, or the `reduced` panel of taxa chosen on the split's training rows.",
    allowed=(ALL, REDUCED),
)
_SPLIT = text("split", "The random 80/20 split, counted from 1.")
_CLASS = text("class_name", "The class.")
_ACTUAL = text("actual", "The class that the label gives.")
_PREDICTED = text("predicted", "The class that the model gives.")
_SAMPLES = count("n", "Samples that were held out at least once.")
_MODALITY = text("modality", "The modality of counts.")
_TAXA = number("taxa", "Taxa, or else analytes, that the model read; a mean, over splits.", low=0)
_AGREEMENT = (
    *common.with_interval("kappa", "Cohen's kappa: 0 is chance."),
    *common.with_interval("f1_weighted", "F1 of each class, weighted by its size."),
    *common.with_interval("f1_macro", "F1 of each class, averaged."),
)
_FIGURES = (
    *_AGREEMENT,
    *common.with_interval("accuracy", "The share of samples given the right class."),
    *common.with_interval("log_loss", "Mean negative log probability of the right class."),
    *common.DISCRIMINATION,
)

METRICS = declare(
    "classify.metrics",
    "One row is a held-out evaluation of a model on a panel. With two classes the areas are those "
    "of the class that is not the reference; with more, the mean of each class against the rest.",
    common.STUDY,
    _MODEL,
    _PANEL,
    text("split", "The random 80/20 split, from 1, or their `mean`."),
    _TAXA,
    _SAMPLES,
    text("weight", "The sampling weight of all held-out figures, or null for none.", nullable=True),
    *_FIGURES,
    key=("study", "model", "panel", "split"),
)
LEFT_OUT = declare(
    "classify.left_out",
    "One row is a model's evaluation on a study, site or release that it was fitted without.",
    common.STUDY,
    _MODEL,
    text("left_out", "The value of the study's `leave_out` column.", counted_by="n"),
    common.STATUS,
    _SAMPLES,
    *_FIGURES,
    key=("study", "model", "left_out"),
    cells=(Cell("n"), Cell("n", hides=("n",), across=("left_out",))),
)
CLASSES = declare(
    "classify.classes",
    "One row is a model's held-out accuracy for one class against the rest, averaged over splits.",
    common.STUDY,
    _MODEL,
    _PANEL,
    _CLASS,
    _SAMPLES,
    *common.with_interval("precision", "The share of samples given the class that are in it."),
    *common.with_interval("recall", "The share of samples in the class that are given it."),
    *common.DISCRIMINATION,
    key=("study", "model", "panel", "class_name"),
    cells=(Cell("n"), Cell("n", hides=("n",), across=("class_name",))),
)
CONFUSION = declare(
    "classify.confusion",
    "One row is a cell of a model's held-out confusion matrix.",
    common.STUDY,
    _MODEL,
    _PANEL,
    _ACTUAL,
    _PREDICTED,
    count("n", "Held-out predictions, summed over the splits."),
    figure("share", "Their share of the actual class."),
    key=("study", "model", "panel", "actual", "predicted"),
    cells=(Cell("n", across=("predicted",)),),
)
CALIBRATION = declare(
    "classify.calibration",
    "One row is a point on the held-out calibration curve of a class.",
    common.STUDY,
    _MODEL,
    _PANEL,
    _CLASS,
    Column("bin", pl.Int64, "The tenth of the probability scale, from 1.", low=1, high=10),
    Column("n", pl.Int64, "Held-out predictions in the bin, over all the splits.", low=1),
    share("predicted", "Their mean probability of the class."),
    share("observed", "The share of them in the class."),
    key=("study", "model", "panel", "class_name", "bin"),
    cells=(Cell("n"), Cell("n", hides=("n",), across=("bin",)), *common.OBSERVED_CELLS),
)
PANEL_CURVE = declare(
    "classify.panel_curve",
    "One row is the default model's mean held-out accuracy with the best taxa or analytes alone.",
    common.STUDY,
    tally("taxa", "The size of the panel.", low=1),
    _SAMPLES,
    *_AGREEMENT,
    key=("study", "taxa"),
)
PANELS = declare(
    "classify.panels",
    "One row is a taxon or analyte that some split's training rows chose for a panel.",
    common.STUDY,
    Column("size", pl.Int64, "The size of the panel.", low=1),
    common.ANALYTE,
    share("selection_share", "The share of the splits that chose it."),
    key=("study", "size", "analyte"),
    cells=(),
)
PREDICTIONS = declare(
    "classify.predictions",
    "One row is a sample that a split held out, with the default model's answer.",
    common.STUDY,
    _SPLIT,
    text("sample_id", "The sample's id in its cohort."),
    common.PERSON_ID,
    common.RELEASE,
    _ACTUAL,
    _PREDICTED,
    number("probability", "The probability given to the actual class.", low=0),
    key=("study", "split", "sample_id", "release"),
    is_person_level=True,
)
IMPORTANCES = declare(
    "classify.importances",
    "One row is an input's importance to a model.",
    common.STUDY,
    _MODEL,
    text("input", "The input's column name."),
    figure(
        "importance",
        "Its share of the mean absolute contribution to the log odds of validation samples "
        "(`ensemble`), or of the total gain (`xgboost`).",
        low=0,
    ),
    tally(
        "rank",
        "1 for the most important. Null if the model uses no input.",
        nullable=True,
        low=1,
    ),
    key=("study", "model", "input"),
    cells=(),
)
ABUNDANCE = declare(
    "classify.abundance",
    "One row is edgeR's test of a taxon in a class against the reference class: a point on a "
    "volcano plot. It uses one sample of each person, and feeds no held-out figure.",
    common.STUDY,
    _MODALITY,
    text("taxon", "The taxon's column name."),
    _CLASS,
    text("reference", "The class that it is compared with."),
    figure("log2_fold_change", "Positive if the class has more."),
    number("log2_cpm", "Average abundance, in log2 counts per million."),
    figure("likelihood_ratio", "The test's statistic."),
    common.P_VALUE,
    common.Q_VALUE,
    figure("wilcoxon_q_value", "The same for a rank test of CPM."),
    flag(
        "is_significant",
        "Over a twofold change, with both q-values under 0.01. On sparse counts edgeR's alone "
        "finds taxa even with shuffled labels.",
    ),
    tally("rank", "The taxon's place by its strongest test, from 1.", low=1),
    flag("is_in_panel", "Whether the taxon is in the reduced panel."),
    number("split_share", "The share of splits whose own panel had it.", low=0),
    key=("study", "modality", "taxon", "class_name"),
    cells=(),
)
SPARSITY = declare(
    "classify.sparsity",
    "One row is a modality of counts.",
    common.STUDY,
    _MODALITY,
    count("samples", "Samples that have the modality."),
    count("empty_samples", "Those whose counts are all zero."),
    tally("taxa", "Taxa among the inputs."),
    tally("rare_taxa", "Those that occur in fewer than 10 samples."),
    share("zero_share", "The share of values that are zero."),
    number("median_taxa", "Taxa found in the median sample.", low=0),
    number("median_library_size", "The median sample's total.", low=0),
    key=("study", "modality"),
    cells=(Cell("empty_samples", hides=("empty_samples",)),),
)

EVALUATION = (
    METRICS,
    LEFT_OUT,
    CLASSES,
    CONFUSION,
    CALIBRATION,
    PANEL_CURVE,
    PANELS,
    PREDICTIONS,
    ABUNDANCE,
    SPARSITY,
)
"""The tables that a study's held-out evaluation fills."""
