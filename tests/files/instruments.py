"""Small files in each format, which all hold the same two channels."""

import gzip
import io
import struct
import zipfile

import h5py
import numpy as np
import pyarrow
import pyarrow.parquet
import pyuff
import scipy.io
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


def comtrade_parts(
    form, rates=f"1\n{RATE_HZ},120", year=",2013", numbers=range(1, 121), counts=COUNTS
):
    channel = "{},{},A,,g,0.001,0,0,-32767,32767,1,1,S\n"
    header = (
        f"Bay 3,relay{year}\n3,2A,1D\n{channel.format(1, 'top')}{channel.format(2, 'bottom')}"
        f"1,trip,,,0\n60\n{rates}\n" + "01/02/2024,10:00:00.000000\n" * 2 + f"{form}\n"
    ) + ("1\n0,0\n0,0\n" if year else "")
    records = [(n, 500 * (n - 1), *counts[:, n - 1], 0) for n in numbers]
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


def uff(folder, binary=0, unit="g"):
    path = folder / "analyser.uff"
    for name, values in zip(("top", "bottom"), VALUES, strict=True):
        function = {
            **{"type": 58, "binary": binary, "id1": name, "func_type": 1, "ord_data_type": 4},
            **{"rsp_node": 1, "rsp_dir": 3, "ref_node": 0, "ref_dir": 0, "abscissa_spacing": 1},
            **{"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12},
            **{"orddenom_spec_data_type": 0, "ordinate_axis_units_lab": unit},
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


def mat(folder):
    variables = {"run": {"core": VALUES.T, "Fs": RATE_HZ, "unit": "g"}, "site": "Bay 3"}
    scipy.io.savemat(folder / "matlab.mat", variables, do_compression=True)
    return folder / "matlab.mat"


def plain_mat(folder):
    scipy.io.savemat(folder / "matlab.mat", {"t": TIMES, "top": VALUES[0], "bottom": VALUES[1]})
    return folder / "matlab.mat"


def hdf5(folder):
    with h5py.File(folder / "logger.h5", "w", userblock_size=512) as root:
        root["sample_rate_hz"] = RATE_HZ
        root["elsewhere"] = h5py.ExternalLink("other.h5", "/")
        root.create_dataset("run/core", data=COUNTS.T, compression="gzip")
        root["run/core"].attrs.update(scale_factor=0.001, units="g")
    return folder / "logger.h5"


def parquet(folder):
    times = np.datetime64("2024-03-05T10:00") + (TIMES * 1e6).round().astype("m8[us]")
    table = pyarrow.table({"time": times, "top": VALUES[0], "bottom": VALUES[1]})
    pyarrow.parquet.write_table(table, folder / "frame.parquet")
    return folder / "frame.parquet"


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def xlsx(sheets):
    """Return the least workbook that holds these sheets of cells."""

    def cell(value):
        is_text = isinstance(value, str)
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"
        )

    relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    parts, listed, links = {}, "", ""
    for n, (name, table) in enumerate(sheets.items(), 1):
        body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in table)
        parts[f"xl/worksheets/{n}.xml"] = f"<worksheet><sheetData>{body}</sheetData></worksheet>"
        listed += f'<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>'
        links += (
            f'<Relationship Id="r{n}" Type="{relation}/worksheet" Target="worksheets/{n}.xml"/>'
        )
    book = f'<Relationship Id="r" Type="{relation}/officeDocument" Target="xl/workbook.xml"/>'
    parts["_rels/.rels"] = f"<Relationships>{book}</Relationships>"
    parts["xl/_rels/workbook.xml.rels"] = f"<Relationships>{links}</Relationships>"
    parts["xl/workbook.xml"] = (
        f'<workbook xmlns:r="{relation}"><sheets>{listed}</sheets></workbook>'
    )
    return zipped(parts)


def workbook(folder):
    table = [["Bay 3"], ["time (s)", "top", "bottom"], *np.c_[TIMES, VALUES.T].tolist()]
    (folder / "book.xlsx").write_bytes(xlsx({"Data": table}))
    return folder / "book.xlsx"


def gzipped_wav(folder):
    (folder / "recorder.wav.gz").write_bytes(gzip.compress(wav(folder).read_bytes(), mtime=0))
    return folder / "recorder.wav.gz"


def zipped_text(folder):
    (folder / "scope.zip").write_bytes(zipped({"scope.csv": text(folder).read_bytes()}))
    return folder / "scope.zip"


WRITERS = (
    *(text, dated_text, wav, comtrade, cff, ascii_cff, tdms, uff, binary_uff, npy, npz),
    *(mat, plain_mat, hdf5, parquet, workbook, gzipped_wav, zipped_text),
)
