"""One release of a user's cohort, from its settings and its files."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from biobank_assets.cohort import ONLY_RELEASE, Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.cohort.design import SAMPLING
from biobank_assets.errors import BiobankError, did_you_mean, some
from biobank_assets.sources.files import sentinels
from biobank_assets.sources.files.batches import without_batch_effects
from biobank_assets.sources.files.dates import read_dates
from biobank_assets.sources.files.design import DESIGN, ColumnOf, read_design
from biobank_assets.sources.files.file_settings import Label
from biobank_assets.sources.files.formats.layout import fold
from biobank_assets.sources.files.identifiers import identifiers
from biobank_assets.sources.files.modalities import read_modality
from biobank_assets.sources.files.outcomes.at_risk import restricted
from biobank_assets.sources.files.outcomes.follow_up import CohortOutcomes
from biobank_assets.sources.files.outcomes.reading import Clock, read_outcomes, since_first_visit
from biobank_assets.sources.files.parts import Part
from biobank_assets.sources.files.plan import ReadingPlan
from biobank_assets.sources.files.roles import find_roles, usual_covariates, with_usual_sexes
from biobank_assets.sources.files.roster import Roster
from biobank_assets.sources.files.settings import FilesCohort, UserCohort
from biobank_assets.sources.files.table import Folder
from biobank_assets.sources.files.visits import years_between
from biobank_assets.sources.files.withdrawals.withdrawn import Withdrawals

_LISTED = "it is among the cohort's `barred` columns"
_STEPS_IN_YEARS = {"months": 1 / 12, "years": 1.0}


@dataclass(frozen=True)
class CohortRelease:
    """A cohort, with what its reading left out."""

    cohort: Cohort
    roster: Roster
    notices: list[str]


def read_release(
    name: str,
    settings: FilesCohort,
    root: Path,
    release: str = ONLY_RELEASE,
    withdrawals: Withdrawals | None = None,
) -> CohortRelease:
    """Reads each file once, and joins them on the id."""
    folder = Folder(root, release)
    plan = ReadingPlan(folder, settings)
    withdrawals = withdrawals or Withdrawals.read(settings, root, [release])
    roster = Roster(folder, plan.samples(), withdrawals)
    if plan.listing:
        roster.join(plan.listing)
    modalities = _modalities(settings, plan, roster)
    holders = {c: m for m, frame in reversed(modalities.items()) for c in frame.columns}
    given = ({"age": "age_years"} if settings.birth_date else {}) | settings.roles
    roles = find_roles((c for m in modalities.values() for c in m.columns), given)
    for modality, frame in modalities.items():
        if (sex := roles.get("sex")) in frame.columns:
            modalities[modality] = frame.with_columns(with_usual_sexes(frame[sex]))
    ages = None
    if age := roles.get("age"):
        holder = modalities[holders[age]]
        ages = roster.spread(holder[ROW], holder[age])
        part = plan.modalities.get(holders[age])
        if part and part.is_per_person and ages.dtype.is_numeric():
            ages += since_first_visit(roster.samples)
    followed = read_outcomes(
        settings, plan.outcomes, plan.ends, Clock(roster, ages, bool(settings.follow_up_until))
    )
    labels = [
        _label(n, settings.labels[n], part, roster, settings.plausible)
        for n, part in plan.labels.items()
    ]
    info = _info(settings, plan, roles, followed, modalities)
    modalities = _adjusted(modalities, settings, roster)
    column_of = partial(plan.column, roster)
    return assemble(name, settings, folder, roster, modalities, labels, followed, info, column_of)


def _modalities(
    settings: FilesCohort, plan: ReadingPlan, roster: Roster
) -> dict[str, pl.DataFrame]:
    """Those of the settings, and `NAME_run` with `NAME_plate` where a vendor gives the plate."""
    trusted = {*settings.plausible, *settings.barred, *settings.design_columns}
    modalities = {}
    for name, part in plan.modalities.items():
        joined = roster.join(part)
        modalities[name] = read_modality(joined, plan.settings_of[name], plan.chosen[name], trusted)
        if part.file.plate and f"{name}_run" not in plan.modalities:
            plates = {ROW: joined.row, f"{name}_plate": joined.rows[part.file.plate].text()}
            modalities[f"{name}_run"] = pl.DataFrame(plates).filter(joined.row.is_first_distinct())
    if settings.birth_date:
        born = pl.lit(plan.column(roster, settings.birth_date, read_dates))
        modalities["age"] = roster.samples.select(
            ROW, age_years=years_between(born, pl.col("date"))
        )
    return modalities


def _annotations(
    plan: ReadingPlan, modalities: Mapping[str, pl.DataFrame]
) -> dict[str, dict[str, str]]:
    """What the files say of each column. A unit no longer holds after `convert`."""
    found = {}
    for name, part in plan.modalities.items():
        settings = plan.settings_of[name]
        former = plan.chosen[name] or {new: old for old, new in settings.rename.items()}
        for column in modalities[name].columns:
            facts = part.file.annotations.get(former.get(column, column), {})
            if kept := {
                k: v for k, v in facts.items() if k != "unit" or column not in settings.convert
            }:
                found[column] = kept
    return found


def _adjusted(
    modalities: dict[str, pl.DataFrame], settings: FilesCohort, roster: Roster
) -> dict[str, pl.DataFrame]:
    holders = {c: frame for frame in reversed(modalities.values()) for c in frame.columns}
    adjusted = dict(modalities)
    for name, modality in settings.modalities.items():
        if column := modality.adjust_for:
            if column not in holders:
                advice = did_you_mean(column, holders)
                raise BiobankError(f"No modality has {column!r}, for `adjust_for`. {advice}")
            batches = roster.spread(holders[column][ROW], holders[column][column])
            adjusted[name] = without_batch_effects(modalities[name], batches)
            roster.notice(f"{name} is adjusted for {batches.n_unique():,} levels of {column!r}.")
    return adjusted


def assemble(
    name: str,
    settings: UserCohort,
    folder: Folder,
    roster: Roster,
    modalities: Mapping[str, pl.DataFrame],
    labels: Iterable[pl.Series],
    followed: CohortOutcomes,
    info: CohortInfo,
    column_of: ColumnOf,
) -> CohortRelease:
    """The cohort, with the settings that every kind shares applied to it."""
    described = roster.samples.select("sample_id", "person_id", "visit", "visit_years")
    barred = dict.fromkeys(settings.barred, _LISTED)
    if identifying := identifiers(modalities, roster.samples["person_id"]):
        folder.notice(
            f"No model takes {some(identifying)} as an input, since that identifies people."
        )
    if sampled := read_design(settings, roster, column_of):
        frame, design = sampled
        modalities, info = {**modalities, DESIGN: frame}, info.model_copy(update={"design": design})
        sampling = {*frame.columns, *settings.design_columns} - {ROW}
        adjusted_for = {*info.roles.values(), *info.covariates}
        barred |= dict.fromkeys(sorted(sampling - adjusted_for), SAMPLING)
    diseases = {name.casefold(): name for name in followed.outcomes["disease"].unique().sort()}
    columns = (column for frame in modalities.values() for column in frame.columns)
    shared = {
        "identifiers": identifying,
        "is_simulated": settings.simulated,
        "is_enriched": settings.enriched,
        "barred": info.barred | barred,
        "namesakes": {c: diseases[c.casefold()] for c in columns if c.casefold() in diseases},
        "plausible": settings.plausible,
        "all_cause_death": followed.death,
        "outcomes": followed.facts,
    }
    cohort = Cohort(
        name=name,
        samples=make_samples(**described.to_dict()).with_columns(release=pl.lit(folder.release)),
        modalities={modality: frame.lazy() for modality, frame in modalities.items()},
        labels=pl.DataFrame([roster.samples[ROW], *labels]).lazy(),
        outcomes=followed.outcomes.lazy(),
        follow_up=followed.follow_up.lazy(),
        info=info.model_copy(update=shared),
    )
    histories = [column for facts in followed.facts.values() for column in facts.history]
    for named in [*info.covariates, *settings.plausible, *histories]:
        cohort.locate(named)
    return CohortRelease(restricted(cohort, followed, folder.notice), roster, folder.notices)


def _label(
    name: str, settings: Label, part: Part, roster: Roster, plausible: Collection[str]
) -> pl.Series:
    """Two classes coded 0 and 1, or yes and no, become false and true."""
    joined = roster.join(part)
    cells = joined.rows[settings.column].extracted(settings.pattern).recoded(settings.recode)
    values = cells.text() if settings.categories else cells.inferred()
    if values.dtype.is_numeric() and name not in plausible:
        sentinels.refuse_codes(cells, values)
    if values.dtype.is_numeric() and (values == values.round()).all():
        values = values.cast(pl.Boolean if values.is_in([0.0, 1.0]).all() else pl.Int64)
    return roster.spread(joined.row, values.alias(name))


def _info(
    settings: FilesCohort,
    plan: ReadingPlan,
    roles: dict[str, str],
    followed: CohortOutcomes,
    modalities: Mapping[str, pl.DataFrame],
) -> CohortInfo:
    annotations = _annotations(plan, modalities)
    sources = [
        (m, new, fold(old)) for m, names in plan.chosen.items() for new, old in names.items()
    ]
    later = {name: plan.outcome_columns(part) for name, part in plan.modalities.items()}
    defined_by = {
        name: tuple(dict.fromkeys(new for _, new, old in sources if old == fold(label.column)))
        for name, label in settings.labels.items()
    }
    usual = usual_covariates(roles, modalities)
    sampling = set(map(fold, settings.design_columns))
    kept = {*roles.values(), *(settings.covariates or ())}
    return CohortInfo(
        covariates=usual if settings.covariates is None else settings.covariates,
        roles=roles,
        annotations=annotations,
        units={c: facts["unit"] for c, facts in annotations.items() if "unit" in facts}
        | {c: unit for m in settings.modalities.values() for c, unit in m.units.items()},
        barred={new: "an outcome is made from it" for m, new, old in sources if old in later[m]}
        | {new: _LISTED for _, new, old in sources if old in map(fold, settings.barred)}
        | {new: SAMPLING for _, new, old in sources if old in sampling and new not in kept},
        defined_by={name: columns for name, columns in defined_by.items() if columns},
        label_rules={n: x.agrees_with for n, x in settings.labels.items() if x.agrees_with},
        counts=tuple(name for name, m in plan.settings_of.items() if m.values == "counts"),
        time_step_years=_time_step(settings, followed.outcomes["time_years"]),
    )


def _time_step(settings: FilesCohort, years: pl.Series) -> float:
    """A month or a year, if every time was given in whole ones."""
    for unit, step in _STEPS_IN_YEARS.items():
        if {outcome.unit for outcome in settings.outcomes.values()} == {unit}:
            return step if ((years / step - (years / step).round()).abs() < 1e-6).all() else 0.0
    return 0.0
