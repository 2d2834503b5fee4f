"""Where a study's model is: the latest in the store, and the one that is pinned for serving."""

import shutil
from pathlib import Path
from typing import NamedTuple

from pydantic import ConfigDict

from biobank_assets.engine.store.atomic import replacing
from biobank_assets.engine.store.npz import model_digest, read_record
from biobank_assets.engine.store.partitions import Store
from biobank_assets.errors import BiobankError
from biobank_assets.storable import Storable

MODEL, MANIFEST = "model", "manifest"


class ModelFiles(NamedTuple):
    model: Path
    manifest: Path


class _AnyManifest(Storable):
    """A manifest as it was stored, by whichever version."""

    model_config = ConfigDict(extra="allow")


def model_step(study: str) -> str:
    return f"studies/{study}/model"


def manifest_step(study: str) -> str:
    return f"studies/{study}/card"


def latest(store: Store, study: str) -> ModelFiles:
    paths, digests = [], []
    for step, output in (model_step(study), MODEL), (manifest_step(study), MANIFEST):
        record = store.records(step).get("")
        if record is None or store.damage(step, "", record):
            raise BiobankError(f"{study!r} has no stored model. `biobank run {study}` builds it.")
        paths.append(store.path(step, record, output))
        digests.append(record.outputs[output].digest)
    if _model_of(paths[1]) != digests[0]:
        raise BiobankError(f"The last run of {study!r} did not finish. Run `biobank run {study}`.")
    return ModelFiles(*paths)


class Pins:
    """Copies of promoted models, in `data/promoted/`. Later runs leave them as they are.

    A study's `.manifest` file is replaced last, and names its model's file by their common digest.
    """

    def __init__(self, data: Path) -> None:
        self._folder = data / "promoted"

    def studies(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.manifest"))

    def manifest(self, study: str) -> Path:
        return self._folder / f"{study}.manifest"

    def model(self, study: str, digest: str) -> Path:
        return self._folder / f"{study}.{digest[:16]}.model"

    def files(self, study: str) -> ModelFiles:
        digest = _model_of(self.manifest(study))
        return ModelFiles(self.model(study, digest), self.manifest(study))

    def pin(self, study: str, files: ModelFiles, digest: str) -> None:
        for source, target in zip(
            files, (self.model(study, digest), self.manifest(study)), strict=True
        ):
            with replacing(target) as temporary:
                shutil.copyfile(source, temporary)
        for earlier in set(self._folder.glob(f"{study}.*.model")) - {self.model(study, digest)}:
            earlier.unlink()

    def unpin(self, study: str) -> None:
        self.manifest(study).unlink()
        for model in self._folder.glob(f"{study}.*.model"):
            model.unlink()

    def holds(self, study: str, digest: str) -> bool:
        """Whether the pinned model is the one with this digest."""
        return self.model(study, digest).exists()

    def holds_manifest(self, study: str, digest: str) -> bool:
        return model_digest(read_record(self.manifest(study), _AnyManifest)) == digest


def _model_of(manifest: Path) -> str:
    """The digest of the model that a manifest describes."""
    return read_record(manifest, _AnyManifest).model_dump()["model_digest"]
