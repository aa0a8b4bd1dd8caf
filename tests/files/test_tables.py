"""One table, however it is saved; archives; and the check before a file is written."""

import gzip
from datetime import datetime

import pyarrow
import pyarrow.parquet
import pytest

from coilwatch.errors import BadInputError
from coilwatch.files import ReadOptions, unpacking
from coilwatch.files.outputs import check_output, is_report, starts_with
from coilwatch.files.sheet import read_sheet
from coilwatch.files.summary import summarise
from coilwatch.files.tables import read_table
from tests.files import instruments

CELLS = [["asset", "name", "kva"], ["T1", "Süd", "1600"], ["T2", "Halle €", "2500"]]
TEXT = "".join(",".join(row) + "\n" for row in CELLS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'Fleet "north, 2025\n\n' + TEXT.replace("\n", "\r\n,,\r\n")),
        ("a.csv", TEXT.replace(",", ";").encode("cp1252")),
        ("a.txt", TEXT.replace(",", "\t").encode("utf-16")),
        ("a.xls", TEXT.encode("utf-8-sig")),
        ("a.csv.gz", gzip.compress(TEXT.encode())),
        ("a.zip", instruments.zipped({"day/a.csv": TEXT, "__MACOSX/._a.csv": "x", "README": "x"})),
        ("a.xlsx", instruments.xlsx({"Fleet": [["Fleet"], [], *CELLS]})),
    ],
    ids=range(7),
)
def test_a_table_reads_the_same_however_it_is_saved(name, content, saved):
    table = read_table(saved(content, name))

    assert [table.header, *(cells for _, cells in table.rows)] == CELLS
    assert table.progress() == 1


def test_parquet_gives_dates_in_iso_8601_and_no_value_as_empty(tmp_path):
    columns = {"time": [datetime.fromisoformat("2025-04-03T08:15:30")], "a": [None], "b": [1.5]}
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    ((line, (time, *values)),) = read_table(tmp_path / "a.parquet").rows

    assert (line, datetime.fromisoformat(time), values) == (2, columns["time"][0], ["", "1.5"])


def test_the_sheet_with_the_header_is_found_and_two_are_refused(saved):
    one = saved(instruments.xlsx({"Notes": [["see over"]], "Fleet": CELLS}), "one.xlsx")
    two = saved(instruments.xlsx({"North": CELLS, "South": CELLS}), "two.xlsx")

    assert [row for row, _ in read_sheet(one, ("asset",))] == [2, 3]
    with pytest.raises(BadInputError, match="North, South"):
        list(read_sheet(two, ("asset",)))


def test_a_total_is_no_row_and_an_unlike_column_is_passed_over(saved, caplog):
    path = saved("Asset,Rating (kVA),remarks\nT1,1600,rewound\nTOTAL:,1600,\n")

    assert list(read_sheet(path, ("asset",), ("rating_kva",), others=False)) == [
        (2, {"asset": "T1", "rating_kva": "1600"})
    ]
    assert "'remarks'" in caplog.text


@pytest.mark.parametrize("column", ["kva", "rating", "rating_mva", "ratng_kva"])
def test_a_column_that_resembles_a_known_one_is_refused(column, saved):
    with pytest.raises(BadInputError, match="If it is rating_kva"):
        list(read_sheet(saved(f"asset,{column}\nT1,1\n"), ("asset",), ("rating_kva",), False))


def test_a_zip_holds_one_recording_which_may_be_several_files(saved, tmp_path):
    header, data = instruments.comtrade_parts("BINARY")
    text = instruments.text(tmp_path).read_bytes()
    archives = {
        2: {"../../a.cfg": header, "../../a.dat": data},
        4: {"flux.csv": text.replace(b"(g)", b"(mT)"), "vibration.csv": text},
    }
    for channels, members in archives.items():
        path = saved(instruments.zipped(members), "export.zip")
        assert len(summarise(path, ReadOptions()).channels) == channels

    with pytest.raises(BadInputError, match="holds 2 data files"):
        summarise(saved(instruments.zipped({"a.csv": text, "b.csv": text}), "b.zip"), ReadOptions())


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.xlsx"])
def test_unpacked_size_is_bounded_and_no_copy_is_left(name, saved, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    monkeypatch.setattr(unpacking, "_FREE_BYTES", 1 << 20)
    zeros = b"0\n" * (2 << 20)
    path = saved(gzip.compress(zeros) if ".gz" in name else instruments.zipped({"a": zeros}), name)

    with pytest.raises(BadInputError, match="unpacks to over 1 MB"):
        summarise(path, ReadOptions())
    assert not list(scratch.iterdir())


def test_only_an_earlier_output_is_written_over(saved, tmp_path):
    report = saved('<head><meta name="generator" content="Coilwatch 1">', "a.html")
    (link := tmp_path / "link.html").symlink_to(report)

    for path in (report, saved("", "empty.html"), tmp_path / "new.html"):
        check_output(path, is_report)
    with pytest.raises(BadInputError, match="one of the inputs"):
        check_output(link, is_report, [report])
    with pytest.raises(BadInputError, match="no earlier output"):
        check_output(report, starts_with(b"asset,rank"))
