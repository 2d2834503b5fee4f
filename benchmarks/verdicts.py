"""How often the verdict is wrong, on simulated diseases with a known truth.

    python benchmarks/verdicts.py [--cohorts 10] [--seed 1000] [TRUTH ...]

Each cohort goes through the scan with a transfer's arms, and then through marts/verdicts.sql. A
null panel is a noisy function of the inputs and is in no hazard, but its analytes follow the very
terms that are, so it would win against any baseline that is handicapped. A real panel holds
something that the inputs lack. Seeds from 1000 on were not used for tuning.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import duckdb
import numpy as np
import polars as pl

from biobank_assets.stats.fdr import q_values
from biobank_assets.studies.transfer import arms
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.plan import ScanPlan
from biobank_assets.survival.scan import Scan
from biobank_assets.survival.splines import splines
from biobank_assets.survival.splits import Preprocessing, assign_folds
from biobank_assets.survival.tables import COMPARISONS, METRICS
from biobank_assets.warehouse.sql_files import built_in_folder

PEOPLE, DISEASES = 4000, 24
NULL_EVENTS = (100, 240, 600)
METHOD = "simulated"


@dataclass(frozen=True)
class People:
    """Standardised values. The inputs are correlated, through hidden traits."""

    age: np.ndarray
    sex: np.ndarray
    traits: np.ndarray
    inputs: np.ndarray
    rng: np.random.Generator

    @classmethod
    def draw(cls, count: int, width: int, shared: float, rng: np.random.Generator) -> "People":
        traits = rng.normal(size=(count, 4))
        common = standardised(traits @ rng.normal(size=(4, width)))
        inputs = np.sqrt(shared) * common + np.sqrt(1 - shared) * rng.normal(size=common.shape)
        age = standardised(rng.uniform(40, 70, count))
        return cls(age, rng.choice([-1.0, 1.0], count), traits, inputs, rng)

    def mixtures(self, count: int) -> np.ndarray:
        return standardised(self.inputs @ self.rng.normal(size=(self.inputs.shape[1], count)))


@dataclass(frozen=True)
class Truth:
    """A disease follows age, sex and one of the `terms`, each of which has an analyte."""

    terms: Callable[[People], np.ndarray]
    inputs: int = 16
    shared: float = 0.4
    """The share of an input's variance that it has from the traits."""
    effect: float = 0.5
    is_of_men: bool = False
    analytes: int = 10
    events: tuple[int, ...] = NULL_EVENTS
    panel: str = "null"
    """Or the term is a `single` analyte among noise, or is `spread` over them all."""


def _curves(people: People) -> np.ndarray:
    x = people.inputs.T
    return np.column_stack([np.sqrt(1 + x[0] ** 2), x[1].clip(0.5), np.tanh(2 * x[2])])


def _products(people: People) -> np.ndarray:
    x, bounded = people.inputs.T, people.inputs.T.clip(-2, 2)
    return np.column_stack([bounded[0] * bounded[1], x[2] + people.age * x[2], x[3] * (x[4] > 0)])


def _hidden_products(people: People) -> np.ndarray:
    seen = people.inputs @ np.linalg.lstsq(people.inputs, people.traits)[0]
    bounded = standardised(seen).clip(-2, 2)
    return bounded[:, :2] * bounded[:, 2:]


def _corners(people: People) -> np.ndarray:
    high = people.inputs.T > 0
    three_way = high[0] & high[1] & (people.sex > 0)
    return np.column_stack([three_way, high[2] ^ high[3], people.inputs[:, 4:6].max(axis=1)])


def _by_sex(people: People) -> np.ndarray:
    mixed = people.mixtures(1)[:, 0]
    slopes = people.age * people.sex, people.inputs[:, 0] * people.sex, mixed * (people.sex > 0)
    return np.column_stack(slopes)


def _real(events: int, effect: float, is_spread: bool = False) -> Truth:
    """The effects were set for a mean gain of about 0.02."""

    def unmeasured(people: People) -> np.ndarray:
        return people.rng.normal(size=(len(people.age), 1))

    kind = "spread" if is_spread else "single"
    return Truth(unmeasured, inputs=8, effect=effect, analytes=30, events=(events,), panel=kind)


