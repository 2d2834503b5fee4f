"""The stored profile model."""

from typing import ClassVar, Self

import polars as pl

from biobank_assets.report.wording import counted
from biobank_assets.stats.gate import OK
from biobank_assets.studies.card import ModelCard, StudyModel, describe_inputs
from biobank_assets.studies.predictions import Prediction, Score
from biobank_assets.studies.profile.profiler import Profiler
from biobank_assets.studies.profile.samples import ProfileSamples
from biobank_assets.studies.profile.settings import ProfileStudy
from biobank_assets.studies.profile.tables import AUTOENCODER, TRAINING

_CARD_REPRESENTATIONS = {AUTOENCODER: "the embedding", "age": "age alone", "inputs": "the inputs"}
_LIMITS = (
    "Unusual is not ill. The score is neither a diagnosis nor a risk of future disease.",
    "A percentile is a place among the training samples, without survey weights, and not among "
    "people of the same age and sex.",
    "Another laboratory, assay or unit makes everyone look unusual.",
    "The drivers say which inputs are unusual, and not why.",
    "The AUROCs are associations with labels at the time of the sample. Illness and treatment may "
    "have changed the inputs.",
)


class ProfileModel(StudyModel):
    driver_unit: ClassVar[str] = "share of the deviation"

    profiler: Profiler

    @classmethod
    def of(
        cls,
        profiler: Profiler,
        samples: ProfileSamples,
        study: ProfileStudy,
        probes: pl.DataFrame,
        detectors: pl.DataFrame,
        data_fingerprint: str,
    ) -> Self:
        """From the study's rows of those two tables."""
        training = samples.inputs_of(TRAINING)
        own = detectors.filter(detector=AUTOENCODER).row(0, named=True)
        card = ModelCard(
            kind=study.kind,
            method="A denoising autoencoder with "
            f"{counted(profiler.dimensions, 'latent dimension')}, trained without labels",
            summary="How unusual a person's measurements are, as a deviation and its percentile "
            "among the training samples, with the inputs that drive it and an embedding.",
            claim="association",
            cohort=study.cohort,
            inputs=describe_inputs(training, samples.notes.units),
            libraries=samples.notes.libraries,
            training_rows=training.height,
            seed=study.seed,
            metrics={
                "Reconstruction R²": own["reconstruction_r2"],
                **{
                    f"{row['label']}{' (unvalidated)' * row['is_unvalidated']}: AUROC of {title}": (
                        row["auroc"]
                    )
                    for row in probes.filter(status=OK).iter_rows(named=True)
                    if (title := _CARD_REPRESENTATIONS.get(row["representation"]))
                },
            },
            limits=_LIMITS,
            data_fingerprint=data_fingerprint,
        )
        return cls(card=card, profiler=profiler)

    def score(self, people: pl.DataFrame) -> pl.DataFrame:
        return self.profiler.score(people)

    def predictions(self, people: pl.DataFrame) -> list[Prediction]:
        return [Score(self.score(people)["deviation"].to_numpy(), name="deviation")]

    def drivers(self, people: pl.DataFrame) -> pl.DataFrame:
        """Each input's share of the squared deviation."""
        return self.profiler.drivers(people)
