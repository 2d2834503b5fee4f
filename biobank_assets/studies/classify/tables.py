"""The results of `classify` studies."""

import polars as pl

from biobank_assets.tables.common import P_VALUE, PERSON_ID, Q_VALUE, RELEASE, STATUS, STUDY
from biobank_assets.tables.declaration import Column, Table
from biobank_assets.tables.discrimination import DISCRIMINATION, with_interval

ENSEMBLE = "ensemble"
ALL, REDUCED = "all", "reduced"
MEAN = "mean"

_MODEL = Column("model", pl.String, "`ensemble` (the default), or a published comparator.")
_PANEL = Column(
    "panel",
    pl.String,
    "`all` inputs, or the `reduced` panel of taxa chosen on the split's training rows.",
    allowed=(ALL, REDUCED),
)
_SPLIT = Column("split", pl.String, "The random 80/20 split, counted from 1.")
_CLASS = Column("class_name", pl.String, "The class.")
_ACTUAL = Column("actual", pl.String, "The class that the label gives.")
_PREDICTED = Column("predicted", pl.String, "The class that the model gives.")
_SAMPLES = Column("n", pl.Int64, "Samples that were held out at least once.", low=0)
_MODALITY = Column("modality", pl.String, "The modality of counts.")
_TAXA = Column("taxa", pl.Float64, "Taxa that the model read; a mean, over splits.", low=0)
_AGREEMENT = (
    *with_interval("kappa", "Cohen's kappa: 0 is chance."),
    *with_interval("f1_weighted", "F1 of each class, weighted by its size."),
    *with_interval("f1_macro", "F1 of each class, averaged."),
)
_FIGURES = (
    *_AGREEMENT,
    *with_interval("accuracy", "The share of samples given the right class."),
    *with_interval("log_loss", "Mean negative log probability of the right class."),
    *DISCRIMINATION,
)

