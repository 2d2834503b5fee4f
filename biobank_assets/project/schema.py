"""The JSON Schema of biobank.yaml, for editors. Running this module rewrites the shipped copy."""

import json
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from biobank_assets.project.project import Configuration

SCHEMA_FILE = Path(__file__).with_name("biobank.schema.json")


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: Any) -> dict[str, Any]:
        """A release or a value such as 2024 needs no quotes."""
        plain = super().str_schema(schema)
        return {"type": ["string", "number", "boolean"]} if plain == {"type": "string"} else plain


def schema_text() -> str:
    schema = Configuration.model_json_schema(schema_generator=_ForEditors)
    return json.dumps({"$schema": _ForEditors.schema_dialect, **schema}, indent=1) + "\n"


if __name__ == "__main__":
    SCHEMA_FILE.write_text(schema_text(), encoding="utf-8")
