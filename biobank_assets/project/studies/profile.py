"""The settings of a `profile` study."""

from typing import Literal

from biobank_assets.project.studies.base import CohortStudy


class ProfileStudy(CohortStudy):
    kind: Literal["profile"]
