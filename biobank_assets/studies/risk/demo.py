"""A clinic whose patients return, and in which death competes with kidney failure.

The hazard of kidney failure follows the level of `filtration` and, apart from that, how fast it
is falling, which only a history shows. Death follows age and `inflammation`. Both hazards are
constant for a person, so each true risk has a closed form.
"""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

_MAX_VISITS = 4


def simulate(
    people: int = 1500, seed: int = 0, *, trend_effect: float = 0.9
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each person, with their true hazards, and a row for each visit that they made.

    `trend_effect` is the log hazard ratio per SD of decline. At 0, nobody's filtration changes.
    """
    rng = np.random.default_rng(seed)
    age, level, decline, inflammation = rng.standard_normal((4, people))
    kidney_hazard = 0.025 * np.exp(0.3 * age - 0.3 * level + trend_effect * decline)
    death_hazard = 0.025 * np.exp(0.7 * age + 0.5 * inflammation)
    failure, death = rng.exponential(1 / kidney_hazard), rng.exponential(1 / death_hazard)
    last_seen = np.minimum(rng.uniform(7, 9, people), rng.exponential(40, people))
    persons = pl.DataFrame(
        {
            "patient": [f"P{number:06}" for number in range(1, people + 1)],
            "kidney_years": np.minimum.reduce([failure, death, last_seen]),
            "has_kidney_failure": failure < np.minimum(death, last_seen),
            "death_years": np.minimum(death, last_seen),
            "is_dead": death < last_seen,
            "kidney_hazard": kidney_hazard,
            "death_hazard": death_hazard,
        }
    )

    gaps = rng.uniform(0.75, 1.25, (people, _MAX_VISITS)) * (np.arange(_MAX_VISITS) > 0)
    schedule = gaps.cumsum(axis=1).round(2)
    who, which = np.nonzero(schedule < persons["kidney_years"].to_numpy()[:, None])
    years, noise = schedule[who, which], rng.standard_normal((3, len(who)))
    fall = 3 * (trend_effect != 0) * decline[who] * years
    visits = pl.DataFrame(
        {
            "patient": persons["patient"].gather(who),
            "years_in_study": years,
            "age": (60 + 8 * age[who] + years).round(1),
            "sex": rng.choice(["female", "male"], people)[who],
            "filtration": (85 + 15 * level[who] - fall + noise[0]).round(1),
            "inflammation": np.exp(0.6 * inflammation[who] + 0.2 * noise[1]).round(2),
            "sodium": (140 + 2 * noise[2]).round(1),
        }
    )
    return persons, visits


def true_risk(persons: pl.DataFrame, years: float) -> pl.Series:
    """Each person's chance of kidney failure, before death, within some years of any visit."""
    either = persons["kidney_hazard"] + persons["death_hazard"]
    return persons["kidney_hazard"] / either * (1 - (-either * years).exp())


def write(folder: Path, seed: int = 0, **settings: Any) -> dict[str, Any]:
    """Write the cohort's files, and return the part of biobank.yaml that studies them."""
    persons, visits = simulate(seed=seed, **settings)
    folder.mkdir(parents=True, exist_ok=True)
    persons.drop("kidney_hazard", "death_hazard").write_csv(folder / "clinic_patients.csv")
    visits.write_csv(folder / "clinic_visits.csv")
    followed = {"path": "clinic_patients.csv", "unit": "years"}
    cohort = {
        "simulated": True,
        "id": "patient",
        "visit": "years_in_study",
        "visit_unit": "years",
        "modalities": {"checks": {"path": "clinic_visits.csv"}},
        "outcomes": {
            "kidney_failure": followed | {"time": "kidney_years", "event": "has_kidney_failure"},
            "death": followed | {"time": "death_years", "event": "is_dead"},
        },
    }
    study = {"kind": "risk", "cohort": "clinic", "inputs": "checks", "outcomes": "kidney_failure"}
    return {"cohorts": {"clinic": cohort}, "studies": {"kidney_risk": study}}


PARTS = {"small": [write]}
