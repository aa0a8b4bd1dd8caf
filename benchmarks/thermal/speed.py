"""The CPU time and memory of `coilwatch backtest`, on a log and on one ten times as long."""

import os
import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.thermal.plant import Plant

_ROWS_A_DAY = 144


def speed_lines(days: int) -> Iterator[str]:
    plant = Plant(thermostat_c=(80, 60))
    cells = [
        ",".join(
            f"{v:.1f}" for v in (*r.temperatures_c.values(), r.ambient_c, *r.currents_a.values())
        )
        for r in plant.readings(40)
    ][10 * _ROWS_A_DAY :]
    start = datetime(2000, 1, 1, tzinfo=UTC)
    for rows in (days * _ROWS_A_DAY // 10, days * _ROWS_A_DAY):
        with TemporaryDirectory() as folder:
            log = Path(folder, "log.csv")
            with log.open("w") as file:
                file.write("time_utc,winding1,winding2,winding3,ambient,i1,i2,i3\n")
                for n, row in enumerate(islice(cycle(cells), rows)):
                    file.write(f"{start + timedelta(minutes=10 * n):%Y-%m-%dT%H:%M},{row}\n")
            flags = ["--asset", "T1", "--rated-current", "1000", "--json"]
            command = [sys.executable, "-m", "coilwatch_cli", "backtest", str(log), *flags]
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, used = os.wait4(child.pid, 0)
            if status:
                raise subprocess.CalledProcessError(status, command)
            cpu_s = used.ru_utime + used.ru_stime
            yield f"{rows:,} rows: {cpu_s:.1f} s of CPU, {used.ru_maxrss / 1024:.0f} MB"
