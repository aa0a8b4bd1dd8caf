"""Writes the topics' settings into the Helm chart, which declares them to Strimzi."""

import json
from pathlib import Path

from coilwatch.schema.topics import TOPICS

FILE = Path(__file__).resolve().parent.parent / "deploy/helm/coilwatch/files/topics.json"

if __name__ == "__main__":
    FILE.write_text(json.dumps({topic.name: topic.config for topic in TOPICS}, indent=2) + "\n")
