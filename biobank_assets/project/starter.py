"""A drafted project as the text of biobank.yaml."""

import textwrap
from pathlib import Path
from typing import Any

import yaml

from biobank_assets.cohort import Cohort
from biobank_assets.errors import BiobankError
from biobank_assets.project.schema import SCHEMA_FILE
from biobank_assets.sources.files.cohort import read_release
from biobank_assets.sources.files.draft import Draft, unique_name
from biobank_assets.sources.files.drafting.previews import Preview, preview_folder
from biobank_assets.sources.files.settings import FilesCohort
from biobank_assets.sources.kind import SOURCES
from biobank_assets.studies.kind import STUDIES

_HEAD = f"""\
# yaml-language-server: $schema={SCHEMA_FILE}
# Written by `biobank init` from the names and values in the files. Check each line, then
# `biobank run`. Paths start at this folder; "exports/{{release}}/nmr.csv" finds every release.
"""
_FEWEST_IN_CLASS = 20
_TRIED_BYTES = 200_000_000
_ABOUT = {
    "id": "The column that names a sample. Files are joined on it.",
    "person": "The column that groups a person's samples. Splits go by person.",
    "visit": "The column that puts a person's samples in order.",
    "modalities": "Sets of measurements. Add `values: counts` for taxa, and `rename` and `convert` "
    "to match another cohort's names and units.",
    "outcomes": "What happened later. These columns are never inputs.",
    "labels": "Classes to tell apart.",
    "participants": "The tables with a row for each participant.",
}
_EXAMPLE_COHORT = """\
# No table of samples was found. Describe your cohort in place of `cohorts: {}`, like this:
# cohorts:
#   clinic:
#     id: sample_id
#     modalities:
#       clinical: {path: visits.csv, columns: [age, sex, bmi]}
#       metabolome: {path: metabolites.xlsx}
#     outcomes:
#       death: {path: visits.csv, time: followup, event: died, unit: days}
#     labels:
#       diagnosis: {path: visits.csv, column: group}
cohorts: {}
studies: {}
"""


def starter_text(root: Path) -> tuple[str, list[str]]:
    """The file's text, and what its reader should check."""
    previews, unread = preview_folder(root)
    cohorts, unused = _cohorts(previews)
    for draft in cohorts.values():
        _try_reading(draft, root)
    asides = [
        *unread.values(),
        *(f"{preview.path} is not used: it {preview.reason}." for preview in unused),
    ]
    lines = [_HEAD, *(_comment(aside, 0) for aside in asides)]
    if cohorts:
        lines += ["cohorts:", *(line for item in cohorts.items() for line in _cohort(*item))]
        studies = (f"  {name}: {_inline(study)}" for name, study in _studies(cohorts).items())
        lines += ["", "studies:", *studies, *_examples()]
    else:
        lines.append(_EXAMPLE_COHORT)
        asides.append(f"No table of samples was found in {root}, so the project has no cohort yet.")
    return "\n".join(lines), [*asides, *(check for d in cohorts.values() for check in d.checks)]


def _cohorts(previews: list[Preview]) -> tuple[dict[str, Draft], list[Preview]]:
    """The cohorts by name, and the files that fit none of them."""
    cohorts: dict[str, Draft] = {}
    for draft in filter(None, (kind.optional("draft", "draft") for kind in SOURCES)):
        previews = draft(previews, cohorts)
    return cohorts, previews


def _try_reading(draft: Draft, root: Path) -> None:
    """A question that the files leave open is put at the top of the cohort."""
    if "kind" in draft.settings:
        return
    settings = FilesCohort.model_validate(draft.settings)
    size = sum(
        (root / path).stat().st_size for path in {p for f in settings.files for p in f.paths}
    )
    try:
        if size < _TRIED_BYTES:
            draft.classes = _classes(read_release("cohort", settings, root).cohort)
    except BiobankError as error:
        draft.checks.insert(0, f"Decide this before running. {error}")


def _classes(cohort: Cohort) -> dict[str, dict[str, int]]:
    people = cohort.samples.select("person_id")
    counts = {}
    for label in cohort.label_names:
        pairs = people.with_columns(value=cohort.label(label).cast(str)).drop_nulls().unique()
        counts[label] = dict(pairs.group_by("value").len().sort("value").rows())
    return counts


def _suggested(kind: str, draft: Draft) -> dict[str, Any] | None:
    """A study of a label takes only its classes that are large enough, and needs two."""
    large = {
        label: [name for name, people in counts.items() if people >= _FEWEST_IN_CLASS]
        for label, counts in draft.classes.items()
    }
    labels = [n for n in draft.contents.get("labels", ()) if n not in large or len(large[n]) > 1]
    settings = STUDIES[kind].settings_class
    study = settings.suggested_for(draft.contents | {"labels": labels})
    label = (study or {}).get("label", "")
    if study and len(large.get(label, ())) < len(draft.classes.get(label, ())):
        study["classes"] = {name: name for name in large[label]}
    return study


def _studies(cohorts: dict[str, Draft]) -> dict[str, dict[str, Any]]:
    """For each cohort, a study of the first kind that suits it."""
    studies: dict[str, dict[str, Any]] = {}
    for name, draft in cohorts.items():
        for kind in STUDIES.names:
            if study := _suggested(kind, draft):
                studies[unique_name(kind, studies)] = {"kind": kind, "cohort": name, **study}
                break
    return studies


def _examples() -> list[str]:
    lines = (f"  # my_{k}: {{kind: {k}, {STUDIES[k].example}}}" for k in STUDIES.names)
    return ["  # Each kind of study, with your own names in place of these:", *lines, ""]


def _cohort(name: str, draft: Draft) -> list[str]:
    lines = [f"  {name}:", *(_comment(f"CHECK: {check}", 4) for check in draft.checks)]
    for setting, value in draft.settings.items():
        lines += [_comment(_ABOUT[setting], 4)] if setting in _ABOUT else []
        if isinstance(value, dict):
            lines += [
                f"    {setting}:",
                *(f"      {_inline({k: v})[1:-1]}" for k, v in value.items()),
            ]
        else:
            lines.append(f"    {_inline({setting: value})[1:-1]}")
    return lines


def _inline(value: Any) -> str:
    options: dict[str, Any] = {
        "default_flow_style": True,
        "sort_keys": False,
        "allow_unicode": True,
    }
    return yaml.safe_dump(value, width=10**9, **options).strip()


def _comment(text: str, indent: int) -> str:
    prefix = " " * indent + "# "
    return textwrap.fill(text, 100, initial_indent=prefix, subsequent_indent=prefix)
