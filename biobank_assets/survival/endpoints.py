"""From a cohort's outcome records to the follow-up that a study counts."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.follow_up import ROUNDING_YEARS, time_zero
from biobank_assets.settings.study import Endpoints
from biobank_assets.storable import Storable
from biobank_assets.survival.outcomes import Outcomes


class Window(Storable):
    """The years after baseline in which events count."""

    start: float | None
    """People whose follow-up ends by then are excluded, and time zero moves here."""
    end: float | None

    @classmethod
    def of(cls, rules: Endpoints, time_step_years: float) -> Self:
        return cls(start=time_zero(rules, time_step_years), end=rules.cap_years)

    def outcomes(
        self, records: pl.DataFrame, censored_at: np.ndarray, diseases: Sequence[str]
    ) -> Outcomes:
        """`records` are as `Cohort.events` gives them. Without one, a person is censored."""
        shape = len(censored_at), len(diseases)
        time, event, at_risk = (np.zeros(shape, kind, order="F") for kind in (float, bool, bool))
        time.T[:], at_risk.T[:] = self._counted(censored_at)

        records = records.filter(pl.col("disease").is_in(list(diseases))).drop_nulls("position")
        index = {disease: column for column, disease in enumerate(diseases)}
        columns = records["disease"].replace_strict(index, return_dtype=pl.Int64).cast(pl.Int64)
        cells = records["position"].to_numpy(), columns.to_numpy()
        years = records["time_years"].to_numpy()
        is_event, is_prevalent = (
            records[flag].fill_null(False).to_numpy() for flag in ("is_event", "is_prevalent")
        )
        time[cells], is_followed = self._counted(years)
        at_risk[cells] = is_followed & ~is_prevalent
        is_in_time = years <= (self.end or np.inf) + ROUNDING_YEARS
        event[cells] = is_event & is_in_time & at_risk[cells]
        return Outcomes(time, event, at_risk)

    def _counted(self, years: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The time within the window, and whether the person enters it."""
        if self.end is not None:
            years = np.where(years > self.end - ROUNDING_YEARS, self.end, years)
        enters = years >= 0 if self.start is None else years > self.start + ROUNDING_YEARS
        return np.where(enters, years - (self.start or 0), 0.0), enters


def follow_up(cohort: Cohort, diseases: Sequence[str], rules: Endpoints) -> Outcomes:
    """Years at risk for each sample and disease. Prevalent cases are not at risk."""
    window = Window.of(rules, cohort.info.time_step_years)
    return window.outcomes(cohort.events(), cohort.follow_up_years().to_numpy(), diseases)
