"""A cohort that is held in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from biobank_assets import cohort
from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.stored import cohort_outputs, cohort_step
from biobank_assets.engine import Need, Outputs, Slices, Step, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.library.frames import FrameFiles, frame_files, is_frame
from biobank_assets.project.document import Document
from biobank_assets.project.loading import configuration
from biobank_assets.settings.cohort import CohortSettings
from biobank_assets.sources.files.cohort import read_release
from biobank_assets.sources.files.settings import FilesCohort


@dataclass(frozen=True, repr=False)
class Cohort(cohort.Cohort):
    """Samples with their measurements and outcomes, from `from_frames` or a project's `cohort`.

    `samples` has a row for each, `columns` names each modality's columns, `select(names)` gives
    their values, and `filter(mask)` keeps some of the samples.
    """

    settings: CohortSettings = field(kw_only=True)
    notices: tuple[str, ...] = ()
    """What the reading left out or changed."""

    @classmethod
    def from_frames(cls, **settings: Any) -> Self:
        """Join data frames into a cohort, by the rules for a cohort's files.

        Parameters
        ----------
        **settings
            The settings of a cohort in biobank.yaml, with `frame` in place of `path`. A frame is
            Polars' or pandas', with a row for each sample unless its settings say otherwise. A
            pandas index counts as a column if it has a name.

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
        docs/cohorts.md lists the settings.
        """
        with frame_files() as files:
            content = {"cohorts": {"cohort": _with_paths(settings, files, "the cohort")}}
            checked = configuration(Document("from_frames", content)).cohorts["cohort"]
            if not isinstance(checked, FilesCohort):
                raise BiobankError(f"A {checked.kind} cohort is read by a project: `open_project`.")
            read = read_release("cohort", checked, files.folder)
        return cls.of(read.cohort, checked, tuple(map(files.worded, read.notices)))

    @classmethod
    def of(
        cls, read: cohort.Cohort, settings: CohortSettings, notices: tuple[str, ...] = ()
    ) -> Self:
        """It holds the values, and so outlasts their files."""
        frames = {n: getattr(read, n).collect().lazy() for n in ("labels", "outcomes", "follow_up")}
        modalities = {name: frame.collect().lazy() for name, frame in read.modalities.items()}
        return cls(
            read.name,
            read.samples,
            modalities,
            info=read.info,
            settings=settings,
            notices=notices,
            **frames,
        )

    def __repr__(self) -> str:
        widths = ((name, len(columns)) for name, columns in self.columns.items())
        listed = ", ".join(f"{name}: {n:,} column{'s' * (n != 1)}" for name, n in widths)
        return f"Cohort({len(self):,} samples; {listed})"

    def steps(self, name: str) -> list[Step]:
        """They take the place of the steps of its source."""
        releases = Step(
            f"cohorts/{name}/releases",
            "The releases.",
            self._releases,
            slices=Slices("all", "release"),
        )
        return [
            releases,
            Step(
                cohort_step(name),
                "The cohort.",
                self._release,
                (Need(releases.name),),
                over=releases.name,
            ),
        ]

    def _releases(self, context: StepContext) -> Outputs:
        if not len(self):
            raise BiobankError("The cohort has no samples.")
        return {"all": self.samples.select("release").unique()}

    def _release(self, context: StepContext) -> Outputs:
        samples = self.samples.filter(release=context.partition)
        numbers = samples.select(ROW, number=pl.int_range(pl.len(), dtype=pl.UInt32))

        def renumbered(frame: pl.LazyFrame) -> pl.LazyFrame:
            own = frame.filter(pl.col(ROW).is_in(numbers[ROW].implode()))
            return own.with_columns(pl.col(ROW).replace_strict(*numbers, return_dtype=pl.UInt32))

        release = replace(
            self,
            samples=renumbered(samples.lazy()).collect(),
            modalities={modality: renumbered(frame) for modality, frame in self.modalities.items()},
            labels=renumbered(self.labels),
            outcomes=renumbered(self.outcomes),
            follow_up=renumbered(self.follow_up),
        )
        return cohort_outputs(release)


def _with_paths(value: Any, files: FrameFiles, label: str) -> Any:
    """Settings with a file for each frame. Other paths start at the working directory."""
    if is_frame(value):
        return files.add(value, label)
    if not isinstance(value, Mapping):
        return value
    settings = {}
    for key, inner in value.items():
        if key == "frame" and not isinstance(inner, Mapping):
            settings["path"] = files.add(inner, label)
        elif key == "path" and isinstance(inner, str | Path):
            settings["path"] = str(Path(inner).expanduser().absolute())
        else:
            settings[key] = _with_paths(inner, files, repr(key))
    return settings
