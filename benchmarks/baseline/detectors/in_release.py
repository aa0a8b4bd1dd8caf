"""A script for the environment of version 0.1.0, whose modules have other names than ours."""

import logging
import pickle
import sys
from importlib import import_module
from typing import Any


def answer(line_hz: float, past: list[Any], cases: list[list[Any]]) -> list[list[list[float]]]:
    """Return each burst's score, by case: without readings, and then with them if there are any."""
    sources, recording, files, watch, indicators = (
        import_module(f"coilwatch.{name}")
        for name in (
            "sources",
            "recording",
            "baseline.recordings",
            "baseline.watch",
            "baseline.indicators",
        )
    )

    def rebuilt(tracks: dict[str, Any]) -> Any:
        built = {}
        for name, (rate_hz, channels, samples) in tracks.items():
            kind, listed = sources.Kind(name), tuple(sources.Channel(*c[:5]) for c in channels)
            built[kind] = recording.Track.of(sources.Source(kind, rate_hz, listed), samples)
        return recording.Recording("burst", line_hz, built)

    if past[0][1] is None:
        learnt = files.learn(rebuilt(tracks) for tracks, _ in past)
        return [[[files.compare(rebuilt(tracks), learnt).score] for ((tracks, _),) in cases]]

    measured = [
        [
            (indicators.measure(next(rebuilt(tracks).windows())), reading)
            for tracks, reading in bursts
        ]
        for bursts in (past, *cases)
    ]
    commissioning = watch.Commissioning(load_coverage=0)

    def scores(readings: bool) -> list[list[float]]:
        baseline = watch.Watch()

        def observe(values: Any, time_ns: int, *quantities: float) -> float:
            operating = watch.Operating(*quantities) if readings else watch.Operating()
            return float(baseline.observe(values, operating, time_ns, commissioning).score)

        return [[observe(values, *reading) for values, reading in part] for part in measured][1:]

    return [scores(False), scores(True)]


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        pickle.dump(answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()
