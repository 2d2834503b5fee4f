"""Reads a study's fitted alignment methods."""

from typing import TYPE_CHECKING

from biobank_assets.engine.context import StepContext
from biobank_assets.engine.step import Need
from biobank_assets.studies.transfer.alignment.settings import ALIGNMENT_METHODS
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import stored

if TYPE_CHECKING:
    from biobank_assets.studies.transfer.alignment.aligned import Aligned


def aligners(study: TransferStudy) -> list[str]:
    return [method for method in study.methods if method in ALIGNMENT_METHODS]


def aligned_needs(name: str, study: TransferStudy) -> tuple[Need, ...]:
    """For `read_aligned`."""
    return tuple(stored.imputer_need(name, method) for method in aligners(study))


def read_aligned(context: StepContext, name: str, study: TransferStudy) -> dict[str, "Aligned"]:
    """By method. They share their folds and their preparation of the assays."""
    from biobank_assets.studies.transfer.alignment.aligned import Aligned

    models = {
        method: stored.read_imputer(context, name, method).model for method in aligners(study)
    }
    return {method: model for method, model in models.items() if isinstance(model, Aligned)}
