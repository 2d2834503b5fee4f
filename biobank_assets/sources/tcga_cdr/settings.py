"""The settings of the TCGA-CDR cohort."""

from typing import Annotated, Literal

from biobank_assets.settings.base import Identifier
from biobank_assets.settings.file import File, short_for
from biobank_assets.sources.files.file_settings import Modality
from biobank_assets.sources.files.settings import UserCohort


class TcgaCdrCohort(UserCohort):
    """The TCGA Pan-Cancer Clinical Data Resource."""

    kind: Literal["tcga_cdr"]
    path: str
    """The workbook, TCGA-CDR-SupplementalTableS1.xlsx."""
    modalities: dict[Identifier, Annotated[Modality, short_for("path", str | Modality)]] = {}
    """Further measurements, whose ids are patients' barcodes."""

    @property
    def files(self) -> list[File]:
        return [File(path=self.path), *super().files]

    @property
    def id_names(self) -> tuple[str, ...]:
        return ("bcr_patient_barcode",)
