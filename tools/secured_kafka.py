"""A local broker that also takes TLS with SCRAM, and client certificates, and enforces ACLs."""

import time
from collections.abc import Iterable
from pathlib import Path

from kafka import admin

from coilwatch.broker.admin import open_admin
from coilwatch.broker.cluster import Cluster
from tools.certificates import Authority
from tools.local_kafka import LocalKafka, free_port

_SETTLE_S = 0.5
"""The controller has a change a moment before the broker applies it."""


class SecuredKafka(LocalKafka):
    """`address` stays open, with every right, for whoever sets it up and watches it."""

    def __init__(self, folder: Path, port: int, authority: Authority) -> None:
        super().__init__(folder, port)
        self.scram_address = f"127.0.0.1:{free_port()}"
        self.certificate_address = f"127.0.0.1:{free_port()}"
        self._tls = authority.issue("kafka")

    def add_user(self, name: str, password: str) -> None:
        with open_admin(Cluster(self.address)) as client:
            user = admin.UserScramCredentialUpsertion(name, "SCRAM-SHA-512", password)
            failures = client.alter_user_scram_credentials([user])
        assert not any(failures.values()), failures
        time.sleep(_SETTLE_S)

    def allow(self, user: str, rights: Iterable[tuple[str, str, str, str]]) -> None:
        """Take rights such as ("READ", "TOPIC", "coilwatch.", "PREFIXED")."""
        acls = [
            admin.ACL(
                f"User:{user}",
                "*",
                admin.ACLOperation[operation],
                admin.ACLPermissionType.ALLOW,
                admin.ResourcePattern(
                    admin.ResourceType[kind], name, admin.ACLResourcePatternType[pattern]
                ),
            )
            for operation, kind, name, pattern in rights
        ]
        with open_admin(Cluster(self.address)) as client:
            failures = client.create_acls(acls)["failed"]
        assert not failures, failures
        time.sleep(_SETTLE_S)

    def _settings(self) -> dict[str, object]:
        keystore = self.folder / "keystore.pem"
        keystore.write_bytes(b"".join(path.read_bytes() for path in self._tls.files[:0:-1]))
        plain = super()._settings()
        more = f",SASL_SSL://{self.scram_address},SSL://{self.certificate_address}"
        return plain | {
            "listeners": f"{plain['listeners']}{more}",
            "advertised.listeners": f"{plain['advertised.listeners']}{more}",
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL"
            ),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self._tls.ca,
            "listener.name.ssl.ssl.client.auth": "required",
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }
