"""Outcomes from times, dates, ages or diagnosis records."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce

import polars as pl

from biobank_assets.cohort.cohort import FOLLOW_UP, OUTCOMES, ROW
from biobank_assets.cohort.info import OutcomeFacts
from biobank_assets.errors import BiobankError, did_you_mean, some
from biobank_assets.sources.files.cells import MISSING_NUMBER, YES_NO, as_text, comparable
from biobank_assets.sources.files.dates import NEVER, read_dates
from biobank_assets.sources.files.file_settings import Outcome, Timed
from biobank_assets.sources.files.outcomes import diagnoses, follow_up
from biobank_assets.sources.files.outcomes.code_lists import Diseases, read_diseases
from biobank_assets.sources.files.outcomes.deaths import check_no_unnamed_death, find_death
from biobank_assets.sources.files.outcomes.follow_up import CohortOutcomes
from biobank_assets.sources.files.parts import Part
from biobank_assets.sources.files.roster import Joined, Roster
from biobank_assets.sources.files.settings import FilesCohort
from biobank_assets.sources.files.visits import PER_YEAR, years_between

EVENT_WORDS = {
    **YES_NO,
    **dict.fromkeys(["event", "dead", "died", "deceased", "1:deceased", "expired"], True),
    **dict.fromkeys(["censored", "alive", "living", "0:living"], False),
}
_MOST_CANDIDATES = 50
_FEW_PEOPLE = 3
_LONGEST_LIFE_YEARS = 125


@dataclass(frozen=True)
class Clock:
    """Turns a file's times, dates and ages into years since each sample."""

    roster: Roster
    ages: pl.Series | None
    has_last_day: bool

    def years(self, joined: Joined, settings: Timed) -> pl.Series:
        """Infinite for a date that stands for "not yet"."""
        cells, samples = joined.rows[settings.when], self.roster.samples
        if settings.date:
            start = pl.lit(samples["date"].gather(joined.row))
            end = pl.lit(read_dates(cells, may_be_never=self.has_last_day))
            span = pl.when(end >= NEVER).then(float("inf")).otherwise(years_between(start, end))
            return pl.select(span).to_series()
        if cells.values.dtype == pl.Duration and settings.unit:
            values = (
                cells.values.dt.total_seconds() / 3600 / PER_YEAR["hours"] * PER_YEAR[settings.unit]
            )
        else:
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
        cells.refuse(values > _LONGEST_LIFE_YEARS, "is no age. List it under `missing`.")
        return values - self.ages.gather(joined.row)


def since_first_visit(samples: pl.DataFrame) -> pl.Series:
    """Null for a later visit whose time is not known."""
    return samples.select(pl.when(visit=0).then(0.0).otherwise("visit_years")).to_series()


def expect_timed(part: Part, settings: Timed) -> Part:
    """Plans the reading of an outcome or of the end of follow-up."""
    others = [column for column in settings.named_columns if column != settings.when]
    if isinstance(settings, Outcome) and settings.lists_only_events:
        part.repeats_by = None
    elif isinstance(settings, Outcome) and settings.disease:
        part.repeats_by = (settings.disease,)
    if isinstance(settings, Outcome) and settings.code:
        others += filter(None, [diagnoses.coding_column(part.file)])
    return part.expect([*others, settings.date] if settings.date else others, [settings.when])


