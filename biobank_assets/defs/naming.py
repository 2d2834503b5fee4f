"""Dagster's names for steps, partitions and checks."""

import re
from urllib.parse import quote, unquote

import dagster as dg

from biobank_assets.engine import Step
from biobank_assets.tables import Table

WAREHOUSE = "warehouse"


def asset_key(step: str) -> dg.AssetKey:
    return dg.AssetKey(step.split("/"))


def identifier(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", name.replace("/", "__").replace("-", "_h_"))


def group(step: Step) -> str:
    """A cohort or study, or else a schema of the warehouse."""
    first, second, *_ = step.name.split("/")
    is_owned = first in ("cohorts", "studies", "sources") and step.name.count("/") > 1
    return (second if is_owned else first).replace("-", "_")


def schema_check(table: Table | str) -> str:
    return identifier(table.name if isinstance(table, Table) else table) + "_schema"


def partition_key(partition: str) -> str:
    """Any text, less the characters that Dagster gives a meaning to."""
    escaped = re.sub(r"[%|,\[\]\x00-\x1f]", lambda match: quote(match[0]), partition)
    return escaped.replace("..", ".%2E")


def partition_name(key: str) -> str:
    return unquote(key)
