"""The `biobank` command. Each command imports what it needs when it runs, so `--help` is quick."""

import atexit
import errno
import gc
import os
import sys

import typer

from biobank_assets.cli.apply import apply
from biobank_assets.cli.demo import demo
from biobank_assets.cli.export import export
from biobank_assets.cli.init import init
from biobank_assets.cli.nhanes import nhanes
from biobank_assets.cli.promote import promote
from biobank_assets.cli.report import report
from biobank_assets.cli.run import run
from biobank_assets.cli.serve import serve
from biobank_assets.cli.sql import sql
from biobank_assets.cli.status import status
from biobank_assets.cli.ui import ui
from biobank_assets.errors import BiobankError

app = typer.Typer(
    help="Carry an expensive assay into a large cohort, test whether it helps, and query the "
    "answer in SQL. Start with `biobank demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, init, run, status, sql, report, ui, apply, export, promote, serve):
    app.command()(command)
app.add_typer(nhanes, name="nhanes")


def main() -> None:
    # Idle OpenMP threads otherwise spin, which makes a run many times slower on a shared machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    # Full collections walk every object of every library: a second during imports, and one at exit.
    gc.set_threshold(2_000, 10, 500)
    atexit.register(gc.freeze)
    try:
        app(prog_name="biobank")
    except (BiobankError, OSError) as error:
        sys.exit(f"Error: {error}{_remedy(error)}")


def _remedy(error: Exception) -> str:
    if isinstance(error, PermissionError) or getattr(error, "errno", None) == errno.EROFS:
        return ". Ask its owner for access, or copy the project to a folder that you can write to."
    return ""
