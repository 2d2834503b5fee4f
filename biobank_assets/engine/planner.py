"""Decides which partitions are current, and why the others are not. It changes nothing."""

from biobank_assets.engine.code_version import code_version
from biobank_assets.engine.fingerprints import digest
from biobank_assets.engine.graph import Graph
from biobank_assets.engine.step import Need, Step, output_name
from biobank_assets.engine.store.partitions import Store
from biobank_assets.engine.store.records import Fingerprint, Record
from biobank_assets.engine.task import State, Task, TaskInput
from biobank_assets.ordering import natural_order


class Planner:
    """Steps must be planned in the graph's order, each after its needs have been computed."""

    def __init__(self, graph: Graph, store: Store) -> None:
        self.graph, self.store = graph, store
        self.tasks: dict[str, dict[str, Task]] = {}

    def all_tasks(self) -> list[Task]:
        return [task for tasks in self.tasks.values() for task in tasks.values()]

    def plan(self, step: Step, *, accept_shrink: bool = False) -> list[Task]:
        records = self.store.records(step.name)
        own = own_fingerprint(step)
        partitions = self._partitions(step, records)
        tasks = {p: self._task(step, p, records.get(p), own) for p in partitions}
        gone = [partition for partition in records if partition not in tasks]
        is_replaced = len(partitions) >= len(records)  # as when an export takes the last's place
        is_meant = accept_shrink or is_replaced or _is_reconfigured(records, own)
        if step.is_source and 2 * len(gone) > len(records) and not is_meant:
            reason = (
                f"{len(gone)} of its {len(records)} releases are gone from the source. The last "
                "good data stays; `biobank run --force` removes them."
            )
            for partition in gone:
                tasks[partition] = task = self._task(step, partition, records[partition], own)
                task.mark(State.FAILED, reason)
        self.tasks[step.name] = tasks
        return list(tasks.values())

    def _partitions(self, step: Step, records: dict[str, Record]) -> list[str]:
        if step.over is None:
            return [""]
        over, tasks = self.graph[step.over], self.tasks[step.over]
        if over.slices is None:
            found = list(tasks)
        elif (record := tasks[""].record) is not None:
            sliced = record.outputs.get(output_name(over.slices.output))
            found = list(sliced.slices or ()) if sliced else []
        else:
            found = list(records) or [""]
        only = next(need for need in step.needs if need.step == step.over).partitions
        return sorted((p for p in found if only is None or p in only or not p), key=natural_order)

    def _task(self, step: Step, partition: str, record: Record | None, own: Fingerprint) -> Task:
        task = Task(step, partition, own.model_copy(update={"inputs": {}}))
        task.damage = self.store.damage(step.name, partition, record)
        task.record = None if task.damage else record
        task.is_optional = bool(step.is_optional and partition and step.is_optional(partition))
        obstacles = [obstacle for need in step.needs for obstacle in self._add_inputs(task, need)]
        if failed := [t for t in obstacles if t.state in (State.FAILED, State.BLOCKED)]:
            cause = failed[0]
            reason = cause.reason if cause.state is State.BLOCKED else f"{cause.name} failed"
            task.mark(State.BLOCKED, reason)
            if own_release := [t for t in failed if partition and t.partition == partition]:
                task.is_unread = record is None and own_release[0].is_unread
                task.is_optional = own_release[0].is_optional
        elif obstacles:
            task.mark(State.WAITING, f"{obstacles[0].name} may change")
        elif task.record is None or task.record.fingerprint != task.fingerprint:
            _explain(task)
            failure = self.store.failure(step.name, partition)
            if failure and failure.fingerprint == task.fingerprint:
                task.failure = failure
            if self._reads_a_file_being_copied(step):
                task.mark(State.WAITING, "one of its files is still being written")
        return task

    def _reads_a_file_being_copied(self, step: Step) -> bool:
        watchers = {need.step for need in step.needs} | {self.graph.partition_root(step) or ""}
        tasks = (task for name in watchers for task in self.tasks.get(name, {}).values())
        return not step.is_shared and any(task.is_copying for task in tasks)

    def _add_inputs(self, task: Task, need: Need) -> list[Task]:
        """Adds what the task may read to it and to its fingerprint. Returns what it must await."""
        needed = self.graph[need.step]
        is_own = self._is_own(task.step, need)
        is_sliced = is_own and needed.slices is not None
        upstream = self.tasks[need.step]
        if is_own and not is_sliced:
            chosen = [upstream[p] for p in (task.partition, "") if p in upstream][:1]
        else:
            only = None if is_sliced else need.partitions
            chosen = [t for p, t in upstream.items() if only is None or p in only or not p]
            # As with any failed source, the last good state stands: here, one without the release.
            chosen = [t for t in chosen if not (t.is_unread and (t.is_optional or task.record))]

        digests = [task.fingerprint.inputs.get(need.step)]
        for source in chosen:
            if source.record and (source.is_usable or need.keeps_stale):
                names = _needed_outputs(need, source.record)
                item = TaskInput(needed, source.record, names, is_sliced, not source.is_usable)
                task.inputs.append(item)
                digests += [_input_digest(item, task.partition)] if names else []
        if len(digests) > 1:
            task.fingerprint.inputs[need.step] = digest(digests)

        unusable = [source for source in chosen if not source.is_usable]
        if need.keeps_stale:
            return []
        if need.is_partial and len(unusable) < len(chosen):
            return [source for source in unusable if source.is_due]
        return unusable

    def _is_own(self, step: Step, need: Need) -> bool:
        """Whether each partition of the step reads only its own part of the needed one."""
        if step.over is None:
            return False
        if need is next(first for first in step.needs if first.step == step.over):
            return True
        root = self.graph.partition_root(step)
        is_alike = root in (need.step, self.graph.partition_root(self.graph[need.step]))
        return is_alike and need.partitions is None


