"""Writes the pages of the manual that come from declarations in the code. `make docs` runs it."""

import inspect
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic.json_schema import SkipJsonSchema

from biobank_assets.cli import app
from biobank_assets.cli.options import HERE
from biobank_assets.project.dictionary import all_tables
from biobank_assets.regression.settings import ExposureSettings
from biobank_assets.settings.configuration import Configuration
from biobank_assets.settings.file import File
from biobank_assets.settings.study import Study
from biobank_assets.sources.files import file_settings
from biobank_assets.sources.files.settings import UserCohort
from biobank_assets.sources.kind import SOURCES
from biobank_assets.sources.nhanes.estimate_settings import Estimates
from biobank_assets.sources.nhanes.settings import NhanesVariable
from biobank_assets.studies.kind import STUDIES
from biobank_assets.studies.transfer.explaining.settings import Explaining
from biobank_assets.survival.settings import RiskSetSettings, ScanSettings
from biobank_assets.tables.dictionary import data_dictionary

Model = type[BaseModel]

SETTINGS_INTRODUCTION = """\
# Settings

`make docs` writes these settings of `biobank.yaml` from the code. A setting that is a link
takes those of the section that it leads to. Paths start at the project folder. Where a list is
expected, one name will do. Text stays as typed, so `no` and `007` are not turned into anything
else. A file with neither `cohorts` nor `studies` adjusts the built-in project.
"""
COMMANDS_INTRODUCTION = """\
# Commands

Every command takes `-p DIR`, the project folder, which is the current one unless stated. A folder
without a `biobank.yaml` is the built-in NHANES project. `make docs` writes this page from the code.
"""

SECTIONS: dict[Model, str] = {
    Configuration: "The project",
    UserCohort: "Any cohort of your own",
    **{SOURCES[name].settings_class: f"Cohort: {name}" for name in sorted(SOURCES.names)},
    File: "Any file",
    file_settings.Modality: "A modality",
    file_settings.Label: "A label",
    file_settings.Timed: "A time",
    file_settings.Outcome: "An outcome",
    file_settings.CodeFile: "A file of codes",
    file_settings.Extract: "A column",
    NhanesVariable: "An NHANES variable",
    Estimates: "NHANES estimates",
    Study: "Any study",
    **{STUDIES[name].settings_class: f"Study: {name}" for name in sorted(STUDIES.names)},
    Explaining: "Explaining a transfer",
    ScanSettings: "Evaluation",
    RiskSetSettings: "Risk sets",
    ExposureSettings: "Exposures",
}
"""Any other group of settings is listed under the setting that takes it."""


def settings_page() -> str:
    return "\n".join([SETTINGS_INTRODUCTION, *map(_section, SECTIONS)])


def _section(model: Model) -> str:
    about = [_one_line(inspect.getdoc(model))]
    if bases := [f"[{SECTIONS[base]}]({_anchor(base)})" for base in _bases(model)]:
        about.append(f"It also takes: {', '.join(bases)}.")
    if issubclass(model, Study) and (rules := model.default_endpoints).model_fields_set:
        about.append(f"Default `endpoints`: `{_as_yaml(rules.model_dump(exclude_unset=True))}`.")
    return "\n".join([f"## {SECTIONS[model]}", "", " ".join(about), "", *_items(model), ""])


def _bases(model: Model) -> list[Model]:
    return [base for base in model.__mro__[1:] if base in SECTIONS]


def _items(model: Model, indent: str = "") -> Iterator[str]:
    inherited = {"kind", *(name for base in _bases(model) for name in base.model_fields)}
    for name, field in model.model_fields.items():
        if name in inherited or SkipJsonSchema in map(type, field.metadata):
            continue
        parts = list(_parts(field.annotation))
        groups = [part for part in parts if inspect.isclass(part) and issubclass(part, BaseModel)]
        inner = [group for group in dict.fromkeys(groups) if group not in SECTIONS]
        linked = [part for group in groups for part in group.__mro__ if part in SECTIONS]

        label = f"[`{name}`]({_anchor(linked[0])})" if linked else f"`{name}`"
        about = _one_line(field.description or next(map(inspect.getdoc, groups), None))
        meaning = " ".join(filter(None, [about, _choices(about, parts), _default(about, field)]))
        yield f"{indent}- {label}{' (required)' * field.is_required()}{meaning and f': {meaning}'}"
        for group in inner:
            yield from _items(group, indent + "  ")


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _choices(about: str, parts: list[Any]) -> str:
    """The words to choose from, unless the description has them all."""
    values = (value for part in parts if get_origin(part) is Literal for value in get_args(part))
    words = [f"`{value}`" for value in dict.fromkeys(values) if isinstance(value, str)]
    return "" if all(word in about for word in words) else f"Choices: {', '.join(words)}."


def _default(about: str, field: FieldInfo) -> str:
    is_evident = field.is_required() or isinstance(field.default, BaseModel | bool | None)
    if is_evident or field.default in ((), {}, "") or "Default" in about:
        return ""
    return f"Default: `{_as_yaml(field.default)}`."


def _as_yaml(value: Any) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False).strip()[1:-1]


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def _anchor(model: Model) -> str:
    return "#" + SECTIONS[model].lower().replace(":", "").replace(" ", "-")


def commands_page() -> str:
    return "\n".join([COMMANDS_INTRODUCTION, *_commands("biobank", typer.main.get_command(app))])


def _commands(name: str, command: Any) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, inner in command.commands.items():
            yield from _commands(f"{name} {word}", inner)
        return
    shown = [parameter for parameter in command.params if parameter.default != HERE]
    usage = [_spelling(p) for p in shown if p.required or p.param_type_name == "argument"]
    yield f"## `{' '.join([name, *usage])}`\n\n{_one_line(command.help)}\n"
    if shown:
        yield "".join(f"- `{_spelling(p)}`: {p.help or ''}{_preset(p)}\n" for p in shown)


def _spelling(parameter: Any) -> str:
    default = parameter.default
    choices = "|".join(type(default)) if isinstance(default, StrEnum) else None
    value = choices or parameter.metavar or parameter.name.upper() + "..." * (parameter.nargs < 0)
    if parameter.param_type_name == "argument":
        return value
    flag = min(parameter.opts, key=len)
    return flag if parameter.is_flag else f"{flag} {value}"


def _preset(parameter: Any) -> str:
    return f" Default: `{parameter.default}`." if parameter.default else ""


PAGES = {
    "settings.md": settings_page,
    "commands.md": commands_page,
    "tables.md": lambda: data_dictionary(all_tables()),
}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
