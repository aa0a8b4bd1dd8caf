"""Logs as SCADA systems and historians export them give the readings of the clean file."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coilwatch.errors import BadInputError
from coilwatch.files.logs.joining import join_logs
from coilwatch.files.logs.options import LogOptions, parse_columns
from coilwatch.files.logs.reader import read_log
from coilwatch.files.logs.times import parse_zone
from tests.files.instruments import xlsx

START = datetime(2024, 3, 12, 22, 0, tzinfo=UTC)
TIMES = [START + timedelta(minutes=30 * n) for n in range(60)]
BERLIN = ZoneInfo("Europe/Berlin")


@pytest.fixture
def read(tmp_path):
    def read(*texts, flags=(), zone=None, order=None):
        options = LogOptions(parse_columns(flags), zone and parse_zone(zone), order)
        files = []
        for n, text in enumerate(texts):
            (path := tmp_path / f"log{n}.csv").write_text(text)
            files.append(read_log(path, "T1", options))
        read.files = files
        return list(join_logs(files, options).readings("T1"))

    return read


def times_of(readings):
    return [datetime.fromtimestamp(reading.time_ns / 1e9, UTC) for reading in readings]


def log(stamps, heading="Time"):
    return f"{heading};Winding 1\n" + "".join(f"{s};{50 + n}\n" for n, s in enumerate(stamps))


@pytest.mark.parametrize(
    "spell",
    [
        *(
            (lambda time, form=form: time.strftime(form))
            for form in (
                "%Y-%m-%dT%H:%M:%SZ",
                "%Y/%m/%d %H:%M",
                "%d/%m/%Y %H:%M:%S",
                "%m/%d/%Y %I:%M:%S %p",
                "%m/%d/%y %I:%M %p",
                "%d.%m.%Y %H.%M.%S",
                "%d.%m.%y %H:%M:%S,000",
                "%d-%b-%y %H:%M:%S",
                "%d-Mär-%Y %H:%M",
                "%b %d, %Y %I:%M %p",
                "%a %b %d %H:%M:%S UTC %Y",
                "%H:%M:%S %d/%m/%Y",
                "%Y%m%dT%H%M%S",
                "%Y%m%d%H%M",
                "%Y-%m-%d_%H-%M-%S",
                "%Y年%m月%d日 %H:%M",
            )
        ),
        lambda time: time.astimezone(BERLIN).isoformat(),
        lambda time: time.astimezone(BERLIN).strftime("%d.%m.%Y %H:%M %Z"),
        lambda time: time.astimezone(ZoneInfo("Asia/Kolkata")).strftime("%F %T GMT%z"),
        lambda time: time.strftime("%d/%m/%Y %H:%M").removesuffix(" 00:00"),
        lambda time: int(time.timestamp()),
        lambda time: int(time.timestamp() * 1000),
        lambda time: f"{time.timestamp() / 86_400 + 25_569:.6f}".replace(".", ","),
    ],
)
def test_any_spelling_of_a_time_is_read(read, spell):
    assert times_of(read(log(map(spell, TIMES)))) == TIMES


def test_a_date_and_a_clock_may_have_a_column_each(read):
    stamps = [time.strftime("%d.%m.%Y;%H:%M") for time in TIMES]

    assert times_of(read(log(stamps, "Datum;Zeit"))) == TIMES


def test_an_ambiguous_date_names_the_flag_that_settles_it(read):
    text = log(["01/02/2024 10:00", "01/02/2024 10:10", "02/02/2024 10:00"])

    with pytest.raises(
        BadInputError, match=r"01/02/2024 is ambiguous.*--date-order dmy for 01 Feb"
    ):
        read(text)
    assert times_of(read(text, order="mdy"))[0] == datetime(2024, 1, 2, 10, tzinfo=UTC)


def test_dates_in_two_orders_are_refused(read):
    with pytest.raises(BadInputError, match="does not fit"):
        read(log(["13/02/2024 10:00", "02/14/2024 10:10"]))


@pytest.mark.parametrize("minutes", [10, 60])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("day", [datetime(2024, 3, 30, 20), datetime(2024, 10, 26, 20)])  # noqa: DTZ001
def test_local_times_run_on_through_summer_time(read, day, direction, minutes):
    times = [day.replace(tzinfo=UTC) + timedelta(minutes=minutes * n) for n in range(50)]
    stamps = [time.astimezone(BERLIN).strftime("%F %T") for time in times][::direction]

    readings = read(log(stamps), zone="europe/berlin")

    assert times_of(readings) == times
    assert [r.temperatures_c["Winding 1"] for r in readings] == list(range(50, 100))[::direction]


def test_an_assumed_zone_is_told_and_a_heading_may_state_it(read):
    stamps = [time.strftime("%F %T") for time in TIMES]

    read(log(stamps))
    assert "taken as UTC" in read.files[0].notes[0]
    assert times_of(read(log(stamps, "time_utc"), zone="+05:30")) == TIMES
    assert not read.files[0].notes


@settings(max_examples=15, derandomize=True, deadline=None)
@given(rows=st.permutations([*range(20), 3, 3, 7]), cut=st.integers(1, 22))
def test_the_order_repeats_and_split_of_rows_do_not_matter(tmp_path_factory, rows, cut):
    folder, files = tmp_path_factory.mktemp("logs"), []
    for name, part in (("a.csv", rows[:cut]), ("b.csv", rows[cut:])):
        lines = "".join(f"{TIMES[n].isoformat()},{n + 50}\n" for n in part)
        (folder / name).write_text(f"time,winding1\n{lines}")
        files.append(read_log(folder / name, "T1", LogOptions()))

    readings = list(join_logs(files, LogOptions()).readings("T1"))

    assert times_of(readings) == TIMES[:20]
    assert [r.temperatures_c["winding1"] for r in readings] == list(range(50, 70))


def test_one_row_a_tag_and_a_file_a_device_equal_one_row_a_time(read):
    flags = ["temperature=TT1,TT2", "current=IT*"]
    rows = [(time.isoformat(), 60 + n, 70 + n, 100 + n) for n, time in enumerate(TIMES)]
    wide = "time,TT1,TT2,IT1\n" + "".join(f"{t},{a},{b},{i}\n" for t, a, b, i in rows)
    tagged = "TagName,TimeStamp,Value,Quality\n" + "".join(
        f"{tag},{row[0]},{row[at]},Good\nTT1,{row[0]},0,Bad\nother,{row[0]},1,Good\n"
        for at, tag in enumerate(["TT1", "TT2", "IT1"], 1)
        for row in rows
    )
    relay = "time,TT1,time,TT2\n" + "".join(f"{t},{a},{t},{b}\n" for t, a, b, _ in rows)
    meter = "time,IT1\n" + "".join(f"{t},{i}\n" for t, _, _, i in rows)

    clean = read(wide, flags=flags)

    assert (clean[1].temperatures_c, clean[1].currents_a) == ({"TT1": 61, "TT2": 71}, {"IT1": 101})
    assert read(tagged, flags=flags) == clean
    assert read(relay, meter, flags=flags) == clean


STAMP, LATER = "{t:%F %T}", "{t:%F %H:%M}:30"
EXPORTS = {
    "OPC codes": (
        "DateTime,TagName,Value,Quality,OPCQuality",
        f"{STAMP},TT1,{{c}},0,192\n{LATER},TT1,9,1,24",
    ),
    "OPC UA": (
        "NodeId,SourceTimestamp,Value,StatusCode",
        f"TT1,{STAMP},{{c}},Good\nTT1,{LATER},9,BadCommunicationError",
    ),
    "a quality for each column": (
        "Time,TT1,Quality,TT2,Quality",
        f"{STAMP},{{c}},Good,1,Bad\n{LATER},9,Bad,1,Good",
    ),
    "TOA5": (
        "TOA5,Bay 3,CR1000,24680\nTIMESTAMP,RECORD,TT1,B\nTS,RN,Deg F,V\n,,Avg,Avg",
        f"{STAMP},1,{{f}},12",
    ),
    "InfluxDB": (
        "#group,true,true,false,false,true\n"
        "#datatype,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string\n"
        ",_start,_stop,_time,_value,_field",
        f",2024-03-01T00:00:00Z,2024-04-01T00:00:00Z,{STAMP}Z,{{c}},TT1",
    ),
    "a zone and a unit in the headings": (
        'Plot Title: T1\n#,"Date Time, GMT+01:00","TT1, °F (LGR S/N: 1)"',
        "1,{berlin:%m/%d/%y %I:%M %p},{f}",
    ),
    "a date in parts": ("Year,Month,Day,Hour,Minute,TT1", "{t:%Y,%m,%d},{t.hour},{t.minute},{c}"),
    "a tag that speaks of time": ("ts,tag,value", "{s},runtime,1\n{s},TT1,{c}"),
}


@pytest.mark.parametrize(("head", "row"), EXPORTS.values(), ids=EXPORTS)
def test_a_historians_export_gives_its_good_values(read, head, row):
    rows = (
        row.format(t=t, berlin=t.astimezone(BERLIN), s=int(t.timestamp()), c=c, f=c * 1.8 + 32)
        for c, t in enumerate(TIMES, 50)
    )

    readings = read("\n".join([head, *rows]), flags=["temperature=TT1*"])

    assert times_of(readings) == TIMES
    assert [round(c) for r in readings for c in r.temperatures_c.values()] == list(range(50, 110))


def test_a_negative_may_be_written_as_accounts_write_it(read):
    cells = "(4.5)", "4.5-", "\N{EN DASH}4.5"
    text = "".join(f"{time.isoformat()},{cell}\n" for time, cell in zip(TIMES, cells, strict=False))

    assert [r.ambient_c for r in read(f"time,ambient\n{text}")] == [-4.5] * 3


def test_phases_that_are_stored_on_change_are_held_but_not_over_a_gap(read):
    text = "tag,time,value\n" + "".join(
        f"{tag},2024-03-13T{clock}Z,{value}\n"
        for tag, clock, value in [("I1", "10:00", 5), ("I2", "10:01", 6), ("I1", "15:00", 7)]
    )

    assert [r.currents_a for r in read(text)] == [{"I1": 5}, {"I1": 5, "I2": 6}, {"I1": 7}]


def test_units_marks_and_words_in_cells(read):
    text = (
        "Substation 4\n\nTime;Winding A [°F];Ambient;Current;Load (%);Fans;PF;Voltage\n"
        ";;K;A;;;;kV\n"
        "2024-03-13 10:00;212;293,15;1.673;80;ON;-0,9;0,4\n"
        "2024-03-13 10:10;Bad;;-950,5;;off;#N/A;0,41\n"
        "Total;212;;;;;;\n"
    )

    first, second = read(text)

    assert first.temperatures_c == {"Winding A": 100}
    assert (first.ambient_c, first.load_pu, first.power_factor) == (20, 0.8, 0.9)
    assert (first.currents_a, second.currents_a) == ({"Current": 1673}, {"Current": 950.5})
    assert (first.fans_on, second.fans_on, first.voltages_v) == (True, False, {"Voltage": 400})
    assert (second.temperatures_c, second.ambient_c, second.load_pu) == ({}, None, None)
    assert "1 under Winding A" in read.files[0].notes[1]
    assert "1 of its rows" in read.files[0].notes[2]


def test_the_directions_of_power_have_columns_of_their_own(read):
    (reading,) = read("time,PF,Lead/Lag,Reverse flow\n2024-03-13T10:00Z,0.9,Lag,1\n")

    assert (reading.power_factor, reading.leading, reading.reverse_flow) == (0.9, False, True)


def test_only_plain_headings_are_taken_and_only_named_ones_once_any_is(read):
    text = "time,OTI,WTI,ATI,nacelle_c,IL1,VL12\n2024-03-13T10:00Z,50,0,20,30,9,400\n"

    (reading,) = read(text)
    assert (reading.temperatures_c, reading.ambient_c) == ({"OTI": 50}, 20)
    assert read.files[0].left_out == ["WTI", "nacelle_c", "VL12"]
    assert read(text, flags=["Temperatures=NACELLE_C"])[0].quantities == ["temperatures_c"]


def test_a_spreadsheets_words_for_on_and_off_may_be_in_its_own_language(read):
    words = "EIN", "AUS", "WAHR", "FALSCH", "Marche", "Arrêt"
    rows = (f"2024-03-13T1{n}:00Z;{word}\n" for n, word in enumerate(words))

    assert [one.fans_on for one in read("time;fan\n" + "".join(rows))] == [True, False] * 3


def test_a_told_temperature_unit_yields_to_a_stated_one_but_not_to_a_phase(tmp_path):
    header = "time,Winding A (°C),Winding B deg C,Winding C,Room (C)"
    (path := tmp_path / "log.csv").write_text(f"{header}\n2024-03-13T10:00Z,100,100,212,100\n")

    file = read_log(path, "T1", LogOptions(temperature_unit="°F"))

    assert [one.values[0] for one in file.series] == [100] * 4


def test_a_workbook_of_several_logs_gives_the_chosen_sheet(tmp_path):
    sheets = {f"T{n}": [["time", "winding1"], ["2024-03-13T10:00Z", 45 * n]] for n in (1, 2)}
    (path := tmp_path / "logs.xlsx").write_bytes(xlsx(sheets))

    assert read_log(path, "T2", LogOptions(sheet="T2")).series[0].values.tolist() == [90]


def test_a_table_of_several_assets_gives_only_the_rows_of_one(read):
    text = "Turbine_ID,time,winding1\nT1,2024-03-13T10:00Z,50\nT2,2024-03-13T10:00Z,90\n"

    assert [r.temperatures_c for r in read(text)] == [{"winding1": 50}]
    with pytest.raises(BadInputError, match="holds the assets T2, T3"):
        read(text.replace("T1,", "T3,"))


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("time,a\n2024-03-13T10:00Z,50\n", [], "--reading temperature=NAME"),
        ("time,a\n2024-03-13T10:00Z,50\n", ["temperature=b"], "no column or tag b. It has a"),
        ("time,a\n2024-03-13T10:00Z,Bad\n", ["temperature=a"], "no number"),
        ("time,a\n2024-03-13T10:00Z,50\n", ["heat=a"], "no quantity"),
        ("time,load\n2024-03-13T10:00Z,50\n", [], "load_percent=load"),
        ("n,winding1\n1,50\n2,51\n", [], "no column of dates"),
        ("time,winding1\n", [], "no rows"),
        ("time,winding1\n2024-03-13 10:00 CST,50\n", [], "Pass --timezone"),
    ],
)
def test_a_refusal_names_the_cause(read, text, flags, message):
    with pytest.raises(BadInputError, match=message):
        read(text, flags=flags)
