"""The serving install, outside the checkout and without the lab extra."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, folder, status=0):
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def built_wheel(folder):
    run(*UV, "build", "--python", sys.executable, "--out-dir", folder / "dist", ROOT, folder=folder)
    (wheel,) = (folder / "dist").glob("*.whl")
    return wheel


def git_url(_):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("origin", [built_wheel, git_url])
def test_the_demo_runs_with_no_torch(origin, tmp_path):
    python, command = tmp_path / "venv/bin/python", tmp_path / "venv/bin/coilwatch"
    run(*UV, "venv", "--python", sys.executable, "venv", folder=tmp_path)
    pins = ["--constraints", ROOT / "constraints.txt"]
    run(*UV, "pip", "install", "--python", python, *pins, origin(tmp_path), folder=tmp_path)
    run(python, "-c", "import torch", folder=tmp_path, status=1)

    demo = run(command, "demo", "--fast", "--json", folder=tmp_path)

    alerts = [json.loads(line) for line in demo.stdout.splitlines()]
    alerts = [alert for alert in alerts if alert["category"] == "transformer"]
    named = {(a["asset"], a["condition"]) for a in alerts if a["condition"] != "abnormal_change"}
    assert named == {("T3", "short_middle"), ("T4", "arc")}
    assert {alert["asset"] for alert in alerts} == {"T3", "T4"}
    assert "train" in run(command, "--help", folder=tmp_path).stdout
    few = "--units", 2, "--per-label", 1, "--labels", "normal,arc"
    run(command, "simulate", "--out", "corpus", *few, folder=tmp_path)
    train = "train", "corpus/manifest.csv", "--arch", "gaf", "--out", "model"
    refused = run(command, *train, folder=tmp_path, status=2)
    assert "[lab] extra" in refused.stderr
