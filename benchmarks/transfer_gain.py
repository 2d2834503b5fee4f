"""Where an imputed panel's gain comes from, for one disease of a study that has been run.

    python benchmarks/transfer_gain.py PROJECT [--study proteins] [--disease accidents]

Repeats the scan with only the part of each panel that is linear in the inputs, and with only the
rest. Then with outcomes that owe nothing to the panel: permuted among people, which shows any
leak, or drawn from random effects of the inputs, which shows any handicap of the baseline.
"""

import argparse
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from biobank_assets.engine.store.npz import read_record
from biobank_assets.engine.store.partitions import Store
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.studies.transfer.steps.stored import features_step
from biobank_assets.survival.endpoints import Window
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.plan import Arm, Comparison, ScanPlan
from biobank_assets.survival.scan import Scan
from biobank_assets.survival.splits import Preprocessing
from biobank_assets.survival.steps import inputs, shelf

OWN = ("covariates", "inputs")
EFFECT_SD = 0.1
"""Of the drawn log hazard ratios, per SD of an input."""

Blocks = Mapping[str, pl.DataFrame]


def stored_scan(project: Path, study: str, disease: str) -> tuple[pl.DataFrame, Blocks, Outcomes]:
    store, step = Store(project / "data"), features_step(study)
    path = partial(store.path, step, store.records(step)[""])
    people, blocks, records, censoring = (
        pl.read_parquet(path(output))
        for output in (inputs.PEOPLE, shelf.BLOCKS, inputs.RECORDS, inputs.CENSORING)
    )
    names, window = (
        read_record(path(inputs.PLAN), ScanPlan).blocks,
        read_record(path(inputs.WINDOW), Window),
    )
    outcomes = window.outcomes(records, censoring.to_series().to_numpy(), [disease])
    return people, dict(zip(names, shelf.parted(blocks, len(names)), strict=True)), outcomes


def gains(people: pl.DataFrame, own: Blocks, panels: Blocks, outcomes: Outcomes) -> pl.DataFrame:
    """Each panel's gain in C over the inputs, summarised over the columns of `outcomes`."""
    baseline, blocks = Arm(arm="inputs", blocks=OWN), {**own, **panels}
    arms = [Arm(arm=name, blocks=(*OWN, name)) for name in panels]
    compared = tuple(Comparison(arm=arm, baseline=baseline) for arm in arms)
    plan = ScanPlan(arms=(baseline, *arms), comparisons=compared, replicates=0)
    results = Scan(plan, people, blocks, Preprocessing.fit(plan, people, blocks)).run(outcomes)
    rows = pl.DataFrame(c for r in results for c in r.comparisons if c["metric"] == "c_index")
    delta = pl.col("delta")
    is_win = (delta > 0) & (pl.col("p_value") < 0.05)
    return rows.group_by("arm", maintain_order=True).agg(
        gain=delta.mean(), sd=delta.std(), share_won=is_win.mean()
    )


def permuted(real: Outcomes, draws: int, rng: np.random.Generator) -> Outcomes:
    at_risk = real.at_risk[:, 0]
    order = np.zeros((len(at_risk), draws), int)
    order[at_risk] = rng.permuted(np.tile(np.flatnonzero(at_risk)[:, None], draws), axis=0)
    return Outcomes.checked(len(order), real.time[order, 0], real.event[order, 0], at_risk)


def drawn(real: Outcomes, X: np.ndarray, draws: int, rng: np.random.Generator) -> Outcomes:
    """As many events as there really are, from a hazard that is log-linear in X."""
    time, event = np.tile(real.time, draws), np.zeros((len(X), draws), bool)
    for draw in range(draws):
        hazard = np.exp(X @ rng.normal(0, EFFECT_SD, X.shape[1])) * time[:, draw]
        hazard *= real.at_risk[:, 0]
        cases = rng.choice(len(X), real.event.sum(), replace=False, p=hazard / hazard.sum())
        event[cases, draw] = True
        time[cases, draw] *= rng.random(len(cases))
    return Outcomes.checked(len(X), time, event, real.at_risk[:, 0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--study", default="proteins")
    parser.add_argument("--disease", default="accidents")
    parser.add_argument("--draws", type=int, default=200)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    people, blocks, real = stored_scan(options.project, options.study, options.disease)
    own = {name: blocks[name] for name in OWN}
    panels = {name: block for name, block in blocks.items() if name.startswith("imputed/")}
    X = np.hstack([Preprocessor.fit(b, indicators=False).transform(b) for b in own.values()])
    axes = np.linalg.qr(np.column_stack([np.ones(len(X)), X]))[0]
    linear = {name: pl.DataFrame(axes @ (axes.T @ p.to_numpy())) for name, p in panels.items()}
    rest = {
        name: pl.DataFrame(p.to_numpy() - linear[name].to_numpy()) for name, p in panels.items()
    }
    for title, added, outcomes in (
        ("The real outcome", panels, real),
        ("Only the linear part", linear, real),
        ("Only the rest", rest, real),
        ("Permuted outcomes", panels, permuted(real, options.draws, rng)),
        ("Random effects of the inputs", panels, drawn(real, X, options.draws, rng)),
    ):
        with pl.Config(float_precision=3, tbl_hide_dataframe_shape=True):
            print(title, gains(people, own, added, outcomes), sep="\n")


if __name__ == "__main__":
    main()
