"""`biobank demo --size proteome`, against adelie's projected time in the same outer folds.

    uv venv peer && uv pip install --python peer adelie  # it needs NumPy 1
    uv run python benchmarks/proteome.py peer/bin/python [--quick]

Ours is `biobank run` in wall time on every core: reading, checks, the whole panel, three sizes of
signature, the stored models, the bootstrap, publishing and the report. adelie is timed in single
precision on a rare, a middling and a common disease, on four fifths of the people. For each disease
and outer fold it is charged five such paths: one for the fit, and five inner folds of four fifths
the size. It is taken to use the cores perfectly, and pays for no reading, bootstrap or final fit.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import whole_run
from lasso import PATHS, largest_penalties, peer_seconds

from biobank_assets.studies.survival.demo import proteome
from biobank_assets.threads import cores

PATHS_A_DISEASE = 5 * (1 + 5 * 4 / 5)

SCANNED = "SELECT count(*) AS n FROM survival.metrics WHERE arm = 'full' AND status = 'ok'"
GAIN = """SELECT median(delta) AS gain FROM survival.comparisons
WHERE arm = '{}' AND baseline = 'base' AND metric = 'c_index' AND disease LIKE '{}%'"""


def training_fold(folder: Path) -> list[np.ndarray]:
    """The proteins, and three diseases' times and events. Prevalent cases stay, as controls."""
    proteins = pl.read_parquet(folder / "proteins.parquet").drop("id")
    people = proteins.height * 4 // 5
    X = np.nan_to_num(proteins.head(people).to_numpy(), copy=False)
    follow_up = pl.read_parquet(folder / "follow_up.parquet")["days"].to_numpy()[:people]
    time, event = np.tile(follow_up.clip(max=3652)[:, None], 3), np.zeros((people, 3), bool)
    diagnoses = pl.read_parquet(folder / "diagnoses.parquet").partition_by("disease")
    for column, sixths in enumerate((1, 3, 5)):
        cases = diagnoses[len(diagnoses) * sixths // 6]
        cases = cases.filter(pl.col("id") < people, pl.col("days").is_between(1, 3652))
        time[cases["id"], column], event[cases["id"], column] = cases["days"], True
    return [X, time, event]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="A Python that has adelie.")
    parser.add_argument("--quick", action="store_true")
    given = parser.parse_args()
    size = {"people": 6000, "proteins": 520, "diseases": 24} if given.quick else {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds, peak = whole_run.run(folder, proteome.write(folder, **size))
        diseases = int(whole_run.answer(folder, SCANNED))
        print(f"{diseases} diseases on {cores()} cores: {seconds:.0f} s, {peak:.1f} GB", flush=True)
        for kind in ("sparse", "dense", "none"):
            gains = (
                whole_run.answer(folder, GAIN.format(a, kind)) for a in ("signature_5", "full")
            )
            print("Median gain in C, {}: five {:+.3f}, all {:+.3f}".format(kind, *gains))
        X, time, event = training_fold(folder / "proteome")
    for label, (steps, least) in PATHS.items():
        penalties = np.geomspace(1, least, steps)[:, None] * largest_penalties(X, event)
        a_path, _ = peer_seconds(given.peer, X, time, event, penalties)
        theirs = a_path * PATHS_A_DISEASE * diseases / cores()
        print(f"adelie, {label}: {a_path:.2f} s a path, {theirs:.0f} s, {theirs / seconds:.0f}x")


if __name__ == "__main__":
    main()
