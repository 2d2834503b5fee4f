"""A model and its manifest as one file: arrays and JSON, so that reading it runs no code."""

import json
import re
from collections.abc import Sequence
from math import isclose
from pathlib import Path
from typing import Any, NamedTuple, Self

from biobank_assets.engine.store.atomic import replacing
from biobank_assets.engine.store.npz import model_digest, read_tree, write_record
from biobank_assets.errors import BiobankError
from biobank_assets.stats.aggregates import FEWEST
from biobank_assets.stats.preprocess import Feature
from biobank_assets.storable import Storable, parts_of
from biobank_assets.studies.card import StudyModel
from biobank_assets.studies.kind import STUDIES
from biobank_assets.studies.manifest import Manifest

FORMAT = 3
"""Rises whenever an earlier version could not read the file."""

_NOT_FOR_READING = {
    *("withdrawn", "reinstated", "where", "labels", "outcomes", "samples", "follow_up"),
    *("death_cause", "codes"),
}
_OF_LAYOUT = {"id", "matching", "values", "long", "vendor", "samples", "below_limit", "adjust_for"}


class _Contents(Storable):
    format: int = FORMAT
    manifest: Manifest
    model: StudyModel


class ModelFile(NamedTuple):
    manifest: Manifest
    model: StudyModel

    @classmethod
    def of(cls, manifest: Manifest, tree: dict[str, Any]) -> Self:
        """From the stored tree of a model of the manifest's kind."""
        if manifest.card.kind not in STUDIES.names:
            raise BiobankError(
                f"The model is of the kind {manifest.card.kind!r}. Install the package that has it."
            )
        kind = STUDIES[manifest.card.kind]
        return cls(manifest, kind.load(str(kind.model)).model_validate(tree))

    @classmethod
    def read(cls, path: Path) -> Self:
        """What `write` wrote, or a promoted model beside its manifest."""
        try:
            tree = read_tree(path)
            if "card" in tree:
                beside = path.with_name(f"{path.name.partition('.')[0]}.manifest")
                tree = {"format": FORMAT, "manifest": read_tree(beside), "model": tree}
            if tree["format"] > FORMAT:
                raise BiobankError(
                    f"{path} is from a newer version: its format is {tree['format']}, and this "
                    f"version reads up to {FORMAT}. Upgrade biobank-assets."
                )
            return cls.of(Manifest.model_validate(tree["manifest"]), tree["model"])
        except FileNotFoundError as error:
            raise BiobankError(f"There is no file {error.filename}.") from None
        except (BiobankError, PermissionError):
            raise
        except Exception as error:  # zip, zlib, NumPy, JSON and pydantic each have several
            raise BiobankError(
                f"{path} is damaged, or is not a model. `biobank export` writes one."
            ) from error

    def write(self, path: Path) -> None:
        with replacing(path) as temporary:
            contents = _Contents(manifest=self.manifest, model=self.model)
            write_record(contents, temporary, compress=True)

    def narrowed(self, outcomes: Sequence[str], size: int | None) -> "ModelFile":
        model = self.model.narrowed(outcomes, size)
        used = {item.name for item in model.card.inputs}
        top_codes = {name: code for name, code in self.manifest.top_codes.items() if name in used}
        changes = {"card": model.card, "top_codes": top_codes}
        return ModelFile(self.manifest.model_copy(update=changes), model)

    def exported(self) -> "ModelFile":
        """Without anyone's id or value, and without the names of the project's files."""
        manifest, model = self.manifest, self.model.exported(self.manifest.smallest_cell)
        is_same = model.card == self.model.card.shared(manifest.smallest_cell)
        if manifest.origin is None:
            raise BiobankError(
                f"The model of {manifest.study!r} was trained by an earlier version, which kept "
                f"some people's values in it. `biobank run {manifest.study}` trains it again."
            )
        if not manifest.card.inputs:
            raise BiobankError(f"There is nothing to export. {manifest.card.summary}")
        if manifest.card.is_smoke:
            raise BiobankError(
                f"The model of {manifest.study!r} comes from a smoke run, whose training was cut "
                "short. Remove `epochs` from the study, run it again, then export it."
            )
        changes = {
            "card": manifest.shared().card if is_same else model.card,
            "model_digest": model_digest(model),
            "cohorts": as_on_card(manifest).cohorts,
        }
        _refuse_rare_levels(model, manifest)
        return ModelFile(manifest.shared().model_copy(update=changes), model)


def names_a_file(name: str) -> bool:
    """A study's name has no dot or slash."""
    return re.search(r"[./\\]", name) is not None


def _refuse_rare_levels(model: StudyModel, manifest: Manifest) -> None:
    """No fit gives a weight to a level of under five samples, but a project may ask for more."""
    if manifest.smallest_cell <= FEWEST:
        return
    for feature in parts_of(model, Feature):
        is_indicator = feature.kind != "missing" and isclose(
            feature.sd**2, feature.mean * (1 - feature.mean)
        )
        samples = round(min(feature.mean, 1 - feature.mean) * model.card.training_rows)
        if is_indicator and samples < manifest.smallest_cell:
            raise BiobankError(
                f"The model has a weight for {feature.name!r}, which fewer than "
                f"{manifest.smallest_cell} people have or lack. Merge it with `recode`, or leave "
                "the input out, and run the study again."
            )


def as_on_card(manifest: Manifest) -> Manifest:
    """It reads people in the card's units and categories, and names no person or file."""
    asked = {item.name for item in manifest.asked}

    def cleaned(cohort: dict[str, Any]) -> str:
        kept = {key: _without_files(v) for key, v in cohort.items() if key not in _NOT_FOR_READING}
        if "modalities" in cohort:
            kept["modalities"] = {n: _layout(m, asked) for n, m in cohort["modalities"].items()}
        return json.dumps(kept)

    cohorts = tuple(cleaned(json.loads(cohort)) for cohort in manifest.cohorts)
    return manifest.model_copy(update={"cohorts": cohorts})


def _layout(modality: dict[str, Any], asked: set[str]) -> dict[str, Any]:
    """Where a modality's values are in a file, without what changes them."""
    kept = {key: value for key, value in modality.items() if key in _OF_LAYOUT} | {"path": "-"}
    same = asked - {*modality.get("convert", ()), *modality.get("recode", ())}
    kept["rename"] = {old: new for old, new in modality.get("rename", {}).items() if new in same}
    if modality.get("columns"):
        kept["columns"] = [column for column in modality["columns"] if column in asked]
    return kept


def _without_files(setting: Any) -> Any:
    if isinstance(setting, list):
        return list(map(_without_files, setting))
    is_file = isinstance(setting, dict) and "path" in setting
    return {"path": "-"} if is_file else setting
