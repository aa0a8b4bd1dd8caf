"""Small files in each format, which all hold the same two channels."""

import struct

import numpy as np
import pyuff
import soundfile
from nptdms import ChannelObject, TdmsWriter

RATE_HZ = 2000
COUNTS = np.random.default_rng(0).integers(-900, 900, (2, 120))
COUNTS[COUNTS == -1] = 0  # the comtrade library takes -1 as missing in a 1991 file
VALUES = COUNTS / 1000
TIMES = np.arange(120) / RATE_HZ


def rows(pattern, times=TIMES, values=VALUES):
    """Format a line for each sample from t, ms, the index i, and the channels x and y."""
    return "".join(
        pattern.format(t=t, ms=1000 * t, i=i, x=x, y=y) + "\n"
        for i, (t, x, y) in enumerate(zip(times, *values, strict=True))
    )


def text(folder):
    path = folder / "scope.csv"
    head = "Model,X1\nSample Interval,5e-4\nRecord Length,120\n\nTime,top,bottom\n(s),(g),(g)\n"
    path.write_text(head + rows("{t:.4f},{x:.3f},{y:.3f}"))
    return path


def dated_text(folder):
    path = folder / "logger.txt"
    path.write_text("stamp;top;bottom\n" + rows("05.03.2024 10:00:{t:07.4f};{x:.3f};{y:.3f}"))
    return path


def wav(folder):
    soundfile.write(folder / "recorder.wav", VALUES.T, RATE_HZ, "FLOAT")
    return folder / "recorder.wav"


def comtrade_parts(form, rates=f"1\n{RATE_HZ},120", year=",2013", numbers=range(1, 121)):
    channel = "{},{},A,,g,0.001,0,0,-32767,32767,1,1,S\n"
    header = (
        f"Bay 3,relay{year}\n3,2A,1D\n{channel.format(1, 'top')}{channel.format(2, 'bottom')}"
        f"1,trip,,,0\n60\n{rates}\n" + "01/02/2024,10:00:00.000000\n" * 2 + f"{form}\n"
    ) + ("1\n0,0\n0,0\n" if year else "")
    records = [(n, 500 * (n - 1), *COUNTS[:, n - 1], 0) for n in numbers]
    if form == "ASCII":
        return header.encode(), "".join(",".join(map(str, r)) + "\r\n" for r in records).encode()
    code = {"BINARY": "h", "BINARY32": "i", "FLOAT32": "f"}[form]
    return header.encode(), b"".join(struct.pack(f"<II2{code}H", *r) for r in records)


def comtrade(folder, form="BINARY", **changes):
    header, data = comtrade_parts(form, **changes)
    (folder / "relay.dat").write_bytes(data)
    (folder / "relay.cfg").write_bytes(header)
    return folder / "relay.cfg"


def cff(folder, form="FLOAT32"):
    header, data = comtrade_parts(form)
    mark = f"--- file type: INF ---\r\n--- file type: DAT {form}: {len(data)} ---\r\n".encode()
    (folder / "relay.cff").write_bytes(b"--- file type: CFG ---\r\n" + header + mark + data)
    return folder / "relay.cff"


def ascii_cff(folder):
    return cff(folder, "ASCII")


def tdms(folder, values=VALUES, segment=40):
    stated = {"wf_increment": 1 / RATE_HZ, "unit_string": "g"}
    with TdmsWriter(folder / "labview.tdms") as writer:
        for start in range(0, values.shape[1], segment):
            parts = zip(("top", "bottom"), values[:, start : start + segment], strict=True)
            writer.write_segment([ChannelObject("run", *part, stated) for part in parts])
    return folder / "labview.tdms"


def uff(folder, binary=0):
    path = folder / "analyser.uff"
    for name, values in zip(("top", "bottom"), VALUES, strict=True):
        function = {
            **{"type": 58, "binary": binary, "id1": name, "func_type": 1, "ord_data_type": 4},
            **{"rsp_node": 1, "rsp_dir": 3, "ref_node": 0, "ref_dir": 0, "abscissa_spacing": 1},
            **{"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12},
            **{"orddenom_spec_data_type": 0, "ordinate_axis_units_lab": "g"},
            **{"data": values, "x": TIMES},
        }
        pyuff.UFF(str(path)).write_sets(function, "add")
    return path


def binary_uff(folder):
    return uff(folder, binary=1)


def npy(folder):
    np.save(folder / "array.npy", np.c_[TIMES, VALUES.T])
    return folder / "array.npy"


def npz(folder):
    np.savez_compressed(folder / "arrays.npz", top=VALUES[0], bottom=VALUES[1], fs=RATE_HZ)
    return folder / "arrays.npz"


WRITERS = (text, dated_text, wav, comtrade, cff, ascii_cff, tdms, uff, binary_uff, npy, npz)
