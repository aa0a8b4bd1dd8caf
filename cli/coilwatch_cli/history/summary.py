"""A backtest's result in words, for the terminal and for the page."""

from collections.abc import Iterator
from datetime import datetime

from coilwatch.files.logs.options import LogQuantity
from coilwatch.schema.alarms import Alert
from coilwatch.schema.conditions import meaning_of
from coilwatch.schema.thermal_status import ThermalStatus
from coilwatch.thermal.ageing import ASSUMPTIONS, NORMAL_LIFE_H
from coilwatch_cli.history.backtest import Backtest, Episode

_MOST_REPEATS = 3


def summary_lines(backtest: Backtest) -> Iterator[str]:
    yield f"{backtest.condition.asset}: {conclusion(backtest)}"
    for episode, ending in listed_episodes(backtest):
        alert = episode.raised
        yield f"\n{_minute(alert.time)}  {episode.tier} ({alert.severity})  {alert.condition}"
        yield f"  {alert.evidence.summary}"
        yield f"  {ending} Confirm by: {', '.join(alert.evidence.confirm_with)}."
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
        first, *others = (same[0].raised for same in _by_condition(alarms).values())
        sentence += f" The first alarm, on {first.time:%Y-%m-%d}: {_words(first)}."
        sentence += "".join(f" On {one.time:%Y-%m-%d}: {_words(one)}." for one in others)
    elif backtest.history.log and backtest.condition.thermal is None:
        sentence += " No winding temperature was read."
    return sentence


def listed_episodes(backtest: Backtest) -> list[tuple[Episode, str]]:
    """Return the alarms and then the advisories, each with how it ended.

    A condition that keeps coming back, as a daily overload does, is listed once.
    """
    listed = []
    for tier in ("alarm", "advisory"):
        for same in _by_condition(backtest.episodes(tier)).values():
            if len(same) <= _MOST_REPEATS:
                listed += [(one, _ending(one)) for one in same]
            else:
                listed.append((same[0], f"{_ending(same[0])} {_repeats(same[1:])}"))
    return sorted(listed, key=lambda one: (one[0].tier != "alarm", one[0].raised.time))


def _repeats(later: list[Episode]) -> str:
    last = later[-1]
    return (
        f"It came {len(later):,} more times, for {_sensors(later)}; last on "
        f"{_minute(last.raised.time)}{'' if last.cleared else ', and is present at the end'}."
    )


def _ending(episode: Episode) -> str:
    return f"Cleared {_minute(episode.cleared)}." if episode.cleared else "Present at the end."


def _by_condition(episodes: list[Episode]) -> dict[str, list[Episode]]:
    groups: dict[str, list[Episode]] = {}
    for episode in episodes:
        groups.setdefault(episode.raised.condition, []).append(episode)
    return groups


def _sensors(episodes: list[Episode]) -> str:
    return ", ".join(sorted({name for one in episodes for name in one.raised.evidence.sensors}))


def _words(alert: Alert) -> str:
    return meaning_of(alert.condition).words.lower()


def sensor_faults(backtest: Backtest) -> Iterator[str]:
    """A log has many gaps, so each kind of monitoring incident is one line."""
    for condition, same in _by_condition(backtest.episodes("monitoring")).items():
        sensors, times = _sensors(same), _count(len(same), "time", "times")
        first = _minute(same[0].raised.time)
        yield f"{meaning_of(condition).words} ({condition}): {sensors}; {times}, from {first}."


def blind_spots(backtest: Backtest) -> list[str]:
    condition, status = backtest.condition, backtest.condition.thermal
    lines = list(status.blind_spots) if status else []
    log = backtest.history.log
    if log and status is None:
        lines.append("Without --reading temperature=NAME,NAME,NAME, cooling is not judged.")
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
    if status.ageing_rate is not None:
        rate = "under 0.001" if status.ageing_rate < 0.001 else f"{status.ageing_rate:.2g}"
        yield "Hot spot", f"{status.hot_spot_c:.0f} °C, ageing at {rate} times normal"
    share = 100 * status.life_used_h / NORMAL_LIFE_H
    used = f"{status.life_used_h:,.1f} h in {status.watched_h:,.0f} h watched"
    percent = "under 0.001" if share < 0.001 else f"{float(f'{share:.2g}'):g}"
    yield "Life used", f"{used}, which is {percent}% of normal life"
    if status.permissible_load_pu is not None:
        load = f"{status.permissible_load_pu:.0%} of rated current"
        yield "Permissible load", f"{load}, with {status.spare_load_pu:.0%} to spare"


def _count(count: int, one: str, many: str) -> str:
    return f"1 {one}" if count == 1 else f"{count:,} {many}" if count else f"no {one}"


def _minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"
