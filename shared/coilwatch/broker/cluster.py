"""Which Kafka cluster to use, and what the topics are called there."""

import re
from dataclasses import dataclass

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.topics import Topic

DEFAULT_BROKERS = "127.0.0.1:19092"
DEFAULT_PREFIX = "coilwatch"
CONNECT_TIMEOUT_MS = 10_000


@dataclass(frozen=True)
class Cluster:
    brokers: str = DEFAULT_BROKERS
    """HOST:PORT, or several with commas between them."""
    prefix: str = DEFAULT_PREFIX
    """Starts the name of every topic, consumer group and transactional id."""

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"(\[.+\]|[\w.-]+):\d{1,5}", server) for server in self.servers):
            raise BadInputError(f"--brokers is {self.brokers!r}; give HOST:PORT[,HOST:PORT...]")
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", self.prefix):
            raise BadInputError(f"--prefix is {self.prefix!r}; use letters, digits and . _ -")

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.brokers.split(",")]

    def name(self, topic: Topic) -> str:
        return f"{self.prefix}.{topic.name}"

    def unreachable(self) -> UnavailableError:
        return UnavailableError(
            f"no Kafka broker answers at {self.brokers}. Check --brokers, or run `make stack`."
        )
