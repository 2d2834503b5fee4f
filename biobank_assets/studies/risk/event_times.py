"""Competing-risks follow-up, and the binary outcome that it gives at a horizon."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from biobank_assets.stats.gate import gate
from biobank_assets.stats.summaries import mean_with_influence
from biobank_assets.studies.risk import censoring

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True)
class HorizonOutcome:
    """Whether the event happens within a horizon, with weights for censoring."""

    is_case: np.ndarray
    weights: np.ndarray
    """Inverse probability of censoring weights (IPCW), times the sampling weights. Zero for those
    censored earlier."""
    times: "EventTimes"
    years: float = np.inf
    """The horizon."""
    stratum: np.ndarray | None = None
    """Each sample's stratum of risk, if censoring was estimated within such."""

    @property
    def strata(self) -> int:
        return 1 if self.stratum is None else len(np.unique(self.stratum))

    def __getitem__(self, rows: np.ndarray) -> "HorizonOutcome":
        return HorizonOutcome(self.is_case[rows], self.weights[rows], self.times[rows], self.years)

    def expected(self, risk: np.ndarray) -> tuple[float, np.ndarray]:
        """The population's mean risk, and each sample's influence on it."""
        return mean_with_influence(risk, self.times.weight)


@dataclass(frozen=True)
class EventTimes:
    """For each sample, the first of the event, a competing event and the end of follow-up."""

    years: np.ndarray
    cause: np.ndarray
    person: np.ndarray
    """Whole numbers from 0. A person may have several samples."""
    weight: np.ndarray
    """Sampling weights."""
    cluster: np.ndarray
    """The independent units behind intervals, from 0: people, or the groups they were drawn in."""

    def __len__(self) -> int:
        return len(self.years)

    def __getitem__(self, rows: np.ndarray) -> "EventTimes":
        return EventTimes(**{name: values[rows] for name, values in vars(self).items()})

    def until(self, horizon: float) -> "EventTimes":
        cause = np.where(self.years <= horizon, self.cause, CENSORED)
        return replace(self, years=np.minimum(self.years, horizon), cause=cause)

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
        if risk is not None and censoring.is_informative(
            seen.years, is_lost, risk, self.cluster, self.weight
        ):
            strata = censoring.risk_strata(risk, is_followed)
        chance = censoring.censoring_survival(seen.years, is_lost, strata, self.weight)
        return HorizonOutcome(
            seen.cause == EVENT, self.weight * ~is_lost / chance, self, horizon, strata
        )

    def incidence(self, years: np.ndarray) -> pl.DataFrame:
        """The Aalen-Johansen curves at those of the times that follow-up reaches."""
        times, time = np.unique(self.years, return_inverse=True)
        size = censoring.at_risk(time, self.weight)
        hazards = [
            np.bincount(time, self.weight * (self.cause == cause)) / size
            for cause in (EVENT, COMPETING)
        ]
        is_free = np.append(1.0, np.cumprod(1 - hazards[0] - hazards[1])[:-1])
        years = years[years <= times[-1]]
        steps = times.searchsorted(years, "right")
        event, competing = (np.append(0.0, np.cumsum(is_free * h))[steps] for h in hazards)
        at_risk = len(self) - np.sort(self.years).searchsorted(years)
        events, competing_events = (
            np.sort(self.years[self.cause == cause]).searchsorted(years, "right")
            for cause in (EVENT, COMPETING)
        )
        return pl.DataFrame(
            {
                "years": years,
                "at_risk": at_risk,
                "events": events,
                "competing_events": competing_events,
                "incidence": event,
                "competing_incidence": competing,
            }
        )
