"""The survival scan, as steps that any kind of study can put after its features."""

from biobank_assets.survival.steps.inputs import SCAN_SLICES, scan_outputs
from biobank_assets.survival.steps.models import model_needs, read_models
from biobank_assets.survival.steps.steps import scan_steps

__all__ = ["SCAN_SLICES", "model_needs", "read_models", "scan_outputs", "scan_steps"]
