"""A cohort in which everyone has a cheap assay and some have a proteome, with a known truth.

Hidden factors of five kinds drive both assays and the diseases:

| Kind         | In the inputs                      | In the panel |
|--------------|------------------------------------|--------------|
| `inputs`     | dominant                           | absent       |
| `common`     | dominant                           | present      |
| `faint`      | low-variance directions            | present      |
| `curved`     | products of two dominant factors   | present      |
| `panel_only` | absent                             | present      |
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

PANEL_DRIVERS = ("faint", "curved")
"""The diseases that the panel predicts, through signal that the inputs also hold."""
DRIVERS = (*PANEL_DRIVERS, "panel_only", "inputs", "null")

_FOLLOW_UP_YEARS = 10.0
_INPUT_NOISE_SD = 0.2
_FAINT_VARIANCE = 0.3
_LOG_HAZARD_SD = 0.8


@dataclass(frozen=True)
class Size:
    """The cohort's dimensions. There is a disease for each driver and each count of `events`."""

    people: int
    paired: int
    inputs: int
    proteins: int
    events: tuple[int, ...]


SMALL = Size(people=8_000, paired=2_000, inputs=40, proteins=60, events=(800,))
PAPER = Size(people=60_000, paired=43_527, inputs=170, proteins=2_923, events=(80, 200, 400, 2_000))


@dataclass(frozen=True)
class Simulation:
    """Arrays with a row for each person. The panel has rows for the first `paired` only."""

    covariates: np.ndarray
    """Age in years, 1 for male, and BMI."""
    inputs: np.ndarray
    panel: np.ndarray
    diseases: list[str]
    """Named `<driver>_<events>`."""
    time_years: np.ndarray
    is_event: np.ndarray


def simulate(size: Size = SMALL, seed: int = 0) -> Simulation:
    """Draw a cohort. Each seed has its own loadings and diseases, as well as its own people."""
    rng = np.random.default_rng(seed)
    factors = _factors(size, rng)
    age, bmi = rng.uniform(40, 70, size.people), rng.normal(27, 4, size.people)
    covariates = np.column_stack([age, rng.integers(0, 2, size.people), bmi])
    scaled = _standardised(covariates)
    inputs = _inputs(size, factors, scaled, rng)
    panel = _panel(size, factors, scaled, rng)
    outcomes = {
        f"{driver}_{events}": _outcome(_log_hazard(factors.get(driver), scaled, rng), events, rng)
        for driver in DRIVERS
        for events in size.events
    }
    times, events = zip(*outcomes.values(), strict=True)
    return Simulation(
        covariates, inputs, panel, list(outcomes), np.column_stack(times), np.column_stack(events)
    )


def write(folder: Path, seed: int = 0, size: Size = SMALL) -> dict[str, Any]:
    """Write the cohort's files, and return the part of biobank.yaml that studies them."""
    cohort = simulate(size, seed)
    age, is_male, bmi = cohort.covariates.T
    people = {"age": age, "sex": np.where(is_male, "male", "female"), "bmi": bmi}
    for index, disease in enumerate(cohort.diseases):
        people[f"{disease}_years"] = cohort.time_years[:, index]
        people[f"{disease}_event"] = cohort.is_event[:, index].astype(np.int8)
    frames = {
        "people": pl.DataFrame(people),
        "nmr": pl.DataFrame(cohort.inputs, [f"nmr_{i:03}" for i in range(size.inputs)]),
        "proteome": pl.DataFrame(cohort.panel, [f"protein_{i:04}" for i in range(size.proteins)]),
    }
    folder.mkdir(parents=True, exist_ok=True)
    paths = {name: f"paired_{name}.parquet" for name in frames}
    for name, frame in frames.items():
        frame.with_row_index("id").write_parquet(folder / paths[name])
    outcomes = {
        d: {"path": paths["people"], "time": f"{d}_years", "event": f"{d}_event", "unit": "years"}
        for d in cohort.diseases
    }
    modalities = {
        "demographics": {"path": paths["people"], "columns": ["age", "sex", "bmi"]},
        "nmr": {"path": paths["nmr"]},
        "proteome": {"path": paths["proteome"]},
    }
    study = {
        "kind": "transfer",
        "source": "paired",
        "target": "paired",
        "inputs": "nmr",
        "panel": "proteome",
        "methods": ["mlp", "cca"],
        "alignment": {"cross_fit": False},
        "explaining": {"genetics": False},
    }
    return {
        "cohorts": {
            "paired": {
                "simulated": True,
                "id": "id",
                "modalities": modalities,
                "outcomes": outcomes,
            }
        },
        "studies": {"proteome": study},
    }


def _factors(size: Size, rng: np.random.Generator) -> dict[str, np.ndarray]:
    each = max(2, size.inputs // 28)
    widths = {"inputs": size.inputs // 4, "common": each, "faint": each, "panel_only": 2 * each}
    factors = {kind: rng.standard_normal((size.people, n)) for kind, n in widths.items()}
    pairs = max(1, each // 2)
    factors["curved"] = factors["inputs"][:, :pairs] * factors["inputs"][:, pairs : 2 * pairs]
    return factors


def _inputs(
    size: Size, factors: dict[str, np.ndarray], covariates: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Collinear, like NMR: a few directions hold nearly all of the variance."""
    dominant = np.hstack([factors["common"], factors["inputs"]])
    spectrum = rng.permutation(1 / np.sqrt(np.arange(1, dominant.shape[1] + 1)))
    dominant = dominant * np.sqrt(size.inputs * spectrum / spectrum.sum())
    hidden = np.hstack([dominant, factors["faint"] * np.sqrt(_FAINT_VARIANCE)])
    directions = np.linalg.qr(rng.standard_normal((size.inputs, hidden.shape[1])))[0]
    values = hidden @ directions.T + covariates @ rng.normal(0, 0.15, (3, size.inputs))
    return (values + rng.normal(0, _INPUT_NOISE_SD, values.shape)).astype(np.float32)


def _panel(
    size: Size, factors: dict[str, np.ndarray], covariates: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each protein follows a few factors, and each factor has its own noise in the panel."""
    kinds = ("common", "faint", "curved", "panel_only")
    hidden = np.hstack([factors[kind][: size.paired] for kind in kinds])
    hidden = hidden + rng.normal(0, 0.5, hidden.shape)
    shape = (hidden.shape[1], size.proteins)
    loadings = rng.normal(0, 0.5, shape) * (rng.random(shape) < 3 / hidden.shape[1])
    loadings = np.vstack([loadings, rng.normal(0, 0.15, (3, size.proteins))])
    causes = np.hstack([hidden, covariates[: size.paired]])
    noise = rng.standard_normal((size.paired, size.proteins), dtype=np.float32)
    return noise + causes.astype(np.float32) @ loadings.astype(np.float32)


def _log_hazard(
    factors: np.ndarray | None, covariates: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Every disease follows the covariates. A null disease follows nothing else."""
    log_hazard = covariates @ np.array([0.4, 0.15, 0.15])
    if factors is None:
        return log_hazard
    signal = _standardised(factors @ rng.standard_normal(factors.shape[1]))
    return log_hazard + _LOG_HAZARD_SD * np.clip(signal, -3, 3)


def _outcome(
    log_hazard: np.ndarray, events: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Exponential onsets, of which exactly `events` fall between the first year and the last."""
    onset = rng.exponential(np.exp(-log_hazard))
    end = np.partition(onset, events)[events]
    time_years = 1 + (_FOLLOW_UP_YEARS - 1) * np.minimum(onset / end, 1)
    return time_years, onset < end


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)
