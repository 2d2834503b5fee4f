"""Who is at risk of each outcome: one sex, or those who meet the outcome's own `where`."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import polars as pl

from biobank_assets.cohort import ONLY_RELEASE, Cohort
from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.expressions import refuse_absent_levels
from biobank_assets.cohort.population import satisfies
from biobank_assets.cohort.values import as_levels
from biobank_assets.errors import BiobankError, some
from biobank_assets.sources.files.outcomes.follow_up import CohortOutcomes, not_followed

_CODES = {
    "male": "B26.0 C60-C63 D07.4-D07.6 D29 D40 E29 I86.1 N40-N53 Q53-Q55 R86 185-187 600-608",
    "female": "A34 B37.3 C51-C58 D06 D07.0-D07.3 D25-D28 D39 E28 F53 M83.0 N70-N98 O00-O99 Q50-Q52 "
    "R87 Z32-Z36 Z39 179-184 218-221 614-679",
}
"""ICD-10 and ICD-9 categories that apply to one sex."""
_WORDS = {
    "male": r"prostat|testic|testis|penile|erectile",
    "female": r"ovar(y|ian)|uter(us|ine)|endometri|cervix|cervical.?(cancer|carcinoma)|vulva|vagin"
    r"|eclampsia|gestational|pregnan|menopaus|\bpcos\b",
}
_PEOPLE = {"male": "men", "female": "women"}
_MISCODED_SHARE = 0.1
"""With more of its cases than this in the other sex, a disease is not what its name suggests."""
_RATE_RATIO, _CHANCE = 50, 1e-5
"""The data show one sex if it has this many times the other's rate, and that is no chance."""


def sex_of_code(code: str) -> str | None:
    """The one sex that an ICD code without dots applies to, if any."""
    for sex, spans in _CODES.items():
        for span in spans.replace(".", "").split():
            low, _, high = span.partition("-")
            if len(code) <= 5 and low <= code and code[: len(low)] <= (high or low):
                return sex
    return None


def restricted(cohort: Cohort, followed: CohortOutcomes, notice: Callable[[str], None]) -> Cohort:
    """The cohort, with those who are not at risk of an outcome not followed for it."""
    masks: dict[str, tuple[str, pl.Series]] = {}
    reasons: dict[str, list[str]] = {}
    for disease, who, why, mask in _by_sex(cohort, followed):
        masks[disease] = who, mask
        reasons.setdefault(f"in {who} only, {why}", []).append(disease)
    is_whole = (cohort.samples["release"] == ONLY_RELEASE).all()
    for condition in followed.conditions.values():
        refuse_absent_levels(cohort, condition, is_whole=is_whole)
    met = {c: satisfies(cohort, c) for c in set(followed.conditions.values())}
    for disease, condition in followed.conditions.items():
        if not met[condition].any():
            raise BiobankError(f"Nobody meets the `where` of outcome {disease!r}: {condition}.")
        who, mask = masks.get(disease, ("people", met[condition]))
        masks[disease] = f"{who} for whom {condition}", mask & met[condition]
        reasons.setdefault(f"only where {condition}", []).append(disease)
    if not masks:
        return cohort
    for reason, diseases in reasons.items():
        notice(f"{some(diseases)} {'is' if len(diseases) == 1 else 'are'} studied {reason}.")
    by_disease = followed.outcomes.partition_by("disease", as_dict=True)
    for disease, (_, mask) in masks.items():
        rows = by_disease.get((disease,), followed.outcomes.clear())
        others = not_followed(cohort.samples[ROW].filter(~mask), [disease])
        by_disease[disease,] = pl.concat([rows.filter(mask.gather(rows[ROW])), others]).sort(ROW)
    facts = {
        disease: cohort.info.facts(disease).model_copy(update={"at_risk": who})
        for disease, (who, _) in masks.items()
    }
    return replace(
        cohort,
        outcomes=pl.concat(by_disease[key] for key in sorted(by_disease)).lazy(),
        info=cohort.info.model_copy(update={"outcomes": cohort.info.outcomes | facts}),
    )


