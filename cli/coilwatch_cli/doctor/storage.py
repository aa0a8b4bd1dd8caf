"""Checks Kafka's side: the topics' replicas and settings, and what has been set aside."""

import time
from collections import Counter
from collections.abc import Iterator

from kafka.admin import ConfigResource

from coilwatch.broker.admin import open_admin
from coilwatch.broker.cluster import Cluster
from coilwatch.schema.topics import TOPICS
from coilwatch.storage.topic_store import TopicStore
from coilwatch_cli.admin.dead_letters import read_letters
from coilwatch_cli.doctor.results import CheckResult, some

_ESSENTIAL = ("cleanup.policy", "message.timestamp.type", "compression.type")
"""Retention and segment sizes are the site's to choose."""
_LETTERS_READ = 200


def check_brokers(cluster: Cluster) -> Iterator[CheckResult]:
    with open_admin(cluster) as admin:
        brokers = admin.describe_cluster()["brokers"]
    if down := [broker["broker_id"] for broker in brokers if broker.get("is_fenced")]:
        yield CheckResult("warning", "brokers", f"down or hung: {some(down)}. See their logs.")
    way = cluster.connection["security_protocol"]
    yield CheckResult(
        "ok", "brokers", f"{len(brokers)} in the cluster at {cluster.brokers}, over {way}"
    )


def check_replicas(cluster: Cluster) -> Iterator[CheckResult]:
    ours = {cluster.name(topic) for topic in TOPICS}
    with open_admin(cluster) as admin:
        brokers = len(admin.describe_cluster()["brokers"])
        topics = [topic for topic in admin.describe_topics() if topic["name"] in ours]
    held = {f"{t['name']}/{p['partition_index']}": p for t in topics for p in t["partitions"]}
    if leaderless := [name for name, p in held.items() if p["leader_id"] < 0]:
        yield CheckResult(
            "failed", "topics", f"no leader for {some(leaderless)}. Start their brokers."
        )
    if lagging := [n for n, p in held.items() if len(p["isr_nodes"]) < len(p["replica_nodes"])]:
        yield CheckResult(
            "warning", "topics", f"out of sync: {some(lagging)}. See their brokers' logs."
        )
    if brokers > 1 and (single := [n for n, p in held.items() if len(p["replica_nodes"]) == 1]):
        yield CheckResult("warning", "topics", f"one copy only of {some(single)}. Add replicas.")


def check_settings(cluster: Cluster, partitions: int) -> Iterator[CheckResult]:
    with open_admin(cluster) as admin:
        resources = [ConfigResource("TOPIC", cluster.name(topic)) for topic in TOPICS]
        described = admin.describe_configs(resources, config_filter="all").get("topic", {})
    are_right = True
    for topic in TOPICS:
        name, wanted = cluster.name(topic), topic.config
        if not (found := {key: c["value"] for key, c in described.get(name, {}).items()}):
            yield CheckResult("skipped", "topics", f"this user may not read the settings of {name}")
            return
        wrong = [k for k in _ESSENTIAL if set(found[k].split(",")) != set(wanted[k].split(","))]
        wrong += [k for k in ("max.message.bytes",) if int(found[k]) < int(wanted[k])]
        for key in wrong:
            are_right = False
            yield CheckResult(
                "failed", "topics", f"{name} has {key}={found[key]}. Set {wanted[key]}."
            )
    if are_right:
        yield CheckResult("ok", "topics", f"all {len(TOPICS)}, with {partitions} partitions each")


def check_letters(store: TopicStore) -> Iterator[CheckResult]:
    letters = (stored.letter for stored in read_letters(store, _LETTERS_READ))
    reasons = Counter(each.reason for each in letters if each.time.timestamp() > time.time() - 3600)
    if not reasons:
        yield CheckResult("ok", "letters", "nothing was set aside in the last hour")
        return
    yield CheckResult(
        "warning",
        "letters",
        f"{reasons.total()} or more set aside in the last hour, such as: "
        f"{reasons.most_common(1)[0][0]}. See `coilwatch dead-letters list --hours 1`.",
    )
