"""The soak and the burst: memory under a steady load, and a backlog far beyond capacity."""

import re
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from math import ceil, inf
from pathlib import Path
from statistics import linear_regression, median

from scipy.signal import decimate

from benchmarks.resilience.site import Site
from benchmarks.resilience.story import FAULTS, LOAD, burst, recording
from coilwatch.schema import protobuf, topics
from coilwatch.schema.records import Output
from coilwatch.signals.readings import Reading
from coilwatch.signals.recipe import count_windows
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind
from tools.services import Service, metric

SOAK_ASSETS = 15
SOAK_EVERY_S = 5.0

_CYCLE = 60
_FAILING_ROUNDS = 6
_RECORDINGS = 24
_BURST_ASSETS = 100
_BURST_RECORD_S = 1.0
_WINDOWS_A_RECORD = count_windows(_BURST_RECORD_S, 50)
_UNCONFIRMED = 1024


@dataclass(frozen=True)
class Reservoir:
    """Of one service, in MB. The first third of a soak fills the bounded lists and caches."""

    settled: float
    """The median over the sixth that follows."""
    last: float
    """The median over the last sixth."""
    per_hour: float
    """The slope over the last two thirds."""


@dataclass(frozen=True)
class Soak:
    sent: int
    heard: int
    not_judged: int
    memory: dict[str, Reservoir]


@dataclass(frozen=True)
class Burst:
    gauged_per_s: float
    """The capacity, in windows, just before the burst."""
    offered_per_s: float
    drained_per_s: float
    drained_s: float
    sent: int
    heard: int
    not_judged: int
    spoilt: int
    """Sources left out of a window, and records set aside."""
    before_mb: dict[str, float]
    peak_mb: dict[str, float]


def soak(site: Site, seconds: float) -> Soak:
    """Each asset sends a reading and a burst every round. One in five keeps failing and mending."""
    sent, samples = Counter[str](), defaultdict[str, list[float]](list)
    started_s = time.monotonic()
    for turn in range(round(seconds / SOAK_EVERY_S) * SOAK_ASSETS):
        time.sleep(max(0.0, started_s + turn * SOAK_EVERY_S / SOAK_ASSETS - time.monotonic()))
        round_, number = divmod(turn, SOAK_ASSETS)
        unit, asset, now_ns = number % len(FAULTS), f"soak-{number}", time.time_ns()
        fails = number % 5 == 0 and round_ % _CYCLE >= _CYCLE - _FAILING_ROUNDS
        source = recording(unit, FAULTS[unit] if fails else "normal", 0.2, round_ % _RECORDINGS)
        site.sender.send(Reading(asset, now_ns, LOAD, 1.0, {"A": 80.0}))
        for cue in burst(source, asset, now_ns - 10**9):
            site.sender.send(cue.item)
            sent[asset] += cue.windows
        if number == 0:
            site.restart_the_dead()
            for name, service in site.services.items():
                samples[name].append(_memory_mb(service))
    heard, not_judged = _await_judged(site, sent)
    return Soak(sent.total(), heard, not_judged, {n: _trend(mb) for n, mb in samples.items()})


