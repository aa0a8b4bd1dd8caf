"""Writes the chart's dashboards."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from tools.dashboards import fleet, pipeline

FOLDER = Path(__file__).resolve().parents[2] / "deploy/helm/coilwatch/files/dashboards"


def dashboards() -> dict[str, str]:
    """Return each file's name and text."""
    built = {"pipeline.json": pipeline.build(), "fleet.json": fleet.build()}
    return {name: json.dumps(d, cls=JSONEncoder, indent=2) + "\n" for name, d in built.items()}


if __name__ == "__main__":
    for name, text in dashboards().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
