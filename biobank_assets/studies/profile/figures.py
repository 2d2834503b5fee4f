"""What is usual, who deviates from it, and whether there are clusters."""

from biobank_assets.report.charts import bars, dots, heat_map
from biobank_assets.report.figure import Figure

_LABEL = "label || if(is_unvalidated, ' (unvalidated)', '') AS label"

PROBES = Figure(
    "Probes: associations, not risk",
    "How well each representation tells who has a label, on the hold-out, with 95% intervals. "
    "These are associations at the time of the sample, never a risk.",
    f"""
    SELECT {_LABEL}, representation,
        auroc, auroc_ci_low AS ci_low, auroc_ci_high AS ci_high, cases
    FROM profile.probes
    WHERE study = $study AND auroc IS NOT NULL
    ORDER BY max(auroc) OVER (PARTITION BY label) DESC, label, representation
    """,
    lambda: dots("label", "auroc", "AUROC", color="representation", reference=0.5),
    along="label",
    most=12,
)
_DETECTORS = Figure(
    "Ways of finding unusual samples",
    "Samples of the hold-out that each detector flags, and its agreement with the autoencoder. "
    "Unusual does not mean ill.",
    """
    WITH agreement AS (
        SELECT if(detector = 'autoencoder', other, detector) AS detector, jaccard, spearman_r
        FROM profile.overlap
        WHERE study = $study AND 'autoencoder' IN (detector, other)
    )
    SELECT detector, n, flagged, reconstruction_r2, jaccard, spearman_r
    FROM profile.detectors
    LEFT JOIN agreement USING (detector)
    WHERE study = $study
    ORDER BY detector
    """,
)
_DRIVERS = Figure(
    "What makes samples unusual",
    "Each input's mean share of the deviation, among the samples that are flagged.",
    """
    SELECT input, mean_share, leads
    FROM profile.drivers
    WHERE study = $study
    ORDER BY mean_share DESC, input
    """,
    lambda: bars("input", "mean_share", "Mean share of the deviation"),
    along="input",
    most=15,
)
_CANDIDATES = Figure(
    "Clusterings that were tried",
    "A clustering is reported only if it passes every check. The status names those it failed.",
    """
    SELECT replace(analysis, '_', ' ') AS analysis, method, clusters, status,
        silhouette, null_silhouette, jaccard
    FROM profile.candidates
    WHERE study = $study
    ORDER BY analysis, status <> 'ok', silhouette DESC, method, clusters
    """,
    choose=("analysis",),
)
_CLUSTERS = Figure(
    "The clusters",
    "Each input's mean in each cluster, in SDs from the training mean. The inputs that differ "
    "most come first.",
    """
    SELECT replace(analysis, '_', ' ') AS analysis, input, 'cluster ' || cluster AS cluster,
        mean_z, printf('%.1f', mean_z) AS label
    FROM profile.cluster_inputs AS inputs
    WHERE study = $study AND mean_z IS NOT NULL
    ORDER BY analysis, max(abs(mean_z)) OVER (PARTITION BY analysis, input) DESC, input,
        inputs.cluster
    """,
    lambda: heat_map(
        "cluster", "input", "mean_z", "Mean, in SDs", is_signed=True, label="label", cell=56
    ),
    choose=("analysis",),
    along="input",
    most=20,
)
_CLUSTER_LABELS = Figure(
    "Labels in the clusters",
    "The clusters were found without the labels. These are associations, never a risk.",
    f"""
    SELECT replace(analysis, '_', ' ') AS analysis, {_LABEL}, cluster, n, percent, status
    FROM profile.cluster_labels
    WHERE study = $study
    ORDER BY ALL
    """,
    choose=("analysis",),
    most=100,
)

FIGURES = (PROBES, _DETECTORS, _DRIVERS, _CANDIDATES, _CLUSTERS, _CLUSTER_LABELS)
