"""The settings of a `risk` study."""

from typing import Literal

from biobank_assets.project.studies.base import CohortStudy


class RiskStudy(CohortStudy):
    kind: Literal["risk"]
