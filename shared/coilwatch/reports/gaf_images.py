"""A channel's Gramian angular fields, as PNG images that a page can hold."""

import struct
import zlib
from base64 import b64encode

import numpy as np
from numpy.typing import NDArray

from coilwatch.features.gaf import angles, fields
from coilwatch.signals.recipe import CYCLES

SIZE = 64

# Slate to near white. Strong colours are kept for alarms.
_PALETTE = np.linspace((31, 45, 61), (244, 246, 248), 256).round().astype(np.uint8).tobytes()


def gaf_images(points: NDArray[np.float32]) -> tuple[str, str]:
    """Return the GASF and the GADF of a window's mean line cycle, each as a data URL."""
    cycle = points.reshape(CYCLES, -1).mean(axis=0)
    # From its crest, so that the picture stands still from one window to the next.
    cycle = np.roll(cycle, -int(cycle.argmax()))
    summation, difference = fields(angles(cycle[None], SIZE))
    return _png(summation[0]), _png(difference[0])


def _png(field: NDArray[np.float32]) -> str:
    pixels = np.rint((field.clip(-1, 1) + 1) * 127.5).astype(np.uint8)
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", SIZE, SIZE, 8, 3, 0, 0, 0),  # 8 bits into a palette
        b"PLTE": _PALETTE,
        b"IDAT": zlib.compress(np.pad(pixels, ((0, 0), (1, 0))).tobytes()),  # rows unfiltered
        b"IEND": b"",
    }
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        len(data).to_bytes(4) + name + data + zlib.crc32(name + data).to_bytes(4)
        for name, data in chunks.items()
    )
    return f"data:image/png;base64,{b64encode(png).decode()}"
