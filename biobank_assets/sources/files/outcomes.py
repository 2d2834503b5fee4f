"""Outcomes from times, dates, ages or diagnosis records."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from biobank_assets.cohort.cohort import FOLLOW_UP, OUTCOMES, ROW
from biobank_assets.errors import BiobankError, did_you_mean, some
from biobank_assets.sources.files import follow_up
from biobank_assets.sources.files.cells import MISSING_NUMBER, YES_NO, as_text, comparable
from biobank_assets.sources.files.dates import read_dates
from biobank_assets.sources.files.diagnoses import check_icd_10, read_codes, roll_up
from biobank_assets.sources.files.file_settings import Outcome, Timed
from biobank_assets.sources.files.follow_up import Followed
from biobank_assets.sources.files.parts import Part
from biobank_assets.sources.files.roster import Joined, Roster
from biobank_assets.sources.files.settings import FilesCohort
from biobank_assets.sources.files.visits import PER_YEAR, years_between

_EVENT_WORDS = {
    **YES_NO,
    **dict.fromkeys(["event", "dead", "died", "deceased", "1:deceased", "expired"], True),
    **dict.fromkeys(["censored", "alive", "living", "0:living"], False),
}
_DEATH_NAMES = ("death", "all_cause")
_FEW_PEOPLE = 3
_LONGEST_LIFE_YEARS = 125


@dataclass(frozen=True)
class Clock:
    """Turns a file's times, dates and ages into years since each sample."""

    roster: Roster
    ages: pl.Series | None

    def years(self, joined: Joined, settings: Timed) -> pl.Series:
        cells, samples = joined.rows[settings.when], self.roster.samples
        if settings.date:
            start = pl.lit(samples["date"].gather(joined.row))
            return pl.select(years_between(start, pl.lit(read_dates(cells)))).to_series()
        values = cells.numbers().cast(pl.Float64)
        if settings.unit:
            years = values / PER_YEAR[settings.unit]
            cells.refuse(
                years > _LONGEST_LIFE_YEARS,
                f"{settings.unit} is longer than any life. Correct `unit`, or list it under "
                "`missing`.",
            )
            is_from_first = joined.part.is_per_person
            return years - since_first_visit(samples).gather(joined.row) if is_from_first else years
        if self.ages is None or not self.ages.dtype.is_numeric():
            raise BiobankError(f"{joined.part.name} needs the age at each sample. Set `roles`.")
        return values - self.ages.gather(joined.row)


def since_first_visit(samples: pl.DataFrame) -> pl.Series:
    """Null for a later visit whose time is not known."""
    return samples.select(pl.when(visit=0).then(0.0).otherwise("visit_years")).to_series()


def expect_timed(part: Part, settings: Timed) -> Part:
    """Plans the reading of an outcome or of the end of follow-up."""
    if isinstance(settings, Outcome) and settings.lists_only_events:
        part.repeats_by = None
    elif isinstance(settings, Outcome) and settings.disease:
        part.repeats_by = (settings.disease,)
    others = [column for column in settings.named_columns if column != settings.when]
    return part.expect([*others, settings.date] if settings.date else others, [settings.when])


def read_outcomes(
    settings: FilesCohort, parts: Mapping[str, Part], end_part: Part | None, clock: Clock
) -> Followed:
    """Every outcome. Those that list only events are censored at the end of follow-up."""
    timed, events = [OUTCOMES.to_frame()], [OUTCOMES.to_frame()]
    timed_names: list[str] = []
    event_names: list[str] = []
    ends = _ends(settings, end_part, clock)
    for name, part in parts.items():
        outcome, joined = settings.outcomes[name], clock.roster.join(part)
        records = _records(name, outcome, joined, clock, settings)
        found = list(records["disease"].unique()) if outcome.disease or outcome.code else [name]
        if outcome.lists_only_events:
            events.append(follow_up.first_events(records))
            event_names += outcome.codes or found
        else:
            timed.append(_complete(records, joined, ends))
            timed_names += found
    death = _death(settings, timed_names + event_names)
    outcomes = pl.concat(timed)
    if len(events) == 1:
        return Followed(outcomes.sort("disease", ROW), FOLLOW_UP.to_frame(), death)
    if ends is None and death not in timed_names:
        raise BiobankError(
            "An outcome with no `event` lists only events, so the cohort needs `follow_up` or "
            "`follow_up_until` to say how long everyone else was followed."
        )
    if ends is None:
        deaths = outcomes.filter(disease=death)
        ends = clock.roster.spread(deaths[ROW], deaths["time_years"])
    ends = follow_up.ended_by_death(ends, outcomes, death)
    kept, ends = follow_up.censor(pl.concat(events), event_names, ends, death, clock.roster.notice)
    gaps = follow_up.not_followed(clock.roster.samples[ROW], timed_names)
    gaps = gaps.join(outcomes, [ROW, "disease"], "anti")
    return Followed.of(pl.concat([outcomes, gaps, kept]), ends, death)


