"""The whole of biobank.yaml. Each cohort and study has the settings class of its kind."""

from pydantic import Field

from biobank_assets.settings.base import Identifier, Settings
from biobank_assets.settings.cohort import CohortSettings
from biobank_assets.settings.file import AnyFile
from biobank_assets.settings.study import Study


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

    cohorts: dict[Identifier, CohortSettings] = {}
    """The cohorts, by name. Each has a `kind`, which is `files` unless stated."""
    studies: dict[Identifier, Study] = {}
    """The studies, by name. Each has a `kind`."""
    sources: Sources = Sources()
    compute: Compute = Compute()
    ui: Ui = Ui()
    evidence: AnyFile | None = None
    """A table of published evidence on markers and diseases, to join to the results."""
    labels: dict[str, str] = {}
    """What the report calls an outcome, column, arm or method, by its name."""
    smallest_cell: int = Field(default=5, ge=1)
    """What is shared describes no group of fewer people than this. 1 suppresses nothing."""

    def is_public(self, owner: str) -> bool:
        """Whether anyone may see the people of a cohort, or of all the cohorts of a study."""
        study = self.studies.get(owner)
        names = study.cohort_names if study else (owner,)
        return all(self.cohorts[name].is_public for name in names)

    def smallest_cell_of(self, owner: str) -> int:
        return 1 if self.is_public(owner) else self.smallest_cell
