"""Reads and writes Dagster's event log. Only this and `sqlite` use its private names."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.events import AssetMaterializationPlannedData
from dagster._core.scheduler.instigation import SensorInstigatorData

_Kind = dg.DagsterEventType
_RECENT_FAILED_RUNS = 50


@dataclass(frozen=True)
class Overview:
    latest: dict[dg.AssetKey, dg.EventLogRecord]
    """The last materialisation of each asset that has one."""
    doubtful: set[dg.AssetKey]
    """Those that a run may have planned and failed to materialise."""


@dataclass(frozen=True)
class History:
    """Events belong to the run of `context`, or without one to no run."""

    instance: dg.DagsterInstance
    context: dg.OpExecutionContext | None = None

    def latest(self, key: dg.AssetKey) -> dg.EventLogRecord | None:
        """An asset's last materialisation."""
        return next(iter(self.instance.fetch_materializations(key, limit=1).records), None)

    def last_event_id(self) -> int | None:
        return self.instance.event_log_storage.get_maximum_record_id()

    def overview(self, keys: Sequence[dg.AssetKey]) -> Overview:
        failures = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE])
        recent = self.instance.get_runs(failures, limit=_RECENT_FAILED_RUNS)
        selected = {key for run in recent for key in run.asset_selection or ()}
        latest, doubtful = {}, set()
        for entry in (record.asset_entry for record in self.instance.get_asset_records(keys)):
            if last := entry.last_materialization_record:
                latest[entry.asset_key] = last
            if not last or last.run_id != entry.last_run_id or entry.asset_key in selected:
                doubtful.add(entry.asset_key)
        return Overview(latest, doubtful)

    def has_failed(self, key: dg.AssetKey, last: dg.EventLogRecord | None) -> bool:
        """Whether the UI shows an asset without partitions in red: the last run to plan it failed,
        and neither that run nor anything since has materialised it."""
        planned = self.instance.get_latest_planned_materialization_info(key)
        unfailed = (last and last.run_id, self.context and self.context.run_id)
        if planned is None or planned.run_id in unfailed:
            return False
        run = self.instance.get_run_record_by_id(planned.run_id)
        if run is None or not run.dagster_run.is_failure:
            return False
        return last is None or last.timestamp <= (run.end_time or 0)

    def by_partition(
        self, key: dg.AssetKey, partitions: dg.PartitionsDefinition, last: dg.EventLogRecord | None
    ) -> tuple[dict[str, dg.AssetMaterialization], set[str]]:
        """The last materialisation of each partition, and the partitions that show as failed."""
        done, planned = (
            self.instance.get_latest_storage_id_by_partition(key, kind)
            for kind in (_Kind.ASSET_MATERIALIZATION, _Kind.ASSET_MATERIALIZATION_PLANNED)
        )
        records = [last] if last and done else []
        if len(done) > 1:
            chosen = dg.AssetRecordsFilter(key, storage_ids=list(done.values()))
            records = list(self.instance.fetch_materializations(chosen, limit=len(done)).records)
        events = {e.partition or "": e for r in records if (e := r.asset_materialization)}
        undone = [name for name, event_id in planned.items() if event_id > done.get(name, 0)]
        found = self.instance.get_status_by_partition(key, undone, partitions) if undone else None
        return events, {name for name, s in (found or {}).items() if s and s.value == "FAILED"}

    def set_partitions(self, name: str, keys: Sequence[str], *, prune: bool) -> None:
        known = set(self.instance.get_dynamic_partitions(name))
        if new := [key for key in keys if key not in known]:
            self.instance.add_dynamic_partitions(name, new)
        for key in known.difference(keys) if prune else ():
            self.instance.delete_dynamic_partition(name, key)

    def forget_others(self, keys: Collection[dg.AssetKey], tag: str, value: str) -> None:
        """Takes out of the catalogue the other assets whose last event has this tag."""
        others = [key for key in self.instance.all_asset_keys() if key not in keys]
        latest = self.overview(others).latest if others else {}
        tags = {key: record.event_log_entry.tags or {} for key, record in latest.items()}
        self.instance.wipe_assets([key for key in latest if tags[key].get(tag) == value])

    def forget_ticks(self) -> None:
        """What the sensors have said, which quotes errors. Each stays on or off."""
        for state in self.instance.all_instigator_state():
            self.instance.purge_ticks(state.instigator_origin_id, state.selector_id, time.time())
            if isinstance(data := state.instigator_data, SensorInstigatorData):
                self.instance.update_instigator_state(state.with_data(data._replace(cursor=None)))

    def materialised(self, event: dg.AssetMaterialization, *, in_run: bool) -> None:
        if self.context and in_run:
            self.context.log_event(event)
        else:
            self.instance.report_runless_asset_event(event)

    def planned(self, key: dg.AssetKey, partition: str) -> None:
        """It shows as under way, and as failed if the run fails without materialising it."""
        data = AssetMaterializationPlannedData(key, partition or None, None)
        self._in_run(_Kind.ASSET_MATERIALIZATION_PLANNED, data, "")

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
                self._in_run(_Kind.ASSET_CHECK_EVALUATION, evaluation, text)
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