def overload(site: Site, gauging: int, seconds: float, times: float) -> Burst:
    """Find the capacity from a backlog of `gauging` windows, then offer `times` as much."""
    before_mb = {name: _memory_mb(service) for name, service in site.services.items()}
    peak_mb, spoilt_before = dict(before_mb), _spoilt(site)
    sent, records = Counter[str](), _light_records(time.time_ns() - 3600 * 10**9)

    def offer(windows: float, per_s: float) -> tuple[float, float, float]:
        """Return the rates at which they were sent and taken, and the time until the last was."""
        outputs = [next(records) for _ in range(ceil(windows / _WINDOWS_A_RECORD))]
        sent.update([output.key.decode() for output in outputs] * _WINDOWS_A_RECORD)
        count = len(outputs) * _WINDOWS_A_RECORD
        taken, left = _taken(site) + count, float(count)
        started_s = time.monotonic()
        _publish(site, outputs, per_s / _WINDOWS_A_RECORD)
        sent_s = time.monotonic() - started_s

        def has_advanced() -> bool:
            nonlocal left
            for name, service in site.services.items():
                peak_mb[name] = max(peak_mb[name], _memory_mb(service))
            earlier, left = left, taken - _taken(site)
            return left < earlier

        while left > 0:
            site.wait("the backlog to shrink", has_advanced)
            time.sleep(0.25 if left > 0 else 0)
        drained_s = time.monotonic() - started_s
        return count / sent_s, count / drained_s, drained_s

    offer(gauging / 10, inf)
    _, gauged_per_s, _ = offer(gauging, inf)
    rates = offer(times * gauged_per_s * seconds, times * gauged_per_s)
    heard, not_judged = _await_judged(site, sent)
    counts = sent.total(), heard, not_judged, _spoilt(site) - spoilt_before
    return Burst(gauged_per_s, *rates, *counts, before_mb, peak_mb)


def _light_records(start_ns: int) -> Iterator[Output]:
    """A second of vibration at 6.4 kHz each. With more, no sender here outruns the services."""
    sources = []
    for seed in range(_RECORDINGS):
        whole = recording(0, "normal", _BURST_RECORD_S, seed)
        track = whole.tracks[Kind.VIBRATION]
        slower = replace(track.source, rate_hz=track.source.rate_hz / 4)
        thinned = Track.of(slower, decimate(track.read(0, track.length), 4))
        sources.append(Recording("burst", whole.line_hz, {Kind.VIBRATION: thinned}))
    for round_ in range(10**9):
        for number in range(_BURST_ASSETS):
            asset, origin_ns = f"burst-{number}", start_ns + round_ * 10**9
            (cue,) = burst(sources[round_ % _RECORDINGS], asset, origin_ns, 2 * _BURST_RECORD_S)
            assert cue.windows == _WINDOWS_A_RECORD
            yield Output(topics.SAMPLES, asset.encode(), protobuf.write_sample_record(cue.item))


def _publish(site: Site, outputs: list[Output], per_s: float) -> None:
    """Go straight to Kafka, as many gateways would. One gateway would push back."""
    started_s, unconfirmed = time.monotonic(), deque[Future[None]]()
    for number, output in enumerate(outputs):
        if (early_s := started_s + number / per_s - time.monotonic()) > 0.01:
            time.sleep(early_s)
        unconfirmed.append(site.publisher.publish(output))
        if len(unconfirmed) > _UNCONFIRMED:
            unconfirmed.popleft().result()
    for confirmed in unconfirmed:
        confirmed.result()


def _taken(site: Site) -> float:
    return sum(metric(site.replicas("alerting"), "coilwatch_sample_to_decision_seconds_count"))


def _spoilt(site: Site) -> int:
    defects = metric(site.replicas("windowing"), "coilwatch_source_defects_total")
    return round(sum(defects + metric(site.services.values(), "coilwatch_dead_letters_total")))


def _await_judged(site: Site, sent: Counter[str]) -> tuple[int, int]:
    def heard() -> Counter[str]:
        return Counter({n: a.state.windows for n, a in site.assets().items() if n in sent})

    site.wait("every window to be judged", lambda: heard() >= sent)
    missed = (site.assets()[name].state.not_judged.values() for name in sent)
    return heard().total(), sum(map(sum, missed))


def _memory_mb(service: Service) -> float:
    """Leave out mapped files, which the kernel drops and reads again as it likes."""
    assert service.process
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return sum(map(int, re.findall(r"(?:RssAnon|VmSwap):\s+(\d+) kB", status))) * 1024 / 1e6


def _trend(samples_mb: list[float]) -> Reservoir:
    kept = samples_mb[len(samples_mb) // 3 :]
    quarter = max(1, len(kept) // 4)
    hours = [number * SOAK_EVERY_S / 3600 for number in range(len(kept))]
    slope = linear_regression(hours, kept).slope
    return Reservoir(median(kept[:quarter]), median(kept[-quarter:]), slope)
