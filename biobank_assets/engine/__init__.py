"""Steps, and how they are planned, computed and stored. It knows no source or study."""

from biobank_assets.engine.context import StepContext
from biobank_assets.engine.project import Project
from biobank_assets.engine.step import Batch, Need, Outputs, Slices, Step, table_step

__all__ = ["Batch", "Need", "Outputs", "Project", "Slices", "Step", "StepContext", "table_step"]
