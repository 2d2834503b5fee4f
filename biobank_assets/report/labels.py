"""What a reader sees in place of the names of outcomes, columns, arms and methods."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Self

import polars as pl

from biobank_assets.report.wording import COLUMN, MODEL, OUTCOME, capitalised, renamed
from biobank_assets.storable import Storable

RESPONSE, PROSE = "response", "prose"
_HOLDS = {
    **dict.fromkeys(("disease", "outcome"), OUTCOME),
    **dict.fromkeys(("response", "target"), RESPONSE),
    **dict.fromkeys(
        (
            *("analyte", "input", "feature", "column_name", "taxon", "measurement", "exposure"),
            *("label", "marker", "variable", "term", "choice", "contrast", "condition", "measure"),
            *("subgroup", "group", "adjusted_for", "quantity"),
        ),
        COLUMN,
    ),
    **dict.fromkeys(
        (
            *("arm", "baseline", "comparison", "method", "fitted_method", "model", "detector"),
            *("representation", "predictors", "split", "disease_set", "metric", "adjustment"),
            *("modality", "cohort", "setting", "analysis", "check", "evidence", "form"),
            *("level", "category", "left_out", "class", "class_name", "actual", "predicted"),
        ),
        MODEL,
    ),
    **dict.fromkeys(("status", "reason", "detail"), PROSE),
}
"""The columns of a figure's rows that hold names, and of which sort."""

_VERBATIM = r"“[^”]*”|`[^`]*`"
_BETWEEN_NAMES = re.compile(
    rf"({_VERBATIM}| where .*| (?:minus|against|for|at|of|by|without|is|may|and) "
    r"|^(?:is|if|called) |[:,;] |=| \(|[)']|\.$|\. )"
)
_UNDERSCORE = re.compile(r"(?<=[^\W_])_(?=[^\W_])")
_SNAKE_CASE = re.compile(r"(?<![\w./-])[^\W_]+(?:_[^\W_]+)+(?![\w/(]|\.\w)")
_TAXON = re.compile(r"(?:[kd]__.*[|;] ?)?([pcofgs])__([^|;]+)")
_LEVEL = re.compile(r"(\w+)=(\w[^=():;,]*)")
_RANKS = {"p": "phylum", "c": "class", "o": "order", "f": "family", "g": "genus"}
_YES_OR_NO = {"true": "yes", "false": "no"}
_PROPER_NOUNS = "Alzheimer", "Hispanic", "Mexican", "Parkinson"


