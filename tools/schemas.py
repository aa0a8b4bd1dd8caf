"""Writes the JSON Schemas in docs/schemas from the classes that the services use."""

import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from coilwatch.schema.alarms import Alert, AssetCondition, Command, Heartbeat
from coilwatch.schema.documents import Document

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "schemas"

_RECORDS: dict[str, type[Document]] = {
    "alert": Alert,
    "condition": AssetCondition,
    "command": Command,
    "heartbeat": Heartbeat,
}


def schemas() -> dict[str, str]:
    """Return each file's name and text."""
    files = {}
    for record, form in _RECORDS.items():
        mode: JsonSchemaMode = "validation" if form is Command else "serialization"
        schema = {"$schema": GenerateJsonSchema.schema_dialect} | form.model_json_schema(mode=mode)
        version = form.model_fields["version"].default
        name = f"{record}.v{version}.json"
        files[name] = json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
    return files


if __name__ == "__main__":
    for name, text in schemas().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
