"""The ensemble's network. It learns with inputs dropped at random, as sequencing misses taxa."""

from collections.abc import Iterable
from functools import partial
from typing import Self

import numpy as np

from biobank_assets.stats import networks
from biobank_assets.stats.training import Batch, Schedule, train
from biobank_assets.storable import Storable
from biobank_assets.studies.classify.features import Matrix

_UNITS_PER_INPUT = 4
_WIDTHS = 128, 192, 256
_INPUT_DROPOUT = 0.3125
_HIDDEN_DROPOUT = 0.375
_MAX_EPOCHS = 50
_ENOUGH_ROWS_SEEN = 150_000


class Network(Storable):
    """The mean of some perceptrons with two hidden layers."""

    perceptrons: tuple[networks.Layers, ...]
    log_cpm: tuple[int, ...] = ()
    """As in `Matrix`. Whether each is above zero is an input of its own."""
    average: np.ndarray
    """The average training sample, which contributions start from."""

    @classmethod
    def fit(cls, matrix: Matrix, target: np.ndarray, classes: int, seed: int) -> Self:
        schedule = Schedule(
            epochs=int(np.clip(_ENOUGH_ROWS_SEEN / len(target), 3, _MAX_EPOCHS)),
            patience=None,
            batch_size=128,
            learning_rate=4e-3,
            weight_decay=0.2,
            averaging=0.99,
        )
        inputs = _with_presence(matrix.levels, matrix.log_cpm)
        input_of = np.append(matrix.input_of, matrix.input_of[list(matrix.log_cpm)])
        width = next((w for w in _WIDTHS if w >= _UNITS_PER_INPUT * inputs.shape[1]), _WIDTHS[-1])
        widths = inputs.shape[1], width, width, classes
        trained = train(
            _loss,
            networks.new_layers(widths, np.random.default_rng(seed)),
            (inputs, np.eye(classes, dtype=np.float32)[target]),
            lambda _: 0.0,
            schedule,
            seed=seed,
            corrupt=partial(_with_draws, input_of, width),
        )
        average = inputs.mean(axis=0, keepdims=True)
        return cls(perceptrons=(trained.weights,), log_cpm=matrix.log_cpm, average=average)

    def averaged_with(self, others: Iterable["Network"]) -> Self:
        more = tuple(layers for other in others for layers in other.perceptrons)
        return self.model_copy(update={"perceptrons": self.perceptrons + more})

    def scores(self, matrix: Matrix) -> np.ndarray:
        inputs = _with_presence(matrix.levels, self.log_cpm)
        each = [
            networks.in_chunks(partial(networks.forward, layers), inputs)
            for layers in self.perceptrons
        ]
        return np.mean(each, axis=0)

    def contributions(self, matrix: Matrix) -> np.ndarray:
        inputs = np.vstack([self.average, _with_presence(matrix.levels, self.log_cpm)], dtype=float)
        slopes = sum(_secants(layers, inputs) for layers in self.perceptrons)
        parts = (inputs[1:] - inputs[0])[:, :, None] * slopes / len(self.perceptrons)
        of_levels, of_presence = np.split(parts, [matrix.levels.shape[1]], axis=1)
        of_levels[:, list(self.log_cpm)] += of_presence
        return of_levels


def _with_presence(levels: np.ndarray, log_cpm: tuple[int, ...]) -> np.ndarray:
    return np.hstack([levels, levels[:, list(log_cpm)] > 0])


def _secants(layers: networks.Layers, values: np.ndarray) -> np.ndarray:
    """DeepLIFT's rescale rule: backpropagation, with each unit's secant from the first row."""
    secants = []
    for layer in layers[:-1]:
        before = networks.affine(layer, values)
        values = networks.activate(before)
        rise, run = values[1:] - values[0], before[1:] - before[0]
        secants.append(np.divide(rise, run, out=np.zeros_like(rise), where=run != 0))
    slopes = layers[-1]["weight"]
    for layer, secant in zip(layers[-2::-1], reversed(secants), strict=True):
        slopes = layer["weight"] @ (secant[:, :, None] * slopes)
    return slopes


def _with_draws(input_of: np.ndarray, width: int, batch: Batch, rng: np.random.Generator) -> Batch:
    """The batch, and a random byte for each input and hidden unit of each of its samples. An
    input's features share a byte, and so drop together."""
    inputs = input_of.max() + 1
    words = rng.bit_generator.random_raw((len(batch[0]), (inputs + 2 * width) // 8 + 1))
    draws = words.view(np.uint8)
    return *batch, draws[:, input_of], draws[:, -2 * width :]


def _dropped(values: networks.Array, draws: networks.Array, rate: float) -> networks.Array:
    return values * (draws >= round(256 * rate)) / (1 - rate)


def _loss(layers: networks.Layers, batch: Batch) -> networks.Array:
    import optax

    values, indicators, of_inputs, of_units = batch
    values, width = _dropped(values, of_inputs, _INPUT_DROPOUT), of_units.shape[1] // 2
    for layer, draws in zip(layers[:-1], (of_units[:, :width], of_units[:, width:]), strict=True):
        values = _dropped(networks.activate(networks.affine(layer, values)), draws, _HIDDEN_DROPOUT)
    return optax.softmax_cross_entropy(networks.affine(layers[-1], values), indicators).mean()
