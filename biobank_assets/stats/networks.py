"""Dense layers as plain arrays, with one forward pass for JAX and NumPy alike.

JAX differentiates it in training. A stored model runs it in NumPy, with nothing to compile.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

Array = Any
"""A NumPy array, or a JAX array during training."""

Layer = dict[str, np.ndarray]
Layers = list[Layer]

_CHUNK_ROWS = 2048


def new_layer(inputs: int, outputs: int, rng: np.random.Generator) -> Layer:
    weight = rng.normal(0, inputs**-0.5, (inputs, outputs))
    return {"weight": weight.astype(np.float32), "bias": np.zeros(outputs, np.float32)}


def new_layers(widths: Sequence[int], rng: np.random.Generator) -> Layers:
    """A perceptron whose first width is that of its input, and last that of its output."""
    return [new_layer(inputs, outputs, rng) for inputs, outputs in pairwise(widths)]


def affine(layer: Layer, values: Array) -> Array:
    return values @ layer["weight"] + layer["bias"]


def forward(layers: Layers, values: Array) -> Array:
    """The layers in turn, with `activate` between them."""
    for layer in layers[:-1]:
        values = activate(affine(layer, values))
    return affine(layers[-1], values)


def activate(values: Array) -> Array:
    """GELU, in its sigmoid approximation."""
    return 0.5 * values * (1 + values.__array_namespace__().tanh(0.851 * values))


def chunks(rows: int, size: int = _CHUNK_ROWS) -> list[slice]:
    """At least one, so that no rows still give a result of the right shape."""
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def in_chunks(function: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """A row-wise function of some arrays, with working memory that does not grow with the rows."""
    return np.concatenate([function(*(a[rows] for a in arrays)) for rows in chunks(len(arrays[0]))])
