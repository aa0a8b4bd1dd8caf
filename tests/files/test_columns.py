"""Clocks and counters are no signals, and every guess about a table has a flag."""

import numpy as np
import pytest

from coilwatch.errors import BadInputError
from coilwatch.files import ReadOptions
from coilwatch.files.summary import summarise
from tests.files.instruments import RATE_HZ, TIMES, VALUES, rows

STEPS = np.arange(120)
MICROS = 500 * STEPS
ACROSS_A_SECOND = 21_980_000 + MICROS


def table(header, *columns):
    """`...` stands for the two signals."""
    columns = [part for each in columns for part in (VALUES if each is ... else [each])]
    lines = zip(*(np.broadcast_to(each, 120).tolist() for each in columns), strict=True)
    return header + "".join(",".join(map(str, line)) + "\n" for line in lines)


TIMED = {
    "a unit as the name": table("millis,ax,ay\n", TIMES * 1000, ...),
    "a short unit as the name": table("ms,ax,ay\n", TIMES * 1000, ...),
    "time and count last": table("ax,ay,micros,count\n", ..., MICROS, STEPS),
    "32 bits wrap": table("micros,ax,ay\n", (MICROS - 9000) % 2**32, ...),
    "signed 32 bits wrap": table("micros,ax,ay\n", (MICROS - 9000) % 2**32 - 2**31, ...),
    "16 bits wrap": table("us,ax,ay\n", (MICROS + 30_000) % 2**16, ...),
    "a named clock": table(
        "hour,minute,second,microsecond,ax,ay\n", 14, 7, *divmod(ACROSS_A_SECOND, 10**6), ...
    ),
}
UNTIMED = {
    "a bare clock": table("", 14, 7, *divmod(ACROSS_A_SECOND, 10**6), ...),
    "a bare clock last": table("", ..., 2025, 4, 3, 14, 7, *divmod(ACROSS_A_SECOND, 10**6)),
    "a bare count last": table("", ..., 7_000_000 + MICROS),
    "a packet number that wraps": table("ax,ay,pkt\n", ..., (STEPS + 200) % 256),
    "Unix seconds last": table("", ..., 1_743_668_130),
    "start and rate rows": "1743668130,1743668130\n2000,2000\n" + table("", ...),
}


@pytest.mark.parametrize("name", TIMED | UNTIMED)
def test_clocks_and_counters_are_no_signals(name, saved, read):
    stream, samples = read(saved((TIMED | UNTIMED)[name]), RATE_HZ if name in UNTIMED else None)

    assert stream.rate_hz == RATE_HZ
    assert [channel.name for channel in stream.channels] in (["ax", "ay"], ["", ""])
    np.testing.assert_allclose(samples, VALUES, atol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_a_slow_waveform_or_a_dead_channel_is_no_counter(seed, saved, read):
    chance = np.random.default_rng(seed)
    angles = chance.uniform(0, 7) + np.linspace(0, chance.uniform(1.2, 40), 120)
    wave = np.rint(2000 * np.sin(angles))

    assert len(read(saved(table("", MICROS, ..., wave, 0, STEPS)), RATE_HZ)[0].channels) == 4


def test_a_restart_is_no_wrap_and_sorting_is_never_advised(saved, read):
    path = saved(table("ms,ax,ay\n", STEPS % 100, ...))

    with pytest.raises(BadInputError, match="--time-column none") as refusal:
        read(path)
    assert "sort" not in str(refusal.value).lower()
    np.testing.assert_allclose(read(path, 1000, time_column="none")[1], VALUES, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (rows("{t:.4f}~{x}~{y}"), {"delimiter": "~"}),
        (rows("{t:.4f}\t{x}\t{y}"), {"delimiter": "\\t"}),
        ("0.5,1,2\n" * 30_000 + rows("{t:.4f},{x},{y}"), {"skip_rows": 30_000}),
        ("a,b,when\n" + rows("{x},{y},{t:.4f}"), {"time_column": "WHEN"}),
        (rows("ok,{x},{t:.4f},{y}"), {"time_column": 3}),
    ],
    ids=range(5),
)
def test_a_flag_overrides_the_guess(text, flags, saved, read):
    stream, samples = read(saved(text), **flags)

    assert stream.rate_hz == RATE_HZ
    np.testing.assert_allclose(samples, VALUES, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "decimal", "first"),
    [
        ("998;1\n1.024;2\n1.100;5\n" * 9, "comma", [998, 1024, 1100]),
        ("998;1\n1.024;2\n1.100;5\n" * 9, "point", [998, 1.024, 1.1]),
        ('998,100\n"1,024",200\n1,500\n' * 9, ".", [998, 1024, 1]),
        ("12,345\n13,456\n11,5\n", ",", [12.345, 13.456, 11.5]),
        ("12,345\n13,456\n11,5\n", ".", [12, 13, 11]),
    ],
    ids=range(5),
)
def test_the_decimal_flag_settles_an_ambiguous_mark(text, decimal, first, saved, read):
    samples = read(saved(text), RATE_HZ, decimal=decimal, time_column="none")[1]

    np.testing.assert_allclose(samples[0, :3], first, rtol=1e-6)


def test_inspect_tells_what_was_guessed_and_left_out(saved):
    text = "Bay 3\nno,t (s),a,b,state,pkt\n" + rows("{i},{t:.4f},{x},{y},ok,1{i:03}")
    found = summarise(saved(text.replace(",", ";").replace(".", ",")), ReadOptions())

    assert found.guessed == {
        **{"encoding": "utf-8", "delimiter": "semicolon", "decimal": "comma"},
        **{"time_column": "t", "first_sample": "line 3", "rate": "from the times"},
    }
    assert sorted(found.left_out) == ["no", "pkt", "state"]
