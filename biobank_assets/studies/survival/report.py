"""Which arms predict better, and which measurements go with a disease."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from biobank_assets.report.methods import adjustments, definitions
from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.section import Finding, Score, Section
from biobank_assets.report.wording import (
    counted,
    estimate,
    in_full,
    listed,
    named,
    named_model,
    named_outcome,
    out_of,
)
from biobank_assets.stats.survey.weights import ENRICHED
from biobank_assets.studies.survival.figures import FIGURES
from biobank_assets.survival.figures import C_BY_ARM, SCAN_FIGURES, SIGNATURE_FIGURES
from biobank_assets.survival.methods import logged, models
from biobank_assets.survival.report import arm, arms, scan_methods

_MOST_EXPOSURES = 5


def finding(results: PublishedResults, study: str) -> Finding | None:
    ratios = [*_exposures(results, study), *_analytes(results, study)]
    sentences = [*arms(results, study), *ratios]
    for row in results.rows(
        """
        SELECT count(DISTINCT disease) AS diseases FROM survival.metrics
        WHERE study = $study AND status <> 'ok' HAVING diseases > 0
        """,
        study,
    ):
        diseases = counted(row["diseases"], "outcome")
        sentences.append(f"A model had too few events, or could not be fitted, for {diseases}.")
    refused = """
        SELECT status FROM survival.associations WHERE study = $study
        UNION SELECT status FROM survival.hazard_ratios WHERE study = $study
        """
    if any(row["status"] == ENRICHED for row in results.rows(refused, study)):
        sentences.append(f"There are no hazard ratios, since {ENRICHED.replace('`', '')}.")
    caveat = "Hazard ratios are associations, not causes." if ratios else ""
    return Finding(sentences[0], sentences[1:], caveat) if sentences else None


def _exposures(results: PublishedResults, study: str) -> Iterator[str]:
    """The most adjusted ratios of the commonest outcomes. Choosing by p would flatter the study."""
    rows = results.rows(
        """
        FROM survival.hazard_ratios
        WHERE study = $study AND hazard_ratio IS NOT NULL AND contrast <> 'per unit'
        QUALIFY dense_rank() OVER (
            PARTITION BY disease, exposure ORDER BY length(adjusted_for) DESC, adjustment
        ) = 1
        ORDER BY events DESC, disease, exposure, contrast
        """,
        study,
    )
    pairs = [list(own) for _, own in groupby(rows, itemgetter("disease", "exposure"))]
    for own in pairs[:_MOST_EXPOSURES]:
        first = own[0]
        shown = [row for row in own if row["contrast"] == "per SD"] or own
        yield (
            f"For {named_outcome(first['disease'])}, the hazard ratio of "
            f"{named(first['exposure'])} is {listed(map(_ratio, shown), 3)}, "
            f"in the model {arm(first['adjustment'])}."
        )
    if len(pairs) > 1:
        yield (
            f"In all, {len(pairs):,} pairs of an exposure and an outcome have hazard ratios. "
            "They are not corrected for their number."
        )


def _ratio(row: Row) -> str:
    contrast = row["contrast"] + _of_log(row)
    if row["reference"] is not None:
        contrast = f"for {named_model(contrast)} against {named_model(row['reference'])}"
    return f"{estimate(row, 'hazard_ratio')} {contrast}"


def _of_log(row: Row) -> str:
    return " of its log" if row["scale"] == "log" else ""


def _analytes(results: PublishedResults, study: str) -> Iterator[str]:
    for row in results.rows(
        """
        SELECT count(*) OVER () AS pairs, count(*) FILTER (q_value < 0.05) OVER () AS significant, *
        FROM survival.associations
        WHERE study = $study AND status = 'ok'
        ORDER BY p_value, abs(hazard_ratio - 1) / (hazard_ratio + 1) DESC, disease, analyte LIMIT 1
        """,
        study,
    ):
        yield (
            "A measurement is associated with an outcome (q < 0.05) in "
            f"{out_of(row['significant'], row['pairs'], 'pair')}."
        )
        if row["significant"]:
            yield (
                f"The strongest evidence is for {named(row['analyte'])} and "
                f"{named_outcome(row['disease'])}: a hazard ratio of "
                f"{estimate(row, 'hazard_ratio')} per SD{_of_log(row)}."
            )


def _methods(results: PublishedResults, name: str) -> Iterator[str]:
    if defined := definitions(results, name, "arm"):
        each = (
            f"{arm(row['name'])} ({in_full(map(named, row['members'])) or 'nothing more'})"
            for row in defined
        )
        if len(defined) == 1:
            yield f"The arm, with any covariates, was {in_full(each)}."
        else:
            yield f"The arms, each with any covariates, were {in_full(each)}."
            yield "The first was the baseline."
    yield from scan_methods(results, name, "measurement")
    yield from _exposure_methods(results, name)


def _exposure_methods(results: PublishedResults, name: str) -> Iterator[str]:
    if not (fitted := models(results, name, "survival.hazard_ratios")):
        return
    rows = results.rows(
        """
        SELECT DISTINCT exposure, adjustment, adjusted_for FROM survival.hazard_ratios
        WHERE study = $study AND status = 'ok'
        ORDER BY length(adjusted_for), adjustment, exposure, adjusted_for
        """,
        name,
    )
    exposures = sorted({row["exposure"] for row in rows})
    yield f"Hazard ratios of {in_full(map(named, exposures))} came from {fitted}."
    for adjustment in dict.fromkeys(row["adjustment"] for row in rows):
        yield adjustments(adjustment, [row for row in rows if row["adjustment"] == adjustment])
    yield from logged(results, name, "survival.hazard_ratios", "exposure", "numeric exposure")


SECTION = Section(
    SIGNATURE_FIGURES + SCAN_FIGURES + FIGURES,
    finding,
    _methods,
    key_figures=(C_BY_ARM,),
    words={"covariates": "covariates", "whole_panel": "whole panel", "signature": "signature"}
    | {f"signature_{size}": f"signature of {size}" for size in range(1, 101)},
    scores=(
        Score(
            r"(.+)_signature_(\d+)",
            lambda m: f"log hazard ratio of {named_outcome(m[1])}, by the signature of {m[2]}",
        ),
    ),
)
