"""Deletes what a project no longer has, and all that may still hold people who have withdrawn."""

import time
from collections.abc import Iterable
from math import inf

from biobank_assets.engine import Step
from biobank_assets.engine.fingerprints import digest
from biobank_assets.engine.observer import Observer
from biobank_assets.engine.planner import Planner
from biobank_assets.engine.step import WITHDRAWN
from biobank_assets.engine.store.pins import Pins, model_step
from biobank_assets.engine.store.records import Record
from biobank_assets.engine.task import State, Task
from biobank_assets.project.promotion import why_stale

KEEP_REMOVED_DAYS = 30
"""A study that is put back within this time is not computed again."""


class Cleaner:
    def __init__(self, planner: Planner, pins: Pins, observer: Observer) -> None:
        self._planner, self._store, self._pins, self._observer = (
            planner,
            planner.store,
            pins,
            observer,
        )
        self._withdrawn_at: dict[str, float] = {}
        """For each step, when someone last withdrew from a cohort that it is made from."""

    @property
    def last_withdrawal(self) -> float:
        return max(self._withdrawn_at.values(), default=0)

    def after_step(self, step: Step) -> None:
        """Deletes partitions that are gone, and stale ones and errors from before a withdrawal."""
        tasks = self._planner.tasks[step.name]
        self._store.keep_partitions(step.name, tasks)
        upstream = max((self._withdrawn_at[need.step] for need in step.needs), default=0)
        self._withdrawn_at[step.name] = max(upstream, self._last_withdrawal(step))
        for task in tasks.values():
            stored_at = task.record.stored_at if task.record else 0
            if task.state is not State.CURRENT and stored_at < upstream:
                self._store.erase(step.name, task.partition)
                task.record = None
            if (since := self._withdrawn_at[step.name]) and not task.was_computed:
                self._store.clear_failure(step.name, task.partition, before=since)

    def after_all(self) -> None:
        """Deletes removed steps and their pins in time; at once, all from before a withdrawal."""
        latest = self.last_withdrawal
        expired = time.time() - KEEP_REMOVED_DAYS * 86400
        self._store.keep_steps(self._withdrawn_at, unused_since=max(expired, latest))
        for study in self._pins.studies():
            step = model_step(study)
            withdrawn_at = self._withdrawn_at.get(step, latest)
            is_older = self._pins.manifest(study).stat().st_mtime < withdrawn_at
            if is_older and why_stale(self._planner, self._pins, study):
                self._pins.unpin(study)
                self._observer.notice(
                    f"The promoted model of {study!r} was trained before people withdrew, and has "
                    f"been deleted. `biobank promote {study}` pins the new one."
                )
            elif not (step in self._planner.graph or self._store.records(step)):
                self._pins.unpin(study)
            elif is_older:  # it never held those people, so no later retraining may delete it
                self._pins.manifest(study).touch()

    def _last_withdrawal(self, step: Step) -> float:
        """When someone last withdrew whom a cohort's step had held."""
        releases = self._planner.tasks[step.name].values()
        own = [(step.name, t.record) for t in releases if t.record and _is_cohort(t.record)]
        if not own:
            return _last_listing(releases)
        from biobank_assets.sources.files.withdrawals.roll import ID_COLUMNS, last_withdrawal

        needed = (task for need in step.needs for task in self._planner.tasks[need.step].values())
        records = own + [(task.step.name, task.record) for task in needed if task.record]
        found = [(s, r, name) for s, r in records for name in ID_COLUMNS if name in r.outputs]
        return last_withdrawal(
            self._store.roll(step.name),
            digest([record.outputs[name].digest for _, record, name in found]),
            _last_listing(releases),
            [(name, self._store.path(holder, record, name)) for holder, record, name in found],
        )


def _is_cohort(record: Record) -> bool:
    return {WITHDRAWN, "samples"} <= record.outputs.keys()


def _last_listing(releases: Iterable[Task]) -> float:
    """When a cohort's list of withdrawals last changed. A new release only repeats the list."""
    first_seen: dict[str, float] = {}
    for task in releases:
        if task.record and (found := task.record.outputs.get(WITHDRAWN)) and found.rows:
            first_seen[found.digest] = min(first_seen.get(found.digest, inf), found.changed_at)
    return max(first_seen.values(), default=0)
