"""The methods that train networks: `mlp`, `transformer`, `fedcoder` and `clip`."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from biobank_assets.stats.networks import new_layers
from biobank_assets.stats.pca import PrincipalAxes
from biobank_assets.stats.training import Batch, Monitor, Schedule, Weights, train
from biobank_assets.studies.transfer.alignment import architectures
from biobank_assets.studies.transfer.alignment.architectures import Network
from biobank_assets.studies.transfer.alignment.retrieval import POOL_ROWS, typical_rank
from biobank_assets.studies.transfer.alignment.settings import Alignment
from biobank_assets.studies.transfer.alignment.space import Encoder, Residuals, Space, Tuned

_LOSSES = {
    "mlp": architectures.translation_loss,
    "transformer": architectures.translation_loss,
    "fedcoder": architectures.fedcoder_loss,
    "clip": architectures.clip_loss,
}
TRANSLATORS = ("ridge", "mlp", "transformer")
"""The methods whose shared space is the panel itself."""

_LEAST_SHRINKAGE = 0.3
_LEAST_PREDICTED_SHARE = 0.02


@dataclass(frozen=True)
class NetworkRecipe:
    """The sizes and the schedule of a network."""

    hidden: tuple[int, ...]
    schedule: Schedule
    temperature: float
    is_plain: bool = False
    """Bare perceptrons on the residuals: no whitening, and no linear branch."""
    noise_sd: float = 0.0


PAPER = NetworkRecipe(
    hidden=(256, 1024, 2048),
    schedule=Schedule(epochs=90, patience=None, batch_size=512, learning_rate=1e-4),
    temperature=0.01,
    is_plain=True,
)


def recipe_for(settings: Alignment, pairs: Residuals) -> NetworkRecipe:
    """The preset, with the user's changes."""
    recipe = PAPER if settings.preset == "paper" else _adaptive(pairs)
    changes = settings.model_dump(exclude_none=True)
    schedule = {name: changes[name] for name in ("epochs", "learning_rate") if name in changes}
    return replace(
        recipe,
        schedule=replace(recipe.schedule, **schedule),
        hidden=settings.hidden or recipe.hidden,
        temperature=settings.temperature or recipe.temperature,
    )


def tune_network(
    method: str,
    training: Residuals,
    validation: Residuals,
    recipe: NetworkRecipe,
    seed: int,
    monitor: Monitor,
) -> Tuned:
    """Validation chooses the epoch to stop at."""

    def fit(pairs: Residuals, schedule: Schedule, monitor: Monitor) -> tuple[Space, int]:
        projections = _projections(method, pairs, recipe)
        rows = _projected(pairs.inputs, pairs.panel, projections)
        checked = slice(2 * POOL_ROWS)
        held_out = _projected(validation.inputs[checked], validation.panel[checked], projections)
        widths = rows[0].shape[1], rows[1].shape[1]
        weights, epochs = train(
            _LOSSES[method],
            _new_weights(method, widths, recipe, np.random.default_rng(seed)),
            rows,
            partial(_validation_score, method, held_out),
            schedule,
            seed=seed,
            corrupt=partial(_with_noise, sd=recipe.noise_sd, sides=1 + (method == "clip")),
            monitor=monitor,
        )
        inputs, panel = (
            Encoder(projection=p, network=weights.get(side), is_spherical=method == "clip")
            for side, p in zip(("inputs", "panel"), projections, strict=True)
        )
        return Space(inputs=inputs, panel=panel), epochs

    space, epochs = fit(training, recipe.schedule, monitor)
    fixed = replace(recipe.schedule, epochs=epochs, patience=None)
    return Tuned(space, lambda pairs: fit(pairs, fixed, monitor)[0])


