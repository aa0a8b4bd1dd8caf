"""`coilwatch backtest`, as a user runs it."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile


def raised(done, category="transformer"):
    alerts = map(json.loads, done.stdout.splitlines())
    return [a for a in alerts if a["event"] in ("raised", "recurred") and a["category"] == category]


def test_a_hot_winding_is_told_in_the_logs_own_time(coilwatch, tmp_path, readings, write_log):
    log, page = write_log(tmp_path / "log.csv", readings), tmp_path / "page.html"

    done = coilwatch("backtest", log, "--asset", "<b>T1", "--json", "--report", page)

    (alert,) = raised(done)
    assert (alert["condition"], alert["severity"]) == ("winding_hotter", "medium")
    assert "2024-01-18" < alert["time"] < "2024-01-21"
    assert alert["evidence"]["sensors"] == ["temperature (Winding C)"]
    (departure,) = alert["evidence"]["indicators"]
    assert departure["value"] - departure["expected"] > 6
    assert "took temperature from Winding A, Winding B, Winding C" in done.stderr
    text = page.read_text()
    assert text.index("1 alarm and no advisory") < text.index('class="line model"')
    assert "<b>T1" not in text
    assert tmp_path.name not in text


def test_a_short_log_says_what_it_could_not_have_seen(coilwatch, tmp_path, readings, write_log):
    log = write_log(tmp_path / "log.csv", readings[:300])

    text = coilwatch("backtest", log, "--asset", "T1").stdout

    assert text.startswith("T1: no alarm and no advisory in 300 readings")
    assert "not seen until the model is commissioned" in text
    assert "overload is not seen" in text
    assert (
        "one of the inputs"
        in coilwatch("backtest", log, "--asset", "T1", "--report", log, status=2).stderr
    )


def test_a_daily_overload_is_listed_once_and_hides_no_fault(
    coilwatch, tmp_path, readings, write_log
):
    log = write_log(tmp_path / "log.csv", readings)

    text = coilwatch("backtest", log, "--asset", "T1", "--rated-current", 600).stdout

    assert "one winding hotter" in text.splitlines()[0]
    assert text.count("(medium)  overload") == 1
    assert "more times, for load" in text


def test_fahrenheit_with_no_unit_is_refused_until_it_is_stated(
    coilwatch, tmp_path, readings, write_log
):
    rows = [
        replace(one, temperatures_c={p: 1.8 * c + 72 for p, c in one.temperatures_c.items()})
        for one in readings[:300]
    ]
    command = "backtest", write_log(tmp_path / "log.csv", rows), "--asset", "T1"

    assert "--unit F" in coilwatch(*command, status=2).stderr
    assert coilwatch(*command, "--unit", "°F").stdout.startswith("T1: no alarm")


@pytest.mark.parametrize(
    ("flags", "status", "told"),
    [
        (["backtest", "--asset", "T", "--rated-current", 52], 2, "side on which"),
        (["backtest", "--asset", "T", "--reading", "current=I?"], 0, "No winding temperature"),
        (["inspect"], 0, "`coilwatch backtest` reads"),
    ],
)
def test_a_mistake_with_a_log_is_named(
    coilwatch, tmp_path, readings, write_log, flags, status, told
):
    done = coilwatch(*flags, write_log(tmp_path / "log.csv", readings[:300]), status=status)

    assert told in done.stdout + done.stderr


def test_recordings_are_played_at_the_times_in_their_names(coilwatch, tmp_path):
    """The sensor is dead from the fourth day."""
    random, times_s = np.random.default_rng(0), np.arange(12_800) / 12_800
    for day in range(1, 10):
        hum = 0.2 * np.sin(2 * np.pi * 100 * times_s) + random.normal(0, 0.002, len(times_s))
        soundfile.write(tmp_path / f"2023-05-0{day}T12-00-00.wav", hum * (day < 4), 12_800)
    files = sorted(tmp_path.iterdir(), reverse=True)

    done = coilwatch(
        "backtest",
        *files,
        "--asset",
        "T1",
        "--signal",
        "vibration",
        "--timezone",
        "+02:00",
        "--json",
    )

    (alert,) = [a for a in raised(done, "monitoring") if a["condition"] == "sensor_dead"]
    assert alert["time"].startswith("2023-05-06T10:00:0")


def test_the_real_failed_fan_is_found_and_the_healthy_unit_is_quiet(
    coilwatch, recordings, tmp_path
):
    folder = recordings / "transformer-temperature"
    early = tmp_path / "T01.csv"
    early.write_text("\n".join((folder / "T01.csv").read_text().splitlines()[:5000]))
    flags = "--asset", "T", "--rated-current", 1673, "--json"

    (alarm,) = raised(coilwatch("backtest", early, *flags))

    assert (alarm["severity"], alarm["evidence"]["sensors"]) == (
        "medium",
        ["temperature (winding3_c)"],
    )
    assert raised(coilwatch("backtest", folder / "T06.csv", *flags)) == []


def test_the_real_jumps_to_250_are_a_sensors_fault(coilwatch, recordings):
    files = sorted((recordings / "distribution-log").glob("*.csv"))

    done = coilwatch("backtest", *files, "--asset", "D", "--json")

    assert raised(done) == []
    assert "sensor_dead" in {alert["condition"] for alert in raised(done, "monitoring")}
