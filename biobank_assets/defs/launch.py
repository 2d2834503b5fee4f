"""Records a run from the command line or from Python in Dagster's history."""

import dagster as dg

from biobank_assets.defs.instance import open_instance
from biobank_assets.defs.naming import Names
from biobank_assets.defs.runs import failure, perform
from biobank_assets.defs.sqlite import kept_open
from biobank_assets.errors import BiobankError
from biobank_assets.project.build import Build, Work

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def record_run(build: Build, work: Work) -> None:
    """Does the work as one run, in this process."""
    errors: list[BaseException] = []
    """What must end the command too, such as a full disk. Dagster would only record it."""

    @dg.op
    def update(context: dg.OpExecutionContext) -> None:
        try:
            new_failures = perform(build, work, context, Names())
        except BaseException as error:
            errors.append(error)
            raise
        if failures := build.failures + new_failures:
            raise failure(failures)

    @dg.job
    def biobank_run() -> None:
        update()

    with open_instance(build.project) as instance, kept_open(instance):
        result = biobank_run.execute_in_process(_QUIET, instance, raise_on_error=False)
    for error in errors:
        raise KeyboardInterrupt if isinstance(error, dg.DagsterExecutionInterruptedError) else error
    if not result.success and not any(
        event.step_failure_data.user_failure_data for event in result.get_step_failure_events()
    ):
        _raise_dagsters_own(result)


def _raise_dagsters_own(result: dg.ExecuteInProcessResult) -> None:
    errors = [event.step_failure_data.error for event in result.get_step_failure_events()]
    error = errors[0] if errors else result.get_run_failure_event().job_failure_data.error
    if error and error.cls_name == dg.DagsterExecutionInterruptedError.__name__:
        raise KeyboardInterrupt
    cause = (error.cause or error).message.strip() if error else "see the run in the UI"
    raise BiobankError(f"Dagster could not finish run {result.run_id}: {cause}")
