"""The settings of a `classify` study."""

from typing import Literal

from biobank_assets.project.studies.base import CohortStudy


class ClassifyStudy(CohortStudy):
    kind: Literal["classify"]
