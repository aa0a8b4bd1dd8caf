"""Drop 1 s of vibration into the watched folder: python folder_wav.py /srv/drops/T1"""

import sys
import time
from pathlib import Path

import numpy as np
import soundfile

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
samples = np.sin(2 * np.pi * 100 * np.arange(12_800) / 12_800)  # your converter's

# A WAV states neither its unit nor the grid, so the asset's flags do.
(folder / "flags.txt").write_text("--signal vibration --unit g --line-hz 50\n")
# The gateway leaves a .part file alone, however slowly it is written.
unfinished = folder / f"{time.time_ns()}.wav.part"
soundfile.write(unfinished, samples, 12_800, "FLOAT", format="WAV")
unfinished.rename(unfinished.with_suffix(""))
