"""A project's steps, in an order in which each comes after all that it needs."""

from collections.abc import Collection, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from biobank_assets.engine.step import Step
from biobank_assets.errors import BiobankError


class Graph:
    def __init__(self, steps: Iterable[Step]) -> None:
        """Several studies may each list a step that they share."""
        self._steps: dict[str, Step] = {}
        for step in steps:
            if self._steps.setdefault(step.name, step) != step:
                raise BiobankError(f"Two assets would be named {step.name}. Rename one of them.")
        self.in_given_order = list(self._steps.values())
        sorter = TopologicalSorter({name: self._parents(name) for name in self._steps})
        try:
            sorter.prepare()
        except CycleError as error:
            circle = " -> ".join(error.args[1])
            raise BiobankError(f"These depend on each other in a circle: {circle}.") from error
        self.levels: list[list[Step]] = []
        """Groups of steps that need only the groups before them."""
        while ready := sorter.get_ready():
            self.levels.append([self._steps[name] for name in ready])
            sorter.done(*ready)

    def __getitem__(self, name: str) -> Step:
        return self._steps[name]

    def __contains__(self, name: str) -> bool:
        return name in self._steps

    def __iter__(self) -> Iterator[Step]:
        return (step for level in self.levels for step in level)

    def partition_root(self, step: Step) -> str | None:
        """The step whose slices are this one's partitions."""
        if step.over is None:
            return None
        return self.partition_root(self[step.over]) or step.over

    def owner(self, step: Step) -> str | None:
        """Its cohort or study. A step that is named for its table has that of its first need."""
        kind, name, *rest = step.name.split("/")
        if step.study or step.is_shared:
            return step.study
        if rest:
            return name if kind in ("cohorts", "studies") else None
        return self.owner(self[step.needs[0].step]) if step.needs else None

    def with_ancestors(self, names: Collection[str]) -> set[str]:
        found = set(names)
        for step in reversed(list(self)):
            if step.name in found:
                found.update(self._parents(step.name))
        return found

    def with_descendants(self, names: Collection[str]) -> set[str]:
        found = set(names)
        for step in self:
            if found.intersection(self._parents(step.name)):
                found.add(step.name)
        return found

    def _parents(self, name: str) -> list[str]:
        return [need.step for need in self._steps[name].needs]
