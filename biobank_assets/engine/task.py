"""A task: one partition of one step, and where it stands."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from biobank_assets.engine.step import Step
from biobank_assets.engine.store.records import Failure, Fingerprint, Record


class State(StrEnum):
    CURRENT = "current"
    STALE = "stale"
    """Its fingerprint has changed, so it is due."""
    WAITING = "waiting"
    """Something that it needs is due, and may turn out to change it."""
    FAILED = "failed"
    BLOCKED = "blocked"
    """Something that it needs has failed."""


@dataclass(frozen=True)
class TaskInput:
    """Outputs of one partition of a needed step."""

    step: Step
    record: Record
    outputs: tuple[str, ...]
    is_sliced: bool = False
    """Only the task's own slice of the sliced output counts."""
    is_stale: bool = False

    @property
    def partition(self) -> str:
        return self.record.partition

    def united(self, other: "TaskInput") -> "TaskInput":
        if other.outputs == self.outputs:
            return self
        return replace(self, outputs=tuple(dict.fromkeys(self.outputs + other.outputs)))


@dataclass
class Task:
    step: Step
    partition: str
    fingerprint: Fingerprint
    inputs: list[TaskInput] = field(default_factory=list)
    record: Record | None = None
    """The last good outputs, which may come from an earlier fingerprint."""
    state: State = State.CURRENT
    reason: str = ""
    """Why it is not current."""
    causes: list[str] = field(default_factory=list)
    """The changes to files, settings or code behind that."""
    failure: Failure | None = None
    damage: Path | None = None
    is_unread: bool = False
    """It is, or is made from, a partition of a source that has never been read."""
    is_copying: bool = False
    """It watches a file that is being written, which nothing may read meanwhile."""
    is_optional: bool = False
    is_left_out: bool = False
    """The update that planned it was not asked to compute it."""
    was_computed: bool = False

    @property
    def name(self) -> str:
        return f"{self.step.name} [{self.partition}]" if self.partition else self.step.name

    @property
    def is_due(self) -> bool:
        """Whether it is stale, or may turn out to be."""
        return self.state in (State.STALE, State.WAITING)

    @property
    def is_usable(self) -> bool:
        """Whether other steps may build on its record. A failed source's last good data serves."""
        is_held = self.state is State.FAILED and (self.step.is_source or self.step.is_watcher)
        return self.record is not None and (self.state is State.CURRENT or is_held)

    def mark(self, state: State, reason: str = "") -> None:
        self.state, self.reason = state, reason

    def fail(self, failure: Failure) -> None:
        self.failure = failure
        self.is_unread = self.step.is_source and self.record is None and self.damage is None
        self.mark(State.FAILED, failure.message)
