"""The results of `profile` studies."""

from collections.abc import Sequence

import polars as pl

from biobank_assets.tables import (
    Cell,
    Column,
    Table,
    count,
    declare,
    figure,
    flag,
    over,
    share,
    tally,
    text,
)
from biobank_assets.tables.common import DISCRIMINATION, PERSON_ID, RELEASE, STATUS, STUDY, N

SPLITS = TRAINING, VALIDATION, HOLDOUT = "training", "validation", "holdout"
AUTOENCODER, PCA, ISOLATION_FOREST = "autoencoder", "pca", "isolation_forest"
ALL, COMPLETE_CASES = "all", "complete_cases"
NO_STABLE_CLUSTERS = "no stable clusters"
DRIVER_COLUMNS = ("driver_1", "driver_2", "driver_3")


_LABEL = text(
    "label",
    "The label. One that is not yes or no is `label=class`, against the rest.",
    counted_by="if(contains(label, '='), coalesce(cases, 0), NULL)",
)
_IS_UNVALIDATED = flag("is_unvalidated", "Whether the label is a heuristic proxy.")
_CASES = count("cases", "Those of `n` who have the label.", of="n")
_INPUT = text("input", "The input's column name.")
_DETECTOR = text("detector", "`autoencoder`, `pca` or `isolation_forest`.")
_HELD_OUT = count("n", "Samples in the hold-out.")
_ANALYSIS = text(
    "analysis",
    "`all` people, or the `complete_cases`, who lack no input.",
    allowed=(ALL, COMPLETE_CASES),
)
_METHOD = text("method", "`k_means`, `mixture` or `hdbscan`.")
_COUNT = tally("clusters", "The number of clusters.")
_CLUSTER = Column("cluster", pl.Int64, "The cluster, counted from 1, largest first.", low=1)
_SILHOUETTE = figure("silhouette", "The mean silhouette, from -1 to 1.")

