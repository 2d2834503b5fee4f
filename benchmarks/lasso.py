"""`lasso_path` against adelie, its fastest peer, in CPU time on one thread and the same penalties.

    uv venv peer && uv pip install --python peer adelie  # it needs NumPy 1
    uv run python benchmarks/lasso.py peer/bin/python

Ours fits `--diseases` in one call, with its set-up. adelie fits the first three, in single
precision and from its own column order, neither conversion being timed.
"""

import argparse
import json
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

    X, time, event, penalties, ours = np.load(file).values()
    X, seconds, differences = np.asfortranarray(X), [], []
    for disease in range(PEER_DISEASES):
        outcome = np.zeros(len(X)), time[:, disease], event[:, disease]
        model = adelie.glm.cox(*(part.astype(np.float32) for part in outcome))
        options = {"intercept": False, "early_exit": False, "progress_bar": False}
        path = penalties[:, disease].astype(np.float32)
        took, fit = timed(adelie.grpnet, X, model, lmda_path=path, **options)
        seconds.append(took)
        differences.append(float(np.abs(fit.betas.toarray() - ours[..., disease]).max()))
    print(json.dumps([np.mean(seconds), max(differences)]))


def main() -> None:
    from threadpoolctl import threadpool_limits

    from biobank_assets.survival import lasso_path

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="A Python that has adelie.")
    for name, default in {"people": 40_000, "analytes": 2923, "diseases": 64, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    X, time, event = proteome(given.people, given.analytes, given.diseases, given.seed)
    largest = np.abs(X.T @ (event - event.mean(axis=0)).astype(np.float32)).max(axis=0) / len(X)
    lasso_path(X[:2000, :5], time[:2000], event[:2000])  # compiles
    for name, (steps, least) in PATHS.items():
        penalties = np.geomspace(1, least, steps)[:, None] * largest
        with threadpool_limits(1):
            ours, path = timed(lasso_path, X, time, event, penalties)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "data.npz")
            np.savez(file, X, time, event, penalties, path.coef[..., :PEER_DISEASES])
            answer = subprocess.check_output([given.peer, __file__, "--as-peer", file])
        theirs, difference = json.loads(answer)
        ours, selected = ours / given.diseases, (path.coef[-1] != 0).sum(axis=0).mean()
        print(
            f"{name}, {selected:.0f} analytes: ours {ours:.2f} s a disease, adelie {theirs:.2f} s, "
            f"{theirs / ours:.1f}x; coefficients within {difference:.0e}"
        )


if __name__ == "__main__":
    time_peer(sys.argv[2]) if sys.argv[1:2] == ["--as-peer"] else main()
