"""Warehouses of invented rows, made from the declarations, so that no study need be run."""

import itertools
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from biobank_assets.engine import Project
from biobank_assets.engine.gather import as_published
from biobank_assets.project.dictionary import declared_tables
from biobank_assets.project.document import Document
from biobank_assets.project.loading import configuration, load_project
from biobank_assets.studies.transfer.explaining import tables as explaining
from biobank_assets.tables import common, meta
from biobank_assets.warehouse import Warehouse
from biobank_assets.warehouse.marts import declaration
from biobank_assets.warehouse.publishing import Content, publish
from biobank_assets.warehouse.sql_files import built_in_folder, read_sql_files
from biobank_assets_tests.conftest import write_config

DECLARED = declared_tables()
CURVES = as_published(explaining.risk_curves("carry-over", (common.PARTICIPANT_ID,)))

MARKUP = '<img src=x onerror="document.title=1"></script><b>it\'s $study {{ 1 }}'
FORMULAS = ["=1+1", "{=1+1}", "<r>&</r>", "http://example.org"]
SECRET = "participant-90210"

_FILES = {"id": "id", "modalities": {"clinical": {"path": "clinical.csv"}}}
_OF_CLINIC = {"cohort": "clinic", "inputs": "clinical"}
CONFIG = {
    "cohorts": {
        "clinic": _FILES,
        "invented": _FILES | {"simulated": True},
        "nhanes": {"kind": "nhanes"},
    },
    "studies": {
        "carry-over": {
            "kind": "transfer",
            "source": "clinic",
            "target": "clinic",
            "inputs": "clinical",
            "panel": MARKUP,
        },
        "scan": {"kind": "survival", "cohort": "clinic", "exposures": "bmi"},
        "classes": {"kind": "classify", "cohort": "invented", "inputs": "clinical", "label": "ill"},
        "future": {"kind": "risk", **_OF_CLINIC},
        "usual": {"kind": "profile", **_OF_CLINIC},
        "external": {"kind": "validate", "cohort": "clinic", "model": "sent.model"},
    },
}
PROJECT = Project(Path(), configuration(Document("invented", CONFIG)))
_STUDY_OF = {"classify": "classes", "risk": "future", "profile": "usual", "validation": "external"}
_STUDY_OF |= {f"survival.{name}": "scan" for name in ("hazard_ratios", "baseline", "exclusions")}
_STUDY_OF |= {"survival.horizons": "future", "survival.signatures": "scan"}

_NAMES = [MARKUP, "plain"]
_WORDS = {
    "analyte": _NAMES,
    "class_name": _NAMES,
    "actual": _NAMES,
    "predicted": _NAMES,
    "input": _NAMES,
    "marker": _NAMES,
    "taxon": FORMULAS,
    "cohort": ["clinic"],
    "method": ["lightgbm"],
    "status": ["ok"],
    "state": ["current"],
    "sex": ["all"],
    "population": ["all"],
    "arm": ["inputs_imputed"],
    "baseline": ["inputs", "inputs_splines", "inputs_interactions", "inputs_shuffled"],
    "metric": ["c_index", "auroc", "detection_rate"],
    "split": ["validation", "mean"],
    "model": ["ensemble", "selected"],
    "representation": ["autoencoder", "inputs"],
    "detector": ["autoencoder"],
    "cycle": ["2015-2016", "2017-2018"],
    "kind": ["input", "outcome"],
    "value": ["event"],
    "evidence": ["catalog"],
    "disease_set": ["remaining"],
    "horizon_years": [5.0],
    "threshold": [0.1],
    "training_share": [0.5],
    "diseases": [20],
    "n": [500],
    "level_events": [20],
    "has_passed": [False],
    "participant_id": [f"{SECRET}-{n}" for n in range(60)],
    "sample_id": [SECRET],
}


