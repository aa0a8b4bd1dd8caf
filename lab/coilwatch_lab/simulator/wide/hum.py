"""What a family of hum provides."""

from typing import Protocol

from coilwatch_lab.simulator.wide.operation import Drive, Phasors

PLACES = 10
"""Where the hum is computed: three axes above each of the three phases, and then a microphone."""
MICROPHONE = PLACES - 1
STRONGEST_ORDERS = (2, 4, 6, 8, 10, 12)


class Hum(Protocol):
    def lines(self, drive: Drive, softening: float) -> tuple[Phasors, Phasors]:
        """Return the core's lines and the windings', each (PLACES, orders), at any fixed scale.

        `softening` is the share by which the structure's natural frequencies have fallen, through
        heat or a fault. The result depends on the arguments alone.
        """
