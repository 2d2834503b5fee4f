"""Many exposures at once. Those that are measured alike share a weight, and are fitted together."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from biobank_assets.cohort.values import is_number
from biobank_assets.regression.covariates import matrix
from biobank_assets.regression.forms import PER_UNIT, per_sd
from biobank_assets.regression.frame import SamplingFrame
from biobank_assets.regression.levels import is_categorical
from biobank_assets.regression.model import Model
from biobank_assets.regression.responses import Response
from biobank_assets.regression.sample import Flow, NoWeight
from biobank_assets.regression.tables import DIFFERENCE, EVERYONE, HAZARD_RATIO, ODDS_RATIO
from biobank_assets.stats import glm_scan
from biobank_assets.stats.gate import OK
from biobank_assets.stats.wald import Contrasts
from biobank_assets.survival import associations
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.ratios.association import Association as CoxAssociation

_COX_BATCH = 384
_LABELS = pl.Schema(
    dict.fromkeys(("exposure", "form", "contrast", "reference", "scale"), pl.String())
    | {"column": pl.Int64()}
)


@dataclass(frozen=True)
class _Block:
    """Exposures that were measured in the same releases and subsample."""

    names: list[str]
    rows: np.ndarray
    """The cohort's samples that have any of them, which are the panel's people."""
    panel: glm_scan.Panel
    labels: pl.DataFrame
    """A row for each contrast, with its `column` of the panel."""


class Scan:
    def __init__(self, frame: SamplingFrame) -> None:
        self._frame, self._variables, study = frame, frame.variables, frame.study
        self._has_value: dict[str, np.ndarray] = {}
        is_plain = not (study.quantiles or study.knots or study.subgroups or frame.refusal)
        is_plain &= study.missing == "complete" and len(frame.variables.exposures) > 1
        alike: dict[Hashable, list[str]] = {}
        for name in filter(self._is_plain, frame.variables.exposures if is_plain else ()):
            alike.setdefault(self._sampling_of(name), []).append(name)
        self._blocks = [self._block(names) for names in alike.values()]

    def estimates(self, response: Response, flow: Flow) -> Iterator[pl.DataFrame]:
        """The rows of the exposures whose fits are plain. The others need an `Analysis` each."""
        frame, sets = self._frame, self._variables.adjustments(None, response.name)
        adjusters = list(dict.fromkeys(name for names in sets.values() for name in names))
        others = [*adjusters, *self._variables.strata]
        flow = flow.having(frame.columns(others))
        for block in self._blocks:
            has_any = np.zeros(len(flow.remains), bool)
            has_any[block.rows] = True
            try:
                _, sample = frame.weighted(
                    flow.keep(has_any, ""), response, [block.names[0], *others]
                )
            except NoWeight:  # it is named in each exposure's own row
                continue
            own = response.take(sample.rows)
            least = frame.study.endpoint_rules.min_events
            if own.status(len(sample), own.events(), least) != OK:
                continue
            people = self._variables.of_people(others, sample.rows)
            covariates = {name: frame.covariate(people[name], sample.rows) for name in adjusters}
            strata = [people[name] for name in self._variables.strata]
            is_normal = frame.study.intervals == "normal"
            models = {
                name: Model(
                    own, sample, [covariates[c] for c in names], strata, is_normal=is_normal
                )
                for name, names in sets.items()
            }
            if not any(model.refusal for model in models.values()):
                yield self._of_block(block, models)

    def _of_block(self, block: _Block, models: dict[str, Model]) -> pl.DataFrame:
        first, least = next(iter(models.values())), self._frame.study.endpoint_rules.min_events
        response, sample, panel = first.response, first.sample, block.panel
        rows = np.searchsorted(block.rows, sample.rows)
        panel = self._once_each(panel, rows, sample.rows)
        has_events = response.measure != DIFFERENCE
        is_event = response.values.astype(bool) & has_events
        counts = panel.counts(rows, sample.weights, is_event)
        is_enough = [
            response.status(n, events if has_events else None, least) == OK
            for n, events in zip(counts.n.tolist(), counts.events.tolist(), strict=True)
        ]
        column, is_per_sd = block.labels["column"].to_numpy(), block.labels["form"] == "sd"
        size = np.where(is_per_sd, counts.sd[column], 1)
        shared = block.labels.with_columns(
            n=counts.n[column],
            events=counts.events[column] if has_events else None,
            sd=pl.when(is_per_sd).then(size),
            is_enough=np.array(is_enough)[column],
            **_level_counts(block.labels, panel, rows, is_event if has_events else None),
        )
        parts = []
        for adjustment, model in models.items():
            (value, se, freedom), checks = _fit(panel, rows, model, counts)
            contrasts = Contrasts(
                value[column] * size, se[column] * size, model.freedom(freedom)[column]
            )
            account = self._frame.account(response, sample) | model.account
            account |= {"adjustment": adjustment, "subgroup": EVERYONE, "status": OK}
            part = shared.with_columns(
                *(pl.lit(constant).alias(name) for name, constant in account.items()),
                ph_p_value=checks[column],
                is_fitted=np.isfinite(contrasts.se) & (freedom[column] >= 1),
                **model.reported(contrasts),
            )
            parts.append(part)
        is_plain = (pl.col("is_enough") & pl.col("is_fitted")).all().over("exposure")
        return pl.concat(parts, how="vertical_relaxed").filter(is_plain)

    def _once_each(
        self, panel: glm_scan.Panel, rows: np.ndarray, samples: np.ndarray
    ) -> glm_scan.Panel:
        """For each exposure, a person counts with the first of these samples that has it."""
        if not self._frame.sampler.has_repeats:
            return panel
        visits = self._frame.cohort.samples[samples].select(
            person=pl.col("person_id").rank("dense") - 1,
            turn=pl.col("visit").rank("ordinal").over("person_id"),
        )
        person, turn = visits["person"].to_numpy(), visits["turn"].to_numpy()
        is_present, is_seen = panel.is_present.copy(), np.zeros((len(panel), len(rows)), bool)
        for is_due in (turn == number for number in np.unique(turn)):
            is_present[:, rows[is_due]] &= ~is_seen[:, person[is_due]]
            is_seen[:, person[is_due]] |= is_present[:, rows[is_due]]
        return panel.restricted(is_present)

    def _is_plain(self, name: str) -> bool:
        """Whether it is a number or yes or no, and leaves the adjustments as they are."""
        column, variables = self._variables.values[name], self._variables
        if not is_number(column) or name in variables.references or variables.has_window(name):
            return False
        self._has_value[name] = np.isfinite(variables.numbers(name))
        if np.count_nonzero(self._has_value[name]) < len(column) - column.null_count():
            return False
        return name not in variables.strata and variables.adjustments(name, "") == self._sets

    @cached_property
    def _sets(self) -> dict[str, list[str]]:
        return self._variables.adjustments(None, "")

    def _sampling_of(self, name: str) -> Hashable:
        sampler, sources = self._frame.sampler, self._variables.measurements([name])
        return frozenset(sampler.sampling_of(s, self._has_value.get(s)) for s in sources)

    def _block(self, names: list[str]) -> _Block:
        remains, values = self._frame.sampler.flow.remains, self._variables.values
        has_any, labels = np.zeros_like(remains), []
        sources: list[tuple[str, bool]] = []
        for name in names:
            has_any |= self._has_value[name]
            own = {"exposure": name, "column": len(sources)}
            sources.append((name, False))
            if is_categorical(values[name]):
                no, yes = "12" if values[name].max() == 2 else "01"
                no, yes = ("false", "true") if values[name].dtype == pl.Boolean else (no, yes)
                labels.append(own | {"form": "category", "contrast": yes, "reference": no})
                continue
            labels.append(own | PER_UNIT)
            if is_log := (self._frame.scale(name).log_floor is not None):
                sources.append((name, True))
            labels.append(own | per_sd(is_log=is_log) | {"column": len(sources) - 1})
        rows = np.flatnonzero(has_any & remains)
        numbers = (
            self._frame.scale(name).unscaled(values[name])[rows]
            if is_log
            else self._variables.numbers(name)[rows]
            for name, is_log in sources
        )
        panel = glm_scan.Panel(numbers, len(sources), len(rows))
        return _Block(names, rows, panel, pl.DataFrame(labels, schema=_LABELS))


def _level_counts(
    labels: pl.DataFrame, panel: glm_scan.Panel, rows: np.ndarray, is_event: np.ndarray | None
) -> dict[str, pl.Series]:
    """Of the exposures that are yes or no. Standardising keeps yes above zero, and no below."""
    counts = {
        f"{level}_{count}": np.full(labels.height, np.nan)
        for level in ("level", "reference")
        for count in ("n", "events")
    }
    for place in np.flatnonzero(labels["form"] == "category"):
        values = panel.values[labels["column"][int(place)], rows]
        for level, is_member in (("level", values > 0), ("reference", values < 0)):
            counts[f"{level}_n"][place] = is_member.sum()
            if is_event is not None:
                counts[f"{level}_events"][place] = is_event[is_member].sum()
    return {name: pl.Series(values, nan_to_null=True) for name, values in counts.items()}


def _fit(
    panel: glm_scan.Panel, rows: np.ndarray, model: Model, counts: glm_scan.Counts
) -> tuple[Contrasts, np.ndarray]:
    """Per unit of each of the panel's columns, with any test of proportional hazards."""
    response, sample = model.response, model.sample
    covariates = matrix(model.adjusters().values(), len(rows))
    if response.measure != HAZARD_RATIO:
        given = rows, covariates, response.values, sample.weights, sample.design
        contrasts = panel.regress(*given, is_logistic=response.measure == ODDS_RATIO)
        return contrasts, np.full(len(panel), np.nan)
    outcomes = Outcomes.checked(
        len(rows), response.exit, response.values, entry=response.entry, strata=model.strata
    )
    found: Sequence[CoxAssociation] = [
        association
        for batch in panel.batches(_COX_BATCH)
        for association in associations.Panel(
            panel.with_gaps(batch, rows), covariates, sample.weights, sample.design
        ).associate(outcomes, 0)
    ]
    figures = [(a.log_hazard_ratio, a.se, a.degrees_of_freedom, a.ph_p_value) for a in found]
    value, se, freedom, checks = np.array(figures).T
    for column in np.flatnonzero(counts.n < len(rows)):  # its model may have lost a covariate
        own = covariates[panel.is_present[column, rows]]
        if not (len(own) and np.ptp(own, axis=0).all()):
            se[column] = np.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        return Contrasts(value / counts.sd, se / counts.sd, freedom), checks
