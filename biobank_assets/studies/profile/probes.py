"""Logistic probes: how well a frozen representation tells a label's cases from the rest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from biobank_assets.stats.bootstrap import resampling_counts
from biobank_assets.stats.discrimination import discrimination
from biobank_assets.stats.gate import OK, gate
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.studies.profile.samples import ProfileSamples
from biobank_assets.studies.profile.tables import HOLDOUT, TRAINING

MIN_CASES = 50
"""In each class."""

_PRIOR_VARIANCE_OF_LOG_ODDS = 10.0


def probe(
    samples: ProfileSamples, representations: dict[str, pl.DataFrame], replicates: int, seed: int
) -> Iterator[dict[str, Any]]:
    """The rows of `profile.probes`."""
    is_training = samples.rows["split"] == TRAINING
    matrices = {
        name: Preprocessor.fit(frame.filter(is_training)).transform(frame)
        for name, frame in representations.items()
    }
    for label in samples.labels:
        key = {"label": label.name, "is_unvalidated": label.name in samples.notes.unvalidated}
        for row in _probes(matrices, samples.rows.with_columns(is_case=label), replicates, seed):
            yield key | row


def _probes(
    matrices: dict[str, np.ndarray], rows: pl.DataFrame, replicates: int, seed: int
) -> list[dict[str, Any]]:
    """Of one label. Cases and non-cases are resampled apart, once for all the representations."""
    known = rows.with_row_index().drop_nulls("is_case")
    training, held_out = known.filter(split=TRAINING), known.filter(split=HOLDOUT)
    sizes = {
        f"{kind} in {place}": part.filter(is_case=is_case)["person_id"].n_unique()
        for place, part in (("the hold-out", held_out), ("training", training))
        for kind, is_case in (("cases", True), ("non-cases", False))
    }
    is_case, people = held_out["is_case"].to_numpy(), held_out["person_id"]
    counts = resampling_counts(len(people), replicates, seed, strata=is_case, people=people)

    def row_of(name: str) -> dict[str, Any]:
        matrix = matrices[name]
        row = {
            "representation": name,
            "status": gate(sizes, MIN_CASES) if matrix.size else "the representation is constant",
            "n": people.n_unique(),
            "cases": sizes["cases in the hold-out"],
        }
        if row["status"] != OK:
            return row
        model = LogisticRegression(C=_PRIOR_VARIANCE_OF_LOG_ODDS / matrix.shape[1], max_iter=1000)
        model.fit(matrix[training["index"]], training["is_case"].to_numpy())
        scores = model.decision_function(matrix[held_out["index"]])
        return row | discrimination(is_case, scores, counts)

    return [row_of(name) for name in matrices]
