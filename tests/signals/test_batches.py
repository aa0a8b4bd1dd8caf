"""The quick forms give what the plain formulas give, whatever shares their batch."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import settings

from coilwatch.features import model_features
from coilwatch.features.condition_indicators import measure, measure_all
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.schema import protobuf
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Kind
from coilwatch.signals.windows import Due, cut_windows
from coilwatch_lab.simulator.layout import Layout
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit

SEEDED = settings(derandomize=True, deadline=None, max_examples=150)


@pytest.fixture(scope="module")
def fleet():
    """Two grids and three layouts, with a dead, a clipped and a broken sensor among them."""
    layouts = Layout(), Layout("triaxial", ultrasound=False), Layout("per_phase", flux=False)
    recordings = [
        record(make_unit(n, (50.0, 60.0)[n % 2], layouts[n // 2 % 3]), State(), 0.6, n)
        for n in range(12)
    ]
    for n, recording in enumerate(recordings[:6]):
        measured = {
            kind: replace(one, source=replace(one.source, rate_hz=one.source.rate_hz * 1.00001**n))
            for kind, one in recording.tracks.items()
        }
        recordings.append(replace(recording, tracks=measured))
    spoilers = (
        np.zeros_like,
        lambda x: x.clip(*np.quantile(x, [0.1, 0.9])),
        lambda x: np.where(np.arange(x.shape[1]) == 1000, np.nan, x),
    )
    for spoil in spoilers:
        track = recordings[0].tracks[Kind.VIBRATION]
        spoilt = {Kind.VIBRATION: Track.of(track.source, spoil(track.read(0, track.length)))}
        recordings.append(replace(recordings[0], tracks=recordings[0].tracks | spoilt))
    dues = [
        Due(recording.capture(), index, recording._read)
        for recording in recordings
        for index in range(recording.capture().windows)
    ]
    return [dues[n] for n in np.random.default_rng(0).permutation(len(dues))]


def test_windows_cut_together_equal_those_cut_alone(fleet):
    together = list(cut_windows(fleet))

    alone = [next(cut_windows([due])) for due in fleet]
    assert list(map(protobuf.write_window_record, together)) == list(
        map(protobuf.write_window_record, alone)
    )
    assert {d for window in together for d in window.defects.values()} == {"flat", "clipped", "gap"}


def test_indicators_measured_together_equal_those_measured_alone(fleet):
    windows = list(cut_windows(fleet))

    assert measure_all(windows) == list(map(measure, windows))


def test_part_of_a_block_that_was_read_is_written_as_that_part():
    recording = record(make_unit(0), State(), 0.2, 0)
    whole = next(b for _, b in recording.blocks(recording.capture()) if b.kind is Kind.FLUX)
    read = protobuf.read_block(protobuf.write_block(whole))

    for part in (read.samples, read.samples[:, 5:], read.samples[::-1], read.samples[:, ::-1]):
        again = protobuf.read_block(protobuf.write_block(replace(read, samples=part)))
        np.testing.assert_array_equal(again.samples, part)


def test_what_a_window_record_smuggles_is_not_passed_on_to_the_models():
    window = next(record(make_unit(0), State(), 0.2, 0).windows())
    padded, defective = (
        pb.WindowRecord.FromString(protobuf.write_window_record(window)) for _ in "ab"
    )
    unknown_field = b"\xfa\x01\x80\x80\x40" + bytes(2**20)
    padded.window.MergeFromString(unknown_field)
    defective.window.signals[0].defect, defective.window.signals[0].points = "gap", bytes(2**20)

    for swollen in (padded, defective):
        message = protobuf.write_window(protobuf.read_window_record(swollen.SerializeToString()))
        assert message.ByteSize() < 50_000 < 2**20 < swollen.ByteSize()


def test_a_lone_channels_share_of_the_vibration_holds_no_rounding_error():
    signals = np.random.default_rng(0).standard_normal((50, 1, 2048), np.float32)

    assert len(set(model_features.measure(Kind.VIBRATION, signals)[:, 1])) == 1
