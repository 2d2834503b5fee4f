"""The landmark samples of a study, and the time from each to its first event."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import DAYS_PER_YEAR
from biobank_assets.cohort.counts import Libraries
from biobank_assets.cohort.guard import model_inputs, refuse_outcome_names
from biobank_assets.cohort.history import histories
from biobank_assets.cohort.info import OutcomeFacts
from biobank_assets.cohort.population import (
    covariate_names,
    known_outcomes,
    outcome_names,
    population,
)
from biobank_assets.cohort.terms import Terms
from biobank_assets.errors import BiobankError, some
from biobank_assets.settings.study import Endpoints, Study
from biobank_assets.stats.preprocess import has_enough_inputs
from biobank_assets.storable import Storable
from biobank_assets.studies.card import Input, describe_inputs
from biobank_assets.studies.risk.event_times import CENSORED, COMPETING, EVENT, EventTimes
from biobank_assets.studies.risk.history import PERSON, History, history_of
from biobank_assets.studies.risk.settings import MIN_EVENTS, RiskStudy
from biobank_assets.studies.samples import Selection, sampling
from biobank_assets.survival.endpoints import follow_up

_SAME_DAY_YEARS = 1.5 / DAYS_PER_YEAR


class RiskSchema(Storable):
    """What a model must know about the cohort that its samples came from."""

    inputs: tuple[Input, ...]
    required: tuple[str, ...]
    """The inputs other than covariates. A sample must have half of them."""
    history: History | None
    competing: tuple[str, ...]
    is_enriched: bool
    """Cases were oversampled, and no weight undoes it."""
    libraries: Libraries = ()
    weight: str | None = None
    sex: str | None = None
    """The input that holds it."""
    facts: dict[str, OutcomeFacts] = {}
    """Of the outcomes that the cohort knows more of than a name."""
    without_history: tuple[str, ...] = ()
    """The outcomes from which those with a history of the disease were excluded."""


@dataclass(frozen=True)
class RiskData:
    """All that a study takes from its cohort."""

    rows: pl.DataFrame
    """`sample_id`, `person_id`, `release`, `visit`, `visit_years`, `weight` and `cluster`, with
    each person's in order."""
    inputs: pl.DataFrame
    event_times: pl.DataFrame
    """`disease`, `position`, `years` and `cause`, with no position for a sample not at risk."""
    layout: RiskSchema
    baseline: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The covariates and the baseline's columns, if the study has a baseline."""
    published: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The published risks, under the names that the study gives."""


@dataclass(frozen=True)
class AtRiskSamples:
    """The samples at risk of one outcome."""

    rows: pl.DataFrame
    times: EventTimes
    inputs: pl.DataFrame
    histories: tuple[pl.DataFrame, ...]
    """With repeated visits: the inputs with their history, and with it reversed."""
    has_population: bool = True
    only_sex: str | None = None
    """For an outcome that only one sex is at risk of."""
    baseline: pl.DataFrame = field(default_factory=pl.DataFrame)
    published: pl.DataFrame = field(default_factory=pl.DataFrame)

    @classmethod
    def of(cls, extract: RiskData, disease: str) -> "AtRiskSamples":
        own = extract.event_times.filter(disease=disease).drop_nulls("position")
        rows, inputs, history = extract.rows, extract.inputs, extract.layout.history
        extended = []
        if history:
            timed = inputs.with_columns(rows[PERSON], rows[history.clock])
            names = [*inputs.columns, *history.sources]
            both = (history.extend(timed, reverse=reverse) for reverse in (False, True))
            extended = [frame[names] for frame in both]
        at = own["position"]
        rows, inputs, layout = rows[at], inputs[at], extract.layout
        person, cluster = (
            rows[unit].rank("dense").to_numpy().astype(np.int64) - 1 for unit in (PERSON, "cluster")
        )
        years, cause = own["years"].to_numpy(), own["cause"].to_numpy()
        sexes = (
            inputs[layout.sex].cast(pl.String).drop_nulls().unique().to_list() if layout.sex else []
        )
        is_restricted = disease in layout.facts and layout.facts[disease].at_risk is not None
        return cls(
            rows,
            EventTimes(years, cause, person, rows["weight"].to_numpy(), cluster),
            inputs,
            tuple(frame[at] for frame in extended),
            has_population=not layout.is_enriched,
            only_sex=sexes[0] if is_restricted and len(sexes) == 1 else None,
            baseline=_rows(extract.baseline, at),
            published=_rows(extract.published, at),
        )

    def __getitem__(self, at: np.ndarray) -> "AtRiskSamples":
        extended = tuple(frame[at] for frame in self.histories)
        return replace(
            self,
            rows=self.rows[at],
            times=self.times[at],
            inputs=self.inputs[at],
            histories=extended,
            baseline=_rows(self.baseline, at),
            published=_rows(self.published, at),
        )


def _rows(frame: pl.DataFrame, at: np.ndarray | pl.Series) -> pl.DataFrame:
    return frame[at] if frame.width else frame


def extract(
    cohort: Cohort, study: RiskStudy, notice: Callable[[str], None] = lambda text: None
) -> RiskData:
    diseases = outcome_names(cohort, study)
    if not diseases:
        raise BiobankError(f"Cohort {cohort.name!r} has no outcomes to predict. Add `outcomes`.")
    death = (cohort.info.all_cause_death,) if cohort.info.all_cause_death else ()
    competing = known_outcomes(cohort, death if study.competing is None else study.competing)

    followed = population(cohort, study.where, study.releases, followed=True)
    followed = followed.filter(sampling(followed)[1]["weight"] > 0)
    followed = _with_scores(followed, study, [*diseases, *competing], notice)
    covariates = covariate_names(followed, study)
    chosen = Selection.of(followed, study.inputs, covariates, notice=notice)
    visits = chosen.people.samples.with_row_index().unique([PERSON, "visit"], keep="first")
    order = visits.sort(PERSON, "visit")["index"]
    people, inputs = replace(followed, samples=chosen.people.samples[order]), chosen.inputs[order]
    refuse_outcome_names(people, inputs.columns, [*diseases, *competing])
    fixed = people.locate(people.with_companions(covariates))
    tracked = [c.name for c in inputs if c.dtype.is_numeric() and c.name not in fixed]
    (weight, drawn), info = sampling(people), cohort.info
    had = histories(people, study.endpoint_rules)
    layout = RiskSchema(
        inputs=describe_inputs(inputs, cohort.info.units),
        required=chosen.required,
        history=history_of(people.samples, tracked, MIN_EVENTS),
        competing=tuple(competing),
        is_enriched=info.is_enriched and weight is None,
        weight=weight,
        sex=info.roles.get("sex") if info.roles.get("sex", "") in inputs else None,
        facts={name: info.facts(name) for name in (*info.outcomes, *death)},
        without_history=tuple(had),
        libraries=tuple(chosen.libraries.values()),
    )
    rows = people.samples.select("sample_id", PERSON, "release", "visit", "visit_years")
    event_times = first_events(people, diseases, competing, study, had)
    baseline = model_inputs(people, [*covariates, *study.baseline] if study.baseline else [])
    published = _published(people, study)
    return RiskData(rows.hstack(drawn), inputs, event_times, layout, baseline, published)


def _with_scores(
    people: Cohort, study: RiskStudy, outcomes: Sequence[str], notice: Callable[[str], None]
) -> Cohort:
    """Adds the study's terms, and keeps those who have the baseline and published scores."""
    compared = [*study.baseline, *study.published_columns]
    terms, names = Terms(study.terms), [*(study.covariates or ()), *study.inputs, *compared]
    people = terms.added_and_checked(people, names)
    refuse_outcome_names(people, people.locate(terms.measurements(names)), outcomes)
    if not compared:
        return people
    is_compared = pl.repeat(True, len(people), eager=True)
    for part in filter(None, [study.baseline, *study.published_columns]):
        is_compared &= has_enough_inputs(model_inputs(people, part)[list(people.locate(part))])
    if not is_compared.any():
        raise BiobankError(f"Nobody studied in cohort {people.name!r} has {some(compared)}.")
    if lacking := (~is_compared).sum():
        notice(f"{lacking:,} samples lack {some(compared)}, and leave every model.")
    return people.filter(is_compared)


