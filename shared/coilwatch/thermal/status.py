"""A thermal monitor's state, as the condition record tells it."""

from collections.abc import Iterator

from coilwatch.schema.alarms import Nameplate
from coilwatch.schema.documents import utc
from coilwatch.schema.thermal_status import ThermalStatus, WindingStatus
from coilwatch.schema.verdicts import DE_ENERGISED, NORMAL, UNKNOWN
from coilwatch.thermal.ageing import Ageing, ageing_rate, hot_spot_c, permissible_load_pu
from coilwatch.thermal.findings import CONDITION_OF, CONDITIONS, HOTTER
from coilwatch.thermal.model import ThermalModel
from coilwatch.thermal.monitor import ThermalMonitor, ThermalSettings
from coilwatch.thermal.phases import find_phases
from coilwatch.thermal.sampling import Sample

_LEAST_RATED_PU = 0.6
"""From a lighter load, the rise at rated current is too far an extrapolation to compare."""


def thermal_status(
    monitor: ThermalMonitor, ageing: Ageing, nameplate: Nameplate, settings: ThermalSettings
) -> ThermalStatus | None:
    if (sample := monitor.latest) is None:
        return None
    model, findings, learning = monitor.model, monitor.findings, monitor.learning
    hot_spot = hot_spot_c(max(sample.temperatures_c.values()), sample.ambient_c)
    permissible_pu = spare_pu = full_load_pu = None
    if model and (rated := nameplate.rated_current_a if model.in_amperes else 1.0):
        full_load_pu = model.full_load / rated
        if monitor.expected_c and (loads := sample.loads(model.in_amperes)):
            fans_work = not any(one.sign in HOTTER for one in findings)
            permissible_pu = permissible_load_pu(
                model, monitor.tracker, full_load_pu, nameplate.insulation_class, fans_work
            )
            spare_pu = None if permissible_pu is None else permissible_pu - max(loads) / rated
    return ThermalStatus(
        time=utc(sample.time_ns),
        label=_label(monitor, sample),
        progress=learning.progress(settings.commissioning_h) if learning and not model else 1.0,
        reasons=[finding.sentence for finding in findings],
        blind_spots=list(_blind_spots(monitor, sample)),
        windings=[
            WindingStatus(
                place=place,
                measured_c=degrees,
                expected_c=_rounded(monitor.expected_c.get(place), 1),
                rated_rise_k=_rated_rise_k(model, place, full_load_pu),
            )
            for place, degrees in sorted(sample.temperatures_c.items())
        ],
        scatter_k=model.scatter.overall if model else None,
        hot_spot_c=round(hot_spot, 1),
        ageing_rate=ageing_rate(hot_spot, nameplate.insulation_class),
        mean_ageing_rate=ageing.life_used_h / ageing.watched_h if ageing.watched_h else None,
        watched_h=round(ageing.watched_h, 1),
        life_used_h=ageing.life_used_h,
        permissible_load_pu=_rounded(permissible_pu, 2),
        spare_load_pu=_rounded(spare_pu, 2),
    )


def _label(monitor: ThermalMonitor, sample: Sample) -> str:
    if present := [CONDITION_OF[finding.sign] for finding in monitor.findings]:
        return min(present, key=CONDITIONS.index)
    if sample.is_dead:
        return DE_ENERGISED
    return NORMAL if monitor.is_judged and not monitor.signs.is_doubtful else UNKNOWN


def _blind_spots(monitor: ThermalMonitor, sample: Sample) -> Iterator[str]:
    model = monitor.model
    if not find_phases(tuple(sample.temperatures_c)):
        yield "No three probes are named as phases, so a fault older than the model is not seen."
    elif sample.currents_a is None:
        yield "Without each phase's current, an unbalanced load looks like a hot winding."
    if sample.any_loads is None:
        yield "Without the load, no temperature can be expected, and poor cooling is not seen."
    elif model is None:
        yield (
            "Poor cooling of all the windings is not seen until the model is commissioned. That "
            "takes days of readings under load, at most 90 minutes apart."
        )
    elif monitor.doubts_meter:
        yield "The load reads zero or does not change, and the windings are too warm for it."
    else:
        if model.ambient_range_c is None or sample.ambient_c is None:
            yield "Without ambient, slow warming of all the windings passes for weather up to 25 K."
        if unknown := sorted(sample.temperatures_c.keys() - model.natural.rises_k.keys()):
            yield f"The model has not learnt {', '.join(unknown)}."
        if model.fans is None:
            yield "No fans were seen to switch, so one that fails to start is not seen as such."
        if monitor.expected_c and not monitor.is_judged:
            yield "The model has yet to learn this load, or this state of the fans."


def _rated_rise_k(model: ThermalModel | None, place: str, full_pu: float | None) -> float | None:
    if not (model and model.ambient_range_c and full_pu):
        return None
    cooling = model.fans.cooling if model.fans else model.natural
    if place not in cooling.rises_k or full_pu * model.sustained_share < _LEAST_RATED_PU:
        return None
    idle, winding, core = cooling.rises_k[place]
    return round(float(idle + (winding + core) / full_pu**2), 1)


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
