"""A cohort that is held in memory."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from biobank_assets import cohort
from biobank_assets.cohort.cohort import concat_releases
from biobank_assets.cohort.stored import cohort_outputs, cohort_step
from biobank_assets.engine import Need, Outputs, Slices, Step, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.library.frames import FrameFiles, frame_files, is_frame
from biobank_assets.project.document import Document
from biobank_assets.project.loading import configuration
from biobank_assets.settings.cohort import CohortSettings
from biobank_assets.sources.files.cohort import read_release
from biobank_assets.sources.files.settings import FilesCohort


class Cohort:
    """Samples with their measurements and outcomes, from `from_frames` or a project's `cohort`.

    Attributes
    ----------
    notices : tuple of str
        What the reading left out or changed.
    """

    def __init__(
        self,
        releases: Sequence[cohort.Cohort],
        settings: CohortSettings,
        notices: Iterable[str] = (),
    ) -> None:
        self._releases = {r.samples["release"][0]: _in_memory(r) for r in releases if len(r)}
        if not self._releases:
            raise BiobankError("The cohort has no samples.")
        self._whole = concat_releases(list(self._releases.values()))
        self.settings, self.notices = settings, tuple(notices)

    @classmethod
    def from_frames(cls, **settings: Any) -> Self:
        """Join data frames into a cohort, by the rules for a cohort's files.

        Parameters
        ----------
        **settings
            The settings of a cohort in biobank.yaml, with `frame` in place of `path`. A frame is
            Polars' or pandas', with a row for each sample unless its settings say otherwise. A
            pandas index is a column, unless it only numbers the rows and has no name.

        Returns
        -------
        Cohort
            With a sample for each id.

        Examples
        --------
        >>> visits = pl.DataFrame({"id": [1, 2], "age": [61, 48], "days": [9, 70], "died": [1, 0]})
        >>> Cohort.from_frames(
        ...     id="id",
        ...     modalities={"clinical": {"frame": visits}},
        ...     outcomes={"death": dict(frame=visits, time="days", event="died", unit="days")},
        ... )
        Cohort(2 samples; clinical: 1 column)

        References
        ----------
        docs/settings.md lists the settings.
        """
        with frame_files() as files:
            if isinstance(ids := settings.get("withdrawn"), list | tuple | set | pl.Series):
                settings["withdrawn"] = pl.DataFrame({"id": list(map(str, ids))}, {"id": pl.String})
            content = {"cohorts": {"frames": _with_paths(settings, files, "the cohort")}}
            checked = configuration(Document("from_frames", content)).cohorts["frames"]
            if not isinstance(checked, FilesCohort):
                raise BiobankError(f"A {checked.kind} cohort is read by a project: `open_project`.")
            read = read_release("frames", checked, Path.cwd())
        return cls([read.cohort], checked, map(files.worded, read.notices))

    @property
    def columns(self) -> dict[str, list[str]]:
        """Each modality's column names."""
        return self._whole.columns

    def select(self, *names: str) -> pl.DataFrame:
        """Modalities, columns and labels as studies see them, after the columns that name a sample.

        The rows are in the cohort's own order, which is not that of its frames.
        """
        return self._whole.identity().with_columns(self._whole.select(names))

    def __len__(self) -> int:
        return len(self._whole)

    def __repr__(self) -> str:
        widths = ((name, len(columns)) for name, columns in self.columns.items())
        listed = ", ".join(f"{name}: {n:,} column{'s' * (n != 1)}" for name, n in widths)
        return f"Cohort({len(self):,} samples; {listed})"

    def steps(self, name: str) -> list[Step]:
        """In `run_study`, they take the place of the steps of its source."""
        root = Step(f"cohorts/{name}/releases", "", self._list, slices=Slices("all", "release"))
        return [root, Step(cohort_step(name), "", self._store, (Need(root.name),), over=root.name)]

    def _list(self, context: StepContext) -> Outputs:
        return {"all": pl.DataFrame({"release": list(self._releases)})}

    def _store(self, context: StepContext) -> Outputs:
        return cohort_outputs(self._releases[context.partition])


def _in_memory(release: cohort.Cohort) -> cohort.Cohort:
    """So that it outlasts its files."""
    return replace(
        release,
        modalities={name: frame.collect().lazy() for name, frame in release.modalities.items()},
        labels=release.labels.collect().lazy(),
        outcomes=release.outcomes.collect().lazy(),
        follow_up=release.follow_up.collect().lazy(),
        on_scales=None if release.on_scales is None else release.on_scales.collect().lazy(),
    )


def _with_paths(value: Any, files: FrameFiles, label: str) -> Any:
    """Settings with a file for each frame."""
    if is_frame(value):
        return files.add(value, label)
    if not isinstance(value, Mapping):
        return str(value) if isinstance(value, Path) else value
    settings = {key: _with_paths(v, files, repr(key)) for key, v in value.items() if key != "frame"}
    return settings | ({"path": files.add(value["frame"], label)} if "frame" in value else {})
