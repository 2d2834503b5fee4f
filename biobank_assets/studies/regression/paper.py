"""A regression's tables as a journal prints them, and the rows that it analysed."""

import math
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

import polars as pl

from biobank_assets.regression.tables import EVERYONE, HAZARD_RATIO, ODDS_RATIO, PEOPLE
from biobank_assets.report.methods import adjustments, names_in
from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.word import INDENT, PaperTable
from biobank_assets.report.wording import in_full, named, named_model
from biobank_assets.studies.regression.figures import FULLEST, IS_SCAN, MEASURES
from biobank_assets.studies.regression.wording import (
    contrast,
    named_response,
    p_value,
    response_of,
    style_of,
)
from biobank_assets.warehouse.sql import table_identifier

_BLANK = "—"
_MOST_SCANNED = 50
_PAIR = ("response", "exposure")
_SHOWN_AS = {"mean": ", mean (SD)", "median": ", median (IQR)", "percent": ", n (%)"}
_TESTS = {
    ("category", "overall"): "P for any difference",
    ("trend", "trend"): "P for trend",
    ("spline", "non_linearity"): "P for non-linearity",
}


def tables(results: PublishedResults, study: str) -> Iterator[PaperTable]:
    def rows(table: str, order: str) -> list[Row]:
        return results.rows(f"FROM regression.{table} WHERE study = $study ORDER BY {order}", study)

    if results.rows(f"SELECT 1 WHERE {IS_SCAN}", study):
        yield from _of_scan(results, study)
        return
    estimates, tests = rows("estimates", "position, contrast"), rows("tests", "across")
    if not estimates:
        return
    [fullest] = results.rows(f"SELECT {FULLEST} AS adjustment", study)
    baselines = _grouped(rows("baseline", "position, category, level"), *_PAIR)
    for response, own in _grouped(estimates, "response").items():
        pairs, tested = _grouped(own, *_PAIR), [t for t in tests if t["response"] == response]
        described = [_baseline(baselines[pair], own[0]) for pair in pairs if pair in baselines]
        yield from described
        yield _estimates([row for row in own if row["subgroup"] == EVERYONE], tested)
        for form in _grouped(_where(own, **fullest), "exposure", "form").values():
            if form[0]["form"] not in (None, "unit") and any(row["subgroup_of"] for row in form):
                yield _subgroups(form, _where(own, **fullest), tested)
    names = {row["response"]: named_response(row["response"], row["measure"]) for row in estimates}
    for (response, exposure), steps in _grouped(rows("exclusions", "step"), *_PAIR).items():
        yield PaperTable(
            f"Exclusions from the analysis of {names.get(response, named(response))} "
            f"by {named(exposure)}",
            ["Reason", "Excluded", "Remaining"],
            [[s["reason"], _count(s["excluded"]), _count(s["remaining"])] for s in steps],
        )


