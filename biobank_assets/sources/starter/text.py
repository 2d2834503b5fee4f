"""A drafted project as the text of biobank.yaml."""

import textwrap
from pathlib import Path
from typing import Any

import yaml

from biobank_assets.project.schema import SCHEMA_FILE
from biobank_assets.sources.starter.draft import Draft, draft_cohorts, draft_studies
from biobank_assets.sources.starter.survey import look_at

_HEAD = f"""\
# yaml-language-server: $schema={SCHEMA_FILE.name}
# Written by `biobank init` from the names and values in the files. Check each line, then
# `biobank run`. Paths start at this folder; "exports/{{release}}/nmr.csv" finds every release.
"""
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
# No table was found, so this is the built-in NHANES project. For a cohort of your own:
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
sources: {}
"""
_EXAMPLE_STUDIES = """\
  # Each kind of study, with your own names in place of these:
  # scan: {kind: survival, cohort: clinic, arms: {base: [clinical], full: [clinical, nmr]}}
  # carry: {kind: transfer, source: clinic, target: other, inputs: clinical, panel: nmr}
  # classes: {kind: classify, cohort: clinic, inputs: nmr, label: diagnosis}
  # unusual: {kind: profile, cohort: clinic, inputs: nmr}
  # future: {kind: risk, cohort: clinic, inputs: clinical, horizons: [1, 3, 5]}
"""


def starter_text(root: Path) -> tuple[str, list[str]]:
    """The file's text, and what its reader should check."""
    looks, unread = look_at(root)
    cohorts, unused = draft_cohorts(looks)
    asides = [
        *unread.values(),
        *(f"{path} shares no ids with a cohort, and is not used." for path in unused),
    ]
    lines = [_HEAD, *(_comment(aside, 0) for aside in asides)]
    if cohorts:
        lines += ["cohorts:", *(line for item in cohorts.items() for line in _cohort(*item))]
        studies = (f"  {name}: {_inline(study)}" for name, study in draft_studies(cohorts).items())
        lines += ["", "studies:", *studies, _EXAMPLE_STUDIES]
    else:
        lines.append(_EXAMPLE_COHORT)
    return "\n".join(lines), [*asides, *(check for d in cohorts.values() for check in d.checks)]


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
