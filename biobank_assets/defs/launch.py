"""Executes what is due as Dagster runs in this process, so that it all shows in the UI."""

from collections.abc import Sequence

import dagster as dg

from biobank_assets.defs import naming
from biobank_assets.defs.assets import partitions_of, report, step_asset, warehouse_asset
from biobank_assets.defs.instance import kept_open, open_instance
from biobank_assets.defs.resources import Pipeline
from biobank_assets.engine import Step
from biobank_assets.errors import BiobankError
from biobank_assets.project.build import Build

_JOB = "biobank_run"
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class DagsterLauncher:
    """Dagster cannot mix partition definitions in a run, so each range gets a run of its own."""

    def __init__(self, run: Build, instance: dg.DagsterInstance | None = None) -> None:
        instance = instance or open_instance(run.project)
        self._run, self._instance = run, instance
        # The project's lock is ours, so any such run that is still open was killed.
        unfinished = dg.RunsFilter(job_name=_JOB, statuses=[dg.DagsterRunStatus.STARTED])
        for killed in instance.get_runs(unfinished):
            instance.report_run_failed(killed, "The process ended before the run did.")

    def materialise(self, steps: Sequence[Step]) -> None:
        ranges: dict[tuple[str, ...], list[Step]] = {}
        for step in steps:
            ranges.setdefault(self._range(step), []).append(step)
        for (_, first, last), alike in ranges.items():
            tags = {
                "dagster/asset_partition_range_start": first,
                "dagster/asset_partition_range_end": last,
            }
            self._execute([step_asset(s, self._run.graph) for s in alike], tags if first else {})

    def publish(self) -> None:
        self._execute([warehouse_asset(self._run.graph)], {})
        self._forget_removed_partitions()

    def write_report(self) -> None:
        self._execute([report], {})

    def _range(self, step: Step) -> tuple[str, str, str]:
        """The partitions' name, and the first and last that are due, in the instance's order."""
        partitions = partitions_of(step, self._run.graph)
        if partitions is None or partitions.name is None:
            return "", "", ""
        self._instance.add_dynamic_partitions(partitions.name, self._planned_keys(step))
        due = {naming.partition_key(task.partition) for task in self._run.pending(step)}
        ordered = [k for k in self._instance.get_dynamic_partitions(partitions.name) if k in due]
        return partitions.name, ordered[0], ordered[-1]

    def _planned_keys(self, step: Step) -> list[str]:
        """The keys of all steps planned so far that share this one's partitions, in order."""
        root_of = self._run.graph.partition_root
        root = root_of(step)
        planned = (t.partition for t in self._run.tasks if t.partition and root_of(t.step) == root)
        return list(dict.fromkeys(map(naming.partition_key, planned)))

    def _execute(self, assets: list[dg.AssetsDefinition], tags: dict[str, str]) -> None:
        pipeline = Pipeline(self._run.project.folder, self._run)
        job = dg.Definitions(
            assets=assets,
            jobs=[dg.define_asset_job(_JOB, assets)],
            resources={"pipeline": pipeline},
        ).resolve_job_def(_JOB)
        with kept_open(self._instance):
            result = job.execute_in_process(_QUIET, self._instance, tags=tags, raise_on_error=False)
        if pipeline.error is not None:
            raise pipeline.error
        if not result.success:
            _raise_unless_an_asset_failed(result)

    def _forget_removed_partitions(self) -> None:
        graph = self._run.graph
        steps = {p.name: step for step in graph if (p := partitions_of(step, graph)) and p.name}
        for name, step in steps.items():
            known = set(self._instance.get_dynamic_partitions(name))
            for key in known.difference(self._planned_keys(step)):
                self._instance.delete_dynamic_partition(name, key)


def _raise_unless_an_asset_failed(result: dg.ExecuteInProcessResult) -> None:
    """An asset's own failure is in the store, and the run goes on. Dagster's own must end it."""
    failures = [event.step_failure_data for event in result.get_step_failure_events()]
    errors = [failure.error for failure in failures if failure.user_failure_data is None]
    if not failures:
        errors = [result.get_run_failure_event().job_failure_data.error]
    for error in errors:
        if error and error.cls_name == dg.DagsterExecutionInterruptedError.__name__:
            raise KeyboardInterrupt
        cause = (error.cause or error).message.strip() if error else "see the run in the UI"
        raise BiobankError(f"Dagster could not finish run {result.run_id}: {cause}")
