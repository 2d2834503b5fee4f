"""A harmonised release as a cohort, with the statistical defaults that are particular to NHANES."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import CYCLES, ROW, make_samples
from biobank_assets.cohort.design import SAMPLING, SurveyDesign
from biobank_assets.cohort.info import TopCode
from biobank_assets.sources.nhanes import mortality, recode
from biobank_assets.sources.nhanes.mapping import DESIGN, INTERVIEW, LABELS, ROUTINE, Variable
from biobank_assets.sources.nhanes.releases import NEWEST, release_of
from biobank_assets.sources.nhanes.scales import on_every_scale, scale_starts

YOUNGEST_STUDIED = 20
IS_STUDIED = pl.col("is_examined") & (pl.col("age_years") >= YOUNGEST_STUDIED)

_AGE_CAP = 80
_TELLING = {
    "cancer": ("has_cancer", "cancer_code_1", "cancer_code_2", "cancer_code_3", "cancer_code_4",
               "pancreatic_cancer_age_years"),
    "diabetes": ("has_diagnosed_diabetes", "diabetes_status", "diabetes_diagnosis_age_years",
                 "is_taking_insulin"),
}  # fmt: skip
"""The answers that give away any label of a disease, as does whatever is derived from them."""


_IF_DIAGNOSED = "CASE WHEN diabetes_status <> 'diagnosed' THEN FALSE END"
_LABEL_RULES = {
    "cancer": "CASE WHEN cancer_code_1 IS NOT NULL THEN TRUE END",
    "diagnosed_diabetes": "diabetes_status = 'diagnosed'",
    "type_1_diabetes_proxy": _IF_DIAGNOSED,
    "type_2_diabetes_proxy": _IF_DIAGNOSED,
    "pancreatic_cancer": " OR ".join(f"COALESCE(cancer_code_{i} = 29, FALSE)" for i in range(1, 5)),
}
"""The labels stated a second time, apart from the mapping, for the reliability checks."""


def to_cohort(
    name: str,
    people: pl.DataFrame,
    design: SurveyDesign,
    linkage: pl.DataFrame | None,
    mapping: Mapping[str, Variable],
) -> Cohort:
    """Everyone in a release. Each modality has the columns that the release collected.

    `linkage` has the same people in the same order, if the release is linked to death records.
    """
    [release] = design.weight_of
    own = release_of(release, NEWEST.demographics)
    samples = make_samples(
        people["participant_id"].cast(pl.String),
        release=people["cycle"],
        is_studied=people.select(IS_STUDIED).to_series(),
        is_in_pooled=people["is_in_pooled"],
    )
    rows = people.with_columns(samples[ROW], pl.col("age_years").clip(upper_bound=_AGE_CAP))
    weight_of = design.weight_of[release]
    columns = defaultdict(list)
    for variable in mapping.values():
        if variable.name in weight_of or variable.modality == ROUTINE:
            columns[variable.modality].append(variable.name)
    columns[CYCLES] = ["cycle"]
    weights = [c for name, weight in design.weights.items() for c in (name, weight.joint)]
    columns[DESIGN] += [c for c in weights if c and c in rows and rows[c].count()]

    of_labels = {label: weight_of[c] for label, c in LABELS.items() if c in weight_of}
    weight_of = weight_of | of_labels | {"cycle": INTERVIEW}
    design = design.model_copy(update={"weight_of": {release: weight_of}})
    cohort = Cohort(
        name=name,
        samples=samples,
        modalities={
            modality: rows.select(ROW, *names).lazy() for modality, names in columns.items()
        },
        labels=rows.select(ROW, **LABELS).lazy(),
        on_scales=rows.select(ROW, *on_every_scale(people, own, mapping)).lazy(),
        info=_info(mapping, columns[DESIGN], design),
    )
    if linkage is None:
        return cohort
    outcomes = mortality.outcomes(linkage.with_columns(samples[ROW]), ROW)
    return replace(cohort, outcomes=outcomes.lazy())


def _info(
    mapping: Mapping[str, Variable],
    design_columns: list[str],
    design: SurveyDesign,
) -> CohortInfo:
    telling = {d: _with_derived(answers, mapping) for d, answers in _TELLING.items()}
    [measured] = design.weight_of.values()
    return CohortInfo(
        has_cycles=True,
        covariates=("age_years", "sex", "bmi_kg_m2"),
        roles={"age": "age_years", "sex": "sex", "bmi": "bmi_kg_m2", "ethnicity": "ethnicity"},
        top_codes={"age_years": TopCode(limit=_AGE_CAP, indicator="is_age_capped")},
        units={name: v.unit for name, v in mapping.items() if v.unit},
        annotations={
            name: {"label": _label(mapping[column].about)}
            for name, column in ({name: name for name in mapping} | LABELS).items()
            if mapping[column].about
        },
        plausible={name: v.plausible for name, v in mapping.items() if v.plausible},
        barred=dict.fromkeys(design_columns, SAMPLING),
        defined_by={label: telling[d] for label in LABELS for d in telling if d in label},
        label_rules={
            label: rule
            for label, rule in _LABEL_RULES.items()
            if measured.keys() >= set(recode.names_in(rule))
        },
        unvalidated=tuple(label for label in LABELS if label.endswith("_proxy")),
        all_cause_death=mortality.ALL_CAUSE,
        outcomes=mortality.FACTS,
        time_step_years=1 / 12,
        design=design,
        levels={name: v.levels for name, v in mapping.items() if v.levels},
        assay_scales=scale_starts(mapping),
    )


def _label(about: str) -> str:
    """A definition's first clause. A fatty acid keeps its shorthand, as in `Capric acid, 10:0`."""
    return re.split(r"[.;] |, (?!by the)(?=[a-z])(?![^(]*\))", about)[0]


def _with_derived(names: tuple[str, ...], mapping: Mapping[str, Variable]) -> tuple[str, ...]:
    for variable in mapping.values():
        if variable.is_derived and set(recode.inputs(variable, NEWEST)) & set(names):
            names += (variable.name,)
    return names
