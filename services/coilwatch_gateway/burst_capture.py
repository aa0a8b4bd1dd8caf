"""Thins a long capture to one window every so many seconds.

Each kept window becomes a capture of its own, so windowing waits for nothing in between. What is
kept follows from a block's capture and indexes alone: every source, every gateway and every resend
keeps the same stretches.
"""

from dataclasses import replace
from functools import lru_cache
from math import ceil, floor

from coilwatch.signals.captures import Block, Capture, stable_id
from coilwatch.signals.recipe import CYCLES, needed_samples, sample_at, shortest_capture_s
from coilwatch.signals.sources import Source

_ROUNDING = 1e-6


def thin(block: Block, every_s: float) -> list[Block]:
    """Return the parts of a block that lie in a burst. A capture's first window always does."""
    capture, source = block.capture, block.source
    start_s, end_s = (
        sample / source.rate_hz - source.lead_ns / 1e9
        for sample in (block.first_sample, block.end_sample)
    )
    # A burst starts up to a window after its turn, and lasts a window and its guards.
    earliest = floor((start_s - 2 * shortest_capture_s(capture.line_hz)) / every_s)
    parts = []
    for turn in range(max(0, earliest), floor(end_s / every_s) + 2):
        index = ceil(turn * every_s * capture.line_hz / CYCLES - _ROUNDING)
        if index < capture.windows and (part := _part(block, index)):
            parts.append(part)
    return parts


def _part(block: Block, index: int) -> Block | None:
    burst = _burst(block.capture, index)
    zero, _ = _start(block.source, index * CYCLES / burst.line_hz)
    length = needed_samples(burst.source(block.kind), 0, burst.line_hz).stop
    start, end = max(zero, block.first_sample), min(zero + length, block.end_sample)
    if start >= end:
        return None
    samples = block.samples[:, start - block.first_sample : end - block.first_sample]
    return Block(burst, block.kind, start - zero, samples, block.scaling)


@lru_cache(maxsize=1024)
def _burst(capture: Capture, index: int) -> Capture:
    offset_s = index * CYCLES / capture.line_hz
    return replace(
        capture,
        id=stable_id(capture.id, index),
        origin_ns=capture.origin_ns + round(offset_s * 1e9),
        duration_ns=ceil(shortest_capture_s(capture.line_hz) * 1e9),
        sources=tuple(replace(s, lead_ns=_start(s, offset_s)[1]) for s in capture.sources),
    )


def _start(source: Source, offset_s: float) -> tuple[int, int]:
    """Return the last sample up to an instant, and its lead, which keeps the sources in phase."""
    exact = sample_at(source, offset_s)
    sample = floor(exact + _ROUNDING)
    return sample, max(0, floor((exact - sample) / source.rate_hz * 1e9))
