"""The networks and their losses, as functions of their weights. See `stats.networks`."""

import numpy as np

from biobank_assets.stats.networks import Array, Layers, affine, forward, new_layer, new_layers
from biobank_assets.stats.training import Batch, Weights
from biobank_assets.studies.transfer.alignment.retrieval import unit

Network = dict[str, Layers]
"""A sum of branches: a `linear` one, a `perceptron`, or a `transformer`."""

MAX_INVERSE_TEMPERATURE = 100.0
FEDCODER_RECONSTRUCTION_SHARE = 0.5
FEDCODER_MARGIN = 0.1

_TOKENS, _TOKEN_WIDTH, _HEADS, _BLOCKS = 8, 32, 2, 2
_LAYERS_IN_BLOCK = 4


def run(network: Network, values: Array) -> Array:
    return sum(
        (_transformer if branch == "transformer" else forward)(layers, values)
        for branch, layers in sorted(network.items())
    )


def new_transformer(inputs: int, outputs: int, rng: np.random.Generator) -> Layers:
    """A layer that makes tokens of the inputs, then blocks of attention, then a linear head."""
    width = _TOKEN_WIDTH
    layers = [new_layer(inputs, _TOKENS * width, rng)]
    for _ in range(_BLOCKS):
        layers += [new_layer(width, 3 * width, rng), new_layer(width, width, rng)]
        layers += new_layers((width, 2 * width, width), rng)
    return [*layers, new_layer(_TOKENS * width, outputs, rng)]


def translation_loss(weights: Weights, batch: Batch) -> Array:
    inputs, panel = batch
    return ((run(weights["inputs"], inputs) - panel) ** 2).mean()


def clip_loss(weights: Weights, batch: Batch) -> Array:
    """Symmetric InfoNCE: each sample must pick its partner out of the batch, from either side."""
    from jax.nn import logsumexp

    inputs, panel = unit(run(weights["inputs"], batch[0])), unit(run(weights["panel"], batch[1]))
    scale = inverse_temperature(weights["log_scale"])
    logits = (scale * inputs) @ panel.T
    matched = scale * (inputs * panel).sum(axis=1)
    return ((logsumexp(logits, axis=0) + logsumexp(logits, axis=1)) / 2 - matched).mean()


def inverse_temperature(log_scale: Array) -> Array:
    """Clamped from above. The gradient passes the clamp, so that the scale can leave it."""
    import jax

    excess = (log_scale - np.log(MAX_INVERSE_TEMPERATURE)).clip(min=0)
    return jax.numpy.exp(log_scale - jax.lax.stop_gradient(excess))


def fedcoder_loss(weights: Weights, batch: Batch) -> Array:
    """An autoencoder for each assay, with a pull between the latent points of a pair."""
    from jax.nn import log_sigmoid

    sides = dict(zip(("inputs", "panel"), batch, strict=True))
    latent = {side: run(weights[side], values) for side, values in sides.items()}
    error = sum(
        _length(forward(weights["decoders"][side], latent[side]) - values).mean()
        for side, values in sides.items()
    )
    apart = -log_sigmoid(FEDCODER_MARGIN - _length(latent["inputs"] - latent["panel"])).mean()
    return FEDCODER_RECONSTRUCTION_SHARE * error / 2 + (1 - FEDCODER_RECONSTRUCTION_SHARE) * apart


def _length(vectors: Array) -> Array:
    return ((vectors**2).sum(axis=1) + 1e-12) ** 0.5


def _transformer(layers: Layers, values: Array) -> Array:
    tokeniser, *blocks, head = layers
    tokens = affine(tokeniser, values).reshape(-1, _TOKEN_WIDTH)
    for start in range(0, len(blocks), _LAYERS_IN_BLOCK):
        projection, mixer, *perceptron = blocks[start : start + _LAYERS_IN_BLOCK]
        tokens = tokens + affine(mixer, _attention(affine(projection, _normalised(tokens))))
        tokens = tokens + forward(perceptron, _normalised(tokens))
    return affine(head, tokens.reshape(-1, _TOKENS * _TOKEN_WIDTH))


def _attention(projected: Array) -> Array:
    head_width = _TOKEN_WIDTH // _HEADS
    by_head = projected.reshape(-1, _TOKENS, 3, _HEADS, head_width)
    query, key, value = by_head.transpose(2, 0, 3, 1, 4)
    scores = query @ key.swapaxes(-1, -2) * head_width**-0.5
    weights = scores.__array_namespace__().exp(scores - scores.max(axis=-1, keepdims=True))
    attended = weights / weights.sum(axis=-1, keepdims=True) @ value
    return attended.swapaxes(1, 2).reshape(-1, _TOKEN_WIDTH)


def _normalised(tokens: Array) -> Array:
    return unit(tokens) * _TOKEN_WIDTH**0.5
