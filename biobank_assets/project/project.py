"""A project: a folder, and the configuration of its cohorts and studies."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from biobank_assets.project.base import Identifier, Settings
from biobank_assets.project.cohorts import FilesCohort, TcgaCdrCohort, UkbCohort
from biobank_assets.project.files import File
from biobank_assets.project.nhanes import NhanesCohort
from biobank_assets.project.studies.classify import ClassifyStudy
from biobank_assets.project.studies.profile import ProfileStudy
from biobank_assets.project.studies.risk import RiskStudy
from biobank_assets.project.studies.survival import SurvivalStudy
from biobank_assets.project.studies.transfer import TransferStudy


def _files_by_default(value: Any) -> Any:
    return {"kind": "files", **value} if isinstance(value, dict) else value


def _path_alone(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


AnyCohort = Annotated[
    FilesCohort | UkbCohort | TcgaCdrCohort | NhanesCohort,
    Field(discriminator="kind"),
    BeforeValidator(_files_by_default),
]
AnyStudy = Annotated[
    TransferStudy | SurvivalStudy | ClassifyStudy | ProfileStudy | RiskStudy,
    Field(discriminator="kind"),
]


class Sources(Settings):
    """Replacements for the public services: a base URL with the same paths, a folder or a file."""

    nhanes: str | None = None
    """Replaces CDC. BIOBANK_NHANES_SOURCE overrides it."""
    gwas: str | None = None
    """Replaces the GWAS Catalog. BIOBANK_GWAS_SOURCE overrides it."""


class Compute(Settings):
    """Where batches of diseases and analytes run."""

    dask: str | None = None
    """The address of a Dask scheduler. Default: this machine's cores."""


class Ui(Settings):
    """The Dagster UI and its daemon."""

    preview_people: bool = False
    """Show participant-level rows in the previews of tables."""
    check_files_seconds: int = Field(default=30, ge=1)
    """How often the daemon looks at local files, the configuration and SQL files."""
    check_services_cron: str = "17 3 * * *"
    """When the daemon asks CDC and the GWAS Catalog for news, as a cron expression in UTC."""


class Configuration(Settings):
    """The whole of biobank.yaml."""

    cohorts: dict[Identifier, AnyCohort] = {}
    studies: dict[Identifier, AnyStudy] = {}
    sources: Sources = Sources()
    compute: Compute = Compute()
    ui: Ui = Ui()
    evidence: Annotated[File, BeforeValidator(_path_alone, str | File)] | None = None
    """A table of published evidence on markers and diseases, to join to the results."""


def source_variable(name: str) -> str:
    """The environment variable that overrides a setting of `Sources`."""
    return f"BIOBANK_{name.upper()}_SOURCE"


@dataclass(frozen=True)
class Project:
    """Relative paths in the configuration start at `folder`."""

    folder: Path
    config: Configuration

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def downloads(self) -> Path:
        return self.data / "downloads"

    @property
    def warehouse(self) -> Path:
        return self.data / "warehouse.duckdb"

    @property
    def report(self) -> Path:
        return self.data / "report.html"

    def path(self, configured: str) -> Path:
        """Where a path in the configuration points."""
        return self.folder / Path(configured).expanduser()

    def source(self, name: str) -> str | Path | None:
        """What replaces the `nhanes` or `gwas` service: a base URL, a local path, or nothing."""
        from_environment = os.environ.get(source_variable(name))
        value: str | None = from_environment or getattr(self.config.sources, name)
        if value is None or value.startswith(("http://", "https://")):
            return value
        return Path(value).expanduser().absolute() if from_environment else self.path(value)

    def has_scan(self, study: TransferStudy | ProfileStudy) -> bool:
        """Whether a study that can do without outcomes has some to ask about."""
        followed = study.target if isinstance(study, TransferStudy) else study.cohort
        return study.outcomes != () and bool(
            getattr(self.config.cohorts[followed], "outcomes", True)
        )

    def is_simulated(self, study: str) -> bool:
        """Whether a study reads a simulated cohort."""
        return any(map(self.is_simulated_cohort, self.config.studies[study].cohort_names))

    def is_simulated_cohort(self, name: str) -> bool:
        return getattr(self.config.cohorts[name], "simulated", False)
