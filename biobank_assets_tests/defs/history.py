"""Reads what a project has left in a Dagster instance."""

import dagster as dg
from typer.testing import CliRunner

from biobank_assets.cli import app
from biobank_assets.defs.definitions import project_definitions
from biobank_assets.defs.naming import Names, partition_name

asset_key = Names().key


def biobank(project, *arguments):
    return CliRunner().invoke(app, [*arguments, "-p", str(project)], catch_exceptions=False)


def latest_metadata(instance, step):
    event = instance.get_latest_materialization_event(asset_key(step))
    return {name: entry.value for name, entry in event.asset_materialization.metadata.items()}


def partitions_of(project, step):
    specs = project_definitions(project).resolve_all_asset_specs()
    return next(spec.partitions_def for spec in specs if spec.key == asset_key(step))


def statuses(project, instance, step):
    partitions = partitions_of(project, step)
    keys = instance.get_dynamic_partitions(partitions.name)
    found = instance.get_status_by_partition(asset_key(step), keys, partitions)
    return {partition_name(key): status and status.value for key, status in found.items()}


def check_passed(instance, step, name):
    key = dg.AssetCheckKey(asset_key(step), name)
    return instance.get_latest_asset_check_evaluation_record(key).evaluation.passed
