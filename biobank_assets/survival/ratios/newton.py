"""Newton's method for many small Cox models that share their covariates."""

import numpy as np

from biobank_assets.survival.moments import Derivatives, Sweep

NUISANCE_RIDGE = 1e-7
"""Keeps a covariate finite that alone rules the disease out, as sex may. It moves nothing else."""

_PASSES = 10

_SETTLED = 0.02
"""The last step moves nobody's log hazard by more. A step toward an infinite ratio is short in
standard errors too, but moves some by 1."""


def newton(
    sweep: Sweep,
    analytes: np.ndarray,
    columns: np.ndarray,
    coef: np.ndarray,
    tolerance: float,
    ranges: np.ndarray | None = None,
) -> dict[int, tuple[np.ndarray, Derivatives]]:
    """The fits that converge plainly, by column. With the analytes' `ranges`, they must settle."""
    fitted = {}
    for _ in range(_PASSES):
        found = sweep(analytes, columns, coef)
        is_finite = np.isfinite(found.information).all(axis=(1, 2, 3))
        is_sound = is_finite & is_identified(found.information[:, 0])
        columns, coef = columns[is_sound], coef[is_sound]
        found = Derivatives(*(array[is_sound] for array in found))
        gradient = found.score[:, 0] - coef @ penalised(np.zeros((coef.shape[1],) * 2))
        step = np.linalg.solve(penalised(found.information[:, 0]), gradient[..., None])[..., 0]
        coef = coef + step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        is_done = np.einsum("ij,ij->i", gradient, step) < tolerance**2
        if ranges is not None:
            is_done &= np.abs(step[:, -1]) * ranges[columns] < _SETTLED
        for index in np.flatnonzero(is_done):
            fitted[columns[index]] = coef[index], Derivatives(*(array[index] for array in found))
        columns, coef = columns[~is_done], coef[~is_done]
        if not columns.size:
            break
    return fitted


def penalised(information: np.ndarray) -> np.ndarray:
    covariates = information.shape[-1] - 1
    return information + np.diag([NUISANCE_RIDGE] * covariates + [0.0])


def is_identified(information: np.ndarray) -> np.ndarray:
    """For each model, whether the covariates leave any information about the analyte."""
    matrices = penalised(np.nan_to_num(information, posinf=0, neginf=0))
    across = matrices[:, :-1, -1:]
    explained = across.mT @ np.linalg.pinv(matrices[:, :-1, :-1], hermitian=True) @ across
    return matrices[:, -1, -1] - explained[:, 0, 0] > 1e-8 * (1 + matrices[:, -1, -1])
