"""Train on some groups of a real set, and replay a group left out through every service."""

import csv
from collections import defaultdict

import pytest

from coilwatch.files import read_manifest
from tests.deployment import eventually

ULTRASOUND = ["--signal", "ultrasound", "--line-hz", "60"]
CURRENTS = ["--signal", "flux", "--rate", "1000", "--line-hz", "60"]


def train_without(group, manifest, flags, coilwatch, folder):
    """Return the models' folder, and the files left out by their labels."""
    entries, left_out = read_manifest(manifest), defaultdict(list)
    with (folder / "train.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "label", "group"])
        writer.writerows((e.path, e.label, e.group) for e in entries if e.group != group)
    for entry in entries:
        if entry.group == group:
            left_out[entry.label].append(entry.path)
    for arch in ("gaf", "convnext"):
        coilwatch(
            "train", folder / "train.csv", "--arch", arch, "--out", folder / "models" / arch, *flags
        )
    return folder / "models", left_out


@pytest.fixture
def replay(coilwatch):
    def run(deployment, asset, files, flags):
        gateway = deployment.services["gateway"].address
        coilwatch("replay", *files, "--asset", asset, "--gateway", gateway, "--fast", *flags)

    return run


def raised(deployment, windows):
    eventually(lambda: len(deployment.windows()) == windows)
    deployment.wait_until_judged({window.capture for window in deployment.windows()})
    return sorted((alert["asset"], alert["condition"]) for alert in deployment.alerts())


def test_each_discharge_raises_its_own_alarm_and_the_healthy_asset_none(
    recordings, coilwatch, deploy, replay, tmp_path
):
    manifest = recordings / "discharge-ultrasound" / "manifest.csv"
    models, left_out = train_without("block3", manifest, ULTRASOUND, coilwatch, tmp_path)

    with deploy(models).start("gaf", "convnext", "gateway", "windowing", "alerting") as deployment:
        for label, files in left_out.items():
            replay(deployment, f"bay-{label}", files, ULTRASOUND)

        alarms = raised(deployment, windows=sum(map(len, left_out.values())))
        assert alarms == [(f"bay-{label}", label) for label in ("corona", "floating", "surface")]
        assert deployment.conditions()["bay-normal"]["health"] == "normal"


def test_a_shorted_motor_raises_its_alarm_and_a_healthy_one_none(
    recordings, coilwatch, deploy, replay, tmp_path
):
    manifest = recordings / "interturn-current" / "manifest.csv"
    models, left_out = train_without("repeat3", manifest, CURRENTS, coilwatch, tmp_path)

    with deploy(models).start("gaf", "convnext", "gateway", "windowing", "alerting") as deployment:
        replay(deployment, "healthy", left_out["normal"] * 5, CURRENTS)
        replay(deployment, "shorted", left_out["short_b_30"] * 5, CURRENTS)

        assert raised(deployment, windows=2 * 5 * 7) == [("shorted", "short_b_30")]


def test_with_no_labels_the_baseline_and_the_models_find_where_a_real_discharge_begins(
    recordings, deploy, replay
):
    entries = read_manifest(recordings / "discharge-ultrasound" / "manifest.csv")
    healthy = [entry.path for entry in entries if entry.label == "normal"]
    discharge = [entry.path for entry in entries if entry.label == "corona"][:6]
    short = {"COILWATCH_COMMISSIONING_DAYS": "0", "COILWATCH_COMMISSIONING_VOTES": "20"}

    with deploy(**short).start("gaf", "convnext", "gateway", "windowing", "alerting") as deployment:
        replay(deployment, "bay", healthy + discharge, ULTRASOUND)

        found = raised(deployment, len(healthy + discharge))
        assert found == [("bay", "abnormal_change"), ("bay", "arc")]
        evidence = deployment.alerts(condition="abnormal_change")[0]["evidence"]
        assert evidence["windows"] == [w.id for w in deployment.windows()[len(healthy) :][:3]]
        assert evidence["indicators"][0]["indicator"].startswith("ultrasound/")
        assert "discharge survey" in evidence["confirm_with"]
