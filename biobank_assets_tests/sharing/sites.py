"""Simulated hospitals that measure the same things, and the studies that are trained at one."""

import numpy as np
import polars as pl
from scipy.special import expit

CLINICAL, PANEL = ["age", "sex", "site", "crp", "urea", "marker"], ["lipid", "amine", "noise"]
_OF_HOME = {"cohort": "home", "inputs": "clinical"}
TRANSFER = {"kind": "transfer", "inputs": "clinical", "panel": "panel", "replicates": 100}
TRANSFER |= {"methods": ["lightgbm", "ridge"], "explaining": {"genetics": False}}
TRAINED = {
    "panel": TRANSFER | {"source": "home", "target": "home", "outcomes": []},
    "ill": {"kind": "classify", "label": "ill", "splits": 1, "comparators": [], **_OF_HOME},
    "future": {"kind": "risk", "horizons": [0.01, 5, 30], **_OF_HOME},
    "unusual": {"kind": "profile", "outcomes": [], **_OF_HOME},
    "scan": {"kind": "survival", "cohort": "home", "replicates": 100}
    | {"signatures": {"panel": ["panel", "crp", "marker"], "sizes": [1, 2]}},
}


def people(count, seed, *, hazard=1.0):
    """Numbers keep all their digits, so that each is one person's."""
    rng = np.random.default_rng(seed)
    age, (inflamed, marker, kidney) = rng.uniform(40, 80, count), rng.normal(size=(3, count))
    death = rng.exponential(12 / hazard * np.exp((60 - age) / 25 - 0.8 * marker))
    end = rng.uniform(3, 12, count)
    return pl.DataFrame(
        {
            "id": [f"ID{seed}x{n:04}" for n in range(count)],
            "age": age,
            "sex": rng.choice(["female", "male"], count),
            "site": rng.choice(["north", "south"], count),
            "crp": np.exp(inflamed),
            "urea": 13 * np.exp(0.35 * kidney),
            "marker": marker,
            "lipid": np.exp(0.8 * inflamed + 0.3 * marker + rng.normal(0, 0.4, count)),
            "amine": 10 + marker + 0.5 * kidney + rng.normal(0, 0.5, count),
            "noise": rng.normal(size=count),
            "ill": np.where(rng.random(count) < expit(1.5 * marker + inflamed), "yes", "no"),
            "years": np.minimum(death, end),
            "died": death < end,
        }
    )


def cohort(folder, name, rows):
    """Writes its file, and gives its settings."""
    folder.mkdir(parents=True, exist_ok=True)
    rows.write_csv(folder / f"{name}.csv")
    file = {"path": f"{name}.csv"}
    modalities = {"clinical": CLINICAL, "panel": PANEL}
    return {
        "id": "id",
        "modalities": {
            modality: file | {"columns": found}
            for modality, columns in modalities.items()
            if (found := [column for column in columns if column in rows])
        },
        "labels": {"ill": file | {"column": "ill"}},
        "outcomes": {"death": file | {"time": "years", "event": "died", "unit": "years"}},
    }
