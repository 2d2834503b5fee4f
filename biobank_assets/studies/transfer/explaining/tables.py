"""What a transfer study says about single analytes, besides their genetics."""

from dataclasses import replace

from biobank_assets.tables import (
    Column,
    Table,
    declare,
    figure,
    flag,
    number,
    tally,
    text,
)
from biobank_assets.tables.common import ANALYTE, DISEASE, METHOD, P_VALUE, Q_VALUE, STUDY, VISIT, N

INFLUENTIAL = 3
"""How many analytes are marked for each disease."""

INFLUENCE = declare(
    "explaining.influence",
    "One row is an imputed analyte's coefficient in a disease's `inputs_imputed` model. It says "
    "what the model leans on, and is no evidence that the analyte itself matters.",
    STUDY,
    DISEASE,
    METHOD,
    ANALYTE,
    number("coefficient", "Penalised log hazard ratio per SD of the imputed value."),
    figure("net_effect", "The same, with the other analytes moving along as they do with it."),
    tally("rank", "Its place by absolute size, from 1.", low=1),
    flag(
        "is_influential",
        f"Whether it is among the first {INFLUENTIAL}, with a size of 0.01 or more, of which "
        "`net_effect` keeps at least half: the other analytes do not cancel it.",
    ),
    key=("study", "disease", "method", "analyte"),
    cells=(),
)

CORRELATIONS = declare(
    "explaining.correlations",
    "One row is a measured analyte's partial correlation with a disease's predicted risk, at one "
    "visit of the source cohort, unweighted.",
    STUDY,
    DISEASE,
    VISIT,
    ANALYTE,
    N,
    figure(
        "partial_r",
        "With the predicted log hazard, given the study's covariates and the release. Null if "
        "too few people have the analyte, or the covariates determine it or the risk.",
        low=-1,
        high=1,
    ),
    P_VALUE,
    replace(
        Q_VALUE,
        description="Adjusted (Benjamini-Hochberg) over analytes, diseases and visits.",
    ),
    key=("study", "disease", "visit", "analyte"),
)

ANNOTATIONS = declare(
    "explaining.annotations",
    "One row is a candidate identity of a feature. A feature with none has one row, with no rank.",
    STUDY,
    ANALYTE,
    number("mz", "The feature's mass-to-charge ratio.", low=0),
    figure("ccs", "Its collision cross section, in Å².", low=0),
    tally("rank", "The candidate's place, from 1.", nullable=True, low=1),
    text("name", "The candidate's name in the reference table.", nullable=True),
    text("adduct", "The ion that it was measured as.", nullable=True),
    figure("reference_mz", "The m/z of its nearest entry."),
    figure("reference_ccs", "The cross section of that entry."),
    figure("ppm_error", "The feature's m/z less the entry's."),
    figure("ccs_error_percent", "The same for the cross section."),
    figure(
        "distance",
        "The root of the summed squared errors, each as a share of its tolerance.",
        low=0,
    ),
    tally("entries", "The ion's entries within tolerance.", nullable=True, low=1),
    key=("study", "analyte", "rank"),
    cells=(),
)


def risk_curves(study: str, identity: tuple[Column, ...]) -> Table:
    """The table of a study's risk curves. `identity` names a sample of its source cohort."""
    return declare(
        f"risk_curves.{study}",
        "One row is a source sample's risk curve for a disease, by the target's `inputs` model.",
        STUDY,
        *identity,
        DISEASE,
        number("log_hazard_ratio", "Against the target's average person."),
        text(
            "competing",
            "The death that the risks allow for. If null, they are as if nobody died first.",
            nullable=True,
        ),
        other_columns="The chance of the disease within this many years of the sample. Null "
        "beyond the target's follow-up, and if its cases were oversampled.",
        is_person_level=True,
    )
