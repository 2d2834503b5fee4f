"""A cohort the size of UK Biobank, for a scan the size of AugMent's.

Each of three modalities makes, with age, sex and BMI, 170 strongly correlated features. All three
measure the same hidden traits, but `aligned` measures one more, which drives every third disease
(`gain_...`). For the others (`same_...`), no arm has more to offer than the baseline.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from biobank_assets.cohort.cohort import DAYS_PER_YEAR

PEOPLE, DISEASES = 442_559, 600
MODALITIES = ("metabolome", "translated", "aligned")
ENDPOINTS = {"cap_years": 10, "exclude_days": 180, "min_events": 80}

_COLUMNS, _TRAITS = 167, 24
_RAREST, _COMMONEST = 0.0003, 0.06
"""The share of people who get a disease in ten years."""


@dataclass(frozen=True)
class Biobank:
    """What is true of each person. The last trait is the one that only `aligned` measures."""

    covariates: pl.DataFrame
    traits: np.ndarray
    follow_up_days: np.ndarray
    rng: np.random.Generator

    @classmethod
    def draw(cls, people: int = PEOPLE, seed: int = 0) -> Self:
        rng = np.random.default_rng(seed)
        traits = rng.standard_normal((people, _TRAITS), np.float32)
        age = rng.uniform(40, 70, people)
        bmi = 27 * np.exp(0.1 * traits[:, 0] + rng.normal(0, 0.12, people))
        sex = rng.integers(2, size=people)
        covariates = pl.DataFrame({"age": age.round(1), "sex": sex, "bmi": bmi.round(1)})
        death = rng.exponential(250 * np.exp(-0.09 * (age - 55)))
        years = np.minimum(death, rng.uniform(11, 15, people))
        return cls(covariates, traits, np.ceil(years * DAYS_PER_YEAR), rng)

    def modality(self, name: str) -> pl.DataFrame:
        """Mixtures of the traits with ever less noise, so that some are nearly collinear."""
        loadings = self.rng.normal(0, _TRAITS**-0.5, (_COLUMNS, _TRAITS)).astype(np.float32)
        loadings[:, -1] *= name == "aligned"
        values = loadings @ self.traits.T
        for column, noise in zip(values, np.geomspace(1, 0.003, _COLUMNS).tolist(), strict=True):
            column += noise * self.rng.standard_normal(len(column), np.float32)
        values[:20] = np.exp(values[:20] / 2)
        return pl.DataFrame({f"{name}_{index:03}": column for index, column in enumerate(values)})

    def diagnoses(self, diseases: int = DISEASES) -> Iterator[pl.DataFrame]:
        """Each disease's cases."""
        age, sex = (self.covariates["age"].to_numpy() - 55) / 8.7, self.covariates["sex"].to_numpy()
        for index, share in enumerate(np.geomspace(_RAREST, _COMMONEST, diseases)):
            has_gain = index % 3 == 0
            effects = self.rng.normal(0, self.rng.uniform(0.02, 0.15), _TRAITS).astype(np.float32)
            effects[-1] = 0.5 * has_gain
            of_age, of_sex = self.rng.uniform(0, 0.7), self.rng.normal(0, 0.4)
            risk = np.exp(self.traits @ effects + of_age * age + of_sex * sex)
            yield self.cases(f"{'gain' if has_gain else 'same'}_{index:03}", risk, share)

    def cases(self, disease: str, risk: np.ndarray, share: float) -> pl.DataFrame:
        """With the days from baseline: negative if the disease was prevalent."""
        waits = self.rng.standard_exponential(len(risk)) * (risk.mean() / risk)
        days = np.ceil((10 * waits / share - 4) * DAYS_PER_YEAR)
        cases = np.flatnonzero((days <= self.follow_up_days) & (days != 0))
        return pl.DataFrame({"id": cases, "disease": disease, "days": days[cases].astype(int)})

    def saved(
        self,
        folder: Path,
        name: str,
        modalities: Iterable[tuple[str, pl.DataFrame]],
        diagnoses: Iterable[pl.DataFrame],
    ) -> dict[str, Any]:
        """Writes the files of a cohort of these people. Returns its settings."""
        (folder / name).mkdir(parents=True, exist_ok=True)

        def saved(file: str, frame: pl.DataFrame) -> dict[str, Any]:
            frame = frame if "id" in frame.columns else frame.with_row_index("id")
            frame.write_parquet(folder / name / f"{file}.parquet", compression="lz4")
            return {"path": f"{name}/{file}.parquet"}

        timed = {"time": "days", "unit": "days"}
        files = {"clinical": saved("clinical", self.covariates)}
        files |= {modality: saved(modality, values) for modality, values in modalities}
        outcomes = saved("diagnoses", pl.concat(diagnoses)) | {"disease": "disease"} | timed
        return {
            "simulated": True,
            "id": "id",
            "modalities": files,
            "outcomes": {"diagnoses": outcomes},
            "follow_up": saved("follow_up", pl.DataFrame({"days": self.follow_up_days})) | timed,
        }


def write(
    folder: Path, seed: int = 0, people: int = PEOPLE, diseases: int = DISEASES
) -> dict[str, Any]:
    """Writes the cohort's files. Returns its part of biobank.yaml."""
    biobank = Biobank.draw(people, seed)
    modalities = ((name, biobank.modality(name)) for name in MODALITIES)
    cohort = biobank.saved(folder, "biobank", modalities, biobank.diagnoses(diseases))
    study = {
        "kind": "survival",
        "cohort": "biobank",
        "arms": {name: [name] for name in MODALITIES},
        "analytes": [],
        "endpoints": dict(ENDPOINTS),
    }
    return {"cohorts": {"biobank": cohort}, "studies": {"scan": study}}
