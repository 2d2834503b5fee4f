"""Reads what a run stored."""

from biobank_assets.engine.store.npz import read_record
from biobank_assets.engine.store.partitions import Store


def stored_model(built, study, kind):
    store, step = Store(built.run.project.data), f"studies/{study}/model"
    return read_record(store.path(step, store.records(step)[""], "model"), kind)
