"""Reads and writes Dagster's event log. No other module uses what Dagster has not made public."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.events import AssetMaterializationPlannedData

_RECENT_FAILED_RUNS = 50


@dataclass(frozen=True)
class History:
    """Events belong to the run of `context`, or without one to no run."""

    instance: dg.DagsterInstance
    context: dg.OpExecutionContext | None = None

    def latest(self, keys: Sequence[dg.AssetKey]) -> dict[dg.AssetKey, dg.EventLogRecord]:
        """The last materialisation of each asset that has one."""
        entries = (record.asset_entry for record in self.instance.get_asset_records(keys))
        return {e.asset_key: last for e in entries if (last := e.last_materialization_record)}

    def latest_by_partition(self, key: dg.AssetKey) -> dict[str, dg.AssetMaterialization]:
        kind = dg.DagsterEventType.ASSET_MATERIALIZATION
        if not (ids := list(self.instance.get_latest_storage_id_by_partition(key, kind).values())):
            return {}
        chosen = dg.AssetRecordsFilter(key, storage_ids=ids)
        records = self.instance.fetch_materializations(chosen, limit=len(ids)).records
        return {e.partition or "": e for r in records if (e := r.asset_materialization)}

    def failed(self, keys: Sequence[dg.AssetKey]) -> set[dg.AssetKey]:
        """The assets without partitions that the UI shows in red: the last run to plan one failed,
        and neither that run nor anything since has materialised it."""
        failures = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE])
        recent = self.instance.get_runs(failures, limit=_RECENT_FAILED_RUNS)
        selected = {key for run in recent for key in run.asset_selection or ()}
        found = set()
        for entry in (record.asset_entry for record in self.instance.get_asset_records(keys)):
            last = entry.last_materialization
            if last and last.run_id == entry.last_run_id and entry.asset_key not in selected:
                continue  # saves two queries for most assets
            planned = self.instance.get_latest_planned_materialization_info(entry.asset_key)
            if planned is None or (last and last.run_id == planned.run_id):
                continue
            run = self.instance.get_run_record_by_id(planned.run_id)
            is_mended = last and run and last.timestamp > (run.end_time or 0)
            if run and run.dagster_run.is_failure and not is_mended:
                found.add(entry.asset_key)
        return found

    def failed_partitions(
        self, key: dg.AssetKey, partitions: dg.PartitionsDefinition, among: Sequence[str]
    ) -> set[str]:
        statuses = self.instance.get_status_by_partition(key, among, partitions) or {}
        return {name for name, status in statuses.items() if status and status.value == "FAILED"}

    def set_partitions(self, name: str, keys: Sequence[str], *, prune: bool) -> None:
        known = set(self.instance.get_dynamic_partitions(name))
        if new := [key for key in keys if key not in known]:
            self.instance.add_dynamic_partitions(name, new)
        for key in known.difference(keys) if prune else ():
            self.instance.delete_dynamic_partition(name, key)

    def materialised(self, event: dg.AssetMaterialization) -> None:
        if self.context:
            self.context.log_event(event)
        else:
            self.instance.report_runless_asset_event(event)

    def planned(self, key: dg.AssetKey, partition: str) -> None:
        """It shows as under way, and as failed if the run fails without materialising it."""
        data = AssetMaterializationPlannedData(key, partition or None, None)
        self._in_run(dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED, data, "")

    def checked(
        self,
        results: Collection[dg.AssetCheckResult],
        key: dg.AssetKey,
        of: dg.EventLogRecord | None,
    ) -> None:
        """The UI shows only results that are `of` an asset's last materialisation."""
        target = of and AssetCheckEvaluationTargetMaterializationData(
            storage_id=of.storage_id, run_id=of.run_id, timestamp=of.timestamp
        )
        for result in results:
            name, passed = str(result.check_name), result.passed
            evaluation = dg.AssetCheckEvaluation(
                key, name, passed, result.metadata, target, result.severity, result.description
            )
            if self.context:
                text = f"The check {name} {'passed' if passed else 'did not pass'}."
                self._in_run(dg.DagsterEventType.ASSET_CHECK_EVALUATION, evaluation, text)
            else:
                self.instance.report_runless_asset_event(evaluation)

    def _in_run(
        self,
        kind: dg.DagsterEventType,
        data: AssetMaterializationPlannedData | dg.AssetCheckEvaluation,
        message: str,
    ) -> None:
        assert self.context is not None
        event = dg.DagsterEvent(
            kind.value,
            self.context.job_name,
            event_specific_data=data,
            message=message,
            step_key=str(self.context.op_handle),
        )
        self.instance.report_dagster_event(event, self.context.run_id)
