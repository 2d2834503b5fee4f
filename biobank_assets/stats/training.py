"""The training loop of every network in the product: AdamW on JAX's default device."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from biobank_assets.errors import BiobankError
from biobank_assets.stats.networks import Array

Weights = Any
"""Arrays, nested in dicts and lists."""

Batch = tuple[Array, ...]
Loss = Callable[[Weights, Batch], Array]

CHECKPOINT_SECONDS = 30.0


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train."""

    epochs: int = 200
    patience: int | None = 10
    """Stop after this many epochs without a better validation score, and keep the best weights.
    None trains for every epoch and keeps the last."""
    batch_size: int = 256
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    """Of matrices only."""
    averaging: float = 0.0
    """The weights that are validated and kept are a moving average, with this decay a step."""


@dataclass(frozen=True)
class Monitor:
    """Where training reports to, and where it keeps what it needs to resume."""

    report: Callable[[int, int, str], None] = lambda done, total, unit: None
    checkpoints: Path | None = None
    label: str = "the network"


UNMONITORED = Monitor()


class Trained(NamedTuple):
    """NumPy weights, and the epochs that led to them."""

    weights: Weights
    epochs: int


class _State(NamedTuple):
    """All that a checkpoint holds."""

    live: Any
    """The weights, their moving average and the optimiser's moments."""
    best: Weights
    best_score: float
    best_epoch: int
    epoch: int


def train(
    loss: Loss,
    weights: Weights,
    rows: tuple[np.ndarray, ...],
    validate: Callable[[Weights], float],
    schedule: Schedule,
    *,
    seed: int,
    corrupt: Callable[[Batch, np.random.Generator], Batch] = lambda batch, _: batch,
    monitor: Monitor = UNMONITORED,
) -> Trained:
    """Minimise `loss` over batches of `rows`.

    `validate` scores NumPy weights on held-out rows, lower being better. `corrupt` adds noise or
    masks to a batch. A module-level `loss` compiles once for each shape, however often it is
    trained. On a CPU, a seed gives the same weights every time, resumed or not.
    """
    import jax
    import optax

    live = (weights, weights, optax.ScaleByAdamState(np.int32(0), *[_zeros_like(weights)] * 2))
    state = _State(live, weights, np.inf, 0, 0)
    checkpoint = _checkpoint_path(monitor, (schedule, seed), (weights, rows))
    if checkpoint and checkpoint.exists():
        state = _load(checkpoint, like=state)
    step, saved_at = _compiled_step(loss), time.monotonic()
    rates = (schedule.learning_rate, schedule.weight_decay, schedule.averaging)

    while not _is_finished(state, schedule):
        rng, live = np.random.default_rng([seed, int(state.epoch)]), state.live
        total = np.float32(0)  # read once an epoch, so that a batch is made while the last one runs
        for batch in _batches(len(rows[0]), schedule.batch_size, rng):
            corrupted = corrupt(tuple(array[batch] for array in rows), rng)
            live, total = step(live, total, corrupted, rates)
        if not np.isfinite(total):
            raise BiobankError(
                f"The loss of {monitor.label} is no longer finite in epoch {state.epoch + 1}. "
                "Lower the learning rate, or look for extreme values in the data."
            )
        state = state._replace(live=live, epoch=state.epoch + 1)
        averaged = jax.tree.map(np.array, live[1])
        score = -state.epoch if schedule.patience is None else validate(averaged)
        if score < state.best_score:
            state = state._replace(best=averaged, best_score=score, best_epoch=state.epoch)
        if checkpoint and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            _save(checkpoint, state)
            saved_at = time.monotonic()
        monitor.report(int(state.epoch), schedule.epochs, f"epochs of {monitor.label}")
    return Trained(state.best, int(state.best_epoch))


def _is_finished(state: _State, schedule: Schedule) -> bool:
    patience = schedule.patience or schedule.epochs
    return state.epoch >= min(schedule.epochs, state.best_epoch + patience)


def _batches(rows: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Shuffled rows in batches of one size, so that one compilation serves. The few left over
    differ each epoch."""
    size = min(size, rows)
    return rng.permutation(rows)[: rows - rows % size].reshape(-1, size)


def _zeros_like(weights: Weights) -> Weights:
    import jax

    return jax.tree.map(np.zeros_like, weights)


@cache
def _compiled_step(loss: Loss) -> Callable[..., Any]:
    import jax
    import optax

    def step(live: Any, total: Array, batch: Batch, rates: tuple[float, ...]) -> tuple[Any, Array]:
        (weights, averaged, moments), (learning_rate, weight_decay, averaging) = live, rates
        value, gradient = jax.value_and_grad(loss)(weights, batch)
        direction, moments = optax.scale_by_adam().update(gradient, moments)
        weights = jax.tree.map(
            lambda w, d: w - learning_rate * (d + weight_decay * w * (w.ndim > 1)),
            weights,
            direction,
        )
        share = (1 - averaging) / (1 - averaging**moments.count)
        averaged = optax.incremental_update(weights, averaged, share)
        return (weights, averaged, moments), total + value

    return jax.jit(step, donate_argnums=0)


def _checkpoint_path(monitor: Monitor, settings: Any, arrays: Any) -> Path | None:
    """Named after all that the training depends on, so that no other training resumes from it."""
    import jax

    if monitor.checkpoints is None:
        return None
    digest = hashlib.sha256(repr((monitor.label, settings)).encode())
    for array in jax.tree.leaves(arrays):
        digest.update(np.ascontiguousarray(array).data)
    return monitor.checkpoints / f"{digest.hexdigest()[:24]}.npz"


def _save(path: Path, state: _State) -> None:
    import jax

    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part.npz")
    np.savez(unfinished, *jax.tree.leaves(state))
    unfinished.replace(path)


def _load(path: Path, like: _State) -> _State:
    import jax

    with np.load(path) as saved:
        return jax.tree.unflatten(jax.tree.structure(like), list(saved.values()))