def _by_sex(cohort: Cohort, followed: CohortOutcomes) -> Iterator[tuple[str, str, str, pl.Series]]:
    """Each disease of one sex, with who has it, how that is known, and which samples they are."""
    sexes = _sexes(cohort)
    sizes = dict(sexes.drop_nulls().value_counts().rows())
    is_level = {level: sexes.eq_missing(str(level)) for level in sizes}
    cases = followed.outcomes.filter(pl.col("is_event") | pl.col("is_prevalent"))
    counts: dict[str, dict[str, int]] = {}
    for disease, level, n in cases.group_by("disease", sexes.gather(cases[ROW])).len().rows():
        if level is not None:
            counts.setdefault(disease, {})[level] = n
    for disease in followed.outcomes["disease"].unique().sort():
        declared = followed.sexes.get(disease)
        if declared == "both" or disease == followed.death:
            continue
        if declared and not sizes.keys() & _PEOPLE.keys():
            raise BiobankError(
                f"Outcome {disease!r} has `sex: {declared}`, but no column says who is male and "
                "who female. Name one in `roles`, and `recode` it to those words."
            )
        if declared:
            yield (
                disease,
                _PEOPLE[declared],
                "as declared",
                sexes.is_in([declared]).fill_null(False),
            )
        elif len(sizes) > 1 and (
            found := _inferred_sex(disease, counts.get(disease, {}), sizes, followed)
        ):
            level, why = found
            yield disease, _PEOPLE.get(level, f"those of sex {level}"), why, is_level[level]


def _inferred_sex(
    disease: str, cases: Mapping[str, int], sizes: Mapping[str, int], followed: CohortOutcomes
) -> tuple[str, str] | None:
    """A disease's sex and the evidence for it: its code or name, or else a binomial test."""
    total = sum(cases.values())
    most = max(sorted(cases), key=cases.__getitem__, default="")
    if known := followed.coded_sexes.get(disease) or _sex_of_name(disease):
        level = known if known in sizes else most
        others = total - cases.get(level, 0)
        if level and (others <= _MISCODED_SHARE * total or others <= min(2, total / 2)):
            return level, "by code or name"
        if most != level and cases[most] >= max(10, (1 - _MISCODED_SHARE) * total):
            raise BiobankError(
                f"{disease!r} is a disease of {_PEOPLE[known]}, but {cases[most]:,} of its "
                f"{total:,} cases are {most}. Check how sex is coded, or set the outcome's `sex`."
            )
    if total:
        share, others = sizes[most] / sum(sizes.values()), total - cases[most]
        is_rare = others * share * _RATE_RATIO <= cases[most] * (1 - share)
        if is_rare and _binomial_cdf(others, total, 1 - share) < _CHANCE:
            return most, "who have all or nearly all of the cases; `sex: both` undoes this"
    return None


def _binomial_cdf(count: int, trials: int, chance: float) -> float:
    from scipy.special import bdtr

    return float(bdtr(count, trials, chance))


def _sex_of_name(disease: str) -> str | None:
    if re.fullmatch(r"[A-Z]\d\d(\.?\d+)?", disease):
        return sex_of_code(disease.replace(".", ""))
    words = disease.lower().replace("_", " ")
    found = [sex for sex, form in _WORDS.items() if re.search(form, words)]
    return found[0] if len(found) == 1 else None


def _sexes(cohort: Cohort) -> pl.Series:
    """`male` and `female` where the coding says which is which, and else the codes as text."""
    if (column := cohort.info.roles.get("sex")) is None:
        return pl.Series("sex", dtype=pl.String).clear(len(cohort))
    first = cohort.selector(column, cohort.holders[column][0])
    text = as_levels(cohort.select(first).to_series()).alias("sex")
    named = re.findall("(?i)(fe)?male", column)
    if len(named) == 1 and not re.search(r"(?i)0|no[nt]", column) and text.is_in(["0", "1"]).all():
        one, other = ("female", "male") if named[0] else ("male", "female")
        return text.replace({"1": one, "0": other})
    return text
