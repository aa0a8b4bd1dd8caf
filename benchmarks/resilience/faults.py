"""The faults. Each plays one scene to its end, and breaks something at random moments of it."""

import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from random import Random

from benchmarks.resilience.play import Play
from benchmarks.resilience.site import WORKERS, Site
from benchmarks.resilience.story import cohort, recording
from coilwatch.schema import protobuf, topics
from coilwatch.schema.conditions import INFERENCE_ABSENT
from coilwatch.schema.records import Output
from coilwatch.schema.verdicts import ARCHITECTURES
from coilwatch_alerting.inference_client import ABSENT_AFTER_S
from tools.services import Service, stop_all

ROLES = ("gateway", *WORKERS, *ARCHITECTURES, "console")

LATEST = 0.7
"""No fault comes later in its scene, so every partition has work after it."""
_YEAR_NS = 365 * 86_400 * 10**9


@dataclass
class Trial:
    """One fault at work, and what was seen of it."""

    play: Play
    random: Random
    may_miss: set[str] = field(default_factory=set)
    """The models that it took away."""
    recovered_s: float | None = None
    """From the last kill or hang until all that was sent before and after it had been judged."""
    losses: list[tuple[str, int]] = field(default_factory=list)
    """The topic and partition of each loss that it caused. No other may be reported."""
    problems: list[str] = field(default_factory=list)

    @property
    def site(self) -> Site:
        return self.play.site

    def strike(self, roles: Sequence[str], number: signal.Signals) -> list[Service]:
        """Signal one replica of each role, each at a moment of its own."""
        victims = [self.random.choice(self.site.replicas(role)) for role in roles]
        moments = sorted(self.random.uniform(0, LATEST) for _ in victims)
        for victim, moment in zip(victims, moments, strict=True):
            self.play.until(moment)
            self.site.down.add(victim.name)
            victim.signal(number)
        return victims

    def revive(self, victims: Sequence[Service], status: int) -> None:
        self.site.wait("a service to exit", lambda: not any(v.running for v in victims), 0.05)
        for victim in victims:
            if victim.process and victim.process.returncode != status:
                self.problems.append(f"{victim.name} ended with {victim.process.returncode}")
            victim.start()
            self.site.down.remove(victim.name)


Act = Callable[[Trial, Sequence[str]], None]


@dataclass(frozen=True)
class Fault:
    act: Act
    roles: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.act.__name__.replace('_', ' ')} {'+'.join(self.roles)}".strip()


def kill(trial: Trial, roles: Sequence[str]) -> None:
    """SIGKILL, and a restart at once."""
    victims = trial.strike(roles, signal.SIGKILL)
    killed_s = time.monotonic()
    trial.may_miss = set(roles)
    trial.revive(victims, -signal.SIGKILL)
    trial.play.finish()
    if "console" in roles:
        trial.site.services["console"].wait_until_ready()
    trial.recovered_s = time.monotonic() - killed_s


def lose(trial: Trial, roles: Sequence[str]) -> None:
    """SIGKILL, with no restart until the other replica has done all the work."""
    victims = trial.strike(roles, signal.SIGKILL)
    killed_s = time.monotonic()
    trial.play.finish()
    trial.recovered_s = time.monotonic() - killed_s
    trial.revive(victims, -signal.SIGKILL)


def terminate(trial: Trial, roles: Sequence[str]) -> None:
    victims = trial.strike(roles, signal.SIGTERM)
    trial.may_miss = set(roles)
    trial.play.until(1)
    trial.revive(victims, 0)
    trial.play.settle()


def scale_down(trial: Trial, roles: Sequence[str]) -> None:
    victims = trial.strike(roles, signal.SIGTERM)
    trial.play.finish()
    trial.revive(victims, 0)


def scale_up(trial: Trial, roles: Sequence[str]) -> None:
    site = trial.site
    added = [site.add_replica(role) for role in roles]
    for replica in added:
        replica.start()
    # Its probes answer just before it joins the group, so the join falls inside the scene.
    site.wait("a new replica", lambda: any(r.get("/healthz")[0] == HTTPStatus.OK for r in added))
    trial.play.finish()
    site.wait_until_ready()
    stop_all([site.services.pop(replica.name) for replica in added])


