"""How soon `coilwatch serve console` is whole again after a restart, on Apache Kafka.

The topics hold the fleet's latest hour and its alerts. The older hours are copied into the history
file by SQL, since a console that had read them would not ask Kafka for them again.
"""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

from benchmarks.console.fleet import Original, name_of
from coilwatch.broker.admin import create_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.producer import Publisher
from coilwatch.schema.topics import DEFAULT_PARTITIONS
from tools.local_kafka import LocalKafka, free_port
from tools.services import Service, plan_services, stop_all

MOST_S = 10

_PAST_INCIDENTS = 10
_AWAY_S = 30
"""In which each asset sends three conditions, and half of them a snapshot."""
_PATIENCE_S = 600


def measure_restart(original: Original, assets: int, days: int, folder: Path) -> bool:
    """Print the result, and tell whether it is within the target."""
    kafka, numbers = LocalKafka(folder / "kafka", free_port()), range(assets)
    cluster = Cluster(kafka.address, "restart")
    console = plan_services(cluster, folder, None, lambda _: free_port())["console"]
    kafka.start()
    try:
        create_topics(cluster, DEFAULT_PARTITIONS, None)
        with closing(Publisher(cluster)) as publisher:
            for make in (original.condition_of, original.snapshot_of):
                publisher.publish_all(map(make, numbers))
            publisher.publish_all(original.trend_of(name_of(n), 1) for n in numbers)
            publisher.publish_all(
                one for n in numbers for one in original.past_incidents_of(n, _PAST_INCIDENTS)
            )
            _start_until_whole(console)
            stop_all([console])
            size_gb = _add_hours(folder / "console" / "console.sqlite", 24 * days) / 1e9
            for _ in range(_AWAY_S // 10):
                publisher.publish_all(map(original.condition_of, numbers))
            publisher.publish_all(map(original.snapshot_of, numbers[::2]))
        wall_s, cpu_s = _start_until_whole(console)
        hours = _get(console, f"trends.csv?name={name_of(assets - 1)}").count("\n") - 1
        assert hours == 24 * days, hours
        assert f"{assets:,} unacknowledged" in _get(console, "")
    finally:
        stop_all([console])
        kafka.stop()
    print(
        f"With a history file of {size_gb:.1f} GB, not in the page cache, it was whole "
        f"{wall_s:.1f} s after its start, on {cpu_s:.1f} s of CPU, at a load of "
        f"{os.getloadavg()[0]:.0f}."
    )
    return wall_s < MOST_S


def _start_until_whole(console: Service) -> tuple[float, float]:
    """Return the wall time and the CPU time, in seconds."""
    started_s, asset = time.monotonic(), name_of(0)
    console.start()
    console.wait_until_ready()
    while not _get(console, f"trends.csv?name={asset}&days=2") or "still loading" in _get(
        console, f"history?asset={asset}"
    ):
        assert time.monotonic() - started_s < _PATIENCE_S, console.log.read_text()
        time.sleep(0.2)
    assert console.process
    ticks = Path(f"/proc/{console.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return time.monotonic() - started_s, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _get(console: Service, path: str) -> str:
    try:
        with urlopen(f"http://{console.address}/{path}", timeout=_PATIENCE_S) as response:
            return str(response.read().decode())
    except URLError:
        return ""


def _add_hours(path: Path, hours: int) -> int:
    """Repeat each asset's one hour back through time, and return the file's size."""
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA journal_mode = OFF")
        db.execute("CREATE TEMP TABLE latest AS SELECT * FROM trends ORDER BY asset")
        db.execute("CREATE TEMP TABLE back (hours)")
        db.executemany("INSERT INTO back VALUES (?)", ((n,) for n in reversed(range(hours))))
        db.execute("DELETE FROM trends")
        db.execute(
            "INSERT INTO trends SELECT asset, time - 3600 * hours, offset, heading, cells "
            "FROM latest CROSS JOIN back"
        )
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return path.stat().st_size
