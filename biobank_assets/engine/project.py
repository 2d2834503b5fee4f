"""A project: a folder, and the configuration of its cohorts and studies."""

import os
from dataclasses import dataclass
from pathlib import Path

from biobank_assets.settings.configuration import Configuration
from biobank_assets.settings.study import Study


def source_variable(name: str) -> str:
    """The environment variable that overrides a setting of `Sources`."""
    return f"BIOBANK_{name.upper()}_SOURCE"


@dataclass(frozen=True)
class Project:
    """Relative paths in the configuration start at `folder`."""

    folder: Path
    config: Configuration
    elsewhere: Path | None = None
    """Where its data is kept, if not in the folder."""

    @property
    def data(self) -> Path:
        return self.elsewhere or self.folder / "data"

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
            return value and value.rstrip("/")
        return Path(value).expanduser().absolute() if from_environment else self.path(value)

    def has_scan(self, study: Study) -> bool:
        """Whether a study that can do without outcomes has some to ask about."""
        return study.outcomes != () and self.config.cohorts[study.cohort_names[-1]].has_outcomes

    def is_simulated(self, study: str) -> bool:
        """Whether a study reads a simulated cohort."""
        cohorts = self.config.studies[study].cohort_names
        return any(self.config.cohorts[name].is_simulated for name in cohorts)