PROBES = declare(
    "profile.probes",
    "One row is a label's association with a representation: a logistic regression, fitted on the "
    "training people and scored on the hold-out. It is cross-sectional, and never a risk.",
    STUDY,
    _LABEL,
    text(
        "representation",
        "The `autoencoder`'s embedding, its `deviation` score, the `pca` embedding, the raw "
        "`inputs`, or `age` alone.",
    ),
    STATUS,
    _IS_UNVALIDATED,
    count("n", "People in the hold-out whose label is known."),
    _CASES,
    *DISCRIMINATION,
    key=("study", "label", "representation"),
    headline="auroc",
)
DETECTORS = declare(
    "profile.detectors",
    "One row is a way of finding unusual samples, on the hold-out.",
    STUDY,
    _DETECTOR,
    _HELD_OUT,
    count("flagged", "Samples at or above the reference's 95th percentile."),
    figure("reconstruction_r2", "The share of the measurements' variance that it restores."),
    key=("study", "detector"),
    cells=(Cell("flagged", hides=("flagged",)),),
)
OVERLAP = declare(
    "profile.overlap",
    "One row is the agreement of two detectors on the hold-out.",
    STUDY,
    _DETECTOR,
    text("other", "The detector that it is compared with."),
    _HELD_OUT,
    count("flagged_by_both", "Samples that both flag."),
    figure("jaccard", "Their share of the samples that either flags."),
    figure("spearman_r", "The rank correlation of the two scores."),
    key=("study", "detector", "other"),
    cells=(Cell("flagged_by_both", hides=("flagged_by_both", "jaccard")),),
)
DRIVERS = declare(
    "profile.drivers",
    "One row is an input's part in the deviation of the samples that are flagged as unusual.",
    STUDY,
    _INPUT,
    figure("mean_share", "Its mean share of their squared deviation."),
    count("leads", "Flagged samples of which it is the first driver."),
    key=("study", "input"),
    cells=(Cell("leads", hides=("leads",), across=("input",)), Cell(f"sum(leads) {over('study')}")),
)
CLUSTERINGS = declare(
    "profile.clusterings",
    "One row is the verdict of a search for clusters, with the clustering that passed, if any.",
    STUDY,
    _ANALYSIS,
    text("status", "`ok`, `no stable clusters`, or that people are too few."),
    text("reason", "Why the most promising candidate failed.", nullable=True),
    N,
    _METHOD.optional(),
    _COUNT.optional(),
    _SILHOUETTE,
    key=("study", "analysis"),
    headline="status",
)
CANDIDATES = declare(
    "profile.candidates",
    "One row is a clustering that was tried, with its checks. Those that need refits are made for "
    "those that pass the others, until one of each method passes, and for the best candidate.",
    STUDY,
    _ANALYSIS,
    _METHOD,
    _COUNT,
    text("status", "`ok`, `not refitted`, or the checks that it failed."),
    _SILHOUETTE,
    figure("smallest_share", "The smallest cluster's share of the people."),
    figure(
        "valley",
        "The density between the least separate pair of clusters over that at the lower peak, "
        "as an upper 95% limit. It must be under 0.8.",
    ),
    figure("jaccard", "The least stable cluster's mean bootstrap Jaccard index."),
    figure("ari", "The mean adjusted Rand index with the bootstrap refits."),
    figure("null_silhouette", "The mean silhouette once each input is permuted apart."),
    figure("null_p_value", "One-sided p-value of the silhouette against those permutations."),
    figure("outlier_ari", "The adjusted Rand index with a refit without the outermost 1%."),
    key=("study", "analysis", "method", "clusters"),
    rests_on=CLUSTERINGS.name,
)
CONTROLS = declare(
    "profile.controls",
    "One row is a candidate clustering's association with a negative control.",
    STUDY,
    _ANALYSIS,
    _METHOD,
    _COUNT,
    text(
        "control",
        "`release`, `missingness`, `assay_availability`, `age`, `sex`, the `depth` of counts, "
        "a `column` of the study's `controls`, or an `input` with few values.",
    ),
    share("cramers_v", "Bias-corrected Cramér's V."),
    share("pair_cramers_v", "Its largest within two clusters."),
    flag(
        "has_passed",
        "Whether the first is under 0.3, or 0.6 for an input, and the second under 0.6.",
    ),
    key=("study", "analysis", "method", "clusters", "control"),
    rests_on=CLUSTERINGS.name,
)
CLUSTERS = declare(
    "profile.clusters",
    "One row is a cluster that passed every check.",
    STUDY,
    _ANALYSIS,
    _CLUSTER,
    N,
    figure("jaccard", "Its mean bootstrap Jaccard index."),
    key=("study", "analysis", "cluster"),
    cells=(Cell("n", across=("cluster",)),),
)
CLUSTER_INPUTS = declare(
    "profile.cluster_inputs",
    "One row is an input's level in a cluster.",
    STUDY,
    _ANALYSIS,
    _CLUSTER,
    text("input", "The input's column name, or `input=category`.", counted_by="n"),
    count("n", "People of the cluster who have a value, or the category.", nullable=True),
    figure("mean_z", "Its mean, in SDs from the training mean; logged first, if skewed."),
    key=("study", "analysis", "cluster", "input"),
    rests_on=CLUSTERS.name,
    cells=(Cell("n", across=("cluster",)),),
)
CLUSTER_LABELS = declare(
    "profile.cluster_labels",
    "One row is how common a label is in a cluster that was found without it. Figures are "
    "withheld unless the cluster has 50 people with the label and 50 without.",
    STUDY,
    _ANALYSIS,
    _CLUSTER,
    _LABEL,
    STATUS,
    _IS_UNVALIDATED,
    count("n", "People in the cluster whose label is known."),
    _CASES.optional(),
    figure("percent", "Their percentage, unweighted."),
    key=("study", "analysis", "cluster", "label"),
    rests_on=CLUSTERS.name,
)
MEMBERS = declare(
    "profile.members",
    "One row is a person's first sample, with its cluster.",
    STUDY,
    _ANALYSIS,
    text("sample_id", "The sample's id in its cohort."),
    PERSON_ID,
    RELEASE,
    _CLUSTER,
    key=("study", "analysis", "person_id"),
    is_person_level=True,
)

EVALUATION = (PROBES, DETECTORS, OVERLAP, DRIVERS)
CLUSTERING = (CLUSTERINGS, CANDIDATES, CONTROLS, CLUSTERS, CLUSTER_INPUTS, MEMBERS)


def profiles(study: str, identity: Sequence[Column], is_simulated: bool) -> Table:
    return declare(
        f"profiles.{study}",
        f"{'Simulated data. ' * is_simulated}One row is a sample, with how unusual its inputs are. "
        "The results are null if it lacks over half of them.",
        *identity,
        text(
            "split",
            "The person's part of the study. Null if they are in none.",
            nullable=True,
            allowed=SPLITS,
        ),
        figure("deviation", "How unusual the sample is. About 1 is usual."),
        figure("percentile", "The deviation's percentile among the training samples."),
        flag("is_unusual", "Whether the percentile is 95 or more.", nullable=True),
        *(
            text(name, f"The input with the {rank} share of it.", nullable=True)
            for name, rank in zip(DRIVER_COLUMNS, ("largest", "second", "third"), strict=True)
        ),
        figure("reconstruction_error", "The part that the embedding cannot restore."),
        figure("latent_distance", "The part that is the embedding's distance from the mean."),
        other_columns="A dimension of the embedding. The first varies most.",
        is_person_level=True,
    )
