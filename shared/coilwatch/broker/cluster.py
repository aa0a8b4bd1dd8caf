"""Which Kafka cluster to use, how to sign in, and what the topics are called there."""

import re
import ssl
from dataclasses import dataclass, field
from typing import Any

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema.topics import Topic

DEFAULT_BROKERS = "127.0.0.1:19092"
DEFAULT_PREFIX = "coilwatch"
CONNECT_TIMEOUT_MS = 10_000
MECHANISMS = ("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN")


@dataclass(frozen=True)
class Login:
    username: str
    password: str = field(repr=False)
    mechanism: str = MECHANISMS[0]


@dataclass(frozen=True)
class Cluster:
    brokers: str = DEFAULT_BROKERS
    """HOST:PORT, or several with commas between them."""
    prefix: str = DEFAULT_PREFIX
    """Starts the name of every topic, consumer group and transactional id."""
    tls: ssl.SSLContext | None = None
    login: Login | None = None

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"(\[.+\]|[\w.-]+):\d{1,5}", server) for server in self.servers):
            raise BadInputError(f"--brokers is {self.brokers!r}; give HOST:PORT[,HOST:PORT...]")
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", self.prefix):
            raise BadInputError(f"--prefix is {self.prefix!r}; use letters, digits and . _ -")
        if self.login and self.login.mechanism == "PLAIN" and not self.tls:
            raise BadInputError("PLAIN would send the password as it is. Add --kafka-tls.")

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.brokers.split(",")]

    @property
    def connection(self) -> dict[str, Any]:
        """The arguments that every client of kafka-python and of aiokafka starts from."""
        channel = "SSL" if self.tls else "PLAINTEXT"
        settings = {
            "bootstrap_servers": self.servers,
            "security_protocol": f"SASL_{channel}" if self.login else channel,
            "ssl_context": self.tls,
        }
        if not self.login:
            return settings
        return settings | {
            "sasl_mechanism": self.login.mechanism,
            "sasl_plain_username": self.login.username,
            "sasl_plain_password": self.login.password,
        }

    def name(self, topic: Topic) -> str:
        return f"{self.prefix}.{topic.name}"

    def group(self, service: str) -> str:
        return f"{self.prefix}.{service}"

    def unreachable(self) -> UnavailableError:
        return UnavailableError(
            f"no Kafka broker answers at {self.brokers}. Check --brokers, or run `make stack`."
        )
