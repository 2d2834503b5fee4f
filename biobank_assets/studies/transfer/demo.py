"""A deep cohort with a metabolome, and a wide one with diseases, with a known truth.

Six hidden traits drive the clinical values and the NMR panel of both. Of the metabolome,
`paraxanthine` rises and falls with creatinine in waves, `urate` is U-shaped in it, and the `noise`
analytes follow nothing. The deep cohort's measurements reveal the waves and a few hundred events do
not, so that gain is real. A U, or a product of two inputs, the controls learn from the events.

| Disease             | Follows age, sex and     | The right verdict          |
|---------------------|--------------------------|----------------------------|
| `planted_gain`      | paraxanthine             | improves                   |
| `planted_curvature` | creatinine, as a U       | explained by non-linearity |
| `null_1` to `_3`    | pressure, or nothing     | anything but improves      |
| `rare`              | nothing                  | too few events             |
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.studies.transfer.alignment import demo as paired
from biobank_assets.studies.transfer.genetics import demo as catalogue

PLANTED_ANALYTE = "paraxanthine"
DEEP_PEOPLE, WIDE_PEOPLE, WIDE_ASSAYED = 800, 8_000, 2_500

_TRAITS = ("size", "liver", "lipids", "sugar", "pressure", "kidney")
_LABELS = {
    "bmi": "body mass index",
    "systolic_bp": "systolic blood pressure",
    "hdl": "HDL cholesterol",
    "alt": "alanine aminotransferase",
}
_NMR_MIXTURES = 9
_FOLLOW_UP_YEARS = 12.0


@dataclass(frozen=True)
class _People:
    """What is true of each sample, before anything is measured."""

    age: np.ndarray
    is_male: np.ndarray
    smoking: np.ndarray
    traits: np.ndarray

    @classmethod
    def draw(cls, count: int, rng: np.random.Generator) -> "_People":
        smoking = rng.choice(["never", "former", "current"], count, p=[0.5, 0.3, 0.2])
        traits = rng.standard_normal((count, len(_TRAITS)))
        return cls(rng.uniform(40, 70, count), rng.random(count) < 0.5, smoking, traits)

    def with_second_visit(self, rng: np.random.Generator) -> "_People":
        later = 0.8 * self.traits + 0.6 * rng.standard_normal(self.traits.shape)
        ages, traits = np.r_[self.age, self.age + 2], np.r_[self.traits, later]
        return _People(ages, np.tile(self.is_male, 2), np.tile(self.smoking, 2), traits)

    def __getitem__(self, trait: str) -> np.ndarray:
        return self.traits[:, _TRAITS.index(trait)]


def write(folder: Path, seed: int = 0) -> dict[str, Any]:
    """Writes both cohorts and a toy catalogue. Returns their part of biobank.yaml."""
    rng = np.random.default_rng(seed)
    mixing = rng.normal(0, 0.4, (len(_TRAITS) - 1, 19))  # the kidney stays out of mixtures
    mixing[_TRAITS.index("pressure"), _NMR_MIXTURES:] = 0  # so the metabolome knows nothing of it
    deep = _measure(_People.draw(DEEP_PEOPLE, rng).with_second_visit(rng), mixing, rng)
    person, years = np.tile(np.arange(DEEP_PEOPLE), 2), np.repeat([0, 2], DEEP_PEOPLE)
    deep["clinical"] = deep["clinical"].with_columns(person=person, years_in_study=years)
    del deep["dxa"]
    people = _People.draw(WIDE_PEOPLE, rng)
    wide = _measure(people, mixing, rng)
    outcomes = _diseases(people, np.log(wide["metabolome"][PLANTED_ANALYTE].to_numpy()), rng)
    wide["metabolome"] = wide["metabolome"].head(WIDE_ASSAYED)

    visits = {"person": "person", "visit": "years_in_study", "visit_unit": "years"}
    cohorts = {"deep": _write(folder, "deep", deep) | visits, "wide": _write(folder, "wide", wide)}
    outcomes.write_parquet(folder / "wide/diseases.parquet")
    columns = {"disease": "disease", "time": "years", "event": "is_event", "unit": "years"}
    cohorts["wide"]["outcomes"] = {"diseases": {"path": "wide/diseases.parquet", **columns}}

    genetics = catalogue.write(folder, deep["metabolome"].columns, PLANTED_ANALYTE, seed)
    study = {"kind": "transfer", "source": "deep", "target": "wide", "panel": "metabolome"}
    study |= {"explaining": genetics["explaining"]}
    checks = {"leave_out": ["waist", "hdl"], "unseen": "dxa"}
    return {
        "cohorts": cohorts,
        "labels": _LABELS,
        "sources": genetics["sources"],
        "studies": {
            "shared_to_metabolome": {
                **study,
                "inputs": "clinical",
                "checks": checks,
                "learning_curves": True,
            },
            "nmr_to_metabolome": {**study, "inputs": "nmr"},
            "nmr_survival": {
                "kind": "survival",
                "cohort": "wide",
                "outcomes": ["planted_gain", "null_2"],
                "arms": {"routine": "clinical", "with_nmr": ["clinical", "nmr"]},
                "exposures": ["smoking", "systolic_bp"],
            },
        },
    }


def _measure(
    people: _People, mixing: np.ndarray, rng: np.random.Generator
) -> dict[str, pl.DataFrame]:
    def noisy(signal: np.ndarray | float, sd: float) -> np.ndarray:
        return signal + rng.normal(0, sd, len(people.age))

    size, liver, lipids, sugar, pressure, kidney = people.traits.T
    in_nmr, in_metabolome = np.split((people.traits[:, :-1] @ mixing).T, [_NMR_MIXTURES])
    creatinine = 80 + 10 * kidney
    clinical = {
        "age": people.age,
        "sex": np.where(people.is_male, "male", "female"),
        "bmi": noisy(27 + 3.5 * size, 1),
        "smoking": people.smoking,
        "waist": noisy(85 + 10 * people.is_male + 9 * size + 2 * lipids, 4),
        "systolic_bp": noisy(105 + 0.4 * people.age + 12 * pressure, 4),
        "glucose": noisy(5.3 + 0.5 * sugar, 0.15),
        "triglycerides": np.exp(noisy(0.3 + 0.45 * lipids, 0.1)),
        "hdl": noisy(1.6 - 0.2 * people.is_male - 0.2 * lipids, 0.15),
        "alt": np.exp(noisy(3.1 + 0.45 * liver, 0.1)),
        "creatinine": creatinine,
    }
    nmr = {f"nmr_{i + 1:02}": noisy(10 + mixture, 0.25) for i, mixture in enumerate(in_nmr)}
    is_smoker = people.smoking == "current"
    planted = 0.35 * (liver + lipids) + 0.6 * is_smoker + np.sin(3 * kidney)
    logged = {
        PLANTED_ANALYTE: noisy(planted, 0.3),
        "urate": noisy(_u_shape(kidney) + 0.3 * kidney, 0.4),
        "unknown_303": noisy(0.5 * size + 0.4 * sugar, 0.6),
        **{f"lipid_{i + 1:02}": noisy(in_metabolome[i], 0.7) for i in range(6)},
        **{f"amino_acid_{i + 1:02}": noisy(in_metabolome[6 + i], 0.9) for i in range(4)},
        **{f"noise_{i + 1:02}": noisy(0, 1) for i in range(3)},
    }
    dxa = {
        "fat_percent": noisy(36 - 9 * people.is_male + 5 * size + lipids, 3),
        "bone_density": noisy(1.4 - 0.005 * people.age + 0.04 * size, 0.08),
    }
    return {
        "clinical": pl.DataFrame(clinical),
        "nmr": pl.DataFrame(nmr | {"nmr_creatinine": noisy(creatinine, 1)}),
        "metabolome": pl.DataFrame({name: np.exp(2 + z / 2) for name, z in logged.items()}),
        "dxa": pl.DataFrame(dxa),
    }


def _u_shape(trait: np.ndarray) -> np.ndarray:
    return 1.5 * np.sqrt(1 + trait**2)


def _diseases(people: _People, planted: np.ndarray, rng: np.random.Generator) -> pl.DataFrame:
    background = 0.03 * (people.age - 55) + 0.2 * people.is_male
    effects_and_shares = {
        "planted_gain": (2.6 * planted, 0.06),
        "planted_curvature": (_u_shape(people["kidney"]), 0.12),
        "null_1": (0.0, 0.1),
        "null_2": (0.5 * people["pressure"], 0.1),
        "null_3": (0.5 * people["pressure"], 0.03),
        "rare": (0.0, 0.004),
    }
    diseases = []
    for name, (effect, share) in effects_and_shares.items():
        onset = rng.exponential(np.exp(-background - effect))
        years = _FOLLOW_UP_YEARS * onset / np.quantile(onset, share)
        is_event = years < _FOLLOW_UP_YEARS
        outcome = {"disease": name, "years": years.clip(max=_FOLLOW_UP_YEARS), "is_event": is_event}
        diseases.append(pl.DataFrame(outcome).with_row_index("id"))
    return pl.concat(diseases)


def _write(folder: Path, name: str, modalities: dict[str, pl.DataFrame]) -> dict[str, Any]:
    (folder / name).mkdir(parents=True, exist_ok=True)
    paths = {modality: f"{name}/{modality}.csv" for modality in modalities}
    for modality, frame in modalities.items():
        frame.with_row_index("id").write_csv(folder / paths[modality], float_precision=3)
    return {"simulated": True, "id": "id", "modalities": {m: {"path": p} for m, p in paths.items()}}


PARTS = {"small": [write, paired.write]}