def _adaptive(pairs: Residuals) -> NetworkRecipe:
    rows, inputs = pairs.inputs.shape
    batch_size = min(rows // 4, int(np.clip(rows // 8, 128, 512)))
    schedule = Schedule(
        epochs=200,
        patience=10,
        batch_size=batch_size,
        learning_rate=max(3e-3, 0.01 * batch_size / 512),
        weight_decay=float(np.clip(2500 / rows, 0.3, 1)),
        averaging=0.95,
    )
    noise_sd = min(1.0, (1.5 * inputs / rows) ** 0.5)
    return NetworkRecipe((256, 128), schedule, temperature=0.3, noise_sd=noise_sd)


def _projections(method: str, pairs: Residuals, recipe: NetworkRecipe) -> list[np.ndarray | None]:
    """What each assay is multiplied by before a network sees it.

    Gradient descent is slow to find signal in low-variance directions, so they are raised.
    """
    if recipe.is_plain:
        return [None, None]

    def whitening(axes: PrincipalAxes) -> np.ndarray:
        return axes.whitening(max(_LEAST_SHRINKAGE, 2 * len(axes.directions) / len(pairs)))

    if method in TRANSLATORS:
        return [whitening(pairs.input_axes), None]
    return [whitening(pairs.input_axes), whitening(pairs.panel_axes)[:, _is_informative(pairs)]]


def _is_informative(pairs: Residuals) -> np.ndarray:
    """The panel's axes that are large, or that the inputs may predict.

    The others are noise, by which a network would learn to recognise its training samples.
    """
    inputs, panel = pairs.input_axes, pairs.panel_axes
    cross = pairs.cross_covariance @ panel.directions
    explained = (cross**2 / inputs.variances[:, None]).sum(axis=0) / panel.variances
    chance = len(inputs.variances) / len(pairs)
    chance_sd = np.sqrt(2 * chance * abs(1 - chance) / len(pairs))
    is_noise = (explained - chance + 3 * chance_sd < _LEAST_PREDICTED_SHARE) & (chance < 0.5)
    return (panel.variances >= panel.variances.mean()) | ~is_noise


def _projected(
    inputs: np.ndarray, panel: np.ndarray, projections: list[np.ndarray | None]
) -> Batch:
    sides = zip((inputs, panel), projections, strict=True)
    return tuple(values if by is None else values @ by for values, by in sides)


def _new_weights(
    method: str, widths: tuple[int, int], recipe: NetworkRecipe, rng: np.random.Generator
) -> Weights:
    sides = dict(zip(("inputs", "panel"), widths, strict=True))
    shared = recipe.hidden[-1]

    def perceptron(*widths: int) -> Network:
        linear = {} if recipe.is_plain else {"linear": new_layers((widths[0], widths[-1]), rng)}
        return {"perceptron": new_layers(widths, rng), **linear}

    if method == "mlp":
        return {"inputs": perceptron(widths[0], *recipe.hidden, widths[1])}
    if method == "transformer":
        return {"inputs": {"transformer": architectures.new_transformer(*widths, rng)}}
    if method == "fedcoder":
        shared = min(shared, *widths)
        encoders = {side: {"linear": new_layers((n, shared), rng)} for side, n in sides.items()}
        decoders = {side: new_layers((shared, n), rng) for side, n in sides.items()}
        return {**encoders, "decoders": decoders}
    encoders = {side: perceptron(n, *recipe.hidden) for side, n in sides.items()}
    return {**encoders, "log_scale": np.array(-np.log(recipe.temperature), np.float32)}


def _with_noise(batch: Batch, rng: np.random.Generator, sd: float, sides: int) -> Batch:
    if sd == 0:
        return batch
    noisy = (
        values + sd * rng.standard_normal(values.shape, np.float32) for values in batch[:sides]
    )
    return (*noisy, *batch[sides:])


def _validation_score(method: str, held_out: Batch, weights: Weights) -> float:
    if method in TRANSLATORS:
        return float(architectures.translation_loss(weights, held_out))
    inputs, panel = held_out
    run = architectures.run
    return typical_rank(run(weights["inputs"], inputs), run(weights["panel"], panel))
