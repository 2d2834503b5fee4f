"""The settings of a `survival` study."""

from typing import Literal

from biobank_assets.project.studies.base import CohortStudy


class SurvivalStudy(CohortStudy):
    kind: Literal["survival"]
