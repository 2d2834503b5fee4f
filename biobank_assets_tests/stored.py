"""Reads what a run stored."""

from biobank_assets.engine.store.npz import read_record
from biobank_assets.engine.store.partitions import Store


def stored_model(built, study, kind):
    store, step = Store(built.run.project.data), f"studies/{study}/model"
    return read_record(store.path(step, store.records(step)[""], "model"), kind)


def size(*folders):
    """Bytes, as `du` counts them: a file with several names once."""
    files = [path.lstat() for folder in folders for path in folder.rglob("*") if not path.is_dir()]
    return sum({status.st_ino: status.st_size for status in files}.values())
