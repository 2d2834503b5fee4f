"""Competing-risks follow-up, and the binary outcome that it gives at a horizon."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from biobank_assets.stats.gate import gate
from biobank_assets.studies.risk import censoring

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True)
class HorizonOutcome:
    """Whether the event happens within a horizon, with weights for censoring."""

    is_case: np.ndarray
    weights: np.ndarray
    """Inverse probability of censoring weights (IPCW). Zero for those censored earlier."""
    person: np.ndarray
    strata: int = 1
    """The number of risk strata within which censoring was estimated."""


@dataclass(frozen=True)
class EventTimes:
    """For each sample, the first of the event, a competing event and the end of follow-up."""

    years: np.ndarray
    cause: np.ndarray
    person: np.ndarray
    """Whole numbers from 0. A person may have several samples."""

    def __len__(self) -> int:
        return len(self.years)

    def __getitem__(self, rows: np.ndarray) -> "EventTimes":
        return EventTimes(self.years[rows], self.cause[rows], self.person[rows])

    def until(self, horizon: float) -> "EventTimes":
        cause = np.where(self.years <= horizon, self.cause, CENSORED)
        return EventTimes(np.minimum(self.years, horizon), cause, self.person)

    def counts(self, horizon: float) -> dict[str, int]:
        """Numbers of people, so that repeated visits do not multiply an event."""
        cause = self.until(horizon).cause
        masks = {
            "n": np.ones(len(self), bool),
            "events": cause == EVENT,
            "non_events": (cause == CENSORED) & (self.years >= horizon),
            "competing_events": cause == COMPETING,
        }
        return {name: len(np.unique(self.person[mask])) for name, mask in masks.items()}

    def status(self, horizon: float, minimum: int) -> str:
        """`OK`, or why the horizon abstains."""
        if len(self) and horizon > self.years.max():
            return f"beyond the follow-up, which ends at {self.years.max():.3g} years"
        counts = self.counts(horizon)
        return gate({"events": counts["events"], "non-events": counts["non_events"]}, minimum)

    def at(self, horizon: float, risk: np.ndarray | None = None) -> HorizonOutcome:
        """IPCW, stratified by the held-out `risk` if censoring depends on it."""
        seen = self.until(horizon)
        is_followed = self.years >= horizon
        is_lost = (seen.cause == CENSORED) & ~is_followed
        strata = np.zeros(len(self), int)
        if risk is not None and censoring.follows_risk(seen.years, is_lost, risk, self.person):
            strata = censoring.risk_strata(risk, is_followed)
        chance = censoring.chance_followed(seen.years, is_lost, strata)
        return HorizonOutcome(
            seen.cause == EVENT, ~is_lost / chance, self.person, len(np.unique(strata))
        )

    def incidence(self, years: np.ndarray) -> pl.DataFrame:
        """The Aalen-Johansen curves at those of the times that follow-up reaches."""
        from sksurv import nonparametric

        causes = np.setdiff1d(self.cause, [CENSORED])
        if len(causes) == 2:
            times, (_, *curves) = nonparametric.cumulative_incidence_competing_risks(
                self.cause.astype(np.int64), self.years
            )
        else:
            times, free = nonparametric.kaplan_meier_estimator(self.cause != CENSORED, self.years)
            curves = [(1 - free) * (cause in causes) for cause in (EVENT, COMPETING)]
        years = years[years <= times[-1]]
        event, competing = (np.append(0.0, c)[times.searchsorted(years, "right")] for c in curves)
        at_risk = len(self) - np.sort(self.years).searchsorted(years)
        return pl.DataFrame(
            {
                "years": years,
                "at_risk": at_risk,
                "incidence": event,
                "competing_incidence": competing,
            }
        )
