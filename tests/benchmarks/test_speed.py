"""The speed benchmarks do the work that they claim to time. No test here asserts a speed."""

import asyncio
import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.speed.fleet import held_bytes
from coilwatch.errors import BadInputError
from coilwatch.features.gaf import angles, fields
from coilwatch.models.bundle import Input, find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.schema import topics
from coilwatch.signals.sources import Kind
from coilwatch_cli.bench.timed_fleet import TimedFleet, commissioned_state
from coilwatch_cli.bench.workload import Workload, check_fit
from coilwatch_lab import paper_reference

WITHOUT_TORCH = """
import sys
sys.modules.update(torch=None, sklearn=None, onnx=None)
from coilwatch_cli.main import main
main()
"""


@pytest.fixture(scope="module")
def workload():
    return Workload()


def test_bench_reports_every_stage_without_torch():
    command = [sys.executable, "-c", WITHOUT_TORCH, "bench", "--assets", "3", "--json"]

    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    stages = result["stages_ms"]
    assert list(stages) == ["gateway", "windowing", "gaf", "convnext", "alerting"]
    assert min(stages.values()) > 0
    assert result["cpu_ms_per_window"] == pytest.approx(sum(stages.values()), abs=0.01)
    assert (result["windows"], result["papers_cpu_ms_per_window"]) == (36, None)
    per_core = result["transformers_per_core"]["every_5_s"]
    assert per_core == pytest.approx(5000 / result["cpu_ms_per_window"], rel=0.02)


def test_every_timed_window_meets_both_models_and_a_commissioned_baseline(workload):
    classifiers = [Classifier(folder) for folder in find_bundles(None).values()]
    stored = asyncio.run(commissioned_state(workload, classifiers))
    fleet = TimedFleet(workload, classifiers, 9, stored.of_fleet(9), batch=4)
    assets = fleet.pipeline.alerting.processor.store.assets
    before = {name: asset.state.windows for name, asset in assets.items()}

    for _ in range(5):
        asyncio.run(fleet.play_round())

    assert fleet.records[topics.WINDOWS] == 45
    assert len(before) == 9
    for name, asset in assets.items():
        (status,) = asset.state.baselines.values()
        assert (asset.state.windows - before[name], asset.state.not_judged) == (5, {})
        assert (status.label, status.progress, len(status.sensors)) == ("normal", 1, 3)
        (layout,) = asset.state.layouts.values()
        assert [len(layout.opinions[model].votes) for model in ("gaf", "convnext")] == [5, 5]
        assert not any(
            capture.encode() in b"".join(stored.alerting.values())
            for capture in list(asset.state.next_index)[-5:]
        )


def test_a_model_that_would_skip_the_benchs_sensors_is_refused():
    manifest = SimpleNamespace(inputs={Kind.VIBRATION: Input(channels=3)})

    with pytest.raises(BadInputError, match="takes 3 channel"):
        check_fit([SimpleNamespace(name="gaf", manifest=manifest)])


def test_the_papers_pipeline_makes_the_same_windows_and_images(workload):
    burst = workload.bursts[0][0]
    ours = next(burst.windows()).signals

    for kind in (Kind.FLUX, Kind.VIBRATION):
        theirs = paper_reference.cut(burst.tracks[kind], burst.line_hz)
        assert np.std(theirs - ours[kind]) < 0.05 * ours[kind].std()
    short = np.concatenate(fields(angles(ours[Kind.VIBRATION], paper_reference.PIXELS)))
    np.testing.assert_allclose(paper_reference.images(ours[Kind.VIBRATION][0]), short, atol=1e-3)
    assert len(paper_reference.Papers().judge([burst, burst])) == 2


def test_held_memory_counts_the_data_behind_a_view_once():
    data = np.zeros(100_000, np.uint8)

    assert 100_000 < held_bytes({"one": data[:5], "other": [data[5:]]}) < 102_000
