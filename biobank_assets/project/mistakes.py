"""Pydantic's findings about biobank.yaml, in the words of the file."""

from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from biobank_assets.errors import did_you_mean
from biobank_assets.project.document import Place

_EXPECTED = {
    "dict_type": "settings such as {name: value}",
    "model_type": "settings such as {name: value}",
    "model_attributes_type": "settings such as {name: value}",
    "tuple_type": "a list such as [a, b]",
    "string_type": "a single name or text",
    "bool_parsing": "true or false",
    "date_from_datetime_parsing": "a date such as 2022-10-31",
}


def first_mistake(error: ValidationError, model: type[BaseModel]) -> tuple[Place, str]:
    """The mistake to report. A misspelt setting comes before the one that it leaves missing."""
    found = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
    return found["loc"], _describe(found, model)


def _describe(found: ErrorDetails, model: type[BaseModel]) -> str:
    place, given, context = found["loc"], found["input"], found.get("ctx", {})
    match found["type"]:
        case "extra_forbidden":
            known = [name for owner in _types_at(model, place[:-1]) for name in owner.model_fields]
            return f"there is no such setting here. {did_you_mean(str(place[-1]), known)}"
        case "missing" if isinstance(place[-1], str):
            return f"`{place[-1]}` is missing."
        case "literal_error":
            choices = context["expected"].replace("'", "").replace(" or ", ", ").split(", ")
            return f"{given!r} is not allowed. {did_you_mean(str(given), choices)}"
        case "string_pattern_mismatch" if place[-1] == "[key]":
            return "such a name has only letters, digits, _ and -, and starts with a letter."
        case "string_type" if isinstance(given, bool):
            return f'put "{str(given).lower()}" in quotes, as it is text here.'
        case "value_error":
            return f"{str(context['error']).rstrip('.')}.".replace("?.", "?")
    expected = _EXPECTED.get(found["type"])
    wanted = (
        f"expected {expected}" if expected else found["msg"].replace("Input should be", "expected")
    )
    return f"{wanted}, but found {'nothing' if given is None else repr(given)[:60]}."


def _types_at(model: type[BaseModel], place: Place) -> list[type[BaseModel]]:
    """The settings classes that a place may hold."""
    types: list[Any] = [model]
    for part in place:
        types = [t for owner in types for t in _alternatives(_inside(owner, part))] or types
    return [owner for owner in types if hasattr(owner, "model_fields")]


def _inside(owner: Any, part: str | int) -> Any:
    if hasattr(owner, "model_fields"):
        return owner.model_fields[part].annotation if part in owner.model_fields else NoneType
    arguments = get_args(owner)
    return arguments[-1 if get_origin(owner) is dict else 0] if arguments else NoneType


def _alternatives(annotation: Any) -> list[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _alternatives(arguments[0])
    if origin in (Union, UnionType):
        return [found for argument in arguments for found in _alternatives(argument)]
    return [] if annotation is NoneType else [annotation]
