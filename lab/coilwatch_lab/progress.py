"""The progress bar of a long step of training."""

from __future__ import annotations

import sys
from typing import NoReturn

from tqdm import tqdm


def progress_bar(title: str, total: int, unit: str, done: int = 0) -> tqdm[NoReturn]:
    """A log keeps every redraw, so off a terminal the bar is redrawn twice a minute."""
    every_s = 0.1 if sys.stderr.isatty() else 30.0
    return tqdm(desc=title, total=total, initial=done, unit=unit, mininterval=every_s, miniters=1)
