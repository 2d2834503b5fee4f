"""What a reader sees in place of the names of outcomes, columns, arms and methods."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from biobank_assets.report.results import PublishedResults
from biobank_assets.report.wording import mid_sentence, renamed

_OF_OUTCOMES = {"disease", "outcome"}
_OF_RESPONSES = {"response", "target"}
_OF_COLUMNS = {
    *("analyte", "input", "feature", "column_name", "taxon", "measurement", "exposure", "label"),
    *("marker", "variable", "term", "choice", "contrast", "condition", "measure", "subgroup"),
}
_OF_MODELS = {
    *("arm", "baseline", "comparison", "method", "fitted_method", "model", "representation"),
    *("detector", "predictors", "split", "disease_set", "metric", "adjustment"),
}
"""With the three above, the columns of a figure's rows that hold names."""
_BETWEEN_NAMES = re.compile(r"( less | against |: |=| \(|\) ?|, )")
_LINEAGE = re.compile(r"[kd]__.*[|;] ?([a-z]__[^|;]+)")

Names = Mapping[str, str]


@dataclass(frozen=True)
class Labels:
    """Outcomes are kept apart, since `diabetes` may be a death, a diagnosis and a level at once.

    A name that has no label stands as the user wrote it.
    """

    outcomes: Names = field(default_factory=dict)
    columns: Names = field(default_factory=dict)
    models: Names = field(default_factory=dict)
    modelled: Collection[str] = ()
    """The responses of a study that are outcomes."""
    common_nouns: Collection[str] = ()
    """The columns whose labels came from a source, and lose their capital inside a sentence."""

    @classmethod
    def of(cls, results: PublishedResults, owner: str, words: Names) -> Self:
        """A study's or cohort's. The project's `labels` replace its cohorts', and `words`."""
        config = results.project.config
        study, own = config.studies.get(owner), config.labels
        outcomes, known = {}, {}
        for cohort in study.cohort_names if study else [owner]:
            for row in results.rows("FROM meta.labels WHERE cohort = $cohort", cohort):
                if row["kind"] == "outcome":
                    outcomes[row["name"]] = row["label"]
                else:
                    known[row["name"]] = row
        columns = {name: label for name, label in own.items() if name not in outcomes}
        common_nouns = {name for name, row in known.items() if row["label"]} - set(columns)
        for name, row in known.items():
            label = columns.get(name) or row["label"] or name
            has_unit = row["unit"] and row["unit"] not in label
            columns[name] = f"{label} ({row['unit']})" if has_unit else label
        parts = results.rows("FROM meta.analyses WHERE study = $study", owner) if study else []
        modelled = {name for part in parts for name in part["outcomes"]}
        return cls(outcomes | own, columns, {**words, **own}, modelled, common_nouns)

    def in_sentence(self, sentence: str) -> str:
        return renamed(sentence, self._mid_sentence)

    def in_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A figure's rows. A cell may hold several names, as `full less base` does."""
        responses = {**self.columns, **{n: self.outcomes.get(n, n) for n in self.modelled}}
        vocabularies = {
            **dict.fromkeys(_OF_OUTCOMES, self.outcomes),
            **dict.fromkeys(_OF_RESPONSES, responses),
            **dict.fromkeys(_OF_COLUMNS, self.columns),
            **dict.fromkeys(_OF_MODELS, self.models),
        }
        changed = []
        for column in rows:
            if column.dtype == pl.String and (labels := vocabularies.get(column.name)) is not None:
                shown = {text: _labelled(text, labels) for text in column.drop_nulls().unique()}
                changed.append(column.replace(_distinct(shown)))
        return rows.with_columns(changed)

    def _mid_sentence(self, name: str, is_outcome: bool) -> str:
        if is_outcome:
            return mid_sentence(self.outcomes.get(name, name))
        label = self.columns.get(name) or self.models.get(name, name)
        if name in self.common_nouns and re.match(r"[A-Z][a-z]+\b", label):
            return label[0].lower() + label[1:]
        return label


def _labelled(text: str, labels: Names) -> str:
    if text in labels:
        return labels[text]
    if lineage := _LINEAGE.fullmatch(text):
        return lineage[1]
    return "".join(labels.get(part, part) for part in _BETWEEN_NAMES.split(text))


def _distinct(labels: Names) -> dict[str, str]:
    """Two names with one label would be drawn as one, so each keeps its name beside it."""
    counts = Counter(labels.values())
    return {
        name: label if counts[label] == 1 or label == name else f"{label} [{name}]"
        for name, label in labels.items()
    }
