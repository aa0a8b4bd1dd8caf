"""Faults of Kafka and of the gateway's disk, for a cluster of three at the default lateness."""

import resource
import signal
import time
from collections.abc import Sequence

from benchmarks.resilience.faults import LATEST, Fault, Trial, poison
from benchmarks.resilience.site import PARTITIONS, WORKERS
from coilwatch.broker.admin import open_admin
from coilwatch.schema import topics
from tools.services import metric

_RESUME_WITHIN_S = 30
_TAIL = 5
_DISK_BYTES = 1_000_000


def hang_broker(trial: Trial, nodes: Sequence[str]) -> None:
    """SIGSTOP on one broker, until the others have carried the whole scene."""
    site, broker = trial.site, trial.site.kafka.brokers[int(nodes[0]) - 1]
    trial.play.until(trial.random.uniform(0, LATEST))
    broker.hang()
    hung_ns = time.time_ns()
    try:
        trial.play.finish()
    finally:
        broker.resume()
    trial.recovered_s = (site.judged_ns - hung_ns) / 1e9
    if trial.recovered_s > _RESUME_WITHIN_S:
        trial.problems.append(f"windows were judged again only after {trial.recovered_s:.0f} s")
    site.wait_until_replicated()


def lose_tail(trial: Trial, _: Sequence[str]) -> None:
    """A power cut takes the last samples from every replica, and new ones take their offsets."""
    site, partition = trial.site, trial.random.randrange(PARTITIONS)
    end = site.reader.offsets(topics.SAMPLES)[partition].stop
    site.kafka.kill()
    for broker in site.kafka.brokers:
        broker.cut_log(site.cluster.name(topics.SAMPLES), partition, end - _TAIL)
    trial.play.until(1)
    site.kafka.start()
    trial.play.settle()
    trial.losses = [(topics.SAMPLES.name, partition)]
    site.wait_until_replicated()


def expire_offsets(trial: Trial, _: Sequence[str]) -> None:
    """Every worker stops between two scenes, and Kafka forgets both groups."""
    site = trial.site
    workers = [replica for role in WORKERS for replica in site.replicas(role)]
    for worker in workers:
        site.down.add(worker.name)
        worker.signal(signal.SIGTERM)
    trial.play.until(1)
    groups = [site.cluster.group(role) for role in WORKERS]

    def are_forgotten() -> bool:
        with open_admin(site.cluster) as admin:
            admin.delete_groups(groups)
            return not any(admin.list_group_offsets(group)[group] for group in groups)

    site.wait("the workers to stop", lambda: not any(worker.running for worker in workers))
    site.wait("the groups to be deleted", are_forgotten, every_s=1)
    trial.revive(workers, 0)
    trial.play.settle()


def fill_disk(trial: Trial, _: Sequence[str]) -> None:
    """Kafka is away, and the gateway can write no file past 1 MB, even after Kafka is back."""
    site, gateway = trial.site, trial.site.services["gateway"]
    pid, unlimited = gateway.process.pid if gateway.process else -1, resource.RLIM_INFINITY
    trial.play.until(trial.random.uniform(0, LATEST / 2))
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (_DISK_BYTES, unlimited))
    site.kafka.kill()
    trial.play.until(1)
    site.wait("the gateway to push back", lambda: any(metric([gateway], "coilwatch_spool_full")))
    site.kafka.start()
    trial.play.settle()
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    site.wait_until_replicated()


KAFKA_FAULTS = (
    *(Fault(hang_broker, (node,)) for node in "123"),
    # Bad commands come first, as each would be set aside again if it were read twice.
    Fault(poison),
    Fault(expire_offsets),
    Fault(lose_tail),
    Fault(fill_disk),
)