def pause(trial: Trial, roles: Sequence[str]) -> None:
    """SIGSTOP until the other replica has taken over, and SIGCONT while that one is at work."""
    sleepers = trial.strike(roles, signal.SIGSTOP)
    trial.play.until(0.85)
    trial.play.settle()
    trial.site.wait("a takeover", lambda: all(map(trial.site.is_shared_out, roles)))
    for sleeper in sleepers:
        sleeper.signal(signal.SIGCONT)
        trial.site.down.remove(sleeper.name)
    trial.play.finish()


def restart_broker(trial: Trial, _: Sequence[str]) -> None:
    _break_broker(trial, trial.random.choice(trial.site.kafka.brokers).stop)


def kill_broker(trial: Trial, _: Sequence[str]) -> None:
    _break_broker(trial, trial.random.choice(trial.site.kafka.brokers).kill)


def _break_broker(trial: Trial, stop: Callable[[], None]) -> None:
    trial.play.until(trial.random.uniform(0, LATEST))
    stop()
    trial.play.until(0.85)
    trial.site.kafka.start()
    trial.play.finish()


def slow_down(trial: Trial, roles: Sequence[str]) -> None:
    """A model takes longer to answer than it would take to be absent. It may miss nothing."""
    (model,) = trial.strike(roles, signal.SIGSTOP)
    trial.play.until(1)
    time.sleep(ABSENT_AFTER_S + 2)
    model.signal(signal.SIGCONT)
    trial.site.down.remove(model.name)
    trial.play.settle()


def remove(trial: Trial, roles: Sequence[str]) -> None:
    """A model refuses connections for the whole scene."""
    (model,) = _do_without(trial, roles, signal.SIGKILL)
    trial.revive([model], -signal.SIGKILL)


def hang(trial: Trial, roles: Sequence[str]) -> None:
    """A model takes calls and answers none, for the whole scene."""
    (model,) = _do_without(trial, roles, signal.SIGSTOP)
    model.signal(signal.SIGCONT)
    trial.site.down.remove(model.name)


def _do_without(trial: Trial, roles: Sequence[str], number: signal.Signals) -> list[Service]:
    play, site, (role,) = trial.play, trial.site, roles
    sent, missed = play.windows.total(), play.not_judged()[role]
    site.down.add(role)
    site.services[role].signal(number)
    trial.may_miss = {role}
    play.finish()
    sent, missed = play.windows.total() - sent, play.not_judged()[role] - missed
    if missed != sent:
        trial.problems.append(f"{role} missed {sent} windows, but {missed} were counted")

    site.wait(f"the alarm that {role} is absent", lambda: site.has_alarm(INFERENCE_ABSENT))
    return [site.services[role]]


def poison(trial: Trial, _: Sequence[str]) -> None:
    """Bad records go straight to every topic that is read, among the assets' good ones."""
    asset = trial.random.choice(cohort(trial.play.scene))
    source = recording(0, "normal", 0.2, 0)
    block = next(iter(source.blocks(source.capture(asset, trial.play.start_ns))))[1]
    future = replace(block, capture=replace(block.capture, origin_ns=time.time_ns() + _YEAR_NS))
    good, key = protobuf.write_sample_record(block), asset.encode()
    poisons = [
        Output(topics.SAMPLES, key, good[: len(good) // 2]),
        Output(topics.SAMPLES, key, protobuf.write_sample_record(future)),
        Output(topics.SAMPLES, b"\xff another key", good),
        Output(topics.COMMANDS, key, b'{"version": 1, "action": "explode"}'),
    ]
    for topic in (topics.SAMPLES, topics.WINDOWS, topics.COMMANDS):
        poisons += [Output(topic, key, b""), Output(topic, key, trial.random.randbytes(999))]
    for number, output in enumerate(poisons):
        trial.play.until(LATEST * (number + trial.random.random()) / len(poisons))
        trial.site.publisher.publish_all([output])
    trial.play.poisons += len(poisons)
    trial.play.finish()


EVERY_FAULT = (
    *(Fault(act, (role,)) for act in (kill, terminate) for role in ROLES),
    *(Fault(act, (role,)) for act in (lose, pause, scale_up, scale_down) for role in WORKERS),
    Fault(kill, WORKERS),
    Fault(restart_broker),
    Fault(kill_broker),
    Fault(slow_down, ("convnext",)),
    Fault(slow_down, ("gaf",)),
    Fault(remove, ("convnext",)),
    Fault(hang, ("gaf",)),
    Fault(poison),
)
