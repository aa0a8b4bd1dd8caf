"""Writes the JSON Schemas in docs/schemas from the classes that the services use."""

import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from coilwatch.contract import Alert, Command, Condition, Heartbeat
from coilwatch.documents import Document

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "schemas"


def schemas() -> dict[str, str]:
    """Return each file's name and text."""
    files = {}
    forms: tuple[type[Document], ...] = (Alert, Condition, Command, Heartbeat)
    for form in forms:
        mode: JsonSchemaMode = "validation" if form is Command else "serialization"
        schema = {"$schema": GenerateJsonSchema.schema_dialect} | form.model_json_schema(mode=mode)
        version = form.model_fields["version"].default
        name = f"{form.__name__.lower()}.v{version}.json"
        files[name] = json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
    return files


if __name__ == "__main__":
    for name, text in schemas().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
