"""The interface of a kind of cohort."""

from dataclasses import dataclass

from biobank_assets.kinds import Kind, Registry


@dataclass(frozen=True)
class SourceKind(Kind):
    """A folder with its `CohortSettings` and these modules, of which the first is required.

    - `steps`: `steps(project, name, settings)` gives the steps up to `cohorts/NAME/cohort`.
    - `tables`: the declarations of its tables.
    - `report`: `FIGURES`, which lead the cohort's part of the report; `WORDS`, which label its
      modalities and levels; and `methods(results, study)`, its sentences on a study of it.
    - `draft`: `draft(previews, cohorts)` adds to `biobank init`'s cohorts; gives the files left.
    """

    read_people: str = "biobank_assets.sources.files.people:read_people"
    """The reader of a file of new people, for a model that was trained on such a cohort."""


SOURCES = Registry[SourceKind]("biobank_assets.sources")
