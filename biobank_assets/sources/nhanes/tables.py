"""The NHANES tables. Their measured columns are declared by the mapping files."""

from dataclasses import replace

import polars as pl

from biobank_assets.sources.nhanes.releases import NEWEST
from biobank_assets.tables import Column, Table, common, count, declare, figure, flag, number, text
from biobank_assets.tables.common import CYCLE, DEGREES_OF_FREEDOM, IS_IN_POOLED, SE, WEIGHT

CAUSES = {
    1: "heart_disease",
    2: "cancer",
    3: "chronic_lower_respiratory",
    4: "accidents",
    5: "cerebrovascular",
    6: "alzheimers",
    7: "diabetes",
    8: "influenza_pneumonia",
    9: "kidney_disease",
    10: "other",
}
"""The leading causes of death, by their code in the mortality files."""
COARSE_CAUSE = "not_heart_disease_or_cancer"
"""Code 10 in a file that has none of the codes 3 to 9, because it absorbs them."""

REASONS = {
    "not_collected": "the release does not have it",
    "not_in_component": "too young or old for it, not examined, or outside its subsample",
    "refused": "refused",
    "dont_know": "did not know",
    "skipped": "not asked, because of age or an earlier answer",
    "not_fasting": "measured, but outside the fasting sample",
    "outside_bridge": "measured, but the assay bridge gives no positive value",
    "no_result": "none of these",
}

REASON = pl.Enum(list(REASONS))

PARTICIPANT_ID = Column("participant_id", pl.Int64, "CDC's sequence number, SEQN.", low=1)
LINKAGE = (
    PARTICIPANT_ID,
    flag("is_eligible", "Whether the person could be linked to death records."),
    flag("is_dead", "Whether a death was found. Null if ineligible.", nullable=True),
    text(
        "cause",
        f"The leading cause of death. From 2015, all but two are `{COARSE_CAUSE}`.",
        nullable=True,
        allowed=(*CAUSES.values(), COARSE_CAUSE),
    ),
    *(
        figure(name, description, low=0)
        for name, description in {
            "follow_up_years": "From the examination to death or the end of follow-up, by month.",
            "follow_up_from_interview_years": "The same from the interview, for the unexamined.",
        }.items()
    ),
    *(
        flag(
            f"has_{disease}_on_certificate",
            f"Whether the death certificate mentions {disease}. Never a baseline covariate.",
            nullable=True,
        )
        for disease in ("diabetes", "hypertension")
    ),
)

_IDENTITY = (PARTICIPANT_ID, CYCLE, IS_IN_POOLED)

MORTALITY = declare(
    "nhanes.mortality",
    "One row is a person in a release that is linked to death records, with their follow-up alone. "
    "nhanes.mortality_cohort adds all else.",
    PARTICIPANT_ID,
    CYCLE,
    *LINKAGE[1:],
    key=("participant_id", "cycle"),
    is_person_level=True,
)


def harmonised(columns: tuple[Column, ...]) -> Table:
    return _people(
        "nhanes.harmonised",
        "One row is a person in a release. 2017-2018 and 2017-2020 hold the same people under "
        "different ids: filter on is_in_pooled, or on one cycle.",
        columns,
    )


def pooled(columns: tuple[Column, ...]) -> Table:
    return _people(
        "nhanes.pooled",
        "One row is a person examined or interviewed in 1999 to March 2020.",
        columns,
    )


def mortality_cohort(columns: tuple[Column, ...]) -> Table:
    return _people(
        "nhanes.mortality_cohort",
        "One row is a person in a release that is linked to death records.",
        (*LINKAGE[1:], *columns),
    )


def why_missing(names: tuple[str, ...]) -> Table:
    meanings = "; ".join(f"`{reason}`: {meaning}" for reason, meaning in REASONS.items())
    return declare(
        "nhanes.why_missing",
        "One row is a person in a release. Each column says why its namesake in nhanes.harmonised "
        f"is null, and is null where that has a value. {meanings}.",
        PARTICIPANT_ID,
        CYCLE,
        *(Column(n, REASON, f"Why {n} is null.", nullable=True) for n in names),
        key=("participant_id", "cycle"),
        is_person_level=True,
    )


def _people(name: str, description: str, columns: tuple[Column, ...]) -> Table:
    return declare(
        name,
        description,
        *_IDENTITY,
        *columns,
        key=("participant_id", "cycle"),
        other_columns="A weight or a detection flag of a variable in biobank.yaml, or a column of "
        "one of its tables.",
        is_person_level=True,
    )


