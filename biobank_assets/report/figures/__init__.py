"""The figures of each kind of study, and of cohorts. One that has no rows is not shown."""

from biobank_assets.report.figures import (
    alignment,
    classify,
    cohorts,
    explaining,
    exposures,
    imputation,
    profile,
    risk,
    scan,
)

OF_STUDIES = {
    "transfer": (*scan.OF_TRANSFERS, *imputation.FIGURES, *alignment.FIGURES, *explaining.FIGURES),
    "survival": (*scan.FIGURES, *exposures.FIGURES),
    "classify": classify.FIGURES,
    "risk": risk.FIGURES,
    "profile": (*profile.FIGURES, *scan.FIGURES),
}
OF_COHORTS, OF_NHANES = cohorts.FIGURES, cohorts.OF_NHANES

KEY_FIGURES = {
    "marts.verdicts": scan.GAINS,
    "survival.metrics": scan.C_BY_ARM,
    "survival.horizons": risk.DISCRIMINATION,
    "imputation.scores": imputation.ACCURACY,
    "classify.metrics": classify.ACCURACY,
    "profile.probes": profile.PROBES,
    "nhanes.prevalence": cohorts.PREVALENCE,
}
"""The figure that stands for a table in the Dagster UI. It reads that table alone."""
