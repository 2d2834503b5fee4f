"""The step that gives population estimates."""

from functools import partial

import polars as pl

from biobank_assets.cohort.stored import cohort_need, cohort_step, read_cohort
from biobank_assets.engine import Outputs, Step, StepContext
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.sources.nhanes.estimate_settings import Estimates
from biobank_assets.sources.nhanes.releases import pooled_once, releases_in
from biobank_assets.sources.nhanes.tables import MEANS, PREVALENCE, REFUSED


def estimate_step(name: str, settings: Estimates) -> Step:
    return Step(
        f"cohorts/{name}/estimates",
        "Prevalences and means in the US population. One row is an estimate.",
        partial(_estimate, name, settings),
        needs=(cohort_need(name, outcomes=False),),
        settings=settings,
        tables=(PREVALENCE, MEANS, REFUSED) if settings.means else (PREVALENCE, REFUSED),
    )


def _estimate(name: str, settings: Estimates, context: StepContext) -> Outputs:
    from biobank_assets.sources.nhanes.estimates import Period, check_names

    check_names(read_cohort(context, name), settings)
    releases = context.partitions_of(cohort_step(name))
    spanned = {
        period: [release for each in named for release in pooled_once(releases_in(each))]
        for period, named in settings.periods.items()
    }
    for period, pooled in spanned.items():
        if period in releases:
            raise BiobankError(f"The period {period!r} has the name of a release. Rename it.")
        if absent := [release for release in pooled if release not in releases]:
            advice = did_you_mean(absent[0], releases)
            raise BiobankError(f"The period {period!r} has no release {absent[0]!r}. {advice}")
    periods = [
        Period(period, read_cohort(context, name, pooled), settings.subgroups)
        for period, pooled in ({r: [r] for r in releases} | spanned).items()
    ]
    outputs = {PREVALENCE: pl.concat(period.prevalence(settings.conditions) for period in periods)}
    if settings.means:
        outputs[MEANS] = pl.concat(period.means(settings.means) for period in periods)
    outputs[REFUSED] = refused = REFUSED.from_rows(r for period in periods for r in period.refusals)
    for row in refused.unique("estimate", keep="first", maintain_order=True).iter_rows(named=True):
        if row["estimate"] in {*settings.conditions, *settings.means} or row == refused.row(
            0, named=True
        ):
            context.notice(
                f"The estimate {row['estimate']!r} is left out in {row['cycle']}. {row['reason']} "
                f"See {REFUSED.name}."
            )
    return outputs
