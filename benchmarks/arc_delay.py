"""The time from an arc's samples to its alert, in continuous capture, through the whole stack.

    python -m benchmarks.arc_delay [--trials 20]

Each trial is a new simulated asset that streams to the gateway in real time, in blocks of 0.1 s.
It is healthy at first, and then arcs. A plain consumer of the alerts topic stops the clock.
"""

import statistics
import time
from contextlib import closing
from dataclasses import replace
from threading import Thread

import click
import numpy as np
from kafka import KafkaConsumer

from benchmarks.speed.deployment import deployed, running_kafka
from coilwatch.schema import topics
from coilwatch.schema.alarms import Alert
from coilwatch.schema.conditions import ARC
from coilwatch.serving.address import Address
from coilwatch.signals.recording import Recording, Track
from coilwatch_cli.bench.timed_fleet import StoredState
from coilwatch_gateway.replay import paced_blocks, send_to_gateway
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit

_SECONDS = 4.0
_BLOCK_S = 0.1
_UNSEEN_UNITS = 4_000_000


def _arcing_from(onset_s: float, trial: int) -> Recording:
    """The same seed gives both recordings the same hum and noise, so they join with no step."""
    unit = make_unit(_UNSEEN_UNITS + trial)
    healthy, arcing = (record(unit, State(label), _SECONDS, trial) for label in ("normal", ARC))
    tracks = {}
    for kind, track in healthy.tracks.items():
        onset = round(onset_s * track.source.rate_hz)
        parts = track.read(0, onset), arcing.tracks[kind].read(onset, track.length)
        tracks[kind] = Track.of(track.source, np.hstack(parts))
    return replace(healthy, tracks=tracks)


def _trial(number: int, gateway: Address, alerts: KafkaConsumer) -> tuple[float, float]:
    """Return the delays from the deciding window's last sample, and from the arc's first."""
    onset_s = 1 + np.random.default_rng(number).random()
    recording = _arcing_from(onset_s, number)
    capture = recording.capture(f"T{number}", time.time_ns())
    blocks = paced_blocks([(recording, capture)], _BLOCK_S)
    sender = Thread(target=send_to_gateway, args=(blocks, gateway))
    sender.start()
    for message in alerts:
        alert, now = Alert.from_bytes(message.value), time.time()
        if (alert.asset, alert.condition) == (capture.asset, ARC):
            sender.join()
            return now - alert.time.timestamp(), now - capture.origin_ns / 1e9 - onset_s
    raise click.ClickException(f"the arc of trial {number} raised no alarm")


@click.command()
@click.option("--trials", default=20)
def main(trials: int) -> None:
    with (
        running_kafka() as kafka,
        deployed(kafka, StoredState(time.time_ns()), topics.DEFAULT_PARTITIONS) as deployment,
        closing(deployment.alerts()) as alerts,
    ):
        gateway = Address.parse(deployment.services["gateway"].address)
        delays = [_trial(number, gateway, alerts) for number in range(trials)]
    starts = "the deciding window's last sample", "the arc's first sample"
    for start, seconds in zip(starts, zip(*delays, strict=True), strict=True):
        click.echo(
            f"From {start}: median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s"
        )


if __name__ == "__main__":
    main()