class Labels(Storable):
    """Outcomes are kept apart, since `diabetes` may be a death, a diagnosis and a level at once.

    A label is given as it stands inside a sentence. A name that has none loses its underscores.
    """

    outcomes: dict[str, str] = {}
    columns: dict[str, str] = {}
    units: dict[str, str] = {}
    """With the two above, what the cohorts' sources say."""
    own: dict[str, str] = {}
    """The project's `labels`, which come first."""
    terms: dict[str, str] = {}
    """A source's words for its modalities, levels and weights."""
    words: dict[str, str] = {}
    """A kind of study's words for its arms, methods and models."""
    modelled: tuple[str, ...] = ()
    """The names that are outcomes, where a column could be meant as well."""

    @classmethod
    def of(cls, rows: Iterable[Mapping[str, Any]]) -> Self:
        """From rows of meta.labels."""
        found: dict[str, dict[str, str]] = {"outcomes": {}, "columns": {}, "units": {}}
        for row in rows:
            for field, text in (f"{row['kind']}s", row["label"]), ("units", row["unit"]):
                if text:
                    found[field][row["name"]] = text
        return cls.model_validate(found)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def only(self, names: Collection[str]) -> Self:
        """Without the labels of other names."""
        fields = "outcomes", "columns", "units", "own"
        return self.but(
            **{f: {k: v for k, v in getattr(self, f).items() if k in names} for f in fields}
        )

    def outcome(self, name: str) -> str:
        return self._outcome(name) or _plain(name)

    def column(self, name: str) -> str:
        """With its unit."""
        return self._column(name) or _plain(name)

    def model(self, name: str) -> str:
        """Also for a study, a cohort or a modality."""
        return self._model(name) or _plain(name)

    def heading(self, name: str) -> str:
        """A column's label, to stand alone."""
        return self._in_cell(name, COLUMN)

    def in_sentence(self, sentence: str) -> str:
        """One whose names are marked. Any other name in it is known by its underscores."""
        marked = {OUTCOME: self.outcome, COLUMN: self.column, MODEL: self.model}
        return renamed(sentence, lambda sort, name: marked[sort](name), self._in_words)

    def in_phrase(self, text: str, sort: str = PROSE) -> str:
        """Unmarked text whose names stand apart, as in `full minus base` or `death at 5 years`.

        Curly quotes and backticks keep a formula as it is.
        """
        label = self._vocabulary(sort)
        parts, shown, start = _BETWEEN_NAMES.split(text), [], 0
        while start < len(parts):
            # The longest run that is a name, since a name may hold a comma or a bracket.
            runs = ((end, label("".join(parts[start:end]))) for end in range(len(parts), start, -1))
            end, found = next((run for run in runs if run[1]), (start + 1, None))
            shown.append(found or (parts[start] if start % 2 else self._in_words(parts[start])))
            start = end
        return "".join(shown).replace(") (log)", ", log)")

    def in_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A figure's rows."""
        changed = []
        for column in rows:
            if column.dtype == pl.String and (sort := _HOLDS.get(column.name)):
                texts = column.drop_nulls().unique().to_list()
                shown = _distinct({text: self._in_cell(text, sort) for text in texts})
                changed += [column.replace(shown)] if shown else []
        return rows.with_columns(changed)

    def in_card(self, markdown: str, escaped: Callable[[str], str] = str) -> str:
        """A model card. Its inputs keep their names too, since a file needs them."""
        safe = self.but(
            **{f: {k: escaped(v) for k, v in getattr(self, f).items()} for f in ("own", "columns")}
        )
        described, heading, inputs = markdown.partition("\n## Inputs\n")

        def with_label(line: re.Match[str]) -> str:
            label = safe._label_of_column(line[1])
            return f"- {capitalised(label)} ({line[1]}): " if label else line[0]

        def worded(line: re.Match[str]) -> str:
            sort = RESPONSE if line[1] == "- Method: " else PROSE
            return line[1] + safe.in_phrase(line[2], sort)

        described = re.sub(r"(?m)^(- Method: |- |)(?!#)(.+)", worded, described)
        return described + heading + re.sub(r"(?m)^- (.+?): ", with_label, inputs)

    def _vocabulary(self, sort: str) -> Callable[[str], str | None]:
        relabelled = {_common_noun(self.outcomes[n]): n for n in self.own if n in self.outcomes}

        def response(name: str) -> str | None:
            name = relabelled.get(name, name)  # a card may hold its cohort's label
            return self.outcome(name) if name in self.modelled else self._column(name)

        sorts: dict[str, Callable[[str], str | None]] = {
            OUTCOME: self._outcome,
            COLUMN: self._column,
            MODEL: self._model,
            RESPONSE: lambda name: response(name) or self._model(name),
            PROSE: response,
        }
        return sorts[sort]

    def _outcome(self, name: str) -> str | None:
        label = self.outcomes.get(name)
        return self.own.get(name) or (_common_noun(label) if label and label != name else None)

    def _model(self, name: str) -> str | None:
        return self.own.get(name) or self.words.get(name) or self._term(name)

    def _column(self, name: str) -> str | None:
        label, unit = self._label_of_column(name), self.units.get(name)
        if not (label or unit) and (level := _LEVEL.fullmatch(name)):
            return f"{self.column(level[1])}: {self._level(level[2])}"
        if unit and unit not in (label or name):
            return f"{label or _plain(name)} ({unit})"
        return label

    def _label_of_column(self, name: str) -> str | None:
        if name in self.own and name not in self.outcomes:
            return self.own[name]
        if label := self.columns.get(name):  # which may name another column
            return _SNAKE_CASE.sub(self._of_another, _common_noun(label))
        if taxon := _TAXON.fullmatch(name):
            return _plain(taxon[2]) + (f" ({_RANKS[taxon[1]]})" if taxon[1] in _RANKS else "")
        return self._term(name)

    def _level(self, name: str) -> str:
        return self.own.get(name) or self._term(name) or _plain(name)

    def _term(self, name: str) -> str | None:
        return self.terms.get(name) or _YES_OR_NO.get(name)

    def _of_another(self, name: re.Match[str]) -> str:
        return _common_noun(self.columns.get(name[0], name[0]))

    def _in_words(self, text: str) -> str:
        label = self._vocabulary(RESPONSE)
        return re.sub(
            f"({_VERBATIM})|{_SNAKE_CASE.pattern}",
            lambda found: found[1] or label(found[0]) or _plain(found[0]),
            text,
        )

    def _in_cell(self, text: str, sort: str) -> str:
        """A label at the start takes a capital. A user's own name keeps its case."""
        shown = self.in_phrase(text, sort)
        if sort == PROSE:
            return shown
        label, parts = self._vocabulary(sort), _BETWEEN_NAMES.split(text.partition("=")[0])
        starts = ("".join(parts[:end]) for end in range(1, len(parts) + 1))
        is_labelled = any(label(start) and start not in self.own for start in starts)
        is_own_name = parts[0] in self.units and not self._label_of_column(parts[0])
        return capitalised(shown) if is_labelled and not is_own_name else shown


def _plain(name: str) -> str:
    return _UNDERSCORE.sub(" ", name)


def _common_noun(label: str) -> str:
    """`Serum glucose` loses its capital, and `HDL cholesterol` does not."""
    is_common = re.match(r"[A-Z][a-z]+\b", label) and not label.startswith(_PROPER_NOUNS)
    return label[0].lower() + label[1:] if is_common else label


def _distinct(labels: Mapping[str, str]) -> dict[str, str]:
    """Those that change. Two names with one label would be drawn as one, so each keeps its own."""
    counts = Counter(labels.values())
    return {
        name: label if counts[label] == 1 else f"{label} [{name}]"
        for name, label in labels.items()
        if label != name
    }