DICTIONARY = declare(
    "nhanes.dictionary",
    "One row is a harmonised column in a release. Figures are unweighted, and describe examined "
    "adults of 20 and over.",
    text("column_name", "The column of nhanes.harmonised."),
    CYCLE,
    text("modality", "The modality by which a study names it."),
    text("description", "What it holds."),
    text("unit", "Its unit.", nullable=True),
    text(
        "status",
        "`ok`; `not_collected` if no file of the release is mapped to it; `not_published` if "
        "the source lacks the file; `not_in_file` if the file lacks the variable; "
        "`in_other_file` if only other files than the one named have it.",
        allowed=("ok", "not_collected", "not_published", "not_in_file", "in_other_file"),
    ),
    text("source_file", "CDC's file. Null for a column derived from others.", nullable=True),
    text(
        "source_variables",
        "CDC's variables, or the columns that it is derived from.",
        nullable=True,
    ),
    text("recode", "The SQL expression and the codes that give the value.", nullable=True),
    text("missing_codes", "The codes that are read as null.", nullable=True),
    text("bridge", "The equations applied in turn, each with its reason.", nullable=True),
    text("scale", "The release on whose assay scale the tables hold it.", nullable=True),
    text("wording", "For an added variable, CDC's question.", nullable=True),
    text("labels", "For an added variable, what CDC says that each code means.", nullable=True),
    text("detection_flag", "When a value is below the limit of detection.", nullable=True),
    text("weight", "The weight that it calls for.", nullable=True),
    text("reason", "Why it is mapped so, and what to beware of.", nullable=True),
    count("n", "Adults with a value."),
    figure("coverage", "The share of adults with a value.", low=0, high=1),
    figure("median", "Their median; for a yes-or-no column, the share of yes."),
    figure("interquartile_range", "Their interquartile range.", low=0),
    figure("mean", "Their mean."),
    figure("sd", "Their standard deviation.", low=0),
    text("jump", "How it differs sharply from the last release that has it.", nullable=True),
    text(
        "jump_explanation",
        "Why. Null beside a jump means that nobody has explained it.",
        nullable=True,
    ),
    key=("column_name", "cycle"),
)

_DOMAIN = (
    text("cycle", "The NHANES release, or a period from biobank.yaml."),
    text("sex", "`male`, `female` or `all`.", allowed=("all", "male", "female")),
    text("subgroup", "`all`, or a subgroup from biobank.yaml."),
    text(
        "adjustment",
        "`crude`, or `age` if standardised to the US population of 2000.",
        allowed=("crude", "age"),
    ),
)
_DOMAIN_KEY = tuple(column.name for column in _DOMAIN)
_SCALE = text(
    "scale", "The newest release of the estimate, on whose scale it takes assays that have changed."
)
_RELIABILITY = text(
    "reliability",
    "By NCHS's presentation standards: `reliable`, `review` or `suppress`.",
    allowed=("reliable", "review", "suppress"),
)
TODAY = "_today"


def _today(*columns: Column) -> list[Column]:
    about = "`{}` with every assay on the scale of " + f"{NEWEST.name}, for trends."
    return [
        replace(c, name=c.name + TODAY, description=about.format(c.name), nullable=True)
        for c in columns
    ]


_PERCENT = (
    number("percent", "The weighted percentage.", low=0, high=100),
    SE,
    Column("ci_low", pl.Float64, "Lower 95% Korn-Graubard limit.", True, low=0, high=100),
    Column("ci_high", pl.Float64, "Upper 95% Korn-Graubard limit.", True, low=0, high=100),
)
PREVALENCE = declare(
    "nhanes.prevalence",
    "One row is the estimated share of the US population that has a condition.",
    text("condition", "A built-in condition, or one from biobank.yaml."),
    *_DOMAIN,
    *_PERCENT,
    common.N,
    _RELIABILITY,
    DEGREES_OF_FREEDOM,
    WEIGHT,
    _SCALE,
    *_today(*_PERCENT, _RELIABILITY),
    key=("condition", *_DOMAIN_KEY),
    headline="percent",
)
_MEAN = (number("mean", "The weighted `statistic`."), SE, common.CI_LOW, common.CI_HIGH)
MEANS = declare(
    "nhanes.means",
    "One row is an estimated mean or percentile in the US population.",
    text("measure", "The estimate's name in biobank.yaml."),
    *_DOMAIN,
    *_MEAN,
    common.N,
    DEGREES_OF_FREEDOM,
    WEIGHT,
    text("statistic", "`mean`, `geometric_mean`, or a percentile such as `p95`."),
    _SCALE,
    *_today(*_MEAN),
    key=("measure", *_DOMAIN_KEY),
    headline="mean",
)
REFUSED = declare(
    "nhanes.refused_estimates",
    "One row is an estimate that cannot be made, and so has no rows in its table.",
    text("estimate", "The condition or mean."),
    _DOMAIN[0],
    _DOMAIN[2],
    text("reason", "Why not."),
    key=("estimate", "cycle", "subgroup"),
)
STUDY_SCALES = declare(
    "nhanes.study_scales",
    "One row is a study of NHANES, with the scale on which it reads assays that have changed.",
    common.STUDY,
    text("release", "The newest release that it uses, or that its model was trained or tested on."),
    text("columns", "Those that it names whose assay has ever changed.", nullable=True),
    key=("study",),
)