TRUTHS = {
    "linear": Truth(lambda people: people.mixtures(3)),
    "sparse": Truth(lambda people: people.inputs[:, :3], inputs=100, shared=0),
    "curved": Truth(_curves),
    "interacting": Truth(_products),
    "interacting traits": Truth(_hidden_products, shared=0.8),
    "thresholds": Truth(_corners),
    "differs by sex": Truth(_by_sex),
    "one sex": Truth(lambda people: people.mixtures(3), is_of_men=True),
    "real, 100 events": _real(100, 0.4),
    "real, 400 events": _real(400, 0.33),
    "real, spread, 200 events": _real(200, 0.45, is_spread=True),
}


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def simulate(
    truth: Truth, seed: int, count: int = PEOPLE, diseases: int = DISEASES
) -> tuple[dict[str, pl.DataFrame], Outcomes]:
    rng = np.random.default_rng(seed)
    people = People.draw(count, truth.inputs, truth.shared, rng)
    terms = standardised(truth.terms(people))
    others = truth.analytes - terms.shape[1]
    if truth.panel == "null":
        panel = np.hstack([terms, people.mixtures(others)])
        panel += rng.normal(0, 0.1, panel.shape)
    else:
        panel = np.hstack([terms, rng.normal(size=(count, others))])
    if truth.panel == "spread":
        panel = panel @ np.linalg.qr(rng.normal(size=(truth.analytes,) * 2))[0]

    followed = terms[:, np.arange(diseases) // len(truth.events) % terms.shape[1]]
    log_hazard = (0.6 * people.age + 0.15 * people.sex)[:, None] + truth.effect * followed
    at_risk = people.sex > 0 if truth.is_of_men else np.ones(count, bool)
    onset = np.where(at_risk[:, None], rng.exponential(np.exp(-log_hazard)), np.inf)
    end = np.sort(onset, axis=0)[np.resize(truth.events, diseases), np.arange(diseases)]
    outcomes = Outcomes.checked(count, np.minimum(onset, end), onset < end, at_risk)

    covariates = pl.DataFrame({"age": people.age, "sex": people.sex})
    inputs = pl.DataFrame(people.inputs, orient="row")
    blocks = {
        "covariates": covariates,
        "inputs": inputs,
        "splines": splines(covariates.hstack(inputs)),
        arms.imputed_block(METHOD): pl.DataFrame(panel, orient="row"),
        arms.shuffled_block(METHOD): pl.DataFrame(people.mixtures(truth.analytes), orient="row"),
    }
    return blocks, outcomes


def verdicts(blocks: dict[str, pl.DataFrame], outcomes: Outcomes, **settings: str) -> pl.DataFrame:
    """The rows of marts.verdicts. Arms that it does not read are left out."""
    every = arms.comparisons([METHOD], has_assay=False, curves=False)
    compared = tuple(pair for pair in every if pair.arm.arm == "inputs_imputed")
    fitted = tuple(arms.arms_of(compared))
    plan = ScanPlan(arms=fitted, comparisons=compared, replicates=255, **settings)
    people = assign_folds(pl.Series(range(len(outcomes.time))), {}, plan.seed)
    results = Scan(plan, people, blocks, Preprocessing.fit(plan, people, blocks)).run(outcomes)
    with duckdb.connect() as connection:
        connection.execute("CREATE SCHEMA survival")
        for table, kind in ((METRICS, "metrics"), (COMPARISONS, "comparisons")):
            rows = table.from_rows(
                {"study": "simulated", "disease": f"{disease:04}", **row}
                for disease, result in enumerate(results)
                for row in getattr(result, kind)
            ).fill_nan(None)
            if table is COMPARISONS:
                rows = rows.with_columns(q_values("p_value", "family", "metric"))
            flagged = rows.with_columns(is_simulated=True, is_stale=False)
            connection.from_arrow(flagged).create(table.name)
        query = (built_in_folder() / "marts/verdicts.sql").read_text(encoding="utf-8")
        return connection.sql(query).pl()


def summary(rows: pl.DataFrame) -> dict[str, float]:
    """An interval should cover the mean gain of all such diseases, which is what a panel adds."""
    verdict, gain = pl.col("verdict"), pl.col("gain")
    return rows.select(
        diseases=pl.len(),
        gain=gain.mean(),
        improves=(verdict == "improves").mean(),
        explained=(verdict == "explained by non-linearity").mean(),
        no_gain=(verdict == "no gain").mean(),
        worse=(verdict == "worse").mean(),
        covered=gain.mean().is_between("ci_low", "ci_high").mean(),
    ).row(0, named=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truths", nargs="*", default=list(TRUTHS))
    parser.add_argument("--cohorts", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    print(f"{'truth':<26}diseases  mean gain  improves  explained  no gain   worse  covered")
    for name in options.truths:
        first = options.seed + 100 * list(TRUTHS).index(name)
        seeds = range(first, first + options.cohorts)
        rows = pl.concat(verdicts(*simulate(TRUTHS[name], seed)) for seed in seeds)
        found = summary(rows)
        covered = "" if TRUTHS[name].panel == "null" else f"{found['covered']:>9.1%}"
        print(
            f"{name:<26}{found['diseases']:>8}{found['gain']:>11.4f}{found['improves']:>10.1%}"
            f"{found['explained']:>11.1%}{found['no_gain']:>9.1%}{found['worse']:>8.1%}{covered}",
            flush=True,
        )


if __name__ == "__main__":
    main()
