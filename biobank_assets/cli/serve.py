"""`biobank serve`."""

import typer

from biobank_assets.cli.options import HERE, Port, ProjectFolder


def serve(folder: ProjectFolder = HERE, port: Port = 8000) -> None:
    """Serve the promoted models as a page and a JSON endpoint, on this machine only."""
    import uvicorn

    from biobank_assets.app.server import HOST, create_app
    from biobank_assets.project.loading import load_project

    app, url = create_app(load_project(folder)), f"http://{HOST}:{port}"
    typer.echo(f"The page is at {url}, and {url}/openapi.json describes the endpoint.")
    uvicorn.run(app, host=HOST, port=port, log_level="warning")
