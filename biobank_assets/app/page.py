"""The scoring page: upload a file or type one person in, then see and download the result."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from shiny import App, Inputs, Outputs, Session, reactive, render, req, ui

from biobank_assets.app import views
from biobank_assets.app.output import labelled, template
from biobank_assets.app.scoring import Scorer, Scores
from biobank_assets.app.wording import for_the_page
from biobank_assets.errors import BiobankError
from biobank_assets.spreadsheets import as_text_cells
from biobank_assets.studies.model_file import as_on_card

Outcome = reactive.Value[Scores | str | None]


def page(scorers: Mapping[str, Scorer], most_bytes: int) -> App:
    def server(input: Inputs, output: Outputs, session: Session) -> None:
        outcome = reactive.value[Scores | str | None](None)

        @reactive.calc
        def scorer() -> Scorer:
            return scorers[input.study()]

        _handle_requests(input, scorer, outcome, most_bytes)
        _show_model(input, scorer)
        _show_outcome(input, scorer, outcome)

    return App(views.layout({n: s.labels.model(n) for n, s in scorers.items()}), server)


def _handle_requests(
    input: Inputs, scorer: reactive.Calc_[Scorer], outcome: Outcome, most_bytes: int
) -> None:
    def show(score: Callable[..., Scores], people: object, say: Callable[[str], str] = str) -> None:
        """`say` puts the form's labels in a message. One about a file names its columns."""
        options = {"allow_missing": input.allow_missing(), "accept_shift": input.accept_shift()}
        try:
            scores = score(people, **options)
            outcome.set(replace(scores, notices=[say(for_the_page(n)) for n in scores.notices]))
        except BiobankError as error:
            outcome.set(say(for_the_page(str(error))))

    @reactive.effect
    @reactive.event(input.study)
    def forget() -> None:
        outcome.set(None)

    @reactive.effect
    @reactive.event(input.upload_size)
    def await_upload() -> None:
        too_large = f"That file is over {most_bytes // 2**20} MB. Split it into several."
        outcome.set(too_large if input.upload_size() > most_bytes else None)

    @reactive.effect
    @reactive.event(input.file)
    def score_upload() -> None:
        upload = input.file()[0]
        # Moved into a folder that goes at once, so that no upload is kept.
        with TemporaryDirectory() as folder:
            path = Path(upload["datapath"]).rename(Path(folder, Path(upload["name"]).name))
            show(scorer().score_file, path)

    @reactive.effect
    @reactive.event(input.submitted)
    def score_typed_person() -> None:
        person = {name: value.strip() or None for name, value in input.submitted()}
        if any(person.values()):
            as_labelled = Scorer(as_on_card(scorer().manifest), scorer().model)
            show(as_labelled.score_records, [person], scorer().labels.in_phrase)
        else:
            outcome.set("The form is blank. Fill in what is known of the person.")


def _show_model(input: Inputs, scorer: reactive.Calc_[Scorer]) -> None:
    typed: dict[str, str] = {}

    @reactive.effect
    @reactive.event(input.draft)
    def remember() -> None:
        typed.update(input.draft())

    @render.ui
    def about() -> ui.TagChild:
        return views.about(scorer())

    @render.ui
    def form() -> ui.TagChild:
        return views.form(scorer(), typed)

    @render.download_link(filename=lambda: f"{input.study()}_template.csv")
    def blank_file() -> Iterator[str]:
        yield template(scorer())


def _show_outcome(input: Inputs, scorer: reactive.Calc_[Scorer], outcome: Outcome) -> None:
    def scores() -> Scores:
        shown = outcome()
        req(isinstance(shown, Scores))
        assert isinstance(shown, Scores)
        return shown

    @render.ui
    def result() -> ui.TagChild:
        return views.outcome(scorer(), outcome())

    @render.ui
    def chooser() -> ui.TagChild:
        return views.chooser(scores().results, input.find())

    @render.ui
    def person() -> ui.TagChild:
        model, inputs = scorer().model, scores().inputs
        row = int(req(input.row())) if inputs.height > 1 else 0
        req(row < inputs.height)
        has_visits = bool(model.visit_columns())
        drivers = model.drivers(inputs if has_visits else inputs[row])
        return views.person(scorer(), scores().results[row], drivers[row if has_visits else 0])

    @render.download_button(filename=lambda: f"{input.study()}_scores.csv")
    def download() -> Iterator[str]:
        rows: pl.DataFrame = labelled(scorer(), scores())
        yield as_text_cells(rows).write_csv()
