"""What a regression found, and how, in words."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from biobank_assets.regression.tables import DIFFERENCE, HAZARD_RATIO, ODDS_RATIO
from biobank_assets.report.methods import adjustments, definitions, names_in, spanning
from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.section import Finding, Section
from biobank_assets.report.wording import (
    counted,
    estimate,
    in_full,
    listed,
    named,
    named_model,
    named_outcome,
)
from biobank_assets.studies.regression import paper
from biobank_assets.studies.regression.figures import FIGURES, FULLEST, IS_SCAN, MEASURES
from biobank_assets.studies.regression.wording import (
    contrast,
    named_response,
    p_equals,
    response_of,
    style_of,
)

_MOST_PAIRS = 5
_MAIN = f"""
    FROM regression.estimates
    WHERE study = $study AND status = 'ok' AND estimate IS NOT NULL AND subgroup = 'all'
        AND adjustment = {FULLEST} AND form IN ('sd', 'category')
    """
_MODELS = {
    ODDS_RATIO: "Odds ratios came from logistic regression",
    DIFFERENCE: "Differences in means came from linear regression",
    HAZARD_RATIO: "Hazard ratios came from Cox models with Efron's ties",
}


def finding(results: PublishedResults, study: str) -> Finding | None:
    sentences = [*_of_scan(results, study)] or [*_of_pairs(results, study)]
    caveat = "These are associations, not causes." if sentences else ""
    for row in results.rows(
        """
        SELECT count(*) AS missing, arg_min(status, (position, status)) AS status
        FROM regression.estimates WHERE study = $study AND status NOT IN ('ok', 'suppressed')
        HAVING missing > 0
        """,
        study,
    ):
        rows = counted(row["missing"], "contrast or model", "contrasts or models")
        reason = row["status"].replace("`", "").rstrip(".")
        sentences.append(
            f"There is no estimate for {rows}; for the first, the reason is: {reason}."
        )
    return Finding(sentences[0], sentences[1:], caveat) if sentences else None


def _of_scan(results: PublishedResults, study: str) -> Iterator[str]:
    for row in results.rows(
        f"""
        SELECT *, count(*) OVER () AS tests, count(*) FILTER (q_value < 0.05) OVER () AS found
        {_MAIN} AND {IS_SCAN} ORDER BY p_value, abs(coefficient / se) DESC, position LIMIT 1
        """,
        study,
    ):
        yield (
            f"Of {counted(row['tests'], 'contrast')} of an exposure for a response, "
            f"{row['found']:,} showed an association (q < 0.05), in the model "
            f"“{named_model(row['adjustment'])}”."
        )
        if row["found"]:
            yield f"The strongest evidence is that for {_result([row])}."


def _of_pairs(results: PublishedResults, study: str) -> Iterator[str]:
    """In the order asked for. Choosing by p would flatter the study."""
    rows = results.rows(f"{_MAIN} ORDER BY position", study)
    tests = results.rows(
        f"""
        FROM regression.tests
        WHERE study = $study AND adjustment = {FULLEST} AND p_value IS NOT NULL
            AND test <> 'overall' AND (test <> 'interaction' OR form IN ('sd', 'category'))
        ORDER BY test DESC, across
        """,
        study,
    )
    pair = itemgetter("response", "exposure")
    pairs = {names: list(own) for names, own in groupby(rows, pair)}
    for names, own in list(pairs.items())[:_MOST_PAIRS]:
        yield f"For {_result(own)}, in the model “{named_model(own[0]['adjustment'])}”."
        if said := [_test(row) for row in tests if pair(row) == names]:
            yield f"The tests gave {in_full(said)}."
    if len(pairs) > 1:
        yield f"In all, {len(pairs):,} pairs have estimates. Their p-values are not corrected."


def _result(rows: list[Row]) -> str:
    figures = (f"{estimate(r, 'estimate', style_of([r]))} {contrast(r)}" for r in rows)
    return (
        f"{response_of(rows[0])}, the {MEASURES[rows[0]['measure']]} by "
        f"{named(rows[0]['exposure'])} is {listed(figures, 4)}"
    )


def _test(row: Row) -> str:
    across = f" with {named(row['across'])}" if row["across"] else ""
    return f"{p_equals(row['p_value'])} for {row['test'].replace('_', '-')}{across}"


def _methods(results: PublishedResults, name: str) -> Iterator[str]:
    models = results.rows(
        """
        SELECT measure, adjustment, adjusted_for, stratified_by, time_scale, weight, has_clusters,
            is_design_based, imputed, imputations, degrees_of_freedom IS NULL AS is_normal,
            n, list(DISTINCT response ORDER BY response) AS responses
        FROM regression.estimates
        WHERE study = $study AND status = 'ok' AND subgroup = 'all' AND estimate IS NOT NULL
        GROUP BY ALL ORDER BY min(position)
        """,
        name,
    )
    if not models:
        return
    for measure in dict.fromkeys(model["measure"] for model in models):
        yield from _of_measure([m for m in models if m["measure"] == measure])
    for row in definitions(results, name, "composite"):
        first_of = in_full(map(named_outcome, row["members"]))
        yield f"The outcome {named_outcome(row['name'])} was the first of {first_of}."
    for adjustment in dict.fromkeys(model["adjustment"] for model in models):
        yield adjustments(adjustment, [m for m in models if m["adjustment"] == adjustment])
    yield from _errors(models)
    yield from _gaps(models)
    yield from _forms(results, name)


def _of_measure(models: list[Row]) -> Iterator[str]:
    responses = sorted({name for model in models for name in model["responses"]})
    more = ", with age as the time scale" * (models[0]["time_scale"] == "age")
    if strata := names_in(models, "stratified_by"):
        more += f", in strata of {in_full(strata)}"
    names = [named_response(name, models[0]["measure"]) for name in responses]
    yield f"{_MODELS[models[0]['measure']]}{more}, for {in_full(names)}."


def _errors(models: list[Row]) -> Iterator[str]:
    weights = names_in(models, "weight")
    weighted = f"weighted by {in_full(weights)}" if weights else "not weighted"
    if not models[0]["is_design_based"]:
        yield f"The models were {weighted}, and standard errors were model-based."
        return
    clusters = ", allowing for strata and clusters" * bool(models[0]["has_clusters"])
    yield f"The models were {weighted}. Standard errors came from Taylor linearisation{clusters}."
    if all(model["is_normal"] for model in models):
        yield "Intervals used the normal distribution."
    else:
        yield (
            "Intervals used Student's t on the design's degrees of freedom, and joint tests were "
            "adjusted Wald tests."
        )


def _gaps(models: list[Row]) -> Iterator[str]:
    people = f"{spanning(models, 'n')} people"
    if not (imputed := names_in(models, "imputed")):
        yield f"Each model used those who had complete data on its variables ({people})."
        return
    yield f"The models had {people}."
    yield (
        f"Missing values of {in_full(imputed)} were imputed "
        f"{max(model['imputations'] or 0 for model in models)} times by chained equations "
        "(predictive mean matching for numbers, multinomial logistic regression for categories), "
        "from the other covariates, the exposure, the response and any weight. Estimates were "
        "pooled by Rubin's rules, with Barnard and Rubin's degrees of freedom."
    )


def _forms(results: PublishedResults, name: str) -> Iterator[str]:
    [row] = results.rows(
        f"""
        SELECT count(DISTINCT exposure) FILTER (scale = 'log') AS logs,
            count(DISTINCT response) FILTER (measure = 'difference' AND modelled = 'log') AS logged,
            bool_or(form = 'quantile') AS has_quantiles, bool_or(weight IS NOT NULL) AS is_weighted,
            list(DISTINCT subgroup_of ORDER BY subgroup_of) FILTER (subgroup <> 'all') AS subgroups,
            {IS_SCAN} AS is_scan
        FROM regression.estimates WHERE study = $study AND status = 'ok'
        """,
        name,
    )
    if row["logs"]:
        yield f"For {counted(row['logs'], 'skewed exposure')}, the SD was that of the logarithm."
    if row["logged"]:
        yield f"The logarithm was modelled for {counted(row['logged'], 'skewed response')}."
    if row["has_quantiles"]:
        yield (
            f"Quantiles were those of the {'weighted ' * row['is_weighted']}people analysed, and "
            "the trend took their rank as a number."
        )
    curves = (
        "SELECT DISTINCT exposure, knots FROM regression.splines WHERE study = $study ORDER BY ALL"
    )
    if rows := results.rows(curves, name):
        where = "knots at " + "; ".join(f"{r['knots']} for {named(r['exposure'])}" for r in rows)
        if len(rows) > min(_MOST_PAIRS, len({row["exposure"] for row in rows})):
            counts = sorted({len(row["knots"].split(", ")) for row in rows})
            where = f"{listed(counts, last='or')} knots, at quantiles of the exposure"
        yield f"Restricted cubic splines had {where}. Non-linearity was tested on the cubic terms."
    if row["subgroups"]:
        yield (
            f"Each subgroup of {in_full(list(map(named, row['subgroups'])))} had a model of its "
            "own. Interaction was tested by adding products with the exposure to everyone's model."
        )
    if row["is_scan"]:
        yield "The q-values were Benjamini and Hochberg's, over all responses and exposures."


SECTION = Section(FIGURES, finding, _methods, paper=paper.tables, people=paper.people)
