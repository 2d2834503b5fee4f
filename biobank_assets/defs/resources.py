"""How an asset reaches the run that computes it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dagster as dg

from biobank_assets.engine import Step
from biobank_assets.engine.observer import Observer
from biobank_assets.errors import BiobankError
from biobank_assets.project.build import Build, writing
from biobank_assets.project.loading import load_project

PROJECT_VARIABLE = "BIOBANK_PROJECT"


class LoggingObserver(Observer):
    """Writes to the log of the Dagster run."""

    def __init__(self, log: dg.DagsterLogManager) -> None:
        self._log, self._tenths = log, 0

    def progress(self, step: Step, done: int, total: int, unit: str) -> None:
        if (tenths := 10 * done // max(total, 1)) != self._tenths:
            self._tenths = tenths
            self._log.info(f"{step.name}: {done} of {total} {unit}")

    def notice(self, text: str) -> None:
        self._log.warning(text)


@dataclass
class Pipeline:
    """Lends assets the run that launched them or, if they were launched in the UI, a new one."""

    folder: Path
    launcher: Build | None = None
    error: BaseException | None = None
    """What must end the launching run too, such as a full disk. Dagster only records it."""

    @contextmanager
    def run(self, context: dg.AssetExecutionContext, steps: list[str]) -> Iterator[Build]:
        """A run in which all that these steps need is up to date."""
        if self.launcher is not None:
            with self._passing_errors_on():
                yield self.launcher
            return
        with as_failure(), writing(load_project(self.folder), LoggingObserver(context.log)) as run:
            if gone := [step for step in steps if step not in run.graph]:
                raise BiobankError(f"{gone[0]} has left the project. Reload the definitions.")
            run.update(run.graph.with_ancestors(steps))
            yield run

    @contextmanager
    def _passing_errors_on(self) -> Iterator[None]:
        if self.error is not None:
            raise dg.Failure("The run was stopped.")
        try:
            yield
        except (dg.Failure, GeneratorExit):
            raise
        except dg.DagsterExecutionInterruptedError:
            self.error = KeyboardInterrupt()
            raise
        except BaseException as error:
            self.error = error
            raise


@contextmanager
def as_failure() -> Iterator[None]:
    """Shows a problem with the user's data or settings as its one line."""
    try:
        yield
    except BiobankError as error:
        raise dg.Failure(str(error), allow_retries=False) from None
