"""Trials of the corrected hazard ratio in which the truth is known, for tests and benchmarks."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit

from biobank_assets.cohort.population import population
from biobank_assets.settings.study import Endpoints
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.survival.associations import Panel
from biobank_assets.survival.endpoints import follow_up
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.ratios.selection import Selectors
from biobank_assets.survival.ratios.two_phase import TwoPhase
from biobank_assets_tests.real_nhanes import nhanes_cohort

ANALYTES = (
    *("ast_u_l", "creatinine_mg_dl", "haemoglobin_g_dl", "albumin_g_dl"),
    "red_cell_distribution_width_pct",
)
PEOPLE, ASSAYED, FOLDS = 20_000, 3_000, 5


@dataclass(frozen=True)
class Nhanes:
    """Adults who have five routine analytes, each of which plays the assay in turn."""

    tests: np.ndarray
    """Standardised, and logged where skewed. The analytes come first, and a constant last."""
    covariates: np.ndarray
    outcomes: Outcomes

    @classmethod
    def read(cls, shared_data):
        cohort = population(nhanes_cohort(shared_data), None, None, followed=True)
        death = follow_up(cohort, ["all_cause"], Endpoints(cap_years=10, exclude_days=180))
        # With the red cells' count and volume, this one would give haemoglobin exactly.
        frame = cohort.select([*ANALYTES, "clinical"]).drop("mean_cell_haemoglobin_g_dl")
        is_complete = frame.select(pl.all_horizontal(pl.col(*ANALYTES, "bmi_kg_m2").is_not_null()))
        rows = np.flatnonzero(is_complete.to_series().to_numpy() & death.at_risk[:, 0])
        frame, covariates = frame[rows], frame[rows].select(cohort.info.covariates)
        tests = Preprocessor.fit(frame, indicators=False).transform(frame)
        return cls(
            np.ascontiguousarray(np.column_stack([tests, np.ones(len(rows))])),
            Preprocessor.fit(covariates, log=False).transform(covariates),
            death.of_people(rows),
        )

    def draw(self, seed):
        """Resampled adults, of whom the first keep their assays, with the imputed values from
        ridge regression on the other tests and then those from mismatched pairs."""
        rng, count = np.random.default_rng(seed), len(ANALYTES)
        rows = rng.integers(len(self.tests), size=PEOPLE)
        tests, imputed = self.tests[rows], np.empty((PEOPLE, 2 * count))
        for fold in range(FOLDS):
            training = tests[:ASSAYED][np.arange(ASSAYED) % FOLDS != fold]
            gram = training.T @ training + 10 * np.eye(tests.shape[1])
            coef = np.zeros((len(gram), 2 * count))
            for index, assay in enumerate(training.T[:count]):
                others = np.arange(len(gram)) != index
                pairs = training.T @ np.column_stack([assay, rng.permutation(assay)])
                solved = np.linalg.solve(gram[np.ix_(others, others)], pairs[others])
                coef[np.ix_(others, [index, index + count])] = solved
            imputed[fold::FOLDS] = tests[fold::FOLDS] @ coef
        measured = np.tile(tests[:, :count], 2)
        measured[ASSAYED:] = np.nan
        imputed = imputed.clip(np.nanmin(measured, axis=0), np.nanmax(measured, axis=0))
        return measured, imputed, self.covariates[rows], self.outcomes.of_people(rows)

    def trial(self, replicates):
        whole = Panel(self.tests[:, : len(ANALYTES)], self.covariates).associate(self.outcomes, 0)
        truth, rows = np.tile(whole.log_hazard_ratio, 2), []
        names = {
            "analyte": ANALYTES * 2,
            "imputer": np.repeat(["ridge", "shuffled"], len(ANALYTES)),
        }
        for seed in range(replicates):
            measured, imputed, covariates, outcomes = self.draw(seed)
            corrected = TwoPhase(measured, imputed, covariates).associate(outcomes, 0)
            alone = Panel(measured, covariates).associate(outcomes, 0, is_robust=True)
            rows.append(pl.DataFrame(names | _judged(corrected, alone, truth)))
        return _summary(pl.concat(rows), "imputer", "analyte")


DESIGNS = {
    "random": lambda p: np.full(len(p["x"]), 0.15),
    "by age and an input": lambda p: expit(-2 + 0.6 * p["age"] + 0.6 * p["x"]),
    "case-cohort": lambda p: np.where(p["died"], 1, 0.1),
    "cases and older controls": lambda p: np.where(p["died"], 0.8, expit(-2.3 + 0.7 * p["age"])),
    "one sex": lambda p: 0.3 * p["is_male"],
}
"""Each person's chance of the assay, which the estimator is not told."""