def own_fingerprint(step: Step) -> Fingerprint:
    """Of a step's code and settings, without its inputs."""
    return Fingerprint(code=code_version(step.compute), settings=_settings(step), inputs={})


def _settings(step: Step) -> str:
    return digest([step.settings, [repr((t, t.columns)) for t in step.tables]])


def _is_reconfigured(records: dict[str, Record], own: Fingerprint) -> bool:
    return any(record.fingerprint.settings != own.settings for record in records.values())


def _needed_outputs(need: Need, record: Record) -> tuple[str, ...]:
    wanted = record.outputs if need.outputs is None else map(output_name, need.outputs)
    return tuple(name for name in wanted if name in record.outputs and name not in need.without)


def _input_digest(item: TaskInput, partition: str) -> str:
    outputs = [item.record.outputs[name] for name in item.outputs]
    digests = [
        output.slices.get(partition) if item.is_sliced and output.slices else output.digest
        for output in outputs
    ]
    return digest([item.partition, item.outputs, digests, item.is_stale])


def _explain(task: Task) -> None:
    """Marks the task stale, with the immediate reason and the changes behind it."""
    new, record = task.fingerprint, task.record
    if task.damage:
        task.causes = ["a damaged file was rebuilt"]
        return task.mark(State.STALE, f"{task.damage} is damaged")
    if record is None:
        task.causes = _causes(task.inputs, 0) or ["first build"]
        return task.mark(State.STALE, "it has not been built")
    old = record.fingerprint
    changed = [s for s in old.inputs | new.inputs if old.inputs.get(s) != new.inputs.get(s)]
    own = [f"the settings of {task.step.name} changed"] * (old.settings != new.settings)
    own += ["the product's code changed"] * (old.code != new.code)
    inputs = [item for item in task.inputs if item.step.name in changed]
    task.causes = own + _causes(inputs, record.stored_at)
    reasons = own + [f"{step} changed" for step in changed[:3]]
    task.causes = list(dict.fromkeys(task.causes or reasons))
    return task.mark(State.STALE, "; ".join(reasons))


def _causes(inputs: list[TaskInput], since: float) -> list[str]:
    newer = [item.record for item in inputs if item.record.stored_at > since]
    return list(dict.fromkeys(cause for record in newer for cause in record.causes))[:8]
