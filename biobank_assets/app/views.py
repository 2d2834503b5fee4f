"""The parts of the scoring page. Text goes in as children of tags, which escape it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from shiny import ui

from biobank_assets.app.scoring import WHY_NO_SCORE, Scorer, Scores
from biobank_assets.app.wording import ACCEPT_SHIFT, ALLOW_MISSING
from biobank_assets.report.labels import RESPONSE, Labels
from biobank_assets.report.wording import capitalised, percent
from biobank_assets.studies.card import Input
from biobank_assets.studies.manifest import expected_values

_SHOWN_PEOPLE, _LISTED_PEOPLE, _SHOWN_DRIVERS, _MOST_TYPED_INPUTS = 10, 500, 10, 100


def layout(studies: Mapping[str, str]) -> ui.Tag:
    upload = ui.div(
        ui.input_file("file", "One row a person: CSV, Excel, Parquet, SAS or Stata"),
        ui.download_link("blank_file", "Download a template"),
        class_="pt-3",
    )
    sidebar = ui.sidebar(
        ui.input_select("study", "Model", dict(studies)),
        ui.div(
            ui.input_checkbox("allow_missing", ALLOW_MISSING, width="100%"),
            ui.input_checkbox("accept_shift", ACCEPT_SHIFT, width="100%"),
        ),
        ui.navset_underline(
            ui.nav_panel("Upload a file", upload),
            ui.nav_panel("Type one person in", ui.div(ui.output_ui("form"), class_="pt-3")),
        ),
        width=380,
    )
    script = ui.head_content(ui.include_js(Path(__file__).with_name("page.js"), method="inline"))
    body = ui.output_ui("about"), ui.output_ui("result")
    return ui.page_sidebar(sidebar, script, *body, title="Score new people")


def about(scorer: Scorer) -> ui.TagList:
    manifest, labels, say = scorer.manifest, scorer.labels, scorer.labels.in_phrase
    card = manifest.card
    figures = (f"{capitalised(say(name))}: {value:.3f}" for name, value in card.metrics.items())
    trained = f"Trained on {card.training_rows:,} samples of {labels.model(card.cohort)}"
    details = ui.tags.details(
        ui.tags.summary(f"{trained}: model card"),
        ui.p(capitalised(say(card.method, RESPONSE)), class_="mt-2"),
        ui.tags.ul([ui.tags.li(figure) for figure in figures]),
        ui.tags.ul([ui.tags.li(say(limit)) for limit in card.limits]),
        class_="mb-4",
    )
    statement = ui.div(say(manifest.statement), class_="alert alert-warning py-2", role="note")
    summary = ui.p(say(card.summary), class_="mb-2")
    return ui.TagList(ui.h4(labels.model(manifest.study)), summary, statement, details)


def form(scorer: Scorer, typed: Mapping[str, str]) -> ui.TagChild:
    """`typed` has what was entered before, for this model or another."""
    asked = scorer.manifest.asked
    if len(asked) > _MOST_TYPED_INPUTS:
        return ui.p(f"This model reads {len(asked):,} inputs, so it needs a file.")
    return ui.tags.form(
        ui.p("Leave blank what is unknown.", class_="text-muted"),
        [
            _field(f"input_{number}", item, typed.get(item.name, ""), scorer.labels)
            for number, item in enumerate(asked)
        ],
        ui.tags.button("Score", id="score", type="submit", class_="btn btn-primary"),
        id="person_form",
        autocomplete="off",
    )


def outcome(scorer: Scorer, shown: Scores | str | None) -> ui.TagChild:
    if shown is None:
        return ui.p("Upload a file, or type one person in. Nothing is kept.", class_="text-muted")
    if isinstance(shown, str):
        return ui.div(shown, class_="alert alert-danger", role="alert")
    results = shown.results
    several = ui.TagList(
        _first_people(scorer, results),
        ui.layout_columns(
            ui.input_text("find", "Find by id", width="100%"),
            ui.output_ui("chooser"),
            class_="mb-3",
        ),
    )
    return ui.TagList(
        ui.div(
            ui.h5(_heading(results[WHY_NO_SCORE].null_count(), results.height), class_="m-0"),
            ui.download_button("download", "Download as CSV", class_="btn-sm"),
            class_="d-flex gap-3 align-items-center mb-2",
        ),
        [ui.p(notice, class_="text-muted small mb-1") for notice in shown.notices],
        several if results.height > 1 else None,
        ui.output_ui("person"),
    )


def chooser(results: pl.DataFrame, sought: str) -> ui.Tag:
    """The people whose id holds what is sought, an exact match first."""
    ids = results.select(id=pl.col("participant_id").cast(pl.String).fill_null("")).with_row_index()
    folded, sought = pl.col("id").str.to_lowercase(), sought.strip().lower()
    found = ids.filter(folded.str.contains(sought, literal=True))
    found = found.sort(folded != sought, maintain_order=True)
    choices = {str(row): name for row, name in found.head(_LISTED_PEOPLE).iter_rows()}
    cut = f" (the first {_LISTED_PEOPLE} of {found.height:,})" * (found.height > _LISTED_PEOPLE)
    return ui.input_select("row", f"Person{cut}", choices or {"": "Nobody"}, width="100%")


def person(scorer: Scorer, result: pl.DataFrame, drivers: pl.DataFrame) -> ui.Tag:
    """One person's results, beside the inputs that move them most."""
    shown = _readable(scorer, result.row(0, named=True))
    if why := shown[WHY_NO_SCORE]:
        return ui.div(f"No score. {capitalised(why)}.", class_="alert alert-danger", role="alert")
    known = {name: size for row in drivers.to_dicts() for name, size in row.items() if size}
    ranked = sorted(known.items(), key=lambda item: -abs(item[1]))[:_SHOWN_DRIVERS]
    bars = [
        (scorer.labels.heading(name), f"{size:z.3f}", _bar(size / abs(ranked[0][1])))
        for name, size in ranked
    ]
    del shown["participant_id"]
    values = [(scorer.heading(name), value) for name, value in shown.items() if value is not None]
    effect = f"Effect ({scorer.model.driver_unit})"
    return ui.layout_columns(
        ui.card(ui.card_header("Result"), _table(("", "Value"), values, wraps=True)),
        ui.card(ui.card_header("What drives it"), _table(("Input", effect, ""), bars, wraps=True)),
    )