def people(results: PublishedResults, study: str) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each pair of a response and an exposure apart, less the columns that it has no use for."""
    if (table := f"analysed.{study}") not in results.tables:
        return
    rows = results.warehouse.sql(f"FROM {table_identifier(table)}").pl()
    pairs = rows.partition_by("response_name", "exposure_name", as_dict=True, include_key=False)
    for names, own in pairs.items():
        name = "-".join([study, *map(str, names)]) if len(pairs) > 1 else study
        yield name, pl.DataFrame([column for column in own if column.count()])


def _baseline(rows: list[Row], model: Row) -> PaperTable:
    sizes = {row["level"]: row["n"] for row in rows if row["variable"] == PEOPLE}
    by, lines = rows[0]["grouped_by"], []
    for variable, own in _grouped(rows, "variable").items():
        categories, shown_as = _grouped(own, "category"), own[0]["shown_as"]
        if variable == PEOPLE or (variable == by and shown_as == "percent"):
            continue
        name = variable.strip("()").capitalize() if variable[0] == "(" else named(variable)
        tested = [p_value(next((row["p_value"] for row in own if row["test"]), None))] * bool(by)
        yes = next((level for level in ("true", "1") if level in categories), None)
        if is_single := shown_as != "percent" or (yes is not None and len(categories) <= 2):
            categories = {yes: categories[yes]}
        else:
            lines.append([name + _SHOWN_AS[shown_as], *[""] * len(sizes), *tested])
        for category, each in categories.items():
            cells = {row["level"]: _summary(row, each[0]) for row in each}
            label = name + _SHOWN_AS[shown_as] if is_single else INDENT + named_model(category)
            lines.append([label, *(cells.get(n, _BLANK) for n in sizes), *tested * is_single])
    heads = (
        f"{'Overall' if level is None else named_model(level)}\n(n = {_count(n)})"
        for level, n in sizes.items()
    )
    notes = []
    if weights := list(dict.fromkeys(row["weight"] for row in rows if row["weight"])):
        notes.append(f"Counts are unweighted. All else is weighted by {_weights(weights)}.")
    kinds = {row["shown_as"]: row["test"] for row in rows if row["test"]}
    if kinds:
        used = [f"the {test} test for {shown_as}s" for shown_as, test in kinds.items()]
        notes.append(f"P values are from {in_full(used).replace('percents', 'percentages')}.")
    notes.append("Each variable is described among those who have a value of it.")
    return PaperTable(
        f"The people in the analysis of {response_of(model)} by {named(rows[0]['exposure'])}"
        + (f", grouped by {named(by)}" if by not in (None, rows[0]["exposure"]) else ""),
        ["Characteristic", *heads, *["P value"] * bool(by)],
        lines,
        notes,
    )


def _summary(row: Row, everyone: Row) -> str:
    """With the decimals that give everyone's SD two digits."""
    if row["shown_as"] == "percent":
        return _BLANK if row["n"] is None else f"{row['n']:,} ({row['estimate']:.1f})"
    names = (
        ("estimate", "sd") if row["shown_as"] == "mean" else ("median", "quartile_1", "quartile_3")
    )
    if any(row[name] is None for name in names):
        return _BLANK
    decimals = max(1, 1 - math.floor(math.log10(everyone["sd"] or 1)))
    middle, *spread = (f"{row[name]:z,.{decimals}f}" for name in names)
    return f"{middle} ({' to '.join(spread)})"


def _estimates(rows: list[Row], tests: list[Row]) -> PaperTable:
    models, lines = _grouped(rows, "adjustment"), []
    for exposure, own in _grouped(rows, "exposure").items():
        lines.append([named(exposure)])
        references: set[str] = set()
        for label, each in _grouped(own, "contrast").items():
            first, by_model = each[0], {row["adjustment"]: row for row in each}
            if first["reference"] not in (None, *references):
                references.add(first["reference"])
                null = f"{int(first['measure'] in (ODDS_RATIO, HAZARD_RATIO))} (reference)"
                counts = _counts(first, "reference_")
                lines.append(
                    [INDENT + named_model(first["reference"]), counts, *[null, ""] * len(models)]
                )
            cells = [cell for model in models for cell in _result(by_model.get(model), each)]
            counts = _counts(first, "level_" if first["reference"] else "")
            lines.append([INDENT + (_label(first) if label else first["status"]), counts, *cells])
        for (form, test), title in _TESTS.items():
            found = _where(tests, exposure=exposure, form=form, test=test)
            p_values = {row["adjustment"]: row["p_value"] for row in found}
            if found and (test != "overall" or found[0]["parameters"] != 1):
                cells = [cell for model in models for cell in ("", p_value(p_values.get(model)))]
                lines.append([INDENT + title, "", *cells])
    word = MEASURES[rows[0]["measure"]].capitalize()
    heads = [
        head for model in models for head in (f"{named_model(model)}\n{word} (95% CI)", "P value")
    ]
    title = f"{word}s for {response_of(rows[0])}"
    return PaperTable(title, ["Exposure", _count_head(rows[0]), *heads], lines, _notes(rows))