def _published(people: Cohort, study: RiskStudy) -> pl.DataFrame:
    known_outcomes(people, study.published)
    risks = {}
    for name in study.published_columns:
        risk, *others = people.select(name)
        if others or not risk.dtype.is_numeric() or not risk.is_between(0, 1).all():
            raise BiobankError(
                f"The `published` risk {name!r} must be one column of numbers from 0 to 1. Divide "
                "a percentage by 100 in `terms`, and give any other score as the `baseline`."
            )
        risks[name] = risk.cast(pl.Float64)
    return pl.DataFrame(risks)


def first_events(
    people: Cohort,
    diseases: Sequence[str],
    competing: Sequence[str],
    study: Study,
    had: Mapping[str, pl.Series],
) -> pl.DataFrame:
    """Each sample's time and cause of first event, by disease, under competing risks.

    `had` marks those with each outcome's history, who stay at risk of the others.
    """
    names = sorted({*diseases, *competing})
    followed = follow_up(people, names, study.endpoint_rules)
    # A competing event before the sample, or in the days that the rules exclude, ends all risk.
    is_past = follow_up(people, names, Endpoints()).event & ~followed.at_risk
    prevalent = people.events().filter("is_prevalent")
    for name in competing:
        is_past[prevalent.filter(disease=name)["position"], names.index(name)] = True
    # Nothing follows death, so an event that coarser times put after it stands.
    can_precede = np.array([name != people.info.all_cause_death for name in names])
    event_times = []
    for disease in diseases:
        own = names.index(disease)
        others = [names.index(name) for name in competing if name != disease]
        years = followed.time[:, own]
        ends = np.where(followed.event[:, others], followed.time[:, others], np.inf)
        end = ends.min(axis=1, initial=np.inf)
        is_preceded = (ends[:, can_precede[others]] < years[:, None] - _SAME_DAY_YEARS).any(axis=1)
        is_event = followed.event[:, own] & ~is_preceded
        is_competing = ~is_event & (end <= years + _SAME_DAY_YEARS)
        times = pl.DataFrame(
            {
                # Rounded, so that 60 months or 1,826.25 days reach five years.
                "years": np.where(is_competing, np.minimum(end, years), years).round(9),
                "cause": np.select([is_event, is_competing], [EVENT, COMPETING], CENSORED).astype(
                    np.int8
                ),
            }
        ).with_row_index("position")
        is_at_risk = followed.at_risk[:, own] & ~is_past[:, others].any(axis=1)
        at_risk = times.filter(is_at_risk & ~np.asarray(had.get(disease, False)))
        # A row of nulls keeps the name of an outcome that nobody is at risk of.
        event_times.append(
            (at_risk if at_risk.height else times.clear(1)).with_columns(disease=pl.lit(disease))
        )
    return pl.concat(event_times)
