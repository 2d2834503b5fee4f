"""The settings of a cohort read from the user's files."""

from typing import Literal

from biobank_assets.project.base import Settings


class FilesCohort(Settings):
    kind: Literal["files"] = "files"
    simulated: bool = False
