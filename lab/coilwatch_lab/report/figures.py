"""Matplotlib figures in the reports' style, as `data:` addresses for an `<img>`."""

import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import wraps
from io import BytesIO
from typing import ParamSpec

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.image import imsave

from coilwatch.features.model_features import Floats

COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00"),
    *("#cc79a7", "#56b4e9", "#333333", "#8c6d31"),
)
"""Told apart with the common kinds of colour blindness."""
GREY = "#8a94a0"

_LONGEST_NAME = 26
_STYLE = {
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
    "svg.fonttype": "none",  # the browser sets the text, in a font that has the label's script
    "svg.hashsalt": "coilwatch",
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}

Arguments = ParamSpec("Arguments")


def embedded(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    """Make a function that draws a figure return its address. Inside `<img>` no SVG can script."""

    @wraps(draw)
    def address(*arguments: Arguments.args, **named: Arguments.kwargs) -> str:
        file = BytesIO()
        with style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = draw(*arguments, **named)
            figure.savefig(file, format="svg", dpi=160, metadata={"Date": None})
        return _address("image/svg+xml", file)

    return address


def heat_map(values: Floats) -> str:
    """Return the address of an image with a pixel for each value, from blue at −1 to red at 1."""
    file = BytesIO()
    imsave(file, values, vmin=-1, vmax=1, cmap="RdBu_r", format="png", origin="upper")
    return _address("image/png", file)


def legible(name: str) -> str:
    """Fit a user's label to a figure. XML has no way to hold most control characters."""
    shown = "".join(letter if letter.isprintable() else " " for letter in name)
    if len(shown) <= _LONGEST_NAME:
        return shown
    # Long names that differ do so at the end more often than in the middle.
    return f"{shown[: _LONGEST_NAME - 9]}…{shown[-8:]}"


def _address(media_type: str, file: BytesIO) -> str:
    return f"data:{media_type};base64,{b64encode(file.getvalue()).decode()}"
