"""Releases stacked into one table, with the weights that suit it as a whole."""

from collections.abc import Mapping

import polars as pl

from biobank_assets.cohort.design import SurveyDesign
from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.mapping import Variable
from biobank_assets.tables import Column

_SUBSAMPLED = (
    "fasting",
    "fatty_acids",
    "trans_fats",
    "one_carbon",
    "caffeine",
    "hormones",
    "proteins",
)


def pooled_weight_columns(mapping: Mapping[str, Variable]) -> tuple[Column, ...]:
    """The declarations of `pooled_weights`."""
    scope = "scaled to the years of this table's releases that have them"
    about = {"interview": "interview answers alone", "exam": "examination and laboratory columns"}
    return tuple(
        Column(
            f"pooled_{name}_weight",
            pl.Float64,
            f"The weight for {about.get(name, f'the columns of `{name}`')}, {scope}. Zero outside "
            "their sample; null if no valid weight exists.",
            nullable=True,
            low=0,
        )
        for name in _weighted(mapping)
    )


def pooled_weights(
    people: pl.DataFrame, design: SurveyDesign, mapping: Mapping[str, Variable]
) -> dict[str, str]:
    """In SQL, a weight for each sample that the columns of these whole releases come from."""
    from biobank_assets.engine.queries import identifier, literal

    releases = [release for release in design.weight_of if release not in design.weighted_alone]

    def pooled(columns: list[str]) -> str:
        measured = {r: [c for c in columns if c in design.weight_of[r]] for r in releases}
        try:
            weights = {r: design.weight_for(names, r) for r, names in measured.items() if names}
            shares = design.shares(weights, people, people["cycle"])
        except BiobankError:
            return "NULL"
        cases = [
            f"WHEN {literal(release)} THEN coalesce({identifier(column)}, 0) * {share:.17e}"
            for release, (column, share) in shares.items()
        ]
        return f"CASE cycle {' '.join(cases)} ELSE 0 END" if cases else "0"

    return {
        f"pooled_{name}_weight": f"({pooled(columns)})::DOUBLE"
        for name, columns in _weighted(mapping).items()
    }


def _weighted(mapping: Mapping[str, Variable]) -> dict[str, list[str]]:
    """The columns behind each pooled weight. Each of the user's variables has its own."""
    built_in = [variable for variable in mapping.values() if not variable.is_added]
    return {
        "interview": ["age_years"],
        "exam": ["is_examined"],
        **{
            modality: [v.name for v in built_in if v.modality == modality]
            for modality in _SUBSAMPLED
        },
        **{name: [name] for name, variable in mapping.items() if variable.is_added},
    }
