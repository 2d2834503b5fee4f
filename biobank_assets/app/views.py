"""The parts of the scoring page. Text goes in as children of tags, which escape it."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from shiny import ui

from biobank_assets.app.scoring import Scores
from biobank_assets.studies.card import Input
from biobank_assets.studies.manifest import Manifest, expected_values

_SHOWN_PEOPLE, _CHOOSABLE_PEOPLE, _SHOWN_DRIVERS, _MOST_TYPED_INPUTS = 10, 500, 10, 100


def layout(studies: Sequence[str]) -> ui.Tag:
    upload = ui.nav_panel(
        "Upload a file",
        ui.div(
            ui.input_checkbox("allow_missing", "Allow inputs to be missing"),
            ui.input_checkbox("accept_shift", "Accept values that look like another unit"),
            ui.input_file("file", "One row a person: CSV, Excel, Parquet, SAS or Stata"),
            class_="pt-3",
        ),
    )
    typed = ui.nav_panel("Type one person in", ui.div(ui.output_ui("form"), class_="pt-3"))
    sidebar = ui.sidebar(
        ui.input_select("study", "Model", list(studies)),
        ui.navset_underline(upload, typed),
        width=380,
    )
    body = ui.output_ui("about"), ui.output_ui("result")
    return ui.page_sidebar(sidebar, *body, title="Score new people")


def about(manifest: Manifest) -> ui.TagList:
    card = manifest.card
    figures = [ui.tags.li(f"{name}: {value:.3f}") for name, value in card.metrics.items()]
    details = ui.tags.details(
        ui.tags.summary(f"Trained on {card.training_rows:,} samples of {card.cohort}: model card"),
        ui.p(card.method, class_="mt-2"),
        ui.tags.ul(figures),
        ui.tags.ul([ui.tags.li(limit) for limit in card.limits]),
        class_="mb-4",
    )
    statement = ui.div(manifest.statement, class_="alert alert-warning py-2", role="note")
    return ui.TagList(ui.h4(manifest.study), ui.p(card.summary, class_="mb-2"), statement, details)


def field(manifest: Manifest, position: int) -> str:
    """An input's id, which holds none of the user's text."""
    return f"input_{manifest.model_digest[:8]}_{position}"


def form(manifest: Manifest) -> ui.TagChild:
    if len(manifest.asked) > _MOST_TYPED_INPUTS:
        return ui.p(f"This model reads {len(manifest.asked):,} inputs, so it needs a file.")
    fields = [_field(field(manifest, n), item) for n, item in enumerate(manifest.asked)]
    button = ui.input_action_button("score", "Score", class_="btn-primary")
    return ui.TagList(ui.p("Leave blank what is unknown.", class_="text-muted"), fields, button)


def outcome(shown: Scores | str | None) -> ui.TagChild:
    if shown is None:
        return ui.p("Upload a file, or type one person in. Nothing is kept.", class_="text-muted")
    if isinstance(shown, str):
        return ui.div(shown, class_="alert alert-danger", role="alert")
    results = shown.results
    ids = {str(row): str(name) for row, name in enumerate(results[:_CHOOSABLE_PEOPLE, 0])}
    heading = f"{results.height:,} people scored" if results.height > 1 else "One person scored"
    return ui.TagList(
        ui.div(
            ui.h5(heading, class_="m-0"),
            ui.download_button("download", "Download as CSV", class_="btn-sm"),
            class_="d-flex gap-3 align-items-center mb-2",
        ),
        [ui.p(notice, class_="text-muted small mb-1") for notice in shown.notices],
        _table(results.columns, results.head(_SHOWN_PEOPLE).rows()) if results.height > 1 else None,
        ui.div(ui.input_select("row", "Person", ids), hidden=results.height == 1 or None),
        ui.output_ui("person"),
    )


def person(result: pl.DataFrame, drivers: pl.DataFrame) -> ui.Tag:
    """One person's results, beside the inputs that move them most."""
    known = {name: size for row in drivers.to_dicts() for name, size in row.items() if size}
    ranked = sorted(known.items(), key=lambda item: -abs(item[1]))[:_SHOWN_DRIVERS]
    bars = [(name, size, _bar(size / abs(ranked[0][1]))) for name, size in ranked]
    values = [item for item in result.row(0, named=True).items() if item[1] is not None]
    return ui.layout_columns(
        ui.card(ui.card_header("Result"), _table(("", "Value"), values[1:])),
        ui.card(ui.card_header("What drives it"), _table(("Input", "Effect", ""), bars)),
    )


def _field(name: str, item: Input) -> ui.Tag:
    label = ui.span(item.name)
    if item.categories is None and not item.is_boolean:
        return ui.input_text(name, label, placeholder=expected_values(item))
    return ui.input_select(name, label, ["", *(item.categories or ("yes", "no"))])


def _bar(share: float) -> ui.Tag:
    colour = "bg-primary" if share > 0 else "bg-secondary"
    return ui.div(class_=colour, style=f"height: 1em; width: {8 * abs(share):.2f}em")


def _table(headers: Sequence[str], rows: Sequence[Sequence[Any]]) -> ui.Tag:
    def cell(value: Any) -> ui.Tag:
        shown = f"{value:.4g}" if isinstance(value, float) else "" if value is None else value
        return ui.tags.td(shown if isinstance(shown, ui.Tag) else str(shown))

    head = ui.tags.thead(ui.tags.tr([ui.tags.th(header) for header in headers]))
    body = ui.tags.tbody([ui.tags.tr([cell(value) for value in row]) for row in rows])
    table = ui.tags.table(head, body, class_="table table-sm text-nowrap")
    return ui.div(table, class_="table-responsive")
