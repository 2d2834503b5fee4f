"""What a reader sees in place of the names of outcomes, columns, arms and methods."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from biobank_assets.report.results import PublishedResults
from biobank_assets.report.wording import mid_sentence, renamed

_OF_DATA = {
    *("disease", "outcome", "response", "analyte", "input", "feature", "column_name", "taxon"),
    *("measurement", "exposure", "label", "marker", "variable", "term", "choice", "contrast"),
    *("condition", "measure", "target", "subgroup"),
}
_OF_MODELS = {
    *("arm", "baseline", "comparison", "method", "fitted_method", "model", "representation"),
    *("detector", "predictors", "split", "disease_set", "metric", "adjustment"),
}
"""With `_OF_DATA`, the columns of a figure's rows that hold names."""
_BETWEEN_NAMES = re.compile(r"( less | against |: |=| \(|\) ?|, )")
_LINEAGE = re.compile(r"[kd]__.*[|;] ?([a-z]__[^|;]+)")


@dataclass(frozen=True)
class Labels:
    """A name that has no label stands as the user wrote it."""

    of_data: Mapping[str, str] = field(default_factory=dict)
    of_models: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, results: PublishedResults, owner: str, words: Mapping[str, str]) -> Self:
        """A study's or cohort's. The project's `labels` replace its cohorts', and `words`."""
        config = results.project.config
        study = config.studies.get(owner)
        known = {
            row["name"]: row
            for cohort in (study.cohort_names if study else [owner])
            for row in results.rows("FROM meta.labels WHERE cohort = $cohort ORDER BY kind", cohort)
        }
        of_data = dict(config.labels)
        for name, row in known.items():
            label = config.labels.get(name) or row["label"] or name
            has_unit = row["unit"] and row["unit"] not in label
            of_data[name] = f"{label} ({row['unit']})" if has_unit else label
        return cls(_distinct(of_data), _distinct({**words, **config.labels}))

    def __getitem__(self, name: str) -> str:
        """A name's label, as it stands inside a sentence."""
        return mid_sentence(self.of_data.get(name) or self.of_models.get(name, name))

    def in_sentence(self, sentence: str) -> str:
        return renamed(sentence, self.__getitem__)

    def in_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A figure's rows. A cell may hold several names, as `full less base` does."""
        changed = []
        for column in rows:
            if column.dtype == pl.String and column.name in _OF_DATA | _OF_MODELS:
                labels = self.of_data if column.name in _OF_DATA else self.of_models
                shown = {text: _labelled(text, labels) for text in column.drop_nulls().unique()}
                changed.append(column.replace(_distinct(shown)))
        return rows.with_columns(changed)


def _labelled(text: str, labels: Mapping[str, str]) -> str:
    if text in labels:
        return labels[text]
    if lineage := _LINEAGE.fullmatch(text):
        return lineage[1]
    return "".join(labels.get(part, part) for part in _BETWEEN_NAMES.split(text))


def _distinct(labels: Mapping[str, str]) -> dict[str, str]:
    """Two names with one label would be drawn as one, so each keeps its name beside it."""
    counts = Counter(labels.values())
    return {
        name: label if counts[label] == 1 or label == name else f"{label} [{name}]"
        for name, label in labels.items()
    }
