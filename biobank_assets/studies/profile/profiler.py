"""An autoencoder, with all that turns its reconstructions into an embedding and a score."""

from typing import Self

import numpy as np
import polars as pl

from biobank_assets.stats.autoencoder import Autoencoder
from biobank_assets.stats.networks import chunks, in_chunks
from biobank_assets.stats.pca import PrincipalAxes
from biobank_assets.stats.preprocess import has_enough_inputs
from biobank_assets.stats.training import UNMONITORED, Monitor
from biobank_assets.storable import Storable
from biobank_assets.studies.profile.deviation import Deviation, reconstruct
from biobank_assets.studies.profile.gaps import PART_WEIGHTS
from biobank_assets.studies.profile.reference import UNUSUAL_PERCENTILE, Reference
from biobank_assets.studies.profile.samples import InputRoles
from biobank_assets.studies.profile.scaling import Scaling
from biobank_assets.studies.profile.tables import DRIVER_COLUMNS

_CALIBRATION_ROWS = 10_000


class Profiler(Storable):
    """Its `values` are inputs as `scaling.standardised` gives them."""

    deviation: Deviation
    reference: Reference
    axes: PrincipalAxes
    """Of the reconstructions, one for each latent dimension. A network bends its latent space at
    will; along these axes, distance is difference between profiles."""

    @classmethod
    def fit(
        cls,
        training: pl.DataFrame,
        validation: pl.DataFrame,
        layout: InputRoles,
        latent: int,
        seed: int,
        monitor: Monitor = UNMONITORED,
    ) -> Self:
        scaling = Scaling.fit(training, layout)
        values, held_out = scaling.standardised(training), scaling.standardised(validation)
        latent = min(latent, min(values.shape) // 2)
        network = Autoencoder.fit(
            values * scaling.weights,
            held_out * scaling.weights,
            latent=latent,
            score_visible=True,
            seed=seed,
            monitor=monitor,
        )
        return cls._around(network, latent, scaling, values, held_out)

    def linear(self, training: np.ndarray, validation: np.ndarray) -> Self:
        """The same, with principal components in place of the network."""
        axes = PrincipalAxes.fit(np.nan_to_num(training * self.scaling.weights), self.dimensions)
        with_gaps = np.vstack([axes.directions, np.zeros_like(axes.directions)])
        network = Autoencoder(
            encoder=[{"weight": with_gaps, "bias": -axes.centre @ axes.directions}],
            decoder=[{"weight": axes.directions.T, "bias": axes.centre}],
        )
        return self._around(network, self.dimensions, self.scaling, training, validation)

    @property
    def scaling(self) -> Scaling:
        return self.deviation.scaling

    @property
    def dimensions(self) -> int:
        return self.axes.directions.shape[1]

    def embed(self, values: np.ndarray) -> np.ndarray:
        network, weights = self.deviation.network, self.scaling.weights
        return in_chunks(
            lambda rows: self.axes.project(reconstruct(network, rows * weights)), values
        )

    def score(self, people: pl.DataFrame, is_trained: np.ndarray | bool = False) -> pl.DataFrame:
        """The results of `profiles.<study>`. `is_trained` marks the training samples."""
        values = self.scaling.standardised(people)
        is_trained = np.broadcast_to(is_trained, len(values))
        results = pl.concat(self._results(values[c], is_trained[c]) for c in chunks(len(values)))
        return self._for_those_measured(results, people, values)

    def drivers(self, people: pl.DataFrame, is_trained: np.ndarray | bool = False) -> pl.DataFrame:
        """Each input's share of each sample's squared deviation."""
        values, deviation = self.scaling.standardised(people), self.deviation
        none = dict.fromkeys(self.scaling.preprocessor.inputs, np.zeros(len(values)))

        def of_chunk(rows: np.ndarray, is_trained: np.ndarray) -> np.ndarray:
            return deviation.shares(deviation.terms(rows, deviation.restore(rows), is_trained))

        found = in_chunks(of_chunk, values, np.broadcast_to(is_trained, len(values)))
        shares = zip(self.scaling.measured_inputs, found.T, strict=True)
        return self._for_those_measured(pl.DataFrame(none | dict(shares)), people, values)

    @classmethod
    def _around(
        cls,
        network: Autoencoder,
        latent: int,
        scaling: Scaling,
        training: np.ndarray,
        validation: np.ndarray,
    ) -> Self:
        some, others = (
            values[np.random.default_rng(0).permutation(len(values))[:_CALIBRATION_ROWS]]
            for values in (training, validation)
        )
        deviation = Deviation.fit(scaling, network, latent, some, others)
        seen, unseen = deviation.of(training, is_trained=True), deviation.of(validation)
        return cls(
            deviation=deviation,
            reference=Reference.fit(seen, unseen),
            axes=PrincipalAxes.fit(reconstruct(network, some * scaling.weights), latent),
        )

    def _results(self, values: np.ndarray, is_trained: np.ndarray) -> pl.DataFrame:
        scaling = self.scaling
        restored = reconstruct(self.deviation.network, values * scaling.weights)
        terms = self.deviation.terms(
            values, scaling.measured(restored / scaling.weights), is_trained
        )
        squares = terms.sum(axis=2)
        raw = np.sqrt(squares @ PART_WEIGHTS).clip(min=1e-12)
        deviation = np.where(is_trained, self.reference.as_if_unseen(raw), raw)
        error, distance = np.sqrt(squares.T) * deviation / raw
        percentile = self.reference.percentile(raw, is_trained)
        embedding = self.axes.project(restored)
        return pl.DataFrame(
            {
                "deviation": deviation,
                "percentile": percentile,
                "is_unusual": percentile >= UNUSUAL_PERCENTILE,
                **self._leading_drivers(self.deviation.shares(terms)),
                "reconstruction_error": error,
                "latent_distance": distance,
                **{f"dimension_{i}": column for i, column in enumerate(embedding.T, 1)},
            }
        )

    def _leading_drivers(self, shares: np.ndarray) -> dict[str, pl.Series]:
        """Null where too few inputs have a share."""
        shares = np.pad(shares, ((0, 0), (0, len(DRIVER_COLUMNS))))
        order = np.argsort(-shares, axis=1)[:, : len(DRIVER_COLUMNS)]
        positions = np.where(np.take_along_axis(shares, order, axis=1) > 0, order, -1)
        names = pl.Series([*self.scaling.measured_inputs, None])
        return {column: names.gather(positions[:, i]) for i, column in enumerate(DRIVER_COLUMNS)}

    def _for_those_measured(
        self, results: pl.DataFrame, people: pl.DataFrame, values: np.ndarray
    ) -> pl.DataFrame:
        inputs = pl.DataFrame([people[name] for name in self.scaling.preprocessor.inputs])
        has_any = pl.Series(~np.isnan(self.scaling.measured(values)).all(axis=1))
        return results.select(
            pl.when(has_enough_inputs(inputs) & has_any).then(pl.all()).name.keep()
        )
