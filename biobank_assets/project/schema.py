"""The JSON Schema of biobank.yaml, for editors. It has every kind that is installed."""

import json
from functools import reduce
from operator import or_
from typing import Annotated, Any

from pydantic import Field, create_model
from pydantic.json_schema import GenerateJsonSchema

from biobank_assets.kinds import Registry
from biobank_assets.settings.base import Identifier
from biobank_assets.settings.configuration import Configuration
from biobank_assets.sources.kind import SOURCES
from biobank_assets.studies.kind import STUDIES

SCHEMA_FILE = "biobank.schema.json"


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: Any) -> dict[str, Any]:
        """A release or a value such as 2024 needs no quotes."""
        plain = super().str_schema(schema)
        return {"type": ["string", "number", "boolean"]} if plain == {"type": "string"} else plain


def schema_text() -> str:
    sections: dict[str, Any] = {"cohorts": _any_of(SOURCES), "studies": _any_of(STUDIES)}
    model = create_model("Configuration", __base__=Configuration, **sections)
    schema = model.model_json_schema(schema_generator=_ForEditors)
    return json.dumps({"$schema": _ForEditors.schema_dialect, **schema}, indent=1) + "\n"


def _any_of(kinds: Registry[Any]) -> Any:
    union: Any = reduce(or_, (kind.settings_class for kind in kinds))
    return dict[Identifier, Annotated[union, Field(discriminator="kind")]], {}
