"""The public-use linked mortality files, and the outcomes that they yield."""

from pathlib import Path

import polars as pl

from biobank_assets.cohort.info import OutcomeFacts
from biobank_assets.errors import BiobankError
from biobank_assets.sources.content import open_content
from biobank_assets.sources.nhanes.tables import CAUSES, COARSE_CAUSE, LINKAGE

ALL_CAUSE = "all_cause"

_DIED_OF = {
    ALL_CAUSE: "any cause",
    "chronic_lower_respiratory": "chronic lower respiratory disease",
    "cerebrovascular": "cerebrovascular disease",
    "alzheimers": "Alzheimer's disease",
    "influenza_pneumonia": "influenza or pneumonia",
    "other": "other causes",
}
_HISTORY = {
    "heart_disease": ("has_heart_failure", "has_coronary_heart_disease", "has_had_heart_attack"),
    "cancer": ("has_cancer",),
    "cerebrovascular": ("has_had_stroke",),
    "diabetes": ("has_diagnosed_diabetes",),
}
FACTS = {
    cause: OutcomeFacts(
        label=f"Death from {_DIED_OF.get(cause, cause.replace('_', ' '))}",
        is_death=True,
        history=_HISTORY.get(cause, ()),
    )
    for cause in (ALL_CAUSE, *CAUSES.values())
}
"""Every outcome is a death, so nobody is a prevalent case."""

_ALWAYS_CODED = (CAUSES[1], CAUSES[2])
_LINE = r"^[ \d]{6}.{8}[123][01. ][\d. ]{3}[01. ]{2}.{21}[\d. ]{3}[\d. ]{0,2}[\d.]\s*$"


def read_mortality(path: Path) -> pl.DataFrame:
    """One row for each participant of a release, with the columns of `LINKAGE`."""
    with open_content(path) as stream:
        text = stream.read().decode("latin-1")
    lines = pl.Series("line", text.rstrip().splitlines() or [""])
    fields = lines.to_frame().select(
        participant_id=_field(1, 6),
        is_eligible=_field(15, 15) == 1,
        is_dead=_field(16, 16) == 1,
        cause=_field(17, 19),
        has_diabetes_on_certificate=_field(20, 20) == 1,
        has_hypertension_on_certificate=_field(21, 21) == 1,
        follow_up_from_interview_years=_field(43, 45) / 12,
        follow_up_years=_field(46, 48) / 12,
    )
    is_followed = fields["is_dead"].is_not_null() & fields["follow_up_from_interview_years"].ge(0)
    is_sound = (
        lines.str.contains(_LINE)
        & (is_followed | ~fields["is_eligible"])
        & fields["cause"].is_in(list(CAUSES)).fill_null(True)
        & fields["participant_id"].is_first_distinct()
    ).fill_null(False)
    if not is_sound.all():
        raise BiobankError(
            f"Line {is_sound.arg_min() + 1} of {path.name} is cut off, or is not in the layout of "  # type: ignore[operator]
            "the linked mortality files. Replace the file with a whole copy."
        )
    names = dict(CAUSES)
    if not fields["cause"].is_between(3, 9).any():
        names[10] = COARSE_CAUSE
    cause = pl.col("cause").replace_strict(names, return_dtype=pl.String)
    return fields.with_columns(cause).select(c.name for c in LINKAGE).sort("participant_id")


def link(people: pl.DataFrame, linkage: pl.DataFrame, release: str) -> pl.DataFrame:
    """A release's people with their linkage. CDC gives a line to each, so a lack is damage."""
    linked = people.join(linkage, "participant_id", "left", maintain_order="left")
    if absent := linked["is_eligible"].null_count():
        raise BiobankError(
            f"The mortality file of {release} lacks {absent:,} of its {people.height:,} "
            "participants. Replace it with a whole copy."
        )
    return linked


def outcomes(linked: pl.DataFrame, key: str) -> pl.DataFrame:
    """Death from any cause and from each one that the release codes, timed from the examination."""
    is_coarse = (linked["cause"] == COARSE_CAUSE).any()
    causes = _ALWAYS_CODED if is_coarse else CAUSES.values()
    events = {ALL_CAUSE: pl.col("is_dead")} | {c: pl.col("cause").eq_missing(c) for c in causes}
    followed = linked.filter("is_eligible", pl.col("follow_up_years").is_not_null())
    return pl.concat(
        followed.select(
            key,
            disease=pl.lit(disease),
            time_years="follow_up_years",
            is_event=is_event,
            is_prevalent=False,
        )
        for disease, is_event in events.items()
    )


def _field(first: int, last: int) -> pl.Expr:
    """The number in these columns of a line. A dot or blanks are null."""
    text = pl.col("line").str.slice(first - 1, last - first + 1)
    return text.str.strip_chars().cast(pl.Int64, strict=False)
