"""Which sensors and layouts an asset has, and when each was heard.

Their number is limited. What does not fit is refused with an alarm, and nothing in use is evicted.
"""

from collections.abc import Mapping
from dataclasses import replace

from coilwatch.schema.alarms import place_of_probe
from coilwatch.schema.conditions import DATA_REFUSED
from coilwatch.signals.captures import Capture
from coilwatch.signals.readings import Reading
from coilwatch_alerting.handlers import monitoring
from coilwatch_alerting.rules.clocks import Timing
from coilwatch_alerting.rules.readings import probe_name
from coilwatch_alerting.rules.silence import LEAST_PATIENCE_NS, Cadence
from coilwatch_alerting.rules.voting import layout_of, sensor_name
from coilwatch_alerting.state import Asset, Layout, Sensor

MAX_LAYOUTS = 64
MAX_PROBES = 128
OTHER_PROBES = "others"
"""The place under which the hottest of the probes past the limit is still judged."""
_MAX_NAME_BYTES = 2**16
"""Of all its layouts' sensors together, so that the condition record keeps within its size."""


def admit_layout(asset: Asset, capture: Capture, arrived_ns: int) -> Layout | None:
    """Return the capture's layout, or None if it is new and there is no room for it."""
    id_, layouts = layout_of(capture), asset.state.layouts
    if (layout := layouts.get(id_)) is None:
        names = list(map(sensor_name, capture.sources))
        if not _has_room(asset, names):
            detail = (
                f"its captures have over {MAX_LAYOUTS} different sets of channels, or names that "
                "are too long. Keep each channel's name fixed; `relearn` frees the unused sets"
            )
            monitoring.report(asset, DATA_REFUSED, detail, arrived_ns)
            _drop_a_stray_layout(asset, arrived_ns)
            if not _has_room(asset, names):
                return None
        layout = layouts[id_] = Layout(names, "" if id_ in asset.baselines else capture.key)
    if layout.only_capture != capture.key:
        layout.only_capture = ""
    return layout


def admit_probes(asset: Asset, reading: Reading, arrived_ns: int) -> Reading:
    """Return the reading, with the probes for which there is no room merged into one."""
    known = asset.state.sensors
    if len(known) + len(reading.temperatures_c) <= MAX_PROBES:
        return reading
    room = MAX_PROBES - sum(1 for name in known if place_of_probe(name))
    new = [place for place in reading.temperatures_c if probe_name(place) not in known]
    if not (refused := new[max(room, 0) :]):
        return reading
    detail = f"it has over {MAX_PROBES} probes. Only the hottest of the others is judged"
    monitoring.report(asset, DATA_REFUSED, detail, arrived_ns)
    kept = {place: c for place, c in reading.temperatures_c.items() if place not in refused}
    believed = asset.state.readings.believed(reading, hot_c=0)
    if others := [believed[place] for place in refused if place in believed]:
        kept[OTHER_PROBES] = max(others)
    return replace(reading, temperatures_c=kept or {OTHER_PROBES: float("nan")})


def hear_layout(asset: Asset, layout: Layout, taken_ns: int, arrived_ns: int) -> Timing:
    layout.heard_ns = max(layout.heard_ns, arrived_ns)
    heard = [_hear(asset, name, arrived_ns) for name in layout.sensors]
    timing = layout.clock.check(taken_ns, arrived_ns, heard[0].cadence, asset.policy.cadence_s)
    for sensor in heard:
        sensor.taken_ns = max(sensor.taken_ns, min(taken_ns, arrived_ns))
    return timing


def hear_reading(asset: Asset, names: list[str], taken_ns: int, arrived_ns: int) -> Timing:
    stated_s, timing = asset.policy.cadence_s, Timing.OUT_OF_ORDER if names else Timing.NEWEST
    for name in names:
        sensor = _hear(asset, name, arrived_ns)
        if (own := sensor.clock.check(taken_ns, arrived_ns, sensor.cadence, stated_s)) > timing:
            timing = own
    return timing


def note_values(
    asset: Asset, values: Mapping[str, float | None], taken_ns: int, arrived_ns: int
) -> None:
    """Make a reading's values the latest, unless newer ones have come."""
    known, taken_ns = asset.state.sensors, min(taken_ns, arrived_ns)
    is_redated = asset.timing is Timing.WRONG
    for name, value in values.items():
        sensor = known[name]
        if taken_ns >= sensor.taken_ns or (sensor.is_redated and asset.timing is Timing.NEWEST):
            sensor.taken_ns, sensor.value, sensor.is_redated = taken_ns, value, is_redated


def is_overdue(asset: Asset, name: str, now_ns: int) -> bool:
    sensor = asset.state.sensors.get(name)
    return sensor is None or not asset.is_recent(sensor.cadence.heard_ns, [name], now_ns)


def retire(asset: Asset, name: str) -> None:
    """Stop waiting for a sensor. Its baselines are kept, in case it comes back."""
    state = asset.state
    state.sensors.pop(name, None)
    state.readings.forget(name)
    _forget_votes(asset, name)
    for id_ in [id_ for id_, layout in state.layouts.items() if name in layout.sensors]:
        drop_layout(asset, id_)


def drop_layout(asset: Asset, id_: str) -> None:
    del asset.state.layouts[id_]
    asset.state.baselines.pop(id_, None)
    if asset.snapshot_at_ns.pop(id_, None) or id_ in asset.baselines:
        asset.pending.snapshots[id_] = None
    _forget_votes(asset, id_)


def _hear(asset: Asset, name: str, arrived_ns: int) -> Sensor:
    if (sensor := asset.state.sensors.get(name)) is None:
        sensor = asset.state.sensors[name] = Sensor(Cadence(arrived_ns, arrived_ns))
    sensor.cadence.hear(arrived_ns)
    return sensor


def _has_room(asset: Asset, names: list[str]) -> bool:
    layouts = asset.state.layouts.values()
    every = [*names, *(name for layout in layouts for name in layout.sensors)]
    return len(layouts) < MAX_LAYOUTS and len("".join(every).encode()) <= _MAX_NAME_BYTES


def _drop_a_stray_layout(asset: Asset, now_ns: int) -> None:
    """A layout that had one capture and went quiet, as a counter in a name leaves behind."""
    state = asset.state
    in_alarm = {
        key.rpartition(" ")[2] for one in state.debouncer.detections.values() for key in one
    }
    strays = {
        id_: layout.heard_ns
        for id_, layout in state.layouts.items()
        if layout.only_capture
        and id_ not in in_alarm
        and now_ns - layout.heard_ns > LEAST_PATIENCE_NS
    }
    if strays:
        id_ = min(strays, key=lambda id_: strays[id_])
        names = state.layouts[id_].sensors
        drop_layout(asset, id_)
        asset.baselines.pop(id_, None)
        for name in set(names).difference(*(layout.sensors for layout in state.layouts.values())):
            retire(asset, name)


def _forget_votes(asset: Asset, subject: str) -> None:
    votes = asset.state.debouncer.votes
    for key in [key for key in votes if key.endswith(f" {subject}")]:
        del votes[key]
