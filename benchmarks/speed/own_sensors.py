"""Gives each of the bench's assets sensors with names of their own, as a real fleet has."""

from dataclasses import replace

from coilwatch.signals.captures import Capture
from coilwatch.signals.simulated import SIMULATED
from coilwatch.signals.sources import Channel
from coilwatch_alerting.rules.voting import layout_of
from coilwatch_cli.bench.timed_fleet import StoredState
from coilwatch_cli.bench.workload import UNITS, Workload, asset_name


def with_own_sensors(capture: Capture) -> Capture:
    def own(channel: Channel) -> Channel:
        return replace(channel, sensor=channel.sensor.replace(SIMULATED, SIMULATED + capture.asset))

    sources = (replace(one, channels=tuple(map(own, one.channels))) for one in capture.sources)
    return replace(capture, sources=tuple(sources))


def stored_with_own_sensors(stored: StoredState, work: Workload, assets: int) -> StoredState:
    captures = {asset_name(n).encode(): work.bursts[n % UNITS][0].capture() for n in range(assets)}
    state, mark = {}, SIMULATED.encode()
    for key, value in stored.alerting.items():
        asset = key.partition(b"\0")[0]
        shared = replace(captures[asset], asset=asset.decode())
        layouts = layout_of(shared).encode(), layout_of(with_own_sensors(shared)).encode()
        state[key.replace(*layouts)] = value.replace(*layouts).replace(mark, mark + asset)
    return replace(stored, alerting=state)
