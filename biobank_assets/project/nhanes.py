"""The settings of the NHANES cohort."""

from typing import Literal

from biobank_assets.project.base import Settings


class NhanesCohort(Settings):
    kind: Literal["nhanes"]
