import numpy as np
import pytest

from coilwatch.errors import BadInputError
from coilwatch.files.formats.delimited.rows import PAGE_BYTES
from tests.files.instruments import RATE_HZ, TIMES, VALUES, rows

BODY = rows("{t:.4f},{x:.3f},{y:.3f}")
CLEAN = "time,top,bottom\n" + BODY
BARE = rows("{x:.3f},{y:.3f}")


def commas(text):
    return text.replace(",", ";").replace(".", ",")


def changed(text, line, to):
    lines = text.splitlines()
    lines[line - 1 : line] = to
    return "\n".join(lines) + "\n"


ORDINARY = {
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned": "Time (s)   top [g]   bottom [g]\n" + rows("{t:8.4f} {x:9.3f} {y:9.3f}"),
    "decimal commas": commas(CLEAN),
    "quoted decimal commas": rows('"{t:.4f}","{x:.3f}","{y:.3f}"').replace(".", ","),
    "byte-order mark": "\ufeff" + BODY,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "empty first column": "," + CLEAN.rstrip().replace("\n", "\n,"),
    "empty rows": "\n" + changed(CLEAN, 9, ["", ",,", CLEAN.splitlines()[8]]) + ",,\n\n",
    "preamble": "Bay 3, north\nSerial,1234\n12,5,3\n\n" + CLEAN,
    "long preamble": "".join(f"Setting {n},{n}\n" for n in range(200)) + CLEAN,
    "comments": "# by a logger\n# time top bottom\n" + BODY.replace(",", " ") + "# end\n",
    "milliseconds": "TIME,top,bottom\nms,g,g\n" + rows("{ms:.1f},{x},{y}"),
    "unit as a suffix": "t_ms,top,bottom\n" + rows("{ms:.1f},{x},{y}"),
    "time last": "top,bottom,Time [ms]\n" + rows("{x},{y},{ms:.1f}"),
    "time in another language": "Aika,ylä,ala\n" + BODY,
    "old code page": ("Zeit,Höhe,Stärke\n" + BODY).encode("cp1252"),
    "ISO dates": rows("2024-03-05T10:00:{t:07.4f}+01:00,{x},{y}"),
    "date and time apart": "Date,Time,x,y\n" + rows("01/02/2024,1:00:{t:07.4f} PM,{x},{y}"),
    "Unix time": "timestamp,x,y\n" + rows("{t:.4f},{x},{y}", TIMES + 1.7e9),
    "index and time": ",time,top,bottom\n" + rows("{i},{t:.4f},{x},{y}"),
    "a time for each channel": "Time,x,Time,y\n" + rows("{t:.4f},{x},{t:.4f},{y}"),
    "an unnamed time for each channel": rows("{t:.4f},{x},{t:.4f},{y}"),
    "unit joined to the name": "TimeMs,x,y\n" + rows("{ms:.1f},{x},{y}"),
    "a setting for each column": "TraceName,a,b\nSampleRate,2000,2000\nHUnit,s,s\n"
    + rows(",{x},{y}"),
    "a dash for no unit": "time,x,y\n-,-,g\n" + BODY,
    "full-width digits": CLEAN.replace("0.0000", "\uff10.\uff10", 1),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "a column of remarks": "time,top,bottom,remark\n" + rows("{t:.4f},{x},{y},ok"),
    "rate in the preamble": "Sampling rate: 2 kHz\ntop,bottom\n" + BARE,
    "rate just above the samples": "Sample Rate (Hz),2000\n" + BARE,
    "rate in a comment": "# fs = 2000\n" + BARE.replace(",", " "),
    "interval in the preamble": commas("Sample interval,0.5,ms\n" + BARE),
    "columns numbered by pandas": "dt,0.0005\n0,1\n" + BARE,
    "interval below its name": "X,a,b,Start,Increment\nSequence,V,V,0,5e-4\n" + rows("{i},{x},{y}"),
    "settings beside": "Units,V" + rows(",,{t:.4f},{x},{y}").replace("\n", "\n,")[:-1],
    "empty time column": "Samples\t120\t120\nDelta_X\t5E-4\t5E-4\nX_Value\ta\tb\tComment\n"
    + rows("\t{x}\t{y}"),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_variation_gives_the_clean_result(name, saved, read, caplog):
    stream, samples = read(saved(ORDINARY[name]))

    assert stream.rate_hz == RATE_HZ
    np.testing.assert_allclose(samples, VALUES, atol=1e-6)
    assert not caplog.text


@pytest.mark.parametrize(
    ("header", "names", "units"),
    [
        ("time,Top (mT),Low [µT]", ["Top", "Low"], ["mT", "µT"]),
        ("time,x,y\ns,g,m/s/s", ["x", "y"], ["g", "m/s²"]),
        ("time,accel_g,phase_a", ["accel_g", "phase_a"], ["g", ""]),
        ("time,a\uff08mT\uff09,ACCEL_G\n-,-,-", ["a", "ACCEL_G"], ["mT", "G"]),
        ("time,phase_U,phase_V", ["phase_U", "phase_V"], ["", ""]),
        ("in s,C1 in V,C2 in V", ["C1 in V", "C2 in V"], ["V", "V"]),
        ("VERT_UNITS,S,V,g\nSIGNAL,Time,a,b\nDATA", ["a", "b"], ["V", "g"]),
        ("t,A,B", ["A", "B"], ["", ""]),
        ("Units: g\ntime,x (north),y", ["x (north)", "y"], ["g", "g"]),
    ],
)
def test_names_and_units(header, names, units, saved, read):
    stream, _ = read(saved(f"{header}\n{BODY}"))

    assert [channel.name for channel in stream.channels] == names
    assert [channel.unit for channel in stream.channels] == units


@pytest.mark.parametrize("header", ["", "accel\n"])
def test_one_column_with_decimal_commas_is_not_two(header, saved, read):
    _, samples = read(saved(header + commas(rows("{x:.3f}"))), 1000)

    np.testing.assert_allclose(samples, VALUES[:1], atol=1e-6)


@pytest.mark.parametrize("header", ["", "a,b\n"])
def test_two_columns_of_counts_are_not_one(header, saved, read):
    counts = np.rint(VALUES * 1000) + 2000
    _, samples = read(saved(header + rows("{x:.0f},{y:.0f}", values=counts)), 1000)

    np.testing.assert_array_equal(samples, counts)


@pytest.mark.parametrize(
    ("text", "gaps", "told"),
    [
        (changed(CLEAN, 12, ["0.0050,,0.1"]), [10], "line 12"),
        (changed(CLEAN, 2, ["0.0000,OVER,0.1"]), [0], "line 2, 'OVER'"),
        (changed(CLEAN, 12, ["0.0050,0,1,0,2"]), [10], "too many cells"),
        (changed(BARE, 1, ["#DIV/0!,0.123"]), [0], "line 1"),
        (changed(BARE, 1, ["~0.631,0.123"]), [0], "line 1"),
        ("time,x,y\n" + rows("{t:.4f},{x},"), [], "leaving out y: it starts out empty"),
        (changed(CLEAN, 12, []), [10], "1 samples are missing"),
        (changed(BARE, 11, ["link lost"]), [10], "line 11, 'link lost'"),
        (changed(rows("{x}"), 1, ["NaN"]), [0], "line 1"),
        (changed(rows("{x}"), 11, ["NaN"]), [10], "line 11"),
        (CLEAN + "Mean,0.1,0.2\n", [], "line 122"),
        (CLEAN + "0.0600,0.123,0.1", [], "cut short"),
        (changed(CLEAN, 12, ["time,top,bottom", "0.0050,0.1,0.1"]), [], "repeat the header"),
    ],
    ids=range(13),
)
def test_damage_is_told_and_shifts_no_sample(text, gaps, told, saved, read, caplog):
    _, samples = read(saved(text), RATE_HZ)

    assert np.flatnonzero(np.isnan(samples[0])).tolist() == gaps
    np.testing.assert_allclose(samples[0, 11:], VALUES[0, 11:], atol=1e-6)
    assert told in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("time,top\n", "no table of numbers"),
        (np.random.default_rng(0).bytes(50_000), "no known format"),
        (CLEAN + BODY, "time runs back from 0.0595 to 0 at sample 121"),
        (CLEAN.replace(".", ","), "save the file with semicolons"),
        ("12,345\n13,456\n", "one number or two"),
        ("a;b\n" + "998;1\n1.024;2\n1.100;2\n" * 9, "thousands separator"),
        (rows("{t},{x},{y:.3f} mT"), "hold a unit"),
        ("Frequency (Hz),a,b\n" + BODY, "spectrum"),
        (",".join(["0.5"] * 2000), "a row for each sample"),
        ("Time,x,Time,y\n" + rows("{t},{x},{ms},{y}"), "time columns that differ"),
        (CLEAN + "1e9,0.1,0.2\n", "Split the file"),
    ],
    ids=range(12),
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, message, saved, read):
    with pytest.raises(BadInputError, match=message) as refusal:
        read(saved(text))

    assert "bay3.csv" in str(refusal.value)


