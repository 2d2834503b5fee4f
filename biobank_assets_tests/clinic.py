"""A small simulated cohort, with a study of each kind."""

import numpy as np

from biobank_assets_tests.released.make import people

_OF_CLINIC = {"cohort": "clinic", "inputs": "panel"}
STUDIES = {
    "survival": {"cohort": "clinic", "arms": {"base": [], "full": ["panel"]}, "exposures": "crp"},
    "transfer": {"source": "clinic", "target": "clinic", "inputs": "clinical", "panel": "panel"}
    | {"explaining": {"genetics": False}},
    "classify": {"label": "group", "splits": 1, "comparators": [], **_OF_CLINIC},
    "profile": _OF_CLINIC,
    "risk": {"horizons": [5], **_OF_CLINIC},
}
STUDIES = {kind: {"kind": kind, **settings} for kind, settings in STUDIES.items()}


def clinic_people(count=420):
    return people(count, np.random.default_rng(1))


def clinic_settings(**source):
    """`source` is its `path`, or its `frame`."""
    return {
        "id": "id",
        "modalities": {
            "clinical": source | {"columns": ["age", "sex", "bmi", "crp"]},
            "panel": source | {"columns": ["a", "b", "c"]},
        },
        "labels": {"group": source | {"column": "group"}},
        "outcomes": {"death": source | {"time": "years", "event": "died", "unit": "years"}},
    }


def clinic_config(folder, studies):
    folder.mkdir(parents=True, exist_ok=True)
    clinic_people().write_csv(folder / "people.csv")
    return {"cohorts": {"clinic": clinic_settings(path="people.csv")}, "studies": studies}