def _first_people(scorer: Scorer, results: pl.DataFrame) -> ui.Tag:
    """A reason stands in place of its person's results."""
    people = [_readable(scorer, row) for row in results.head(_SHOWN_PEOPLE).to_dicts()]
    scored = [row for row in people if not row[WHY_NO_SCORE]]
    names = [n for n in list(people[0])[1:] if any(row[n] is not None for row in scored)]
    names = ["participant_id", *(names or [WHY_NO_SCORE])]
    rows = [
        [row["participant_id"], why] if (why := row[WHY_NO_SCORE]) else [row[n] for n in names]
        for row in people
    ]
    return _table(list(map(scorer.heading, names)), rows)


def _heading(scored: int, people: int) -> str:
    if people == 1:
        return "One person scored" if scored else "This person has no score"
    return f"{f'{scored:,} of ' * (scored < people)}{people:,} people scored"


def _readable(scorer: Scorer, result: Mapping[str, Any]) -> dict[str, Any]:
    """In words, with each interval beside its value, and a status only in place of a risk."""
    shown = {name: _value(scorer, name, value) for name, value in result.items()}
    for name, value in result.items():
        status = re.sub(r"_risk_(?=[\d.]+y$)", "_status_", name)
        if {f"{name}_low", f"{name}_high"} <= shown.keys():
            low, high = shown.pop(f"{name}_low"), shown.pop(f"{name}_high")
            if value is not None:
                shown[name] += f" (90% interval {low} to {high})"
        elif status != name and status in shown:
            why = shown.pop(status)
            shown[name] = why if value is None else shown[name]
    return shown


def _value(scorer: Scorer, name: str, value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return percent(value) if scorer.is_probability(name) else f"{value:.4g}"
    is_worded = isinstance(value, str) and name != "participant_id"
    return scorer.labels.in_phrase(value) if is_worded else value


def _field(name: str, item: Input, value: str, labels: Labels) -> ui.Tag:
    shared: dict[str, Any] = {"id": name, "data-input": item.name, "data-shiny-no-bind-input": ""}
    if item.categories is None and not item.is_boolean:
        hint = expected_values(item)
        field = ui.tags.input(shared, value=value, placeholder=hint, class_="form-control")
    else:
        options = [
            ui.tags.option(labels.model(choice), value=choice, selected=choice == value or None)
            for choice in ["", *(item.categories or ("yes", "no"))]
        ]
        field = ui.tags.select(shared, options, class_="form-select")
    return ui.div(ui.tags.label(labels.heading(item.name), {"for": name}), field, class_="mb-2")


def _bar(share: float) -> ui.Tag:
    colour = "bg-primary" if share > 0 else "bg-secondary"
    return ui.div(class_=colour, style=f"height: 1em; width: {8 * abs(share):.2f}em")


def _table(headers: Sequence[str], rows: Sequence[Sequence[Any]], wraps: bool = False) -> ui.Tag:
    """The last cell of a short row fills the rest of it."""

    def line(row: Sequence[Any]) -> ui.Tag:
        cells = [ui.tags.td(v if v is None or isinstance(v, ui.Tag) else str(v)) for v in row]
        cells[-1].attrs["colspan"] = str(1 + len(headers) - len(row))
        return ui.tags.tr(cells)

    def heading(text: str) -> ui.Tag:
        return ui.tags.th(text, class_="text-wrap", style=f"min-width: {min(len(text), 16)}ch")

    head = ui.tags.thead(ui.tags.tr(list(map(heading, headers))))
    body = ui.tags.tbody(list(map(line, rows)))
    table = ui.tags.table(head, body, class_="table table-sm" + " text-nowrap" * (not wraps))
    return ui.div(table, class_="table-responsive")
