"""Dagster's names for a project's steps, groups, partitions and checks."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

import dagster as dg

from biobank_assets.engine import Project, Step, table_step
from biobank_assets.engine.fingerprints import digest
from biobank_assets.engine.graph import Graph
from biobank_assets.engine.store.records import Fingerprint
from biobank_assets.tables import Table

PUBLISHED = WAREHOUSE, REPORT = "warehouse", "report"
"""The two assets that are not steps."""

PROJECT_VARIABLE = "BIOBANK_PROJECT"
CAUSE_TAG, BACKFILL_TAG = "biobank/cause", "dagster/backfill"


@dataclass(frozen=True)
class Names:
    """A prefix keeps a project apart from others in the same deployment."""

    prefix: str = ""

    def key(self, step: str) -> dg.AssetKey:
        return dg.AssetKey(self.path(step).split("/"))

    def step(self, key: dg.AssetKey) -> str:
        return "/".join(key.path[bool(self.prefix) :])

    def path(self, name: str) -> str:
        return f"{self.prefix}/{name}" if self.prefix else name

    def of(self, name: str) -> str:
        """For a job, sensor, resource or the like."""
        return identifier(self.path(name))

    def partitions(self, step: Step, graph: Graph) -> dg.DynamicPartitionsDefinition | None:
        """Steps share a definition if they have the very same releases or diseases."""
        if step.over is None:
            return None
        if next(need for need in step.needs if need.step == step.over).partitions is not None:
            return dg.DynamicPartitionsDefinition(name=self.of(step.name))
        inherited = self.partitions(graph[step.over], graph)
        return inherited or dg.DynamicPartitionsDefinition(name=self.of(step.over))


def project_id(project: Project) -> str:
    """Tells projects apart in an instance that they share."""
    return digest(str(project.data.resolve()))[:16]


def identifier(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", name.replace("/", "__").replace("-", "_h_"))


def place(step: Step, graph: Graph) -> tuple[str, str]:
    """The layer of a step, and its source, cohort, study or schema in that layer."""
    first, second, *_ = step.name.split("/")
    if step.is_shared:
        return WAREHOUSE, first
    owner = graph.owner(step)
    if step.is_watcher or owner is None:
        return "sources", owner or second
    return "studies" if step.study else "cohorts", owner


def parents(step: Step) -> list[str]:
    """The steps whose data it reads. Those that it only waits for would clutter the lineage."""
    reads = (need for need in step.needs if need.outputs != () or need.step == step.over)
    return list(dict.fromkeys(need.step for need in reads))


def published_steps(graph: Graph) -> list[str]:
    """The parents of the warehouse."""
    return [step.name for step in graph if step.name in map(table_step, step.tables)]


def code_version(fingerprint: Fingerprint) -> str:
    """To Dagster, a step's settings are part of its code."""
    return digest([fingerprint.code, fingerprint.settings])[:16]


def schema_check(table: Table | str) -> str:
    return identifier(table.name if isinstance(table, Table) else table) + "_schema"


def partition_key(partition: str) -> str:
    """Any text, less the characters that Dagster gives a meaning to."""
    escaped = re.sub(r"[%|,\[\]\x00-\x1f]", lambda match: quote(match[0]), partition)
    return escaped.replace("..", ".%2E")


def partition_name(key: str) -> str:
    return unquote(key)
