"""The data behind lasso.json, which running this module rewrites with R's glmnet."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

CASES = {
    # people, columns, true effects, their size, degrees of freedom
    "mild": (800, 40, 5, 0.3, 100),
    "heavy_tails": (800, 40, 5, 0.5, 2),
    "strong": (600, 30, 6, 2.0, 100),
    "wider_than_long": (120, 200, 4, 0.8, 100),
}


def people(case):
    """Correlated columns on unequal scales, and times without ties."""
    n, p, effects, size, freedom = CASES[case]
    random = np.random.RandomState(n + p + freedom)
    X = random.standard_t(freedom, (n, p)) + random.normal(size=(n, 3)) @ random.rand(3, p)
    log_risk = X[:, :effects] @ (size * (-1.0) ** np.arange(effects))
    wait = np.log(random.exponential(size=n)) - log_risk
    end = np.quantile(wait, 0.4) + random.normal(size=n)
    time = np.minimum(wait, end).argsort().argsort() + 1.0
    return X * random.uniform(0.5, 2, p) + 10, time, wait <= end


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in CASES:
            X, time, event = people(name)
            np.savetxt(Path(folder, f"{name}.txt"), np.column_stack([time, event, X]))
        here = Path(__file__).parent
        subprocess.run(["Rscript", here / "lasso.R", folder, here / "lasso.json"], check=True)