METRICS = Table(
    "classify.metrics",
    "One row is a held-out evaluation of a model on a panel. With two classes the areas are those "
    "of the class that is not the reference; with more, the mean of each class against the rest.",
    (
        STUDY,
        _MODEL,
        _PANEL,
        Column("split", pl.String, "The random 80/20 split, from 1, or their `mean`."),
        _TAXA,
        _SAMPLES,
        *_FIGURES,
    ),
    key=("study", "model", "panel", "split"),
)
LEFT_OUT = Table(
    "classify.left_out",
    "One row is a model's evaluation on a study, site or release that it was fitted without.",
    (
        STUDY,
        _MODEL,
        Column("left_out", pl.String, "The value of the study's `leave_out` column."),
        STATUS,
        _SAMPLES,
        *_FIGURES,
    ),
    key=("study", "model", "left_out"),
)
CLASSES = Table(
    "classify.classes",
    "One row is a model's held-out accuracy for one class against the rest, averaged over splits.",
    (
        STUDY,
        _MODEL,
        _PANEL,
        _CLASS,
        _SAMPLES,
        *with_interval("precision", "The share of samples given the class that are in it."),
        *with_interval("recall", "The share of samples in the class that are given it."),
        *DISCRIMINATION,
    ),
    key=("study", "model", "panel", "class_name"),
)
CONFUSION = Table(
    "classify.confusion",
    "One row is a cell of a model's held-out confusion matrix.",
    (
        STUDY,
        _MODEL,
        _PANEL,
        _ACTUAL,
        _PREDICTED,
        Column("n", pl.Int64, "Held-out predictions, summed over the splits.", low=0),
        Column("share", pl.Float64, "Their share of the actual class.", nullable=True),
    ),
    key=("study", "model", "panel", "actual", "predicted"),
)
CALIBRATION = Table(
    "classify.calibration",
    "One row is a point on the held-out calibration curve of a class.",
    (
        STUDY,
        _MODEL,
        _PANEL,
        _CLASS,
        Column("bin", pl.Int64, "The tenth of the probability scale, from 1.", low=1, high=10),
        Column("n", pl.Int64, "Held-out predictions in the bin, over all the splits.", low=1),
        Column("predicted", pl.Float64, "Their mean probability of the class.", low=0, high=1),
        Column("observed", pl.Float64, "The share of them in the class.", low=0, high=1),
    ),
    key=("study", "model", "panel", "class_name", "bin"),
)
PANEL_CURVE = Table(
    "classify.panel_curve",
    "One row is the default model's mean held-out accuracy with the best-ranked taxa alone.",
    (STUDY, Column("taxa", pl.Int64, "The size of the panel.", low=1), _SAMPLES, *_AGREEMENT),
    key=("study", "taxa"),
)
PREDICTIONS = Table(
    "classify.predictions",
    "One row is a sample that a split held out, with the default model's answer.",
    (
        STUDY,
        _SPLIT,
        Column("sample_id", pl.String, "The sample's id in its cohort."),
        PERSON_ID,
        RELEASE,
        _ACTUAL,
        _PREDICTED,
        Column("probability", pl.Float64, "The probability given to the actual class.", low=0),
    ),
    key=("study", "split", "sample_id", "release"),
    is_person_level=True,
)
IMPORTANCES = Table(
    "classify.importances",
    "One row is an input's importance to a model.",
    (
        STUDY,
        _MODEL,
        Column("input", pl.String, "The input's column name."),
        Column(
            "importance",
            pl.Float64,
            "Its share of the mean absolute contribution to the log odds of validation samples "
            "(`ensemble`), or of the total gain (`xgboost`).",
            nullable=True,
            low=0,
        ),
        Column(
            "rank",
            pl.Int64,
            "1 for the most important. Null if the model uses no input.",
            nullable=True,
            low=1,
        ),
    ),
    key=("study", "model", "input"),
)
ABUNDANCE = Table(
    "classify.abundance",
    "One row is edgeR's test of a taxon in a class against the reference class: a point on a "
    "volcano plot. It uses one sample of each person, and feeds no held-out figure.",
    (
        STUDY,
        _MODALITY,
        Column("taxon", pl.String, "The taxon's column name."),
        _CLASS,
        Column("reference", pl.String, "The class that it is compared with."),
        Column("log2_fold_change", pl.Float64, "Positive if the class has more.", nullable=True),
        Column("log2_cpm", pl.Float64, "Average abundance, in log2 counts per million."),
        Column("likelihood_ratio", pl.Float64, "The test's statistic.", nullable=True),
        P_VALUE,
        Q_VALUE,
        Column("wilcoxon_q_value", pl.Float64, "The same for a rank test of CPM.", nullable=True),
        Column(
            "is_significant",
            pl.Boolean,
            "Over a twofold change, with both q-values under 0.01. On sparse counts edgeR's alone "
            "finds taxa even with shuffled labels.",
        ),
        Column("rank", pl.Int64, "The taxon's place by its strongest test, from 1.", low=1),
        Column("is_in_panel", pl.Boolean, "Whether the taxon is in the reduced panel."),
        Column("split_share", pl.Float64, "The share of splits whose own panel had it.", low=0),
    ),
    key=("study", "modality", "taxon", "class_name"),
)
SPARSITY = Table(
    "classify.sparsity",
    "One row is a modality of counts.",
    (
        STUDY,
        _MODALITY,
        Column("samples", pl.Int64, "Samples that have the modality.", low=0),
        Column("empty_samples", pl.Int64, "Those whose counts are all zero.", low=0),
        Column("taxa", pl.Int64, "Taxa among the inputs.", low=0),
        Column("rare_taxa", pl.Int64, "Those that occur in fewer than 10 samples.", low=0),
        Column("zero_share", pl.Float64, "The share of values that are zero.", low=0, high=1),
        Column("median_taxa", pl.Float64, "Taxa found in the median sample.", low=0),
        Column("median_library_size", pl.Float64, "The median sample's total.", low=0),
    ),
    key=("study", "modality"),
)

EVALUATION = (
    METRICS,
    LEFT_OUT,
    CLASSES,
    CONFUSION,
    CALIBRATION,
    PANEL_CURVE,
    PREDICTIONS,
    ABUNDANCE,
    SPARSITY,
)
"""The tables that a study's held-out evaluation fills."""
