"""Tables about the cohorts that are read from users' files."""

from biobank_assets.tables import Table, count, declare, figure, flag, tally, text
from biobank_assets.tables.common import COHORT, DISEASE, PARTICIPANT_ID, PERSON_ID, RELEASE, VISIT

_PART = text("part", "The setting that names the file, such as `modalities.nmr`.")
_SAMPLE = COHORT, RELEASE, PARTICIPANT_ID

IDS = declare(
    "cohorts.ids",
    "One row is a file of a cohort, and how its ids met those of the other files.",
    COHORT,
    RELEASE,
    _PART,
    text("file", "The file's path."),
    tally("rows", "Rows of the file that were read."),
    count("matched", "Ids of the file that are in the cohort."),
    count("unmatched", "Ids of the file that are not."),
    count("absent", "Samples of the cohort that the file has no row for."),
    count("duplicates", "Rows left out because they repeat an id."),
    count("without_id", "Rows left out because they have no id."),
    key=("cohort", "release", "part"),
)
ID_PROBLEMS = declare(
    "cohorts.id_problems",
    "One row is an id that a file repeats, or that matches nobody in the cohort.",
    COHORT,
    RELEASE,
    _PART,
    PARTICIPANT_ID,
    text("problem", "What is wrong.", allowed=("unmatched", "duplicate")),
    is_person_level=True,
)
SAMPLES = declare(
    "cohorts.samples",
    "One row is a sample in a release of a user's cohort.",
    *_SAMPLE,
    PERSON_ID,
    VISIT,
    figure("visit_years", "Years since the person's first visit."),
    figure(
        "follow_up_years",
        "When the sample is censored for a disease that cohorts.outcomes has no row for.",
    ),
    key=("cohort", "release", "participant_id"),
    is_person_level=True,
)
LABELS = declare(
    "cohorts.labels",
    "One row is a sample's value of a label.",
    *_SAMPLE,
    text("label", "The label's name."),
    text("value", "Its value, as text."),
    is_person_level=True,
)
OUTCOMES = declare(
    "cohorts.outcomes",
    "One row is a sample's follow-up for a disease.",
    *_SAMPLE,
    DISEASE,
    figure(
        "time_years",
        "Years from the sample to the event or censoring. Null if not followed.",
        low=0,
    ),
    flag("is_event", "Whether the disease began during follow-up."),
    flag("is_prevalent", "Whether it had begun before the sample."),
    is_person_level=True,
)


def measured(cohort: str, modality: str) -> Table:
    """The table of one modality's values."""
    return declare(
        f"measured.{cohort}__{modality}",
        f"One row is a sample of cohort {cohort}, with its modality {modality}.",
        RELEASE,
        PARTICIPANT_ID,
        other_columns="A measurement, after any renaming and conversion.",
        is_person_level=True,
    )
