"""The settings of a `transfer` study."""

from typing import ClassVar, Literal

from biobank_assets.project.studies.base import Endpoints, Study


class TransferStudy(Study):
    default_endpoints: ClassVar[Endpoints] = Endpoints(
        cap_years=10, exclude_days=180, min_events=80
    )

    kind: Literal["transfer"]
    source: str
    target: str

    @property
    def cohort_names(self) -> tuple[str, ...]:
        return self.source, self.target