def _records(
    name: str, settings: Outcome, joined: Joined, clock: Clock, cohort: FilesCohort
) -> pl.DataFrame:
    """A file's rows with `ROW`, `disease`, `time_years`, `is_event` and `is_prevalent`."""
    rows, years = joined.rows, clock.years(joined, settings)
    is_event = _is_event(settings, joined)
    is_first = clock.roster.samples["visit"].gather(joined.row) == 0
    if settings.time:
        rows[settings.time].refuse(
            (years < 0) & ~is_event & is_first,
            "is negative, and no event. List it under `missing`, or correct it.",
        )
        _check_time_zero(joined, settings, years.set(~is_event.fill_null(False), None), clock)
    # A diagnosis at a visit was known at it, unless the file counts its own times from there.
    is_on_the_day = (years == 0) & ~(is_first & bool(settings.time))
    is_death = name == cohort.death or name in _DEATH_NAMES
    is_prevalent = (is_event & ((years < 0) | (is_on_the_day & (not is_death)))).fill_null(False)
    if settings.prevalent:
        is_prevalent |= rows[settings.prevalent].flags("Correct it.").fill_null(False)
    records = pl.DataFrame(
        {ROW: joined.row, "time_years": years, "is_event": is_event, "is_prevalent": is_prevalent}
    )
    if settings.code:
        codes = read_codes(rows[settings.code])
        if settings.codes is None:
            check_icd_10(
                rows[settings.code], codes, "Leave such rows out by `keep`, or give `codes`."
            )
        return roll_up(
            records.with_columns(code=codes).explode("code").drop_nulls("code"), settings.codes
        )
    if settings.disease:
        diseases = as_text(rows[settings.disease].values).replace("", None)
        rows[settings.disease].refuse(diseases.is_null() & years.is_not_null(), "names no disease.")
        return records.with_columns(disease=diseases).drop_nulls("disease")
    if settings.lists_only_events:
        records = records.filter(
            rows[settings.when].text(MISSING_NUMBER).is_not_null() | is_prevalent
        )
    return records.with_columns(disease=pl.lit(name))


def _is_event(settings: Outcome, joined: Joined) -> pl.Series:
    if settings.censored_at:
        return joined.rows[settings.when].numbers() < settings.censored_at
    if settings.event is None:
        return joined.row.is_not_null()
    cells = joined.rows[settings.event]
    if settings.event_is is None:
        return cells.flags("Say which values mean an event with `event_is`.", _EVENT_WORDS)
    text = cells.text()
    is_event = comparable(text).is_in(comparable(pl.Series(settings.event_is)).implode())
    if not is_event.any() and not joined.part.folder.has_releases:
        advice = did_you_mean(settings.event_is[0], text.drop_nulls().unique().sort())
        raise BiobankError(f"No row of {joined.part.file.name} has a value of `event_is`. {advice}")
    others = text.filter(~is_event)
    if comparable(others).n_unique() > 1:
        joined.part.folder.notice(
            f"{joined.part.name}: {some(others.unique().sort())} all count as no event. List any "
            "that mean an unknown outcome under `missing`."
        )
    return is_event


def _check_time_zero(joined: Joined, settings: Outcome, years: pl.Series, clock: Clock) -> None:
    """The same time to an event at every visit cannot be a time since each visit."""
    samples = clock.roster.samples
    if joined.part.is_per_person or settings.per or settings.disease or not samples["visit"].max():
        return
    cases = samples[joined.row].with_columns(years=years).drop_nulls("years")
    people = cases.group_by("person_id").agg(pl.col("visit", "years").n_unique())
    returned = people.filter(pl.col("visit") > 1)
    if returned.height >= _FEW_PEOPLE and (returned["years"] == 1).all():
        raise BiobankError(
            f"{joined.part.file.name}, column {settings.time!r} is the same at each of a person's "
            "visits. Set `per: person` if it runs from the first visit, or else `per: sample`."
        )


def _complete(records: pl.DataFrame, joined: Joined, ends: pl.Series | None) -> pl.DataFrame:
    """A row with no event and no time is censored at the end of follow-up, if that is known."""
    time = pl.col("time_years")
    if ends is not None:
        at_end = pl.when(~pl.col("is_event")).then(pl.lit(ends).gather(pl.col(ROW)))
        records = records.with_columns(time.fill_null(at_end))
    outcomes = follow_up.as_outcomes(records)
    if count := outcomes.filter(time.is_null() & ~pl.col("is_prevalent")).height:
        joined.part.folder.notice(
            f"{joined.part.name}: {count:,} rows lack a time or an event, and are not followed."
        )
    return outcomes


def _ends(settings: FilesCohort, part: Part | None, clock: Clock) -> pl.Series | None:
    """The years from each sample to the end of follow-up, death apart."""
    limits = []
    if part and settings.follow_up:
        joined = clock.roster.join(part)
        limits.append(clock.roster.spread(joined.row, clock.years(joined, settings.follow_up)))
    if settings.follow_up_until:
        until = years_between(pl.col("date"), pl.lit(settings.follow_up_until))
        limits.append(clock.roster.samples.select(until).to_series())
    return pl.select(pl.min_horizontal(limits)).to_series() if limits else None


def _death(settings: FilesCohort, diseases: list[str]) -> str | None:
    if twice := [disease for disease, count in Counter(diseases).items() if count > 1]:
        raise BiobankError(f"Two outcomes give the disease {twice[0]!r}. Keep it in one of them.")
    if settings.death and settings.death not in diseases:
        advice = did_you_mean(settings.death, diseases)
        raise BiobankError(f"`death` names {settings.death!r}, which no outcome gives. {advice}")
    return settings.death or next((name for name in _DEATH_NAMES if name in diseases), None)