def read_outcomes(
    settings: FilesCohort, parts: Mapping[str, Part], end_part: Part | None, clock: Clock
) -> CohortOutcomes:
    """Every outcome. Those that list only events are censored at the end of follow-up."""
    joins = {name: clock.roster.join(part) for name, part in parts.items()}
    lists = {n: read_diseases(parts[n].folder, o.codes) for n, o in settings.outcomes.items()}
    records = {n: _records(n, o, joins[n], clock, lists[n]) for n, o in settings.outcomes.items()}
    given: dict[str, Outcome] = {}
    for name, outcome in settings.outcomes.items():
        found = (
            records[name]["disease"].unique().sort() if outcome.disease or outcome.code else [name]
        )
        for disease in outcome.codes if isinstance(outcome.codes, dict) else found:
            if given.setdefault(disease, outcome) is not outcome:
                raise BiobankError(f"Two outcomes give the disease {disease!r}. Keep one of them.")
    death = find_death(settings, given)
    deaths = [name for name, outcome in given.items() if name == death or outcome.is_death]
    ends = _ends(settings, end_part, clock)
    timed, events = [OUTCOMES.to_frame()], [OUTCOMES.to_frame()]
    for name, outcome in settings.outcomes.items():
        # A diagnosis at a visit was known at it, but nobody gave a sample after dying.
        was_known = pl.col("is_on_the_day") & ~pl.col("disease").is_in(deaths)
        rows = records[name].with_columns(pl.col("is_prevalent") | was_known)
        if outcome.lists_only_events:
            events.append(follow_up.first_events(rows))
        else:
            timed.append(_complete(rows, joins[name], ends))
    listed = pl.concat(events) if len(events) > 1 else None
    if not deaths and settings.death is None and ends is not None:
        single = [n for n, o in given.items() if not (o.code or o.is_death is False)]
        check_no_unnamed_death(pl.concat([*timed, *events]), ends, single[:_MOST_CANDIDATES])
    followed = _followed(pl.concat(timed), listed, given, ends, deaths, clock.roster)
    return _described(replace(followed, death=death), given, lists.values())


def _followed(
    timed: pl.DataFrame,
    events: pl.DataFrame | None,
    given: Mapping[str, Outcome],
    ends: pl.Series | None,
    deaths: list[str],
    roster: Roster,
) -> CohortOutcomes:
    """Censors every outcome at death, and those that list only events at the end of follow-up."""
    unknown = pl.Series(dtype=pl.Float64).clear(len(roster))
    everything = timed if events is None else pl.concat([timed, events])
    died = pl.lit(follow_up.ended_by_death(unknown, everything, deaths)).gather(pl.col(ROW))
    time = pl.col("time_years")
    outlives = ~pl.col("is_event") & (time > died)
    timed = timed.with_columns(time_years=pl.when(outlives).then(died).otherwise(time))
    if events is None:
        return CohortOutcomes(timed.sort("disease", ROW), FOLLOW_UP.to_frame(), None)
    timed_names = [name for name, outcome in given.items() if not outcome.lists_only_events]
    if ends is None and not set(deaths) & set(timed_names):
        raise BiobankError(
            "An outcome with no `event` lists only events, so the cohort needs `follow_up` or "
            "`follow_up_until` to say how long everyone else was followed."
        )
    if ends is None:
        last = timed.filter(pl.col("disease").is_in(deaths)).group_by(ROW).agg(time.min())
        ends = roster.spread(last[ROW], last["time_years"])
    ends = follow_up.ended_by_death(ends, timed, deaths)
    names = [name for name, outcome in given.items() if outcome.lists_only_events]
    kept, ends = follow_up.censor(events, names, ends, deaths, roster.notice)
    gaps = follow_up.not_followed(roster.samples[ROW], timed_names)
    gaps = gaps.join(timed, [ROW, "disease"], "anti")
    return CohortOutcomes.of(pl.concat([timed, gaps, kept]), ends, None)


def with_code_lists(followed: CohortOutcomes, diseases: Diseases | None) -> CohortOutcomes:
    """Adds the labels and sexes that the code lists give their diseases."""
    if diseases is None:
        return followed
    present = set(followed.outcomes["disease"].unique())
    facts = {d: OutcomeFacts(label=text) for d, text in diseases.labels.items() if d in present}
    return replace(
        followed,
        facts=followed.facts | facts,
        sexes=followed.sexes | diseases.sexes,
        coded_sexes=followed.coded_sexes | diagnoses.coded_sexes(diseases),
    )


