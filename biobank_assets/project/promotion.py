"""Pins a study's model for serving, and tells when a pinned one has gone stale."""

from biobank_assets.engine.planner import Planner
from biobank_assets.engine.store.npz import read_record
from biobank_assets.engine.store.pins import (
    MANIFEST,
    MODEL,
    Pins,
    latest,
    manifest_step,
    model_step,
)
from biobank_assets.engine.task import State
from biobank_assets.errors import BiobankError
from biobank_assets.studies.manifest import Manifest


def promote(planner: Planner, pins: Pins, study: str) -> Manifest:
    """The planner must have planned the whole graph."""
    if model_step(study) not in planner.graph:
        raise BiobankError(f"{study!r} has no model that could score new people.")
    files = latest(planner.store, study)
    for step in (model_step(study), manifest_step(study)):
        if (task := planner.tasks[step][""]).state is not State.CURRENT:
            raise BiobankError(
                f"The data or settings of {study!r} have changed since its model was trained "
                f"({task.reason}). Run `biobank run {study}`, then promote it."
            )
    manifest = read_record(files.manifest, Manifest)
    if manifest.card.is_smoke:
        raise BiobankError(
            f"The model of {study!r} comes from a smoke run, whose training was cut short. "
            "Remove `epochs` from the study, run it again, then promote it."
        )
    pins.pin(study, files, manifest.model_digest)
    return manifest


def why_stale(planner: Planner, pins: Pins | None, study: str) -> str | None:
    """Why the pinned model, or else the latest, is not what the project would train now."""
    if model_step(study) not in planner.graph:
        return "its study is no longer in the project"
    model, card = (planner.tasks[step][""] for step in (model_step(study), manifest_step(study)))
    if pins and not (model.record and pins.holds(study, model.record.outputs[MODEL].digest)):
        return "the study has been retrained since"
    is_current = model.state is card.state is State.CURRENT
    if pins and is_current and card.record:
        is_current = pins.holds_manifest(study, card.record.outputs[MANIFEST].digest)
    return None if is_current else "its data or settings have changed"
