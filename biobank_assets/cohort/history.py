"""Leaves out of an outcome's risk set those who had its disease at baseline, by their history."""

from dataclasses import replace

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import OUTCOMES, ROW
from biobank_assets.cohort.expressions import refuse_absent_levels
from biobank_assets.cohort.population import satisfies
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.settings.study import Endpoints


def histories(cohort: Cohort, rules: Endpoints) -> dict[str, pl.Series]:
    """For each outcome that the rules exclude from, who has the history. Unknown counts as no."""
    if not rules.exclude_history:
        return {}
    if rules.exclude_history is True:
        known = {name: f.history for name, f in cohort.info.outcomes.items() if f.history}
        if not known:
            raise BiobankError(
                f"No outcome of cohort {cohort.name!r} has a `history`. Give `exclude_history` a "
                "condition for each outcome, such as {cancer: has_cancer}."
            )
        flags = {name: cohort.select(c).cast(pl.Boolean) for name, c in known.items()}
        return {name: f.fill_null(False).max_horizontal() for name, f in flags.items()}
    for name, condition in rules.exclude_history.items():
        if name not in cohort.outcome_names:
            advice = did_you_mean(name, cohort.outcome_names)
            raise BiobankError(f"`exclude_history` names {name!r}, which is no outcome. {advice}")
        refuse_absent_levels(cohort, condition)
    return {n: satisfies(cohort, sql) for n, sql in rules.exclude_history.items()}


def excluding_history(cohort: Cohort, rules: Endpoints) -> Cohort:
    """The cohort, with those who have an outcome's history as its prevalent cases."""
    marked = [
        cohort.samples.filter(has).select(ROW, disease=pl.lit(name), is_prevalent=True)
        for name, has in histories(cohort, rules).items()
    ]
    if not marked:
        return cohort
    prevalent = pl.concat(marked).lazy()
    others = cohort.outcomes.join(prevalent, [ROW, "disease"], "anti", maintain_order="left")
    rows = prevalent.with_columns(time_years=0.0, is_event=False).select(OUTCOMES.names())
    return replace(cohort, outcomes=pl.concat([others.select(OUTCOMES.names()), rows]))
