"""Logistic probes: how well a frozen representation tells a label's cases from the rest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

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
    for name, frame in representations.items():
        matrix = Preprocessor.fit(frame.filter(is_training)).transform(frame)
        for label in samples.labels:
            yield {
                "label": label.name,
                "representation": name,
                "is_unvalidated": label.name in samples.notes.unvalidated,
                **_probe(matrix, samples.rows.with_columns(is_case=label), replicates, seed),
            }


def _probe(matrix: np.ndarray, rows: pl.DataFrame, replicates: int, seed: int) -> dict[str, Any]:
    known = rows.with_row_index().drop_nulls("is_case")
    training, held_out = known.filter(split=TRAINING), known.filter(split=HOLDOUT)
    counts = {
        f"{kind} in {place}": part.filter(is_case=is_case)["person_id"].n_unique()
        for place, part in (("the hold-out", held_out), ("training", training))
        for kind, is_case in (("cases", True), ("non-cases", False))
    }
    status = gate(counts, MIN_CASES) if matrix.shape[1] else "the representation is constant"
    row = {
        "status": status,
        "n": held_out["person_id"].n_unique(),
        "cases": counts["cases in the hold-out"],
    }
    if status != OK:
        return row
    model = LogisticRegression(C=_PRIOR_VARIANCE_OF_LOG_ODDS / matrix.shape[1], max_iter=1000)
    model.fit(matrix[training["index"]], training["is_case"].to_numpy())
    scores = model.decision_function(matrix[held_out["index"]])
    return row | discrimination(
        held_out["is_case"], scores, people=held_out["person_id"], replicates=replicates, seed=seed
    )
