"""How well classes are told apart, and by what."""

import math

from biobank_assets.report import charts
from biobank_assets.report.figure import Figure

_MODELS = "model <> 'ensemble', model, panel"

ACCURACY = Figure(
    "Accuracy by model",
    "Cohen's kappa on held-out people, as the mean of the splits, with its 95% interval: 0 is "
    "chance. A reduced panel is chosen on each split's training rows.",
    f"""
    SELECT model, panel || ' inputs' AS inputs, kappa, kappa_ci_low AS ci_low,
        kappa_ci_high AS ci_high, f1_macro, auroc
    FROM classify.metrics
    WHERE study = $study AND split = 'mean'
    ORDER BY {_MODELS}
    """,
    lambda: charts.dots("model", "kappa", "Cohen's kappa", color="inputs", reference=0),
)
_CONFUSION = Figure(
    "Confusion matrix",
    "Held-out predictions, summed over the splits, as shares of each actual class.",
    f"""
    SELECT model, panel || ' inputs' AS inputs, 'is ' || actual AS actual,
        'called ' || predicted AS predicted, share, printf('%.0f%%', 100 * share) AS label, n
    FROM classify.confusion
    WHERE study = $study AND share IS NOT NULL
    ORDER BY {_MODELS}, actual, predicted
    """,
    lambda: (
        charts.heat_map(
            "predicted", "actual", "share", "Share of the class", label="label", cell=56
        )
        | {"height": {"step": 40}}
    ),
    choose=("model", "inputs"),
)
_CLASSES = Figure(
    "Accuracy by class",
    "The default model, with each class against the rest.",
    """
    SELECT class_name AS class, n, precision, recall, auroc, auprc
    FROM classify.classes
    WHERE study = $study AND model = 'ensemble' AND panel = 'all'
    ORDER BY class
    """,
    most=100,
)
_CALIBRATION = Figure(
    "Calibration",
    "The share of held-out samples in a class, by their predicted probability of it. A calibrated "
    "model follows the diagonal. Bins of fewer than 5 predictions are not drawn.",
    f"""
    SELECT model, panel || ' inputs' AS inputs, class_name, predicted, observed, n
    FROM classify.calibration
    WHERE study = $study AND n >= 5 AND observed IS NOT NULL
    ORDER BY {_MODELS}, class_name, bin
    """,
    lambda: charts.calibration(color="class_name"),
    choose=("model", "inputs"),
    along="class_name",
    most=10,
)
_LEFT_OUT = Figure(
    "Groups that were left out",
    "Kappa on a study, site or release that the model was fitted without. If it falls far below "
    "that of random splits, the model has learnt the groups rather than the classes.",
    """
    SELECT left_out, model, kappa, kappa_ci_low AS ci_low, kappa_ci_high AS ci_high, n
    FROM classify.left_out
    WHERE study = $study AND kappa IS NOT NULL
    ORDER BY left_out, model
    """,
    lambda: charts.dots("left_out", "kappa", "Cohen's kappa", color="model", reference=0),
    along="left_out",
    most=20,
)
_VOLCANO = Figure(
    "Differential abundance",
    "Each point is a taxon; the dashed line is q = 0.01 by edgeR. That is too easily passed on "
    "sparse counts, so to differ a taxon also needs a twofold change and a rank test.",
    """
    SELECT modality, class_name || ' against ' || reference AS contrast, taxon, log2_fold_change,
        -log10(greatest(q_value, 1e-300)) AS evidence,
        if(is_significant, 'differs', 'not confirmed') AS test, is_in_panel
    FROM classify.abundance
    WHERE study = $study AND q_value IS NOT NULL
    ORDER BY modality, class_name, p_value, taxon
    """,
    lambda: charts.scatter(
        ("log2_fold_change", "log₂ fold change"),
        ("evidence", "Evidence (−log₁₀ q)"),
        color="test",
        colors={"differs": charts.ORANGE, "not confirmed": charts.GREY},
        x_reference=0,
        y_reference=-math.log10(0.01),
        ceiling=100,
    ),
    choose=("modality", "contrast"),
    along="taxon",
    most=2000,
)
_PANEL_CURVE = Figure(
    "Accuracy by panel size",
    "Kappa with only the best-ranked taxa or analytes, with its 95% interval.",
    """
    SELECT taxa, kappa, kappa_ci_low AS ci_low, kappa_ci_high AS ci_high
    FROM classify.panel_curve
    WHERE study = $study
    ORDER BY taxa
    """,
    lambda: charts.lines(
        ("taxa", "Inputs in the panel"), ("kappa", "Cohen's kappa"), has_interval=True, is_log=True
    ),
)
_IMPORTANCES = Figure(
    "What the model leans on",
    "Each input's share of the model's contributions. It describes the model, not a cause.",
    """
    SELECT model, input, importance
    FROM classify.importances
    WHERE study = $study
    ORDER BY model <> 'ensemble', model, rank
    """,
    lambda: charts.bars("input", "importance", "Share of the model's contributions"),
    choose=("model",),
    along="input",
    most=15,
)
_SPARSITY = Figure(
    "Sparsity of the counts",
    "A rare taxon occurs in fewer than 10 samples.",
    """
    SELECT modality, samples, empty_samples, taxa, rare_taxa, zero_share, median_taxa::INTEGER
        AS median_taxa
    FROM classify.sparsity
    WHERE study = $study
    ORDER BY modality
    """,
)

FIGURES = (
    ACCURACY,
    _CONFUSION,
    _CLASSES,
    _CALIBRATION,
    _LEFT_OUT,
    _VOLCANO,
    _PANEL_CURVE,
    _IMPORTANCES,
    _SPARSITY,
)
