"""A stored model, for scoring new people from Python."""

import warnings
from pathlib import Path
from typing import Any

import polars as pl

from biobank_assets.app.exporting import export_model
from biobank_assets.app.output import labelled
from biobank_assets.app.scoring import Scorer
from biobank_assets.library.frames import frame_files, is_frame
from biobank_assets.sources.files.people import is_id_name


class Model:
    """A study's model, from `run_study`, a project's `model` or `load_model`."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    def __repr__(self) -> str:
        manifest = self._scorer.manifest
        return f"Model({manifest.study!r}: {manifest.card.summary})"

    @property
    def card(self) -> str:
        """The model card, in Markdown: its training, held-out figures, limits and inputs."""
        return self._scorer.card

    @property
    def inputs(self) -> list[str]:
        """The columns that `apply` needs."""
        return [item.name for item in self._scorer.manifest.asked]

    def apply(
        self, people: Any, *, allow_missing: bool = False, accept_shift: bool = False
    ) -> pl.DataFrame:
        """Score new people, as `biobank apply` does. Its notes come as warnings.

        Parameters
        ----------
        people : Polars or pandas data frame, or path, shape (people, columns)
            Read with the renames and conversions of the cohort that trained the model.
        allow_missing : bool
            Treat inputs that have no column as missing values.
        accept_shift : bool
            Score values that are far from those in training, as another unit's would be.

        Returns
        -------
        polars.DataFrame, shape (people, results)

        Examples
        --------
        >>> model.apply(new_people)  # doctest: +SKIP

        References
        ----------
        docs/scoring.md describes each kind's results.
        """
        with frame_files() as files:
            is_file = isinstance(people, str | Path)
            path = Path(
                people if is_file else files.add(_with_ids(people, self.inputs), "people")
            ).expanduser()
            scores = self._scorer.score_file(
                path, allow_missing=allow_missing, accept_shift=accept_shift
            )
        for notice in scores.notices:
            warnings.warn(files.worded(notice), stacklevel=2)
        return labelled(self._scorer, scores)

    def save(self, path: str | Path) -> None:
        """Write the model and its card as one file, for `load_model`.

        The file scores exactly as this model does, so a classifier's holds its training samples.
        For a file to share, use `export`.
        """
        self._scorer.file.write(Path(path).expanduser())

    def export(
        self, path: str | Path, *, outcome: str | None = None, size: int | None = None
    ) -> None:
        """Write a file that holds nobody's data, as `biobank export` does.

        Parameters
        ----------
        path : str or Path
            A `.model` file, or a `.csv` file for the weights of a linear model.
        outcome, size : str and int, optional
            Of a model of signatures, only those for this disease, or of this size.
        """
        chosen = [outcome] if outcome else []
        for note in export_model(self._scorer.file, Path(path).expanduser(), chosen, size)[:-1]:
            warnings.warn(note, stacklevel=2)


def _with_ids(people: Any, inputs: list[str]) -> Any:
    """Where a pandas frame has no usual id column, its index names the people."""
    if isinstance(people, pl.DataFrame | pl.LazyFrame) or not is_frame(people):
        return people
    is_named = any(is_id_name(str(name)) for name in (*people.columns, *people.index.names))
    is_default = people.index.name is None and list(people.index) == list(range(len(people)))
    if people.index.nlevels > 1 or is_named:
        return people
    if is_default and not set(people.columns[:1]) <= set(inputs):  # the reader looks further
        return people
    return people.assign(participant_id=people.index)


def load_model(path: str | Path) -> Model:
    """Read a model from a file, without a project. Loading runs no code from the file.

    Parameters
    ----------
    path : str or Path
        What `biobank export` or `Model.save` wrote, or a `.model` file in `data/promoted`.

    Returns
    -------
    Model

    Examples
    --------
    >>> load_model("lipids.model").apply(new_people)  # doctest: +SKIP

    References
    ----------
    docs/scoring.md
    """
    return Model(Scorer.from_file(Path(path).expanduser()))