def invent(table, **words):
    """A row for each combination of the key's words, with random numbers in the other columns."""
    random = np.random.default_rng(0)
    study = _STUDY_OF.get(table.name) or _STUDY_OF.get(table.name.split(".")[0], "carry-over")
    flags = {"is_stale": [False], "is_simulated": [study == "classes"]}
    words = _WORDS | flags | {"study": [study], "disease": _NAMES} | words

    def values(column):
        given = words.get(column.name, [])
        dtype = column.dtype or pl.String
        fitting = [v for v in given if isinstance(v, str) == (dtype == pl.String)]
        fitting = [v for v in fitting if not column.allowed or v in column.allowed]
        if dtype == pl.Float64:
            return fitting
        whole = 100 if column.counts_people and column.name not in table.key else 1
        texts = ["text"] if dtype == pl.List(pl.String) else []
        defaults = {pl.String: "text", pl.Boolean: True, pl.List: texts}
        default = defaults.get(dtype.base_type(), whole)
        return fitting or list(column.allowed) or [default]

    key = [c for c in table.columns if c.name in (table.key or ("disease", "participant_id"))]
    combinations = list(itertools.product(*(values(column) or [0.5] for column in key)))
    columns = dict(zip((c.name for c in key), zip(*combinations, strict=True), strict=True))
    for column in table.columns:
        low = 0.05 if column.name.endswith("low") else 0.9 if column.name.endswith("high") else 0.1
        numbers = low + (0.8 if low == 0.1 else 0.05) * random.random(len(combinations))
        columns.setdefault(column.name, values(column)[:1] * len(combinations) or numbers)
    return pl.DataFrame(columns).cast(table.empty().schema)[table.empty().columns]


def every_table(**words):
    """Rows for every table that has fixed columns, and for a study's risk curves."""
    left_out = (meta.TABLES.name, meta.CHANGES.name)
    frames = {name: invent(t, **words) for name, t in DECLARED.items() if name not in left_out}
    for name in ("survival.metrics", "survival.comparisons", "survival.associations"):
        scan = frames[name].with_columns(study=pl.lit("scan"), method=None)
        frames[name] = pl.concat([frames[name], scan], how="vertical_relaxed")
    signature = invent(DECLARED["survival.metrics"], study=["scan"], arm=["signature_1"], **words)
    frames["survival.metrics"] = pl.concat([frames["survival.metrics"], signature])
    for name in ("validation.metrics", "validation.subgroups"):
        frames[name] = invent(DECLARED[name], metric=["auroc", "r2"], target=_NAMES, **words)
    frames["meta.files"] = frames["meta.files"].with_columns(detail=pl.lit(SECRET))
    frames[CURVES.name] = invent(CURVES, **words).with_columns(risk_1y=0.01, risk_2y=0.03)
    return frames


def published(folder, frames, config=CONFIG):
    """The project, with these tables and the built-in marts that can be made from them."""
    declared, frames = DECLARED | {CURVES.name: CURVES}, dict(frames)
    frames.setdefault(meta.STATUS.name, meta.STATUS.empty())
    with duckdb.connect() as connection:

        def add(name):
            rows = frames[name]  # noqa: F841
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {name.split('.')[0]}")
            connection.execute(f"CREATE TABLE {name} AS FROM rows")

        for name in set(frames) - {CURVES.name}:
            add(name)
        for file in sorted(read_sql_files(built_in_folder()), key=lambda f: "marts." in f.text):
            declared[file.table] = declaration(
                file, [declared[n] for n in file.reads if n in frames]
            )
            if file.table not in frames and set(file.reads) <= set(frames):
                frames[file.table] = connection.sql(file.text).pl()
                add(file.table)

    def any_of(rows, flag):
        return flag in rows.columns and rows[flag].any()

    frames[meta.TABLES.name] = meta.TABLES.from_rows([{}])
    frames[meta.TABLES.name] = meta.TABLES.from_rows(
        {"name": name, "description": declared[name].description, "rows": rows.height}
        | {"is_person_level": declared[name].is_person_level}
        | {flag: any_of(rows, flag) for flag in ("is_simulated", "is_stale")}
        for name, rows in frames.items()
    )
    write_config(folder, config)
    contents = [Content(declared[n], "", "", rows.height, rows) for n, rows in frames.items()]
    publish(Warehouse(folder / "data"), contents, "", (), print)
    return load_project(folder)
