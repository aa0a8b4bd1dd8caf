"""Votes on the waveform sensors themselves: dead, clipped, fallen off, or never judged."""

from collections.abc import Mapping
from functools import partial

from coilwatch.features.catalogue import channel_names
from coilwatch.schema.alarms import Evidence
from coilwatch.schema.conditions import (
    NO_VERDICT,
    SENSOR_CLIPPED,
    SENSOR_DEAD,
    SENSOR_DETACHED,
)
from coilwatch.schema.verdicts import BAD_DATA, DE_ENERGISED, NORMAL, UNDECIDED, UNKNOWN
from coilwatch.signals.quality import Defect
from coilwatch.signals.sources import Source
from coilwatch.signals.windows import Window
from coilwatch_alerting.handlers import votes
from coilwatch_alerting.handlers.evidence import listed, summarise
from coilwatch_alerting.health import current_value, verdicts_on
from coilwatch_alerting.rules.readings import LOAD
from coilwatch_alerting.rules.voting import Vote, layout_of, sensor_name
from coilwatch_alerting.state import Asset

_LOADED_PU = 0.1
"""Well above a meter's offset: a unit that carries this much is energised."""
_SWITCHING_NS = 60 * 10**9
"""A meter averages, and its clock differs, so it may show load this long after switching off."""
_UNDECIDED_FOR_NS = 86_400 * 10**9


def defect_labels(window: Window) -> dict[str, str]:
    """By sensor, each of which is a voter."""
    return {
        sensor_name(source): _label(window.defects.get(source.kind))
        for source in window.capture.sources
    }


def vote_on_defects(
    asset: Asset, window: Window, decided: Mapping[str, str], time_ns: int, now_ns: int
) -> None:
    for source in window.capture.sources:
        name = sensor_name(source)
        if (label := decided.get(name)) and votes.matters(asset, label):
            vote = Vote(
                name, layout_of(window.capture), frozenset({name}), label, time_ns, window.id
            )
            explain = partial(_explain_defects, window, source, label)
            votes.cast(asset, vote, asset.policy.rule, now_ns, explain)


def vote_on_verdicts(asset: Asset, window: Window, time_ns: int, now_ns: int) -> None:
    """Report `de_energised`, `transient` or `unknown` when it lasts against the evidence."""
    id_ = layout_of(window.capture)
    layout, status = asset.state.layouts[id_], asset.state.baselines.get(id_)
    labels = {verdict.label for verdict in verdicts_on(asset, id_)}
    load_pu = current_value(asset, LOAD, now_ns)

    seems_off = DE_ENERGISED in labels and NORMAL not in labels
    layout.de_energised_since_ns = (layout.de_energised_since_ns or time_ns) if seems_off else 0
    hum = UNKNOWN if seems_off else NORMAL
    if seems_off and load_pu is not None and load_pu > _LOADED_PU:
        loaded_ns = asset.state.sensors[LOAD].taken_ns
        if loaded_ns - layout.de_energised_since_ns >= _SWITCHING_NS:
            hum = SENSOR_DETACHED
            _withdraw_de_energised(asset, id_)

    is_idle = seems_off or (load_pu is not None and load_pu <= _LOADED_PU)
    is_undecided = labels <= UNDECIDED and status is not None and status.progress >= 1
    since_ns = (layout.undecided_since_ns or time_ns) if is_undecided and not is_idle else 0
    layout.undecided_since_ns = since_ns
    verdict = UNKNOWN if is_undecided else NORMAL
    if since_ns and time_ns - since_ns >= _UNDECIDED_FOR_NS:
        verdict = NO_VERDICT

    if hum == verdict == NORMAL and asset.state.debouncer.is_idle:
        return
    sensors = valid_sensors(window)
    checks = [
        ("hum check", hum, f"at {load_pu or 0:.0%} load"),
        ("verdict check", verdict, f"has been only {' or '.join(sorted(labels))} for a day"),
    ]
    for voter, label, detail in checks:
        vote = Vote(voter, id_, sensors, label, time_ns, window.id)
        explain = partial(summarise, label, f"{listed(sorted(sensors))} {detail}")
        votes.cast(asset, vote, asset.policy.rule, now_ns, explain)


def valid_sensors(window: Window) -> frozenset[str]:
    return frozenset(sensor_name(window.capture.source(kind)) for kind in window.signals)


def _withdraw_de_energised(asset: Asset, layout_id: str) -> None:
    for verdict in verdicts_on(asset, layout_id):
        if verdict.label == DE_ENERGISED:
            verdict.label = BAD_DATA


def _label(defect: Defect | None) -> str:
    if defect is None:
        return NORMAL
    return SENSOR_CLIPPED if defect is Defect.CLIPPED else SENSOR_DEAD


def _explain_defects(window: Window, source: Source, condition: str) -> Evidence:
    channels = zip(channel_names(source), window.channel_defects(source.kind), strict=True)
    defects = [f"{channel} is {defect.replace('_', ' ')}" for channel, defect in channels if defect]
    return summarise(condition, listed([sensor_name(source), *defects]))
