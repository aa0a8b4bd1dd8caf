"""Backing up a running installation, and moving it to topics of another partition count."""

import gzip
import time
from datetime import UTC, datetime

import pytest

from coilwatch.broker.admin import open_admin
from coilwatch.errors import BadInputError
from coilwatch.schema import topics
from coilwatch.schema.alarms import Alert
from coilwatch.schema.records import Output
from coilwatch.signals.readings import Reading
from coilwatch_cli.admin.backup_file import BACKED_UP, Heading, read_backup, write_backup
from tests.deployment import eventually
from tests.gateway.rig import blocks_of, hum

ASSETS = ["T1", "T2", "T3", "bay 4"]
QUICK = {"COILWATCH_COMMISSIONING_DAYS": "0", "COILWATCH_COMMISSIONING_VOTES": "20"}
HEADING = Heading(format="coilwatch-backup", taken=datetime.now(UTC), prefix="coilwatch")


def flags(deployment):
    return "--brokers", deployment.cluster.brokers, "--prefix", deployment.cluster.prefix


def without_models(deployment):
    deployment.services["alerting"].arguments = ["alerting", "--gaf", "none", "--convnext", "none"]
    return deployment


def overheat(deployment, asset):
    deployment.send(Reading(asset, time.time_ns(), None, None, {"A": 140.0}) for _ in range(5))


def by_asset(deployment, topic):
    return sorted(((r.key, r.value) for r in deployment.records(topic)), key=lambda pair: pair[0])


def test_added_partitions_are_refused_and_a_backup_is_the_way_out(deploy, coilwatch, tmp_path):
    backup = tmp_path / "saved.gz"
    with without_models(deploy(**QUICK)).start("windowing", "alerting") as old:
        sent = [block for seed in range(25) for block in blocks_of(hum(seed=seed), "T1")]
        old.send(sent)
        old.wait_until_judged({block.capture for block in sent})
        old.command("T1", "relearn")
        eventually(lambda: old.assets()["T1"].state.receipts)
        sent = [block for seed in range(25) for block in blocks_of(hum(seed=seed), "T1")]
        old.send(sent)
        old.wait_until_judged({block.capture for block in sent})
        for asset in ASSETS:
            overheat(old, asset)
        eventually(lambda: len(old.alerts(condition="winding_hot")) == len(ASSETS))
        incidents = {alert["asset"]: alert["incident"] for alert in old.alerts()}
        old.command("T2", "acknowledge", incident=incidents["T2"])
        eventually(lambda: old.alerts(event="acknowledged"))
        assert "alerting-state" in coilwatch("backup", backup, *flags(old)).stdout
        assert "Stop it first" in coilwatch("restore", backup, *flags(old), status=2).stderr

        with open_admin(old.cluster) as admin:
            admin.create_partitions({old.cluster.name(topic): 3 for topic in topics.TOPICS})
        alerting = old.services["alerting"]
        alerting.process.terminate()
        alerting.process.wait()
        alerting.start()
        eventually(lambda: not alerting.running)
        assert alerting.process.returncode == 2
        assert "coilwatch restore" in alerting.log.read_text().splitlines()[-1]

        # As if both had come while the backup was being read.
        old.command("T3", "acknowledge", incident=incidents["T3"])
        later = Alert(**old.alerts(asset="T3")[0] | {"sequence": 2, "id": "later"})
        alerts = by_asset(old, topics.ALERTS)
        old.produce(topics.ALERTS, "T3", later.to_bytes())
        coilwatch("backup", backup, *flags(old))
        before, evidence = old.assets(), by_asset(old, topics.EVIDENCE)
        given = {r.key: r.appended_ns // 10**6 for r in old.records(topics.COMMANDS)}

    with without_models(deploy(partitions=5, **QUICK)) as new:
        assert "stored nothing" in coilwatch("backup", backup, *flags(new), status=2).stderr
        coilwatch("restore", backup, *flags(new))

        assert by_asset(new, topics.ALERTS) == alerts
        assert by_asset(new, topics.EVIDENCE) == evidence != []
        assert {n: a.state for n, a in new.assets().items()} == {
            n: a.state for n, a in before.items()
        }
        relearn = next(c for c in new.json(topics.COMMANDS) if c["action"] == "relearn")
        assert round(datetime.fromisoformat(relearn["obeyed"]).timestamp() * 1000) == given[b"T1"]
        assert "not empty" in coilwatch("restore", backup, *flags(new), status=2).stderr

        new.start("alerting")

        eventually(lambda: new.alerts(asset="T3", event="acknowledged", sequence=2))
        eventually(lambda: set(ASSETS) <= set(new.conditions()))
        alarms = {asset: new.conditions()[asset]["alarms"] for asset in ASSETS}
        assert {asset: held[0]["incident"] for asset, held in alarms.items()} == incidents
        assert alarms["T2"][0]["state"] == "acknowledged"
        assert len(new.alerts(event="raised")) == len(ASSETS)
        (was,), (now,) = before["T1"].baselines.values(), new.assets()["T1"].baselines.values()
        assert now.to_bytes() == was.to_bytes()
        assert new.conditions()["T1"]["baselines"][0]["progress"] == 1


def test_a_backup_file_is_read_whole_or_refused(tmp_path):
    path = tmp_path / "saved.gz"
    outputs = [Output(topic, b"T1\0\xff", bytes(range(256)) * 9) for topic in BACKED_UP]
    write_backup(path, HEADING, outputs)
    whole = path.read_bytes()
    assert list(read_backup(path)) == outputs

    flipped = whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:]
    endless = gzip.compress(b" " * 2**25)
    for damaged in (b"", b"asset,site\n", whole[:-1], whole[: len(whole) // 2], flipped, endless):
        path.write_bytes(damaged)
        with pytest.raises(BadInputError, match="damaged"):
            list(read_backup(path))
    write_backup(path, HEADING.model_copy(update={"version": 2}), [])
    with pytest.raises(BadInputError, match="later Coilwatch"):
        list(read_backup(path))


def test_a_backup_that_fails_leaves_the_last_one(tmp_path):
    def failing():
        yield Output(topics.ALERTS, b"T1", b"{}")
        raise KeyboardInterrupt

    (path := tmp_path / "saved.gz").write_bytes(b"the last one")

    with pytest.raises(KeyboardInterrupt):
        write_backup(path, HEADING, failing())

    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"the last one"]
