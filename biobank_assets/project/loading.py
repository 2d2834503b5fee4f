"""Reads a project's biobank.yaml, or the built-in NHANES project where there is none."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from biobank_assets.engine import Project
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.kinds import Registry
from biobank_assets.project.document import Document, Place, read_document
from biobank_assets.project.mistakes import first_mistake
from biobank_assets.settings.base import Settings
from biobank_assets.settings.configuration import Configuration
from biobank_assets.settings.study import Spanned, Study
from biobank_assets.settings.terms import WeightedSum
from biobank_assets.sources.kind import SOURCES
from biobank_assets.studies.kind import STUDIES

FILE_NAME = "biobank.yaml"


def load_project(folder: Path) -> Project:
    """The project in a folder. Any mistake in its file is reported with its line."""
    if not folder.is_dir():
        raise BiobankError(f"There is no folder {folder}. `biobank init` starts a project.")
    path = folder / FILE_NAME
    if path.exists():
        document = read_document(str(path), path.read_bytes())
        return Project(folder.absolute(), configuration(document, folder))
    for other in folder.iterdir():
        if other.name.lower() in (FILE_NAME, "biobank.yml", f"{FILE_NAME}.txt"):
            raise BiobankError(f"{other} is not read. Name it {FILE_NAME}.")
    return Project(folder.absolute(), configuration(Document("built in", _built_in())))


def read_project(folder: Path, settings: bytes) -> Project:
    """The project that a folder would be, if this were its biobank.yaml. It reads no file."""
    document = read_document(str(folder / FILE_NAME), settings)
    return Project(folder.absolute(), configuration(document))


def _built_in() -> dict[str, Any]:
    path = Path(__file__).with_name("built_in.yaml")
    return read_document(path.name, path.read_bytes()).content


def configuration(document: Document, folder: Path | None = None) -> Configuration:
    """Only the kinds that the document names are imported. With a `folder`, the files of
    weights there are read into the settings."""
    content = document.content
    if not isinstance(content, dict):
        raise document.error((), "expected `cohorts:` and `studies:`. `biobank init` writes them.")
    content = {key: value for key, value in content.items() if value is not None}
    if not content.keys() & {"cohorts", "studies"}:
        content = _built_in() | content
    for section, kinds, default in ("cohorts", SOURCES, "files"), ("studies", STUDIES, None):
        if isinstance(content.get(section), dict):
            content[section] = {
                name: _of_kind(document, (section, name), given, kinds, default)
                for name, given in content[section].items()
            }
    config = _validated(document, (), Configuration, content)
    _check_names(document, config)
    studies = {name: _without_spans(document, config, name) for name in config.studies}
    if folder is not None:
        studies = {n: _with_weights(document, folder, n, study) for n, study in studies.items()}
    return config.model_copy(update={"studies": studies})


def _without_spans(document: Document, config: Configuration, name: str) -> Study:
    """The study, with each span of years replaced by its releases."""
    study, spanned = config.studies[name], {}
    for setting, (cohort, names) in study.named_releases.items():
        try:
            releases = [r for each in names for r in config.cohorts[cohort].releases_in(each)]
        except BiobankError as error:
            raise document.error(["studies", name, setting], str(error)) from None
        if tuple(releases) != names:
            spanned[setting] = Spanned(dict.fromkeys(releases))
    if spanned:
        given = {setting: getattr(study, setting) for setting in study.model_fields_set}
        _validated(document, ("studies", name), type(study), given | spanned)
    return study.model_copy(update=spanned)


def _with_weights(document: Document, folder: Path, name: str, study: Study) -> Study:
    """With the rows of the files that its `terms` name."""
    terms = dict(getattr(study, "terms", {}))
    for key, term in terms.items():
        if isinstance(term, WeightedSum):
            from biobank_assets.sources.files.score_weights import read_addends

            try:
                terms[key] = term.model_copy(update={"addends": read_addends(folder, term.weights)})
            except BiobankError as error:
                raise document.error(["studies", name, "terms", key], str(error)) from None
    return study.model_copy(update={"terms": terms}) if terms else study


def _of_kind(
    document: Document, place: Place, given: Any, kinds: Registry[Any], default: str | None
) -> Any:
    if not isinstance(given, dict):  # settings that are checked already, or a mistake
        return given
    if (kind := given.get("kind", default)) is None:
        raise document.error(place, f"`kind` is missing. {did_you_mean('', kinds.names)}")
    try:
        model = kinds[str(kind)].settings_class
    except BiobankError as error:
        raise document.error([*place, "kind"], str(error)) from None
    return _validated(document, place, model, {"kind": kind} | given)


def _validated(document: Document, place: Place, model: type[Settings], content: Any) -> Any:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        inside, problem = first_mistake(error, model)
        raise document.error([*place, *inside], problem) from None


def _check_names(document: Document, config: Configuration) -> None:
    _check_distinct(document, ["cohorts"], config.cohorts)
    _check_distinct(document, ["studies"], config.studies)
    for name, cohort in config.cohorts.items():
        _check_distinct(
            document, ["cohorts", name, "modalities"], getattr(cohort, "modalities", ())
        )
    for name, study in config.studies.items():
        for setting, cohort_name in zip(study.cohort_fields, study.cohort_names, strict=True):
            if cohort_name not in config.cohorts:
                advice = did_you_mean(cohort_name, config.cohorts)
                if cohort_name in _built_in()["cohorts"]:
                    advice = f"Add `{cohort_name}: {{kind: {cohort_name}}}` under `cohorts`."
                problem = f"there is no cohort {cohort_name!r}. {advice}"
                raise document.error(["studies", name, setting], problem)


def _check_distinct(document: Document, place: Place, names: Iterable[str]) -> None:
    """These names become tables and folders, in which letter case may not count."""
    seen: dict[str, str] = {}
    for name in names:
        if (first := seen.setdefault(name.casefold(), name)) != name:
            problem = f"this name differs from {first!r} only in letter case. Rename one of them."
            raise document.error([*place, name], problem)
