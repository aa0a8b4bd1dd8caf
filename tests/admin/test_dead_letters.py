import json
import time

import pytest

from coilwatch.errors import BadInputError
from coilwatch.schema import protobuf, topics
from coilwatch.schema.records import DeadLetter, Record, dead_letter
from coilwatch.signals.readings import Reading
from coilwatch_cli.admin.dead_letters import StoredLetter, replay_outputs
from coilwatch_gateway.validation import set_aside
from tests.deployment import eventually
from tests.gateway.rig import Gateway, samples_of


def test_what_was_refused_can_be_listed_and_sent_again(deploy, coilwatch, tmp_path):
    readings = {name: Reading(name, time.time_ns(), 0.5) for name in ("T1", "T2", "T3")}
    with deploy() as site, Gateway(site.cluster, tmp_path, "--max-assets", 1) as gateway:
        site.services["windowing"].start()
        where = "--brokers", site.cluster.brokers, "--prefix", site.cluster.prefix
        eventually(lambda: gateway.metric("gateway_kafka_up"))
        assert gateway.push([readings["T1"]]) == [""]
        assert gateway.push([readings["T2"]]) != [""]
        site.produce(topics.SAMPLES, "wrong key", protobuf.write_sample_record(readings["T3"]))
        site.produce(topics.SAMPLES, "\x1b[2J", b"no record")
        command = json.dumps({"id": "c", "asset": "T1", "action": "relearn", "by": "operator"})
        letter = dead_letter(
            "alerting", Record(topics.COMMANDS, 0, 0, 0, b"T1", command.encode()), ""
        )
        site.produce(topics.DEAD_LETTERS, "T1", letter.value)
        eventually(lambda: len(site.records(topics.DEAD_LETTERS)) == 4)

        listed = coilwatch("dead-letters", "list", "--hours", 1, *where).stdout
        assert len(listed.splitlines()) == 3
        assert r"windowing \x1b[2J: " in listed
        replayed = coilwatch("dead-letters", "replay", "--all", *where, status=1).stdout

        assert "sent again: 2; not sent: 2" in replayed
        assert samples_of(site, "T2") == [readings["T2"]]
        eventually(lambda: {r.key for r in site.records(topics.WINDOWS)} == {b"T1", b"T2", b"T3"})
        assert len(site.records(topics.DEAD_LETTERS)) == 4
        assert not site.records(topics.COMMANDS)

        of_t1 = coilwatch("dead-letters", "list", "--asset", "T1", "--json", *where).stdout
        coilwatch("dead-letters", "replay", json.loads(of_t1)["id"], *where)
        assert [record.value.decode() for record in site.records(topics.COMMANDS)] == [command]


def from_gateway(asset, payload):
    return StoredLetter("0:0", asset, DeadLetter.from_bytes(set_aside(asset, payload, "", 0).value))


def test_a_replay_lets_nothing_past_the_gateways_rules():
    now_ns = time.time_ns()
    early = from_gateway("T1", json.dumps({"time": time.time() + 9000, "load_pu": 1}).encode())
    of_another = protobuf.write_request(Reading("T2", now_ns, 1.0)).SerializeToString()

    assert [output.key for output in replay_outputs(early, now_ns + 9000 * 10**9)] == [b"T1"]
    for stored in (early, from_gateway("T1", of_another), from_gateway("T1", b"")):
        with pytest.raises(BadInputError):
            replay_outputs(stored, now_ns)
