"""Makes Dagster show what the planner knows, by adding the events that its history lacks.

Dagster keeps no state for an asset, but infers one. An asset is unsynced if the provenance in its
last materialisation differs from its code version or from its parents' data versions. So that
provenance is written here: the present one for what is current, and an outdated one for the rest.
Each event carries a checksum of what it says, by which the next comparison knows it.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import dagster as dg

from biobank_assets.defs import naming
from biobank_assets.defs.claims import Asset, Claim, published_assets, step_asset
from biobank_assets.defs.history import History, Overview
from biobank_assets.defs.naming import Names, partition_key
from biobank_assets.engine import Step
from biobank_assets.engine.fingerprints import digest
from biobank_assets.engine.task import State, Task
from biobank_assets.project.build import Build

_DATA_VERSION, _CODE_VERSION = "dagster/data_version", "dagster/code_version"
_INPUT_VERSION, _INPUT_POINTER = "dagster/input_data_version", "dagster/input_event_pointer"
_CHECKSUM, _OWNER = "biobank/claim", "biobank/project"
_NO_VERSION, _OUTDATED = "INITIAL", "outdated"

_MOST_TRACKED_PARTITIONS = 99
"""Dagster ignores a parent of which one partition reads more partitions than this."""


@dataclass
class _Shown:
    """What Dagster shows of an asset."""

    asset: Asset
    events: dict[str, dg.AssetMaterialization]
    failed: set[str]
    last: dg.EventLogRecord | None
    versions: dict[str, str] = field(default_factory=dict)
    """The data version of each partition that the asset still has."""
    version: str = ""
    """Of them all."""

    def tag(self, partition: str, name: str) -> str | None:
        event = self.events.get(partition)
        return (event.tags or {}).get(name) if event else None


class Mirror:
    """`asked` holds the assets, with their partitions, that Dagster expects this run to report."""

    def __init__(
        self,
        build: Build,
        names: Names,
        history: History,
        asked: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self._build, self._names, self._history = build, names, history
        self._asked = {(name, p) for name, keys in (asked or {}).items() for p in keys}
        self._shown: dict[str, _Shown] = {}
        self._partitions: set[str] = set()
        self._keys = [*(names.key(s.name) for s in build.graph), *map(names.key, naming.PUBLISHED)]
        self._owner = digest([naming.project_id(build.project), names.prefix])[:16]
        self.new_failures: list[str] = []
        """These show as failed only once a run has failed on them."""

    def expect(self, tasks: Iterable[Task]) -> None:
        """Shows tasks as under way. One that is red already stays so until it succeeds."""
        for task in tasks:
            name, partition = task.step.name, partition_key(task.partition)
            self._set_partitions(task.step)
            if not (task.failure or (name, partition) in self._asked):
                self._asked.add((name, partition))
                self._history.planned(self._names.key(name), partition)

    def show(self, steps: Iterable[Step]) -> None:
        """Planned steps, in the graph's order, that will not change again. Each is shown once."""
        for step in steps:
            if step.name not in self._shown:
                self._set_partitions(step)
                self._show(step_asset(self._build, step, self._names))

    def show_all(self) -> None:
        self.show(self._build.graph)
        for asset in published_assets(self._build):
            self._show(asset)
        if self._history.context:
            self._history.forget_others(set(self._keys), _OWNER, self._owner)

    @cached_property
    def _overview(self) -> Overview:
        return self._history.overview(self._keys)

    def _set_partitions(self, step: Step) -> None:
        """Only a run deletes any, so that it can refuse one that was added by hand."""
        partitions = self._names.partitions(step, self._build.graph)
        if partitions and partitions.name and partitions.name not in self._partitions:
            self._partitions.add(partitions.name)
            keys = [partition_key(name) for name in self._build.planner.tasks[step.name] if name]
            self._history.set_partitions(partitions.name, keys, prune=bool(self._history.context))

    def _show(self, asset: Asset) -> None:
        key = self._names.key(asset.name)
        shown = self._shown[asset.name] = self._read(asset, key)
        changed = {p for p, claim in asset.claims.items() if self._report(shown, key, p, claim)}
        if changed:
            shown.last = self._history.latest(key)
        self._show_failures(shown, key)
        is_asked = any((asset.name, partition) in self._asked for partition in ("", *asset.claims))
        is_tried = any(claim.was_computed for claim in asset.claims.values())
        if changed or is_asked or is_tried:
            self._history.checked(asset.checks, key, shown.last)
        versions = ((p, shown.tag(p, _DATA_VERSION)) for p in asset.claims if p in shown.events)
        shown.versions = {partition: version or _NO_VERSION for partition, version in versions}
        shown.version = digest(shown.versions)

    def _read(self, asset: Asset, key: dg.AssetKey) -> _Shown:
        last = self._overview.latest.get(key)
        if asset.partitions:
            return _Shown(asset, *self._history.by_partition(key, asset.partitions, last), last)
        event = last and last.asset_materialization
        is_red = key in self._overview.doubtful and self._history.has_failed(key, last)
        return _Shown(asset, {"": event} if event else {}, {""} if is_red else set(), last)

    def _show_failures(self, shown: _Shown, key: dg.AssetKey) -> None:
        asset = shown.asset
        failed = {p for p, claim in asset.claims.items() if claim.state is State.FAILED}
        asked = {p for p in asset.claims if (asset.name, p) in self._asked}
        if not shown.events and shown.failed - failed and self._history.context is None:
            # It was never built, so there is no event to say that it has not failed.
            self._history.instance.wipe_assets([key])
            shown.failed.clear()
        for partition in sorted(failed - shown.failed | failed & asked):
            self.new_failures.append(asset.name)
            if self._history.context:
                self._history.planned(key, partition)

    def _report(self, shown: _Shown, key: dg.AssetKey, partition: str, claim: Claim) -> bool:
        """Adds an event unless the last says the same. Returns whether it did."""
        asset, shown_version = shown.asset, shown.tag(partition, _DATA_VERSION)
        if claim.data_version is None and partition not in shown.events:
            return False
        inputs = {name: self._input_version(asset, name, partition) for name in asset.parents}
        is_current, is_asked = claim.state is State.CURRENT, (asset.name, partition) in self._asked
        said = [claim.state, claim.reason, claim.data_version, claim.code_version, claim.details]
        checksum = digest([said, inputs if is_current else None])[:16]
        if claim.state is State.FAILED:
            if claim.data_version in (None, shown_version):  # only its last good data can be news
                return False
            shown.failed.discard(partition)
        elif checksum == shown.tag(partition, _CHECKSUM) and not (
            claim.was_computed or is_asked or partition in shown.failed
        ):
            return False
        version = claim.data_version or shown_version or _NO_VERSION
        earlier = shown.events[partition].metadata if version == shown_version else {}
        state = "current" if is_current else f"{claim.state}: {claim.reason}"
        own = {_DATA_VERSION: version, _CHECKSUM: checksum, _OWNER: self._owner}
        shown.events[partition] = dg.AssetMaterialization(
            key,
            description=None if claim.was_computed else f"Not computed again. It is {state}",
            metadata={"state": state} | (claim.metadata(earlier) if claim.data_version else {}),
            partition=partition or None,
            tags=own | self._provenance(asset, claim),
        )
        self._history.materialised(shown.events[partition], in_run=self._is_own(claim, is_asked))
        return True

    def _is_own(self, claim: Claim, is_asked: bool) -> bool:
        """Whether an event is the run's. A backfill counts each of its runs' events as work done,
        and a run that fails turns red whatever it planned and has no event for."""
        if claim.state is State.CURRENT:
            return claim.was_computed or is_asked
        context = self._history.context
        is_backfill = context is not None and naming.BACKFILL_TAG in context.run.tags
        return is_asked and claim.state is not State.FAILED and not is_backfill

    def _input_version(self, asset: Asset, parent: str, partition: str) -> str:
        """A partition reads its namesake in a parent with the same partitions, and else all."""
        shown = self._shown[parent]
        if shown.asset.partitions and shown.asset.partitions == asset.partitions:
            return shown.versions.get(partition, _NO_VERSION)
        return shown.version

    def _provenance(self, asset: Asset, claim: Claim) -> dict[str, str]:
        is_behind = claim.state not in (State.CURRENT, State.FAILED)
        tags = {_CODE_VERSION: claim.code_version}
        is_told = claim.code_version != asset.code_version
        for name in asset.parents:
            parent, path = self._shown[name], self._names.path(name)
            # Dagster compares a whole parent by its version, and a partition by its version at the
            # event that the pointer names. None has been recorded at the log's first event.
            is_whole = parent.asset.partitions is None
            version = parent.versions.get("", _NO_VERSION) if is_whole else parent.version[:16]
            pointer = str(parent.last.storage_id) if parent.last else "NULL"
            if is_behind and name in claim.changed:
                version, pointer = _OUTDATED, "1"
                count = len(parent.asset.claims)
                is_told |= is_whole or 0 < len(parent.versions) == count <= _MOST_TRACKED_PARTITIONS
            tags |= {f"{_INPUT_VERSION}/{path}": version, f"{_INPUT_POINTER}/{path}": pointer}
        return tags | {_CODE_VERSION: _OUTDATED} if is_behind and not is_told else tags
