"""The day on which each participant's records end, which depends on their nation."""

import datetime
from functools import partial

import polars as pl

from biobank_assets.cohort.cohort import ROW
from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.roster import Roster
from biobank_assets.sources.ukb import answers, fields
from biobank_assets.sources.ukb.participants import Participants
from biobank_assets.sources.ukb.settings import Nations

_LAST_DAYS = datetime.timedelta(days=90)
_FEWEST_EXPECTED = 20


def last_days(
    until: datetime.date | Nations,
    participants: Participants,
    roster: Roster,
    admitted: pl.DataFrame,
) -> pl.Series:
    """Each sample's censoring date, by its first centre. `admitted` has the hospital records."""
    nations = pl.repeat("england", len(roster), eager=True)
    for slot in participants.slots(fields.CENTRE, 0)[:1]:
        centres = participants.column(slot, partial(answers.category, fields.CENTRE, []))
        nations = centres.replace_strict(fields.nations(), default="england")
    if isinstance(until, Nations):
        return nations.replace_strict(dict(until), return_dtype=pl.Date)
    _refuse_early_end(until, admitted.with_columns(nation=nations.gather(admitted[ROW])))
    return pl.repeat(until, len(roster), eager=True)


def _refuse_early_end(until: datetime.date, admitted: pl.DataFrame) -> None:
    """One date will not do if a nation's records dry up while England's go on."""
    stays = admitted.filter(pl.col("date") <= until).unique([ROW, "date"])
    counts = stays.group_by("nation").agg(
        pl.len(), late=(pl.col("date") > until - _LAST_DAYS).sum()
    )
    by_nation = {nation: (count, late) for nation, count, late in counts.rows()}
    english, english_late = by_nation.pop("england", (1, 0))
    for nation, (count, late) in sorted(by_nation.items()):
        if (expected := count * english_late / english) >= _FEWEST_EXPECTED and late < expected / 4:
            raise BiobankError(
                f"The hospital records of {nation.title()} end before {until}, and England's do "
                "not. Set `follow_up_until: {england: DATE, scotland: DATE, wales: DATE}`."
            )
