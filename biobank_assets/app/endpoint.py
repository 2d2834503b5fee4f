"""The JSON endpoint, described by OpenAPI at /openapi.json."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Query
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, ConfigDict, Field

from biobank_assets.app.output import template
from biobank_assets.app.scoring import Scorer, Scores
from biobank_assets.app.wording import for_the_endpoint
from biobank_assets.errors import did_you_mean
from biobank_assets.studies.card import Input

_REFUSALS: dict[int | str, dict[str, Any]] = {
    404: {"description": "No such model has been promoted."},
    409: {"description": "The data cannot support that risk. `detail.reasons` says why."},
    413: {"description": "The request is too large."},
    422: {"description": "The people cannot be read. `detail` names the cause."},
}


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    disease: str | None = None
    """Insist on the risk of this outcome."""
    horizon_years: float | None = None
    """Insist on a risk at this horizon."""
    allow_missing: bool = False
    """Treat inputs that nobody has as missing values."""
    accept_shift: bool = False
    """Score values that are far from those in training, as another unit's would be."""
    drivers: bool = False
    """Also say how much each input moves each person's result."""


class People(Options):
    people: list[dict[str, float | str | bool | None]] = Field(min_length=1)
    """Each person's inputs by name, and optionally an id, such as `participant_id`."""


class Upload(Options):
    name: str = Field(default="people.csv", pattern=r"^[^/\\\x00]+\.\w+$", max_length=200)
    """The file's name, whose ending gives its format."""


class Meaning(BaseModel):
    study: str
    summary: str
    claim: Literal["association", "future risk"]
    statement: str
    is_simulated: bool
    is_for_research_only: Literal[True] = True
    abstentions: dict[str, str] = Field(description="Results that the data cannot support.")


class Description(Meaning):
    inputs: list[Input]
    labels: dict[str, str] = Field(description="What a reader calls each input, with its unit.")
    card: str = Field(description="The model card, in Markdown.")


class Answer(Meaning):
    results: list[dict[str, Any]]
    labels: dict[str, str] = Field(description="What a reader calls each of the results.")
    drivers: list[dict[str, float | None]] | None = None
    driver_unit: str = Field(description="What the drivers measure.")
    notices: list[str]


def router(scorers: Mapping[str, Scorer]) -> APIRouter:
    routes = APIRouter(prefix="/api/models")

    def able_scorer(study: str, options: Options) -> Scorer:
        if study not in scorers:
            advice = did_you_mean(study, scorers)
            raise HTTPException(404, f"There is no promoted model {study!r}. {advice}")
        if reasons := scorers[study].model.refusals(options.disease, options.horizon_years):
            meaning = _meaning(scorers[study])
            raise HTTPException(409, {"reasons": reasons, "statement": meaning["statement"]})
        return scorers[study]

    @routes.get("", summary="List the promoted models and their inputs")
    def models() -> list[Description]:
        return [
            Description(
                **_meaning(s),
                inputs=s.manifest.asked,
                labels={item.name: s.labels.heading(item.name) for item in s.manifest.asked},
                card=s.card,
            )
            for s in scorers.values()
        ]

    @routes.get(
        "/{study}/template", summary="A CSV file to fill in", responses={404: _REFUSALS[404]}
    )
    def blank_file(study: str) -> PlainTextResponse:
        return PlainTextResponse(template(able_scorer(study, Options())), media_type="text/csv")

    @routes.post("/{study}/score", summary="Score people given as JSON", responses=_REFUSALS)
    def score(study: str, request: People) -> Answer:
        scorer = able_scorer(study, request)
        return _answer(scorer, scorer.score_records(request.people, **_reading(request)), request)

    @routes.post(
        "/{study}/score-file", summary="Score a file sent as the body", responses=_REFUSALS
    )
    def score_file(
        study: str,
        content: Annotated[bytes, Body(media_type="application/octet-stream")],
        upload: Annotated[Upload, Query()],
    ) -> Answer:
        scorer = able_scorer(study, upload)
        with TemporaryDirectory() as folder:
            path = Path(folder, upload.name)
            path.write_bytes(content)
            return _answer(scorer, scorer.score_file(path, **_reading(upload)), upload)

    return routes


def _reading(options: Options) -> dict[str, bool]:
    return {"allow_missing": options.allow_missing, "accept_shift": options.accept_shift}


def _meaning(scorer: Scorer) -> dict[str, Any]:
    manifest = scorer.manifest
    return {
        "summary": scorer.labels.in_phrase(manifest.card.summary),
        "claim": manifest.card.claim,
        "is_simulated": manifest.is_simulated,
        "study": manifest.study,
        "statement": manifest.statement,
        "abstentions": scorer.model.abstentions(),
    }


def _answer(scorer: Scorer, scores: Scores, options: Options) -> Answer:
    return Answer(
        **_meaning(scorer),
        results=scores.results.to_dicts(),
        labels={name: scorer.heading(name) for name in scores.results.columns},
        drivers=scorer.model.drivers(scores.inputs).to_dicts() if options.drivers else None,
        driver_unit=scorer.model.driver_unit,
        notices=list(map(for_the_endpoint, scores.notices)),
    )