def _subgroups(form: list[Row], every: list[Row], tests: list[Row]) -> PaperTable:
    """`every` also has the rows of the subgroups that were too small for a model."""
    first, contrasts = form[0], _grouped(form, "contrast")
    same = {name: first[name] for name in ("exposure", "adjustment")}
    interactions = {t["across"]: t["p_value"] for t in _where(tests, **same, form=first["form"])}
    lines = []
    for column, own in _grouped(_where(every, **same), "subgroup_of").items():
        if column:
            lines.append(
                [named(column), *[""] * (1 + len(contrasts)), p_value(interactions.get(column))]
            )
        for subgroup, each in _grouped(own, "subgroup").items():
            found = {row["contrast"]: row for row in each}
            cells = [_result(found.get(label), form)[0] for label in contrasts]
            label = (
                INDENT + named_model(subgroup.removeprefix(f"{column}=")) if column else "Everyone"
            )
            lines.append([label, _counts(each[0], ""), *cells])
    word = MEASURES[first["measure"]].capitalize()
    against = f" against {named_model(first['reference'])}" if first["reference"] else ""
    heads = [_label(each[0]) for each in contrasts.values()]
    return PaperTable(
        f"{word}s (95% CI) for {response_of(first)} by {named(first['exposure'])}{against}, in "
        "subgroups",
        ["Subgroup", _count_head(first), *heads, "P for interaction"],
        lines,
        [*_notes([first]), "Any SD and cut points are everyone's."],
    )


def _of_scan(results: PublishedResults, study: str) -> Iterator[PaperTable]:
    rows = results.rows(
        f"""
        SELECT *, count(*) OVER (PARTITION BY measure) AS tests FROM regression.estimates
        WHERE study = $study AND subgroup = 'all' AND form IN ('sd', 'category')
            AND adjustment = {FULLEST} AND p_value IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY measure ORDER BY p_value, position)
            <= {_MOST_SCANNED}
        ORDER BY p_value, position
        """,
        study,
    )
    for measure, own in _grouped(rows, "measure").items():
        word = MEASURES[measure]
        yield PaperTable(
            f"The {len(own)} {word}s with the smallest P values, of {own[0]['tests']:,}",
            [
                "Exposure",
                "Response",
                _count_head(own[0]),
                f"{word.capitalize()} (95% CI)",
                "P",
                "q",
            ],
            [
                [
                    f"{named(row['exposure'])}, {contrast(row)}",
                    response_of(row),
                    _counts(row, ""),
                    _result(row, [row])[0],
                    *(
                        f"{row[name]:.2g}" if row[name] else "<1e-300"
                        for name in ("p_value", "q_value")
                    ),
                ]
                for row in own
            ],
            _notes(own),
        )


def _notes(rows: list[Row]) -> list[str]:
    notes = [adjustments(name, own) for name, own in _grouped(rows, "adjustment").items()]
    if strata := names_in(rows, "stratified_by"):
        notes.append(f"The strata are of {in_full(strata)}.")
    if imputed := names_in(rows, "imputed"):
        notes.append(f"Missing values of {in_full(imputed)} are multiply imputed.")
    if weights := list(dict.fromkeys(row["weight"] for row in rows if row["weight"])):
        notes.append(f"Counts are unweighted. Estimates are weighted by {_weights(weights)}.")
    if reasons := list(dict.fromkeys(row["status"] for row in rows if row["status"] != "ok")):
        notes.append(f"{_BLANK} stands for no estimate: {'; '.join(reasons).rstrip('.')}.")
    return notes


def _weights(lists: list[str]) -> str:
    return in_full(names_in([{"weight": names} for names in lists], "weight"))


def _label(row: Row) -> str:
    if row["reference"]:
        return named_model(row["contrast"])
    return f"P{contrast(row)[1:]}" + (f" ({row['sd']:.3g})" if row["sd"] else "")


def _result(row: Row | None, beside: list[Row]) -> tuple[str, str]:
    if row is None or None in (figures := [row[n] for n in ("estimate", "ci_low", "ci_high")]):
        return _BLANK, ""
    value, low, high = (format(figure, style_of(beside)) for figure in figures)
    return f"{value} ({low} to {high})", p_value(row["p_value"])


def _count_head(row: Row) -> str:
    return {ODDS_RATIO: "Cases / n", HAZARD_RATIO: "Events / n"}.get(row["measure"], "n")


def _counts(row: Row, prefix: str) -> str:
    n, events = row[f"{prefix}n"], row[f"{prefix}events"]
    return _count(n) if events is None else f"{events:,} / {_count(n)}"


def _count(count: int | None) -> str:
    return _BLANK if count is None else f"{count:,}"


def _where(rows: Iterable[Row], **values: Any) -> list[Row]:
    return [row for row in rows if values.items() <= row.items()]


def _grouped(rows: Iterable[Row], *columns: str) -> dict[Any, list[Row]]:
    """In the order in which each group first comes."""
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(itemgetter(*columns)(row), []).append(row)
    return groups
