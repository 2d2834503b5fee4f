"""A cohort with two panels, of which only one has real clusters.

Each panel is correlated and skewed. In `markers`, three phenotypes differ, and `fatty_liver` is
commonest in the second. `screen` has no clusters, but one of the two laboratories reads it higher.
A few people have one marker far out of line, and die sooner.
"""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

PHENOTYPE_SHARES = (0.5, 0.3, 0.2)
ODD_MARKER = "marker_07"

_COLUMNS = 12
_FACTORS = 3
_ODD_SHARE = 0.03


def simulate(people: int = 1000, seed: int = 0, *, separation: float = 7.0) -> pl.DataFrame:
    """A row for each person, with the truth in `phenotype` and `is_odd`.

    `separation` is the distance between phenotypes, and between laboratories, in SDs of the noise.
    """
    rng = np.random.default_rng(seed)
    phenotype = rng.choice(len(PHENOTYPE_SHARES), people, p=PHENOTYPE_SHARES)
    laboratory, is_odd = rng.integers(2, size=people), rng.random(people) < _ODD_SHARE
    markers, screen = (_panel(groups, separation, rng) for groups in (phenotype, laboratory))
    columns = {
        f"{name}_{number:02}": values
        for name, panel in (("marker", markers), ("screen", screen))
        for number, values in enumerate(panel.T, 1)
    }
    columns[ODD_MARKER] += 14 * is_odd
    age = rng.uniform(30, 80, people)
    death = rng.exponential(1 / (0.02 * np.exp(0.05 * (age - 55) + 2.5 * is_odd)))
    return pl.DataFrame(
        {
            "person": [f"F{number:06}" for number in range(1, people + 1)],
            "phenotype": phenotype,
            "is_odd": is_odd,
            "age": age.round(),
            "sex": rng.choice(["female", "male"], people),
            "laboratory": np.array(["north", "south"])[laboratory],
            "fatty_liver": rng.random(people) < np.array([0.3, 0.7, 0.45])[phenotype],
            "years": death.clip(max=10).round(3),
            "is_dead": death < 10,
            **{name: np.exp(2 + 0.15 * values).round(3) for name, values in columns.items()},
        }
    )


def write(folder: Path, seed: int = 0, **settings: Any) -> dict[str, Any]:
    """Write the cohort's file, and return the part of biobank.yaml that studies it."""
    people = simulate(seed=seed, **settings).drop("phenotype", "is_odd")
    folder.mkdir(parents=True, exist_ok=True)
    people.write_csv(folder / (path := "checkups.csv"))
    markers, screen = ([c for c in people.columns if c.startswith(s)] for s in ("marker", "screen"))
    cohort = {
        "simulated": True,
        "id": "person",
        "modalities": {
            "visit": {"path": path, "columns": ["age", "sex", "laboratory"]},
            "markers": {"path": path, "columns": markers},
            "screen": {"path": path, "columns": screen},
        },
        "labels": {"fatty_liver": {"path": path, "column": "fatty_liver"}},
        "outcomes": {"death": {"path": path, "time": "years", "event": "is_dead", "unit": "years"}},
    }
    study = {"kind": "profile", "cohort": "checkups", "controls": "laboratory"}
    studies = {
        "phenotypes": study | {"inputs": "markers"},
        "batch_effect": study | {"inputs": "screen", "outcomes": []},
    }
    return {"cohorts": {"checkups": cohort}, "studies": studies}


def _panel(groups: np.ndarray, separation: float, rng: np.random.Generator) -> np.ndarray:
    """Shared factors, noise, and a centre for each group, all equally far apart."""
    directions = np.linalg.qr(rng.standard_normal((_COLUMNS, _COLUMNS)))[0]
    loadings, centres = 1.5 * directions[:_FACTORS], separation / 2**0.5 * directions[_FACTORS:]
    shared = rng.standard_normal((len(groups), _FACTORS)) @ loadings
    return shared + centres[groups] + rng.standard_normal((len(groups), _COLUMNS))


PARTS = {"small": [write]}
