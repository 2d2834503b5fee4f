"""A small simulated survey. `python simulated.py > people.csv` writes it for reference.R."""

import sys

import numpy as np
import polars as pl
from scipy.special import expit

import biobank_assets as ba

N = 2400
DESIGN = {"weight": "w", "strata": "region", "cluster": "town"}
_NO_MEASUREMENTS = ("id", "w", "region", "town", "years", "died")


def people():
    """`income` and `smoking` confound `x`. Their `_told` copies have gaps that depend on `x` and
    on `pressure`. `x` acts more in men."""
    random = np.random.default_rng(0)
    town = random.integers(31, size=N)
    age, is_male = random.uniform(30, 80, N).round(), random.random(N) < 0.5
    income = random.normal(size=N) + random.normal(0, 0.3, 31)[town]
    smoking = np.digitize(random.normal(size=N) - 0.4 * income, [0, 0.8])
    x = (0.6 * income + 0.5 * (smoking == 2) + random.normal(size=N)).round(2)
    log_crp, site = random.normal(size=N), random.choice(3, N, p=[0.3, 0.5, 0.2])
    risk = (0.2 + 0.3 * is_male) * x + 0.15 * x**2 + 0.3 * log_crp + 0.03 * (age - 55)
    risk += 0.6 * income + 0.4 * smoking + 0.3 * (site == 2) + random.normal(0, 0.2, 31)[town]
    wait, end = random.exponential(40 / np.exp(risk)), random.uniform(6, 12, N)
    pressure = 120 + 5 * risk + random.normal(0, 6, N)
    is_told = random.random((2, N)) > expit(-1.4 + 0.5 * x + 0.08 * (pressure - 120))
    frame = pl.DataFrame(
        {
            "id": np.arange(N),
            "w": random.lognormal(0.3 * (site == 0), 0.5),
            "region": np.minimum(town // 2, 14),
            "town": town,
            "age": age,
            "sex": np.where(is_male, "male", "female"),
            "site": np.array(["hull", "leeds", "york"])[site],
            "income": income,
            "smoking": np.array(["never", "former", "current"])[smoking],
            "x": x,
            "crp": np.exp(log_crp),
            "ill": (random.random(N) < expit(risk - 1.5)).astype(int),
            "pressure": pressure,
            "years": np.ceil(12 * np.minimum(wait, end)) / 12,
            "died": (wait < end).astype(int),
        }
    )
    return frame.with_columns(
        income_told=pl.when(pl.Series(is_told[0])).then("income"),
        smoking_told=pl.when(pl.Series(is_told[1])).then("smoking"),
    )


def cohort(frame=None, panel=(), **settings):
    """The `panel` is a modality of its own."""
    frame = people() if frame is None else frame
    columns = [name for name in frame.columns if name not in (*_NO_MEASUREMENTS, *panel)]
    modalities = {"clinical": columns} | ({"panel": list(panel)} if panel else {})
    death = {"frame": frame, "time": "years", "event": "died", "unit": "years"}
    own = {"modalities": {m: {"frame": frame, "columns": c} for m, c in modalities.items()}}
    return ba.Cohort.from_frames(id="id", **own | {"outcomes": {"death": death}} | settings)


def studied(clinic, **settings):
    return ba.run_study({"kind": "regression", "cohort": "c", **settings}, cohorts={"c": clinic})


if __name__ == "__main__":
    sys.stdout.write(people().write_csv())
