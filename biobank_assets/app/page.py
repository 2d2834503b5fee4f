"""The scoring page: upload a file or type one person in, then see and download the result."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from shiny import App, Inputs, Outputs, Session, reactive, render, req, ui

from biobank_assets.app import views
from biobank_assets.app.output import labelled
from biobank_assets.app.scoring import Scorer, Scores
from biobank_assets.errors import BiobankError
from biobank_assets.spreadsheets import as_text_cells


def page(scorers: Mapping[str, Scorer]) -> App:
    def server(input: Inputs, output: Outputs, session: Session) -> None:
        outcome = reactive.value[Scores | str | None](None)

        @reactive.calc
        def scorer() -> Scorer:
            return scorers[input.study()]

        _handle_requests(input, scorer, outcome)
        _show_outcome(input, scorer, outcome)

    return App(views.layout(list(scorers)), server)


def _handle_requests(
    input: Inputs, scorer: reactive.Calc_[Scorer], outcome: reactive.Value[Scores | str | None]
) -> None:
    def options() -> dict[str, bool]:
        return {"allow_missing": input.allow_missing(), "accept_shift": input.accept_shift()}

    @reactive.effect
    @reactive.event(input.study)
    def forget() -> None:
        outcome.set(None)

    @reactive.effect
    @reactive.event(input.file)
    def score_upload() -> None:
        upload = input.file()[0]
        # Moved into a folder that goes at once, so that no upload is kept.
        with TemporaryDirectory() as folder:
            path = Path(upload["datapath"]).rename(Path(folder, Path(upload["name"]).name))
            try:
                outcome.set(scorer().score_file(path, **options()))
            except BiobankError as error:
                outcome.set(str(error))

    @reactive.effect
    @reactive.event(input.score)
    def score_typed_person() -> None:
        manifest = scorer().manifest
        typed = {i.name: input[views.field(manifest, n)]() for n, i in enumerate(manifest.asked)}
        person = {name: None if value == "" else value for name, value in typed.items()}
        try:
            outcome.set(scorer().score_records([person]))
        except BiobankError as error:
            outcome.set(str(error))


def _show_outcome(
    input: Inputs, scorer: reactive.Calc_[Scorer], outcome: reactive.Value[Scores | str | None]
) -> None:
    def scores() -> Scores:
        shown = outcome()
        req(isinstance(shown, Scores))
        assert isinstance(shown, Scores)
        return shown

    @render.ui
    def about() -> ui.TagChild:
        return views.about(scorer().manifest)

    @render.ui
    def form() -> ui.TagChild:
        return views.form(scorer().manifest)

    @render.ui
    def result() -> ui.TagChild:
        return views.outcome(outcome())

    @render.ui
    def person() -> ui.TagChild:
        row, inputs = int(input.row()), scores().inputs
        req(row < inputs.height)
        has_visits = bool(scorer().model.visit_columns())
        drivers = scorer().model.drivers(inputs if has_visits else inputs[row])
        return views.person(scores().results[row], drivers[row if has_visits else 0])

    @render.download_button(filename=lambda: f"{input.study()}_scores.csv")
    def download() -> Iterator[str]:
        rows: pl.DataFrame = labelled(scorer(), scores())
        yield as_text_cells(rows).write_csv()
