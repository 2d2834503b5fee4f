"""Writes a model for use outside its project: whole, or as a table of linear weights."""

from collections.abc import Sequence
from pathlib import Path

from biobank_assets.engine.store.atomic import replacing
from biobank_assets.errors import BiobankError, some
from biobank_assets.spreadsheets import as_text_cells
from biobank_assets.studies.model_file import ModelFile

_OF_TABLES = ".tsv", ".xlsx", ".parquet", ".yaml", ".yml", ".duckdb", ""


def export_model(
    own: ModelFile, path: Path, outcomes: Sequence[str] = (), size: int | None = None
) -> list[str]:
    """Returns what the user should be told."""
    if path.suffix.lower() in _OF_TABLES:
        raise BiobankError(f"The name of {path} must end in .model, or in .csv for linear weights.")
    own = own.narrowed(outcomes, size) if outcomes or size else own
    file = own.exported()
    if path.suffix.lower() == ".csv":
        return _write_weights(file, path)
    file.write(path)
    before, after = own.manifest.card.metrics, file.manifest.card.metrics
    moved = [f"{k} {v:.3f} ({before[k]:.3f} here)" for k, v in after.items() if before != after]
    changed = f"The parts that keep training rows are left out. Held out: {'; '.join(moved)}."
    return [*[changed] * bool(moved), f"Wrote {path}, which holds no person's id or values."]


def _write_weights(file: ModelFile, path: Path) -> list[str]:
    weights, card = file.model.weights(), file.manifest.card
    if weights is None:
        raise BiobankError(
            f"The model of {file.manifest.study!r} is not linear, so it has no table of weights. "
            "Signatures, risk models and the method `ridge` have. Export it as a .model file."
        )
    with replacing(path) as temporary:
        as_text_cells(weights).write_csv(temporary)
    notes = ["Counts are per million of the model's taxa."] * bool(card.libraries)
    others = weights.filter(is_selected=False)["target"] if "is_selected" in weights else ()
    if len(others):
        notes.append(
            f"For {some(dict.fromkeys(others))} these are the weights of the model `cox` in "
            "survival.horizons. The selected model has trees too, and gives other risks."
        )
    return [*notes, f"Wrote {weights.height:,} weights to {path}."]
