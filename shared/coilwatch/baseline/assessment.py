"""What a baseline says of one observation, and what may lie behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from coilwatch.baseline.commissioning import Progress
from coilwatch.features.catalogue import Spectrum, describe, spectra
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.sources import Kind

ABNORMAL_CHANGE = "abnormal_change"


@dataclass(frozen=True)
class Departure:
    indicator: str
    channel: str
    unit: str
    value: float
    expected: float
    deviations: float
    """Standard deviations, signed, with all that healthy running can do allowed for."""


@dataclass(frozen=True)
class Assessment:
    label: str
    """`normal`, ABNORMAL_CHANGE, or neither: `unknown`, `de_energised`, `transient`."""
    score: float
    """The worst departure. From 1 on it is abnormal; it is 0 if nothing could be judged."""
    progress: Progress
    departures: tuple[Departure, ...] = ()
    """The few worst, worst first."""
    causes: tuple[str, ...] = ()
    """Likely faults, the likeliest first. Empty unless the label is ABNORMAL_CHANGE."""
    expected: Mapping[str, float] = field(default_factory=dict)
    """Each indicator as a healthy asset would show it now."""

    @property
    def is_decided(self) -> bool:
        return self.label in (NORMAL, ABNORMAL_CHANGE)

    @property
    def expected_spectra(self) -> tuple[Spectrum, ...]:
        return spectra(self.expected)


def likely_causes(deviations: Mapping[str, float], threshold: float) -> tuple[str, ...]:
    """Return the faults that fit the signed deviations, the most specific sign first.

    A short or an arc also moves the hum, but a loose winding moves neither flux nor ultrasound.
    """
    moved = {(d.kind, d.quantity) for d in map(describe, _past(deviations, threshold))}
    kinds = {kind for kind, _ in moved}
    causes: list[str] = []
    if Kind.ULTRASOUND in kinds:
        causes.append("arc")
    if Kind.FLUX in kinds:
        causes += _winding_faults(deviations)
    if (Kind.VIBRATION, "rattle") in moved or (Kind.VIBRATION, "broadband") in moved:
        causes.append("loose_bolts")
    if (Kind.VIBRATION, "level") in moved:
        causes.append("overload")
    if (Kind.VIBRATION, "2f") in moved or (Kind.VIBRATION, "4f") in moved:
        causes += ["loose_winding", "axial_deformation"]
        if not any(describe(name).kind is Kind.FLUX for name in deviations):
            causes += ["short_middle", "short_lower"]
    return tuple(dict.fromkeys(causes))


def _past(deviations: Mapping[str, float], threshold: float) -> list[str]:
    return [name for name, deviation in deviations.items() if abs(deviation) >= threshold]


def _winding_faults(deviations: Mapping[str, float]) -> Sequence[str]:
    """Moved turns carry the load's current; shorted ones carry another, out of phase with it."""
    flux = {name: abs(z) for name, z in deviations.items() if describe(name).kind is Kind.FLUX}
    turned = [z for name, z in flux.items() if describe(name).quantity == "quadrature"]
    # The last pair joins the two ends, and a short half way up turns neither of them.
    ends_turned = len(turned) > 2 and turned[-1] > 0.3 * max(turned)
    shorts = ["short_lower", "short_middle"] if ends_turned else ["short_middle", "short_lower"]
    if turned and max(turned) > 0.15 * max(flux.values()):
        return shorts
    return ["axial_deformation", *shorts]