@pytest.mark.parametrize(
    "minutes",
    [[*range(0, 600, 10), *range(1600, 2000, 10)], [*range(0, 600, 10), *range(600, 1400, 40)]],
    ids=["an outage of 17 hours", "uneven rows"],
)
def test_a_log_with_an_irregular_clock_is_sent_to_backtest(minutes, saved, read):
    times = np.datetime64("2024-03-13T00:00") + np.array(minutes)
    text = "time,W1\n" + "".join(f"{time},{80 + n % 7}\n" for n, time in enumerate(times))

    with pytest.raises(BadInputError, match="every 600 s it is a log, which `coilwatch backtest`"):
        read(saved(text))


@pytest.mark.parametrize("dying", [0, 1])
def test_a_channel_that_falls_silent_is_kept_with_its_gap(dying, saved, read):
    values = VALUES.copy()
    values[dying, 30:] = np.nan
    _, samples = read(saved(rows("{x},{y}", values=values).replace("nan", "")), RATE_HZ)

    np.testing.assert_allclose(samples, values, atol=1e-6)


def test_a_rate_settles_times_that_have_no_unit(saved, read):
    path = saved("time,x,y\n" + rows("{ms:.1f},{x},{y}"))

    assert read(path)[0].rate_hz is None
    assert read(path, RATE_HZ)[0].rate_hz == RATE_HZ


def test_a_table_of_many_pages_reads_the_same_anywhere(saved, read, caplog):
    values = np.random.default_rng(1).normal(size=(2, 70_000)).round(4)
    kept = np.r_[:30_000, 30_500:70_000]
    path = saved(rows("{t:.4f},{x},{y}", kept / RATE_HZ, values[:, kept]))
    values[:, 30_000:30_500] = np.nan
    stream, samples = read(path)

    assert path.stat().st_size > 5 * PAGE_BYTES
    np.testing.assert_allclose(samples, values, atol=1e-6)
    np.testing.assert_array_equal(stream.read(30_400, 50_000), samples[:, 30_400:50_000])
    assert "500 samples are missing" in caplog.text
