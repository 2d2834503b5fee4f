"""A denoising autoencoder: it learns to restore hidden values, and so to fill real gaps."""

from functools import partial
from typing import Self

import numpy as np

from biobank_assets.stats.networks import Array, Layers, forward, in_chunks, new_layers
from biobank_assets.stats.training import UNMONITORED, Batch, Monitor, Schedule, Weights, train
from biobank_assets.storable import Storable

MASKED_SHARE = 0.2

_VALIDATION_ROWS = 2048
_MOST_STEPS = 4000
_DECIMALS = 3  # a smaller gain is not worth more epochs


class Autoencoder(Storable):
    """Its matrices have columns of mean 0 and SD 1, and NaN for gaps."""

    encoder: Layers
    decoder: Layers

    @classmethod
    def fit(
        cls,
        training: np.ndarray,
        validation: np.ndarray,
        *,
        latent: int = 16,
        hidden: tuple[int, ...] = (128,),
        score_visible: bool = False,
        seed: int = 0,
        monitor: Monitor = UNMONITORED,
    ) -> Self:
        """Masks a fifth of the values afresh in each batch, and minimises their squared error.

        With `score_visible`, the error of the other values counts too. Gaps never count.
        """
        rng = np.random.default_rng(seed)
        widths = (*hidden, latent)
        weights = {
            "encoder": new_layers((2 * training.shape[1], *widths), rng),
            "decoder": new_layers((*reversed(widths), training.shape[1]), rng),
        }
        corrupt = partial(_masked, score_visible=score_visible)
        held_out = corrupt((validation[:_VALIDATION_ROWS].astype(np.float32),), rng)
        batch_size = int(np.clip(len(training) // 8, 32, 256))
        schedule = Schedule(
            epochs=max(5, _MOST_STEPS * batch_size // len(training)),
            batch_size=batch_size,
            learning_rate=3e-3,
            weight_decay=0.1,
            averaging=0.95,
        )
        trained = train(
            _masked_loss,
            weights,
            (np.ascontiguousarray(training, np.float32),),
            lambda candidate: round(float(_masked_loss(candidate, held_out)), _DECIMALS),
            schedule,
            seed=seed,
            corrupt=corrupt,
            monitor=monitor,
        )
        return cls(**trained.weights)

    def encode(self, values: np.ndarray) -> np.ndarray:
        return in_chunks(lambda rows: forward(self.encoder, _shown(rows, np.isnan(rows))), values)

    def reconstruct(self, values: np.ndarray) -> np.ndarray:
        return in_chunks(lambda latent: forward(self.decoder, latent), self.encode(values))

    def impute(self, values: np.ndarray) -> np.ndarray:
        """The values, with their gaps filled."""
        has_gap = np.isnan(values).any(axis=1)
        filled, gapped = values.copy(), values[has_gap]
        filled[has_gap] = np.where(np.isnan(gapped), self.reconstruct(gapped), gapped)
        return filled


def _shown(values: np.ndarray, is_hidden: np.ndarray) -> np.ndarray:
    """The masked input: the mask, and the other values with inverted-dropout scaling."""
    hidden_share = is_hidden.mean(axis=1, keepdims=True, dtype=np.float32)
    visible = np.where(is_hidden, 0, values) / (1 - hidden_share).clip(min=0.5)
    # Centred, or the indicators would act as a bias that is there in training and gone in use.
    return np.hstack([visible, is_hidden - hidden_share], dtype=np.float32)


def _masked(batch: Batch, rng: np.random.Generator, score_visible: bool) -> Batch:
    (values,) = batch
    is_gap = np.isnan(values)
    is_masked = rng.random(values.shape, np.float32) < MASKED_SHARE
    is_scored = (is_masked | score_visible) & ~is_gap
    return _shown(values, is_masked | is_gap), np.where(is_gap, 0, values), is_scored


def _masked_loss(weights: Weights, batch: Batch) -> Array:
    shown, values, is_scored = batch
    restored = forward(weights["decoder"], forward(weights["encoder"], shown))
    return ((restored - values) ** 2 * is_scored).sum() / is_scored.sum().clip(min=1)
