"""The TCGA Pan-Cancer Clinical Data Resource (Liu et al., Cell 2018), from its workbook."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from biobank_assets.cohort import ONLY_RELEASE
from biobank_assets.sources.files.cohort import CohortRelease, read_release
from biobank_assets.sources.files.settings import FilesCohort
from biobank_assets.sources.files.withdrawals.withdrawn import Withdrawals
from biobank_assets.sources.tcga_cdr.settings import TcgaCdrCohort

SHEET = "TCGA-CDR"
MODALITIES = ("clinical", "tumour")

_STAGE = r"^(?:Stage )?(IV|III|II|I)(?:[A-C]\d?|/II NOS)?$"
_ENDPOINTS: dict[str, dict[str, object]] = {
    "OS": {"label": "Death from any cause"},
    "DSS": {"label": "Death from the cancer", "is_death": True},
    "DFI": {"label": "Recurrence"},
    "PFI": {"label": "Progression"},
}
_KNOWN_LATER = (
    "vital_status",
    "tumor_status",
    "last_contact_days_to",
    "death_days_to",
    "cause_of_death",
    "new_tumor_event_type",
    "new_tumor_event_site",
    "new_tumor_event_site_other",
    "new_tumor_event_dx_days_to",
    "treatment_outcome_first_course",
    "margin_status",
    "residual_tumor",
    *_ENDPOINTS,
    *(f"{endpoint}.time" for endpoint in _ENDPOINTS),
)
_CLINICAL = {"age_at_initial_pathologic_diagnosis": "age_years", "gender": "sex", "race": "race"}
_TUMOUR = {
    "type": "cancer_type",
    "histological_type": "histology",
    "histological_grade": "grade",
    "ajcc_pathologic_tumor_stage": "stage",
    "clinical_stage": "clinical_stage",
}


def read_tcga_cdr(
    name: str,
    settings: TcgaCdrCohort,
    root: Path,
    release: str = ONLY_RELEASE,
    withdrawals: Withdrawals | None = None,
) -> CohortRelease:
    """The four endpoints, and what was known at diagnosis.

    As in the paper, the stage is pathologic, except in cancers that are only staged clinically.
    """
    read = read_release(name, _as_files(settings), root, release, withdrawals)
    pathologic, clinical = (pl.col(c).str.extract(_STAGE) for c in ("stage", "clinical_stage"))
    has_pathologic = pathologic.is_not_null().any().over("cancer_type")
    stage = pl.when(has_pathologic).then(pathologic).otherwise(clinical)
    tumour = read.cohort.modalities["tumour"].with_columns(stage=stage)
    is_late = pl.col("stage").is_in(["III", "IV"]).cast(pl.Float64)
    tumour = tumour.drop("clinical_stage").with_columns(is_late_stage=is_late)
    modalities = {**read.cohort.modalities, "tumour": tumour}
    return replace(read, cohort=replace(read.cohort, modalities=modalities))


def _as_files(settings: TcgaCdrCohort) -> FilesCohort:
    table = {"path": settings.path, "sheet": SHEET}
    modalities = {
        modality: {**table, "columns": list(names.values()), "rename": names}
        for modality, names in zip(MODALITIES, (_CLINICAL, _TUMOUR), strict=True)
    }
    return FilesCohort.model_validate(
        {
            **settings.model_dump(exclude={"kind", "path"}, exclude_unset=True),
            "id": settings.id_names,
            "samples": table,
            "modalities": settings.modalities | modalities,
            "outcomes": {
                endpoint: {
                    **table,
                    "time": f"{endpoint}.time",
                    "event": endpoint,
                    "unit": "days",
                    "sex": "both",
                    **facts,
                }
                for endpoint, facts in _ENDPOINTS.items()
            },
            "death": "OS",
            "barred": _KNOWN_LATER + settings.barred,
        }
    )
