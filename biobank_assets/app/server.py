"""The page and the endpoint as one web application, for promoted models only."""

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from biobank_assets.app.endpoint import router
from biobank_assets.app.page import page
from biobank_assets.app.scoring import Scorer, promoted_studies
from biobank_assets.app.wording import for_the_endpoint
from biobank_assets.engine import Project
from biobank_assets.errors import BiobankError

HOST = "127.0.0.1"
MOST_UPLOAD_BYTES = 20 * 2**20


def create_app(project: Project) -> FastAPI:
    studies = promoted_studies(project)
    if not studies:
        raise BiobankError("No model has been promoted. Pin one with `biobank promote STUDY`.")
    scorers = {study: Scorer.load(project, study, promoted=True) for study in studies}

    # The interactive documentation is off, since it loads scripts from the internet.
    app = FastAPI(title="biobank-assets scoring", docs_url=None, redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MOST_UPLOAD_BYTES)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    app.add_exception_handler(BiobankError, _unreadable)
    app.include_router(router(scorers))
    app.mount("/", page(scorers, MOST_UPLOAD_BYTES))
    return app


def _unreadable(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": for_the_endpoint(str(error))}, status_code=422)
