"""What the thermal model says of an asset, as the condition record and the trends carry it."""

from pydantic import AwareDatetime, Field

from coilwatch.schema.documents import Form

HOT_SPOT, AGEING_RATE, AMBIENT = "hot_spot_c", "ageing_rate", "ambient_c"
"""Series of the trends topic. Each probe also has the two below, followed by its place."""
MEASURED, EXPECTED = "winding_c/", "expected_c/"


class WindingStatus(Form):
    place: str
    measured_c: float
    expected_c: float | None = None
    """From load and ambient. None until the model is commissioned."""
    rated_rise_k: float | None = None
    """Its steady rise over ambient at rated current, as learnt. Like units are compared by it.
    None without ambient or a rating, or until it has carried 60% of its rated current."""


class ThermalStatus(Form):
    """The windings' temperatures against what load and ambient explain, and the ageing."""

    time: AwareDatetime
    """Of the latest data that was judged."""
    label: str
    """`normal`, the gravest thermal condition that is present, or `unknown`."""
    progress: float
    """Of commissioning, from 0 to 1."""
    reasons: list[str] = Field(default_factory=list)
    """A sentence for each thermal condition that is present."""
    blind_spots: list[str] = Field(default_factory=list)
    """A sentence for each thing that these sensors could not have shown."""
    windings: list[WindingStatus] = Field(default_factory=list)
    scatter_k: float | None = None
    """RMS of measured less expected, in commissioning."""
    hot_spot_c: float | None = None
    """Estimated from the hottest probe."""
    ageing_rate: float | None = None
    """Now. At 1, the insulation lasts its normal life of 180,000 hours."""
    mean_ageing_rate: float | None = None
    """Over all the hours watched."""
    watched_h: float = 0
    life_used_h: float = 0
    """While watched, in hours of normal life."""
    permissible_load_pu: float | None = None
    """The steady load at which it would age at rate 1, at the present ambient and cooling."""
    spare_load_pu: float | None = None
    """The permissible load, less the present one."""