def _described(
    followed: CohortOutcomes, given: Mapping[str, Outcome], lists: Iterable[Diseases | None]
) -> CohortOutcomes:
    followed = reduce(with_code_lists, lists, followed)
    for name, outcome in given.items():
        is_death = bool(name == followed.death or outcome.is_death)
        if is_death or outcome.label or outcome.history:
            usual = "Death from any cause" if name == followed.death else name
            label = outcome.label if not (outcome.disease or outcome.code) else None
            facts = OutcomeFacts(label=label or usual, is_death=is_death, history=outcome.history)
            followed.facts[name] = facts
        sexes = outcome.sex if isinstance(outcome.sex, dict) else {name: outcome.sex}
        if unknown := sorted(sexes.keys() - given.keys()):
            advice = did_you_mean(unknown[0], given)
            raise BiobankError(f"`sex` names {unknown[0]!r}, which no outcome gives. {advice}")
        followed.sexes.update({disease: sex for disease, sex in sexes.items() if sex})
        if outcome.where:
            followed.conditions[name] = outcome.where
    return followed


def _records(
    name: str, settings: Outcome, joined: Joined, clock: Clock, diseases: Diseases | None
) -> pl.DataFrame:
    """A file's rows with `ROW`, `disease`, `time_years` and what kind of record each is."""
    rows, years = joined.rows, clock.years(joined, settings)
    is_event = _is_event(settings, joined)
    is_first = clock.roster.samples["visit"].gather(joined.row) == 0
    if settings.time:
        rows[settings.time].refuse(
            (years < 0) & ~is_event & is_first,
            "is negative, and no event. List it under `missing`, or correct it.",
        )
        _check_time_zero(joined, settings, years.set(~is_event.fill_null(False), None), clock)
    is_prevalent = (is_event & (years < 0)).fill_null(False)
    if settings.prevalent:
        is_prevalent |= rows[settings.prevalent].flags("Correct it.").fill_null(False)
    # A file that counts its own times from the first visit has an event at a `time` of 0.
    is_on_the_day = is_event & (years == 0) & ~(is_first & bool(settings.time))
    records = pl.DataFrame({ROW: joined.row, "time_years": years}).with_columns(
        is_event=is_event,
        is_prevalent=is_prevalent,
        is_on_the_day=is_on_the_day.fill_null(False),
        is_related=False,
    )
    is_real = ~years.is_infinite().fill_null(False)
    if not settings.lists_only_events:
        records = records.with_columns(time_years=pl.when(is_real).then("time_years"))
        is_real |= True
    if settings.code:
        return _coded(records.with_columns(is_real=is_real), joined, settings.code, diseases)
    if settings.disease:
        names = as_text(rows[settings.disease].values).replace("", None)
        rows[settings.disease].refuse(names.is_null() & years.is_not_null(), "names no disease.")
        return records.with_columns(disease=names).filter(is_real).drop_nulls("disease")
    if settings.lists_only_events:
        cells = rows[settings.when]
        when = read_dates(cells, may_be_never=True) if settings.date else cells.text(MISSING_NUMBER)
        records = records.filter((when.is_not_null() & is_real) | is_prevalent)
    return records.with_columns(disease=pl.lit(name))


def _coded(
    records: pl.DataFrame, joined: Joined, column: str, diseases: Diseases | None
) -> pl.DataFrame:
    cells, declared = joined.rows[column], diagnoses.coding_column(joined.part.file)
    codes = diagnoses.read_codes(cells)
    is_icd_9 = diagnoses.read_revisions(cells, joined.rows[declared] if declared else None)
    if diseases is None:
        remedy = "Leave such rows out by `keep`, or give `codes`."
        diagnoses.check_icd_10(cells, codes, remedy)
        cells.refuse(is_icd_9, f"is in ICD-9, not ICD-10. {remedy}")
    records = records.with_columns(code=codes, is_icd_9=is_icd_9).filter("is_real")
    records = records.drop("is_real", "is_related").explode("code").drop_nulls("code")
    return diagnoses.roll_up(records, diseases, joined.part.file.name)


def _is_event(settings: Outcome, joined: Joined) -> pl.Series:
    if settings.censored_at:
        return joined.rows[settings.when].numbers() < settings.censored_at
    if settings.event is None:
        return joined.row.is_not_null()
    cells = joined.rows[settings.event]
    if settings.event_is is None:
        return cells.flags("Say which values mean an event with `event_is`.", EVENT_WORDS)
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
