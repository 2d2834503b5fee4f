"""`lasso_path` against adelie, its fastest peer, in CPU time on one thread and the same penalties.

    uv venv peer && uv pip install --python peer adelie  # it needs NumPy 1
    uv run python benchmarks/lasso.py peer/bin/python

Ours fits `--diseases` in one call, with its set-up. adelie fits the first three, in single
precision and from its own column order, neither conversion being timed. Most of the difference
in coefficients is adelie's own: it shrinks to 2e-5 with float64 and tolerances of 1e-12.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import timed

PATHS = {"30 to a fifth": (30, 0.2), "50 to a tenth": (50, 0.1)}
PEER_DISEASES = 3


def proteome(people: int, analytes: int, diseases: int, seed: int) -> list[np.ndarray]:
    """40 shared factors. Each disease has 20 true analytes, and strikes 1% of people."""
    random = np.random.default_rng(seed)
    loadings = random.normal(0, 0.13, (40, analytes)).astype(np.float32)
    X = random.standard_normal((people, 40), np.float32) @ loadings
    X += random.standard_normal(X.shape, np.float32)
    X /= X.std(axis=0)
    coef = np.zeros((analytes, diseases), np.float32)
    for column in coef.T:
        column[random.choice(analytes, 20, replace=False)] = random.normal(0, 0.2, 20)
    wait = random.exponential(size=(people, diseases)) / np.exp(X @ coef)
    wait /= np.quantile(wait, 0.01, axis=0)
    return [X, np.ceil(3650 * wait.clip(max=1)), wait < 1]


def time_peer(file: str) -> None:
    import adelie

    X, time, event, penalties = np.load(file).values()
    X, seconds, coef = np.asfortranarray(X), [], []
    for disease in range(PEER_DISEASES):
        outcome = np.zeros(len(X)), time[:, disease], event[:, disease]
        model = adelie.glm.cox(*(part.astype(np.float32) for part in outcome))
        options = {"intercept": False, "early_exit": False, "progress_bar": False}
        path = penalties[:, disease].astype(np.float32)
        took, fit = timed(adelie.grpnet, X, model, lmda_path=path, **options)
        seconds.append(took)
        coef.append(fit.betas.toarray())
    np.savez(file, np.mean(seconds), np.stack(coef, axis=-1))


def peer_seconds(python: str, *problem: np.ndarray) -> tuple[float, np.ndarray]:
    """adelie's mean time on the first diseases of X, time, event and penalties, and its paths."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "data.npz")
        np.savez(file, *problem)
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        subprocess.run([python, __file__, "--as-peer", file], check=True, env=os.environ | threads)
        seconds, coef = np.load(file).values()
    return float(seconds), coef


def largest_penalties(X: np.ndarray, event: np.ndarray) -> np.ndarray:
    return np.abs(X.T @ (event - event.mean(axis=0)).astype(np.float32)).max(axis=0) / len(X)


def main() -> None:
    from threadpoolctl import threadpool_limits

    from biobank_assets.survival import lasso_path

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="A Python that has adelie.")
    for name, default in {"people": 40_000, "analytes": 2923, "diseases": 64, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    X, time, event = proteome(given.people, given.analytes, given.diseases, given.seed)
    largest = largest_penalties(X, event)
    lasso_path(X[:2000, :5], time[:2000], event[:2000])  # compiles
    for name, (steps, least) in PATHS.items():
        penalties = np.geomspace(1, least, steps)[:, None] * largest
        with threadpool_limits(1):
            ours, path = timed(lasso_path, X, time, event, penalties)
        theirs, coef = peer_seconds(given.peer, X, time, event, penalties)
        difference = np.abs(coef - path.coef[..., :PEER_DISEASES]).max()
        ours, selected = ours / given.diseases, (path.coef[-1] != 0).sum(axis=0).mean()
        print(
            f"{name}, {selected:.0f} analytes: ours {ours:.2f} s a disease, adelie {theirs:.2f} s, "
            f"{theirs / ours:.1f}x; coefficients within {difference:.0e}"
        )


if __name__ == "__main__":
    time_peer(sys.argv[2]) if sys.argv[1:2] == ["--as-peer"] else main()
