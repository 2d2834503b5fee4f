"""Tables about the cohorts that are read from users' files."""

import polars as pl

from biobank_assets.tables.common import COHORT, DISEASE, PARTICIPANT_ID, PERSON_ID, RELEASE, VISIT
from biobank_assets.tables.declaration import Column, Table

_PART = Column("part", pl.String, "The setting that names the file, such as `modalities.nmr`.")
_SAMPLE = COHORT, RELEASE, PARTICIPANT_ID

IDS = Table(
    "cohorts.ids",
    "One row is a file of a cohort, and how its ids met those of the other files.",
    (
        COHORT,
        RELEASE,
        _PART,
        Column("file", pl.String, "The file's path."),
        Column("rows", pl.Int64, "Rows of the file that were read.", low=0),
        Column("matched", pl.Int64, "Ids of the file that are in the cohort.", low=0),
        Column("unmatched", pl.Int64, "Ids of the file that are not.", low=0),
        Column("absent", pl.Int64, "Samples of the cohort that the file has no row for.", low=0),
        Column("duplicates", pl.Int64, "Rows left out because they repeat an id.", low=0),
        Column("without_id", pl.Int64, "Rows left out because they have no id.", low=0),
    ),
    key=("cohort", "release", "part"),
)
ID_PROBLEMS = Table(
    "cohorts.id_problems",
    "One row is an id that a file repeats, or that matches nobody in the cohort.",
    (
        COHORT,
        RELEASE,
        _PART,
        PARTICIPANT_ID,
        Column("problem", pl.String, "What is wrong.", allowed=("unmatched", "duplicate")),
    ),
    is_person_level=True,
)
SAMPLES = Table(
    "cohorts.samples",
    "One row is a sample in a release of a user's cohort.",
    (
        *_SAMPLE,
        PERSON_ID,
        VISIT,
        Column("visit_years", pl.Float64, "Years since the person's first visit.", nullable=True),
        Column(
            "follow_up_years",
            pl.Float64,
            "When the sample is censored for a disease that cohorts.outcomes has no row for.",
            nullable=True,
        ),
    ),
    key=("cohort", "release", "participant_id"),
    is_person_level=True,
)
LABELS = Table(
    "cohorts.labels",
    "One row is a sample's value of a label.",
    (
        *_SAMPLE,
        Column("label", pl.String, "The label's name."),
        Column("value", pl.String, "Its value, as text."),
    ),
    is_person_level=True,
)
OUTCOMES = Table(
    "cohorts.outcomes",
    "One row is a sample's follow-up for a disease.",
    (
        *_SAMPLE,
        DISEASE,
        Column(
            "time_years",
            pl.Float64,
            "Years from the sample to the event or censoring. Null if not followed.",
            nullable=True,
            low=0,
        ),
        Column("is_event", pl.Boolean, "Whether the disease began during follow-up."),
        Column("is_prevalent", pl.Boolean, "Whether it had begun before the sample."),
    ),
    is_person_level=True,
)


def measured(cohort: str, modality: str) -> Table:
    """The table of one modality's values."""
    return Table(
        f"measured.{cohort}__{modality}",
        f"One row is a sample of cohort {cohort}, with its modality {modality}.",
        (RELEASE, PARTICIPANT_ID),
        other_columns="A measurement, after any renaming and conversion.",
        is_person_level=True,
    )