def simulated(rng, people, clusters=None):
    """The input x has an effect of its own, and the analyte's is curved and greater in the old, so
    the Cox model is wrong and any selection moves its ratio."""
    x, other, age, error = rng.standard_normal((4, people))
    local = 0 if clusters is None else rng.normal(0, 0.3, clusters.max() + 1)[clusters]
    analyte = x + 0.6 * error + local
    effect = (0.6 + 0.2 * age + local / 2) * analyte - 0.08 * analyte**2
    onset = rng.exponential(90 * np.exp(0.3 * x - 0.5 * age - effect))
    end = rng.uniform(6, 12, people)
    known = {"x": x, "other": other, "age": age, "is_male": rng.random(people) < 0.5}
    return known | {"analyte": analyte, "years": np.minimum(onset, end), "died": onset < end}


def design_trial(replicates, people=6000):
    """Each of `DESIGNS`, and a survey of 60 clusters that oversamples the old."""
    rng, rows = np.random.default_rng(0), []
    truth, in_survey = (
        _measured(simulated(rng, 600_000, clusters)).log_hazard_ratio
        for clusters in (None, np.arange(600_000) // 10)
    )
    for _ in range(replicates):
        drawn = simulated(rng, people)
        frame = pl.DataFrame(drawn)
        cases = frame.with_row_index("position").filter("died")
        events = cases.select(
            "position",
            disease=pl.lit("death"),
            time_years="years",
            is_event=True,
            is_prevalent=False,
        )
        selectors = Selectors(frame["x", "other", "age", "is_male"], events, curved=["age"])
        for design, chance in DESIGNS.items():
            is_measured = rng.random(people) < chance(drawn)
            found = selectors.balance(np.ones(people), is_measured)
            row = _corrected(drawn, is_measured, truth, found.weights, found.assay_weights)
            row["covers"] *= np.nan if found.refusal else 1
            rows.append(pl.DataFrame({"design": design} | row))
        rows.append(pl.DataFrame({"design": "survey"} | _in_a_survey(rng, people, in_survey)))
    return _summary(pl.concat(rows), "design")


def _in_a_survey(rng, people, truth):
    psu = np.arange(2 * people) % 60
    drawn = simulated(rng, len(psu), psu)
    chance = expit(0.5 * drawn["age"])
    weights = (rng.random(len(psu)) < chance) / chance
    share = np.where(drawn["x"] > 0, 0.3, 0.15)
    survey = Clusters(psu=psu, stratum=np.arange(60) // 2)
    return _corrected(drawn, rng.random(len(psu)) < share, truth, weights, weights / share, survey)


def _measured(drawn, is_measured=True, *design):
    values = np.where(is_measured, drawn["analyte"], np.nan)[:, None]
    outcomes = Outcomes.checked(len(values), drawn["years"], drawn["died"])
    return Panel(values, drawn["age"][:, None], *design).associate(outcomes, 0, is_robust=True)


def _corrected(drawn, is_measured, truth, weights, assay_weights, survey=None):
    columns = np.where(is_measured, drawn["analyte"], np.nan), drawn["x"], drawn["age"]
    panel = TwoPhase(*(column[:, None] for column in columns), weights, assay_weights, survey)
    corrected = panel.associate(Outcomes.checked(len(weights), drawn["years"], drawn["died"]), 0)
    alone = _measured(drawn, is_measured, *([assay_weights, survey] if survey else []))
    return _judged(corrected, alone, truth)


def _judged(corrected, measured, truth):
    (low, high), (least, most) = np.log(corrected.found.ci), np.log(measured.ci)
    return {
        "truth": truth,
        "estimate": corrected.found.log_hazard_ratio,
        "covers": np.where(np.isnan(low), np.nan, (low < truth) & (truth < high)),
        "measured": measured.log_hazard_ratio,
        "measured_covers": (least < truth) & (truth < most),
        "width": (high - low) / (most - least),
        "worth": corrected.effective_n / corrected.measured_n,
    }


def _summary(rows, *by):
    """`width` is over that of the measured interval, and `true_worth` the ratio of variances."""
    return (
        rows.fill_nan(None)
        .group_by(*by, maintain_order=True)
        .agg(
            pl.mean("truth", "estimate", "covers", "measured_covers"),
            pl.median("width", "worth"),
            width_99=pl.quantile("width", 0.99),
            true_worth=pl.var("measured") / pl.var("estimate"),
            withheld=pl.col("covers").null_count(),
        )
    )
