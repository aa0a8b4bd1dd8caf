"""Gives each of the bench's assets names of its own, as a real fleet has."""

import re
from dataclasses import dataclass, replace

from coilwatch.features.catalogue import JOINER
from coilwatch.signals.captures import Capture
from coilwatch.signals.simulated import SIMULATED
from coilwatch.signals.sources import Channel
from coilwatch_alerting.rules.voting import layout_of
from coilwatch_cli.bench.timed_fleet import StoredState
from coilwatch_cli.bench.workload import UNITS, Workload, asset_name


@dataclass(frozen=True)
class OwnNames:
    sensors: bool = False
    channels: bool = False

    def of_capture(self, capture: Capture) -> Capture:
        def own(channel: Channel) -> Channel:
            sensor = channel.sensor.replace(SIMULATED, SIMULATED + capture.asset * self.sensors)
            return replace(
                channel, sensor=sensor, name=capture.asset * self.channels + channel.name
            )

        sources = (replace(one, channels=tuple(map(own, one.channels))) for one in capture.sources)
        return replace(capture, sources=tuple(sources))

    def of_state(self, stored: StoredState, work: Workload, assets: int) -> StoredState:
        captures = {asset_name(n): work.bursts[n % UNITS][0].capture() for n in range(assets)}
        state = {}
        for key, value in stored.alerting.items():
            asset = key.partition(b"\0")[0].decode()
            shared = replace(captures[asset], asset=asset)
            text = value.decode().replace(SIMULATED, SIMULATED + asset * self.sensors)
            if self.channels:
                names = "|".join(one.name for source in shared.sources for one in source.channels)
                text = re.sub(f'(/|{JOINER}|"name":")({names})(?=[/ "])', rf"\g<1>{asset}\2", text)
            layouts = layout_of(shared).encode(), layout_of(self.of_capture(shared)).encode()
            state[key.replace(*layouts)] = text.encode().replace(*layouts)
        return replace(stored, alerting=state)
