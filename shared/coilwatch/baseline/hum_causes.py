"""Which faults fit a change of the hum."""

from collections.abc import Sequence

from coilwatch.baseline.model import Deviation
from coilwatch.features.catalogue import describe
from coilwatch.features.hum_indicators import BUZZ_BANDS
from coilwatch.schema.conditions import OVERLOAD


def hum_causes(deviations: Sequence[Deviation], limit: float) -> list[str]:
    """Return the likeliest first.

    A loose part strikes, which adds impacts and odd lines. A winding shakes at 2f, or moves a
    resonance onto one line. A core that buzzes raises several even lines, and not 2f.
    """
    moved = [describe(one.indicator) for one in deviations if abs(one.unexplained) >= limit]
    tones = [about for about in moved if about.order or about.quantity in BUZZ_BANDS]
    orders = {about.order for about in tones if about.order}
    causes = ["loose_bolts"] * (len(tones) < len(moved) or any(order % 2 for order in orders))
    if tones:
        rises = sorted((one.total, describe(one.indicator).order or 0) for one in deviations)
        lines = [total for total, order in rises if order]
        is_2f = any(order == 2 and total >= limit / 2 for total, order in rises)
        is_core = not is_2f and len(lines) > 1 and lines[-2] >= lines[-1] / 2
        causes += ["loose_core"] * is_core + ["loose_winding", "loose_core", "loose_bolts"]
        causes += ["axial_deformation", "short_middle", "short_lower"]
    return causes + [OVERLOAD] * (2 in orders)
