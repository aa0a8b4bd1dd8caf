"""A partition's assets: read from the state topic, and written back with all that they publish.

An asset has up to three kinds of key: its name for its state, and its name followed by a NUL,
`baseline` or `suspect`, a NUL and an id. A name is printable, so it never holds a NUL.
"""

from collections.abc import Callable, Iterator, Mapping

from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import AssetCondition
from coilwatch.schema.records import Output
from coilwatch.schema.topics import ALERTING_STATE
from coilwatch_alerting.rules.policy import Policy
from coilwatch_alerting.state import Asset, AssetState, PendingOutputs

_CONDITION_EVERY_NS = 10 * 10**9
"""For changes that carry no event, such as the time last heard."""


class Store:
    def __init__(self, state: Mapping[bytes, bytes], policy_of: Callable[[str], Policy]) -> None:
        self._policy_of = policy_of
        self.assets: dict[str, Asset] = {}
        self._told: dict[str, tuple[int, object]] = {}
        """By asset: when its condition was last published, and what the gist of it was."""
        self._untold: set[str] = set()
        for key, value in state.items():
            self._load(key, value)
        for asset in self.assets.values():
            # The fleet file may have changed since the condition was published.
            self._untold.add(asset.name)

    def asset(self, name: str) -> Asset:
        if name not in self.assets:
            self.assets[name] = Asset(name, self._policy_of(name))
        return self.assets[name]

    def outputs(self, asset: Asset, pending: PendingOutputs, now_ns: int) -> Iterator[Output]:
        key = asset.name.encode()
        for window, incident in pending.kept:
            yield Output(topics.EVIDENCE, key, protobuf.write_evidence_record(window, incident))
        yield from (Output(topics.ALERTS, key, alert.to_bytes()) for alert in pending.alerts)
        yield from (Output(topics.TRENDS, key, trend.to_bytes()) for trend in pending.trends)
        for layout, snapshot in pending.snapshots.items():
            yield Output(topics.SNAPSHOTS, _key(asset, layout), snapshot.to_bytes())
        if pending.changed:
            self._untold.add(asset.name)
            yield Output(ALERTING_STATE, key, asset.state.to_bytes())
            for part, value in asset.parts.take_changes():
                yield Output(ALERTING_STATE, _key(asset, *part), value)
        if condition := self._condition_if_due(asset, now_ns):
            yield Output(topics.CONDITION, key, condition.to_bytes())

    def _condition_if_due(self, asset: Asset, now_ns: int) -> AssetCondition | None:
        told_ns, told_gist = self._told.get(asset.name, (0, None))
        state = asset.state
        stale = [alarm.stale for alarm in state.incidents.alarms.values()]
        gist = state.incidents.sequence, asset.health(now_ns), stale, state.obeyed[-1:]
        is_due = asset.name in self._untold and now_ns - told_ns >= _CONDITION_EVERY_NS
        if gist == told_gist and not is_due:
            return None
        self._told[asset.name] = now_ns, gist
        self._untold.discard(asset.name)
        return asset.condition(now_ns)

    def _load(self, key: bytes, value: bytes) -> None:
        name, *part = key.decode().split("\0", 2)
        if part:
            self.asset(name).parts.load((part[0], part[1]), value)
        else:
            self.asset(name).state = AssetState.from_bytes(value)


def _key(asset: Asset, *part: str) -> bytes:
    return "\0".join([asset.name, *part]).encode()
