"""A backtest's result in words, for the terminal and for the page."""

from collections.abc import Iterator
from datetime import datetime

from coilwatch.files.logs.options import LogQuantity
from coilwatch.schema.alarms import Alert
from coilwatch.schema.conditions import meaning_of
from coilwatch.schema.thermal_status import ThermalStatus
from coilwatch.thermal.ageing import ASSUMPTIONS, NORMAL_LIFE_H
from coilwatch_cli.history.backtest import Backtest, Episode


def summary_lines(backtest: Backtest) -> Iterator[str]:
    yield f"{backtest.condition.asset}: {conclusion(backtest)}"
    for tier in ("alarm", "advisory"):
        for episode in backtest.episodes(tier):
            alert = episode.raised
            yield f"\n{_minute(alert.time)}  {tier} ({alert.severity})  {alert.condition}"
            yield f"  {alert.evidence.summary}"
            yield f"  {ending(episode)} Confirm by: {', '.join(alert.evidence.confirm_with)}."
    if faults := list(sensor_faults(backtest)):
        yield "\nSensors"
        yield from (f"  {line}" for line in faults)
    if limits := blind_spots(backtest):
        yield "\nNot seen"
        yield from (f"  {line}" for line in limits)
    if status := backtest.condition.thermal:
        yield "\nAt the end"
        yield from (f"  {name}: {value}" for name, value in thermal_figures(status))
        yield f"  {ASSUMPTIONS} Insulation class: {backtest.condition.nameplate.insulation_class}."


def conclusion(backtest: Backtest) -> str:
    alarms, advisories = backtest.episodes("alarm"), backtest.episodes("advisory")
    counts = (
        _count(len(alarms), "alarm", "alarms"),
        _count(len(advisories), "advisory", "advisories"),
    )
    sentence = f"{' and '.join(counts)} in {backtest.history.extent}."
    if alarms:
        first = alarms[0].raised
        words = meaning_of(first.condition).words.lower()
        sentence += f" The first alarm, on {first.time:%Y-%m-%d}: {words}."
    return sentence


def ending(episode: Episode) -> str:
    return f"Cleared {_minute(episode.cleared)}." if episode.cleared else "Present at the end."


def sensor_faults(backtest: Backtest) -> Iterator[str]:
    """A log has many gaps, so each kind of monitoring incident is one line."""
    by_condition: dict[str, list[Alert]] = {}
    for episode in backtest.episodes("monitoring"):
        by_condition.setdefault(episode.raised.condition, []).append(episode.raised)
    for condition, alerts in by_condition.items():
        sensors = ", ".join(sorted({name for alert in alerts for name in alert.evidence.sensors}))
        times = _count(len(alerts), "time", "times")
        first = _minute(alerts[0].time)
        yield f"{meaning_of(condition).words} ({condition}): {sensors}; {times}, from {first}."


def blind_spots(backtest: Backtest) -> list[str]:
    condition, status = backtest.condition, backtest.condition.thermal
    lines = list(status.blind_spots) if status else []
    log = backtest.history.log
    if log and status is None:
        lines.append("The logs gave no winding temperature, so cooling was not judged.")
    has_load = log and any(series.quantity is LogQuantity.LOAD for series in log.series)
    if log and not (has_load or condition.nameplate.rated_current_a):
        lines.append("Without --rated-current or a load per unit, overload is not seen.")
    lines += [
        f"The baseline of {', '.join(one.sensors)} is {one.progress:.0%} commissioned, so no "
        "change in the recordings could be seen."
        for one in condition.baselines
        if one.progress < 1
    ]
    return lines


def thermal_figures(status: ThermalStatus) -> Iterator[tuple[str, str]]:
    if status.scatter_k is None:
        yield "Thermal model", f"{status.progress:.0%} commissioned"
    else:
        yield "Thermal model", f"commissioned, with {status.scatter_k:.1f} K of scatter"
    yield "Hot spot", f"{status.hot_spot_c:.0f} °C, ageing at {status.ageing_rate:.2g} times normal"
    share = 100 * status.life_used_h / NORMAL_LIFE_H
    used = f"{status.life_used_h:,.1f} h in {status.watched_h:,.0f} h watched"
    yield "Life used", f"{used}, which is {share:.2g}% of normal life"
    if status.permissible_load_pu is not None:
        load = f"{status.permissible_load_pu:.0%} of rated current"
        yield "Permissible load", f"{load}, with {status.spare_load_pu:.0%} to spare"


def _count(count: int, one: str, many: str) -> str:
    return f"1 {one}" if count == 1 else f"{count:,} {many}" if count else f"no {one}"


def _minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"
