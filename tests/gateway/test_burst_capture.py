import time
from dataclasses import replace
from math import ceil

from hypothesis import given
from hypothesis import strategies as st

from coilwatch.signals.windows import cut_windows
from coilwatch_gateway.burst_capture import thin
from coilwatch_gateway.intake import InputName, Intake
from coilwatch_gateway.validation import sample_record
from coilwatch_windowing.aligner import Aligner, BufferLimits
from tests.gateway.rig import SOURCES, assert_same_signals, blocks_of, hum


@given(
    line_hz=st.sampled_from([50.0, 60.0]),
    rate_hz=st.sampled_from([1_000.0, 3_333.3, 12_800.0, 44_100.0]),
    lead_ns=st.integers(0, 300_000_000),
    seconds=st.floats(0.4, 6),
    block_s=st.floats(0.03, 4),
    every_s=st.floats(1, 3),
)
def test_bursts_are_the_captures_own_windows(line_hz, rate_hz, lead_ns, seconds, block_s, every_s):
    sources = SOURCES[0], replace(SOURCES[1], rate_hz=rate_hz, lead_ns=lead_ns)
    recording = hum(seconds, sources=sources, line_hz=line_hz)
    blocks = blocks_of(recording, "T1", block_s)
    capture, aligner = blocks[0].capture, Aligner(BufferLimits())

    parts = [part for block in blocks for part in thin(block, every_s)]
    windows = list(cut_windows(d for n, part in enumerate(parts) for d in aligner.add(part, n, 0)))

    due = (ceil(turn * every_s * line_hz / 8 - 1e-6) for turn in range(10))
    expected = list(recording.windows(capture, [i for i in due if i < capture.windows]))
    assert_same_signals(windows, expected, 1e-2)
    for window, wanted in zip(windows, expected, strict=True):
        assert abs(window.start_ns - wanted.start_ns) <= 1
    assert (aligner.size_bytes, aligner.unused_blocks) == (0, 0)


def test_a_minute_thinned_to_every_5_s_keeps_12_bursts_and_nothing_else():
    blocks = blocks_of(hum(60, sources=SOURCES[1:]), "T1")

    parts = [part for block in blocks for part in thin(block, 5)]

    assert len({part.capture.key for part in parts}) == 12
    assert sum(part.samples.size for part in parts) == 12 * 2560


def test_a_senders_own_burst_passes_as_it_is():
    blocks = blocks_of(hum(0.3), "T1")

    admission = Intake(burst_every_s=60).admit(InputName.GRPC, blocks, time.time_ns())

    assert admission.records == [sample_record(block) for block in blocks]
