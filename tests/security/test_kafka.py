"""TLS, SCRAM, client certificates and ACLs, on a broker that enforces them."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from coilwatch.broker.cluster import Cluster, Login
from coilwatch.errors import BadInputError
from coilwatch.signals.readings import Reading
from tests.deployment import Deployment, eventually
from tests.gateway.rig import Gateway, blocks_of, hum, windows_of

PASSWORD = "correct, horse=battery"


def use_of(prefix):
    resources = ("TOPIC", ("READ", "WRITE")), ("GROUP", ("READ",)), ("TRANSACTIONAL_ID", ("WRITE",))
    return [(op, kind, f"{prefix}.", "PREFIXED") for kind, ops in resources for op in ops]


def sockets_of(service):
    """Return the local and the remote end of its TCP and UDP sockets, as the kernel spells them."""
    proc = Path(f"/proc/{service.process.pid}")
    held = {fd.resolve().name for fd in (proc / "fd").iterdir()}
    tables = (proc / "net" / name for name in ("tcp", "tcp6", "udp", "udp6"))
    rows = (line.split() for t in tables if t.exists() for line in t.read_text().splitlines()[1:])
    return [(row[1], row[2]) for row in rows if f"socket:[{row[9]}]" in held]


@pytest.mark.parametrize("way", ["scram", "certificate"])
def test_both_clients_sign_in(way, secured, authority, tmp_path):
    with Deployment(secured.address, tmp_path) as deployment:
        secured.allow(way, use_of(deployment.cluster.prefix))
        if way == "scram":
            secured.add_user(way, PASSWORD)
            brokers, given = secured.scram_address, {"USERNAME": way, "PASSWORD": PASSWORD}
        else:
            tls = authority.issue(way)
            brokers, given = secured.certificate_address, {"CERT": tls.certificate, "KEY": tls.key}
        variables = {f"COILWATCH_KAFKA_{name}": str(value) for name, value in given.items()}
        variables |= {
            "COILWATCH_BROKERS": brokers,
            "COILWATCH_KAFKA_CA": str(authority.certificate),
        }
        gateway = Gateway(Cluster(brokers, deployment.cluster.prefix), tmp_path)
        windowing = deployment.services["windowing"]
        for service in (gateway, windowing):
            service.variables |= variables
        windowing.start()
        with gateway:
            # Longer than a socket's buffer, so that TLS has to write in parts.
            blocks = blocks_of(hum(8), "T1", block_s=1)
            assert not any(gateway.push(blocks))
            windows = windows_of(deployment, "T1", blocks[0].capture.windows)

            assert not any(window.defects for window in windows)
            for service in (gateway, windowing):
                assert "horse" not in service.log.read_text() + service.get("/metrics")[1]
                own = {service.metrics_port, service.port}
                sockets = sockets_of(service)
                assert {local[:-5][-8:] for local, _ in sockets} == {"0100007F"}
                called = {int(to[-4:], 16) for at, to in sockets if int(at[-4:], 16) not in own}
                assert called == {int(brokers.split(":")[1])}


def test_each_wrong_credential_is_refused_with_its_cause(secured, authority, stranger, coilwatch):
    secured.add_user("limited", PASSWORD)
    right, wrong = secured.folder / "right", secured.folder / "wrong"
    right.write_text(f"{PASSWORD}\r\n")
    wrong.write_text(f"{PASSWORD} staple")
    trust = "--kafka-ca", authority.certificate
    scram = (
        "--brokers",
        secured.scram_address,
        "--kafka-username",
        "limited",
        "--kafka-password-file",
    )
    forged = stranger.issue("limited")
    mutual = "--brokers", secured.certificate_address, *trust
    cases = [
        ((*scram, wrong, *trust), 2, "refused the login"),
        ((*scram, right, "--kafka-ca", stranger.certificate), 2, "is not trusted"),
        ((*scram, right, "--kafka-tls"), 2, "is not trusted"),
        ((*scram, right), 1, "--kafka-tls"),
        ((*scram, right, *trust), 1, "ACLs"),
        (mutual, 2, "trusts --kafka-cert"),
        ((*mutual, "--kafka-cert", forged.certificate, "--kafka-key", forged.key), 2, "TLS with"),
    ]

    # Most of them wait out the same timeout.
    with ThreadPoolExecutor(len(cases)) as pool:
        said = pool.map(lambda case: coilwatch("topics", *case[0], status=case[1]).stderr, cases)

    for message, (_, _, cause) in zip(said, cases, strict=True):
        assert cause in message
        assert "horse" not in message


def test_a_new_password_is_taken_without_losing_what_was_spooled(secured, authority, tmp_path):
    secured.add_user("renewed", PASSWORD)
    (secret := tmp_path / "secret").write_text("the old horse")
    with Deployment(secured.address, tmp_path) as deployment:
        secured.allow("renewed", use_of(deployment.cluster.prefix))
        login = "--kafka-username", "renewed", "--kafka-password-file", secret
        cluster = Cluster(secured.scram_address, deployment.cluster.prefix)
        with Gateway(cluster, tmp_path, "--kafka-ca", authority.certificate, *login) as gateway:
            assert gateway.push([Reading("T1", time.time_ns(), 0.5)]) == [""]
            eventually(lambda: "refused the login" in gateway.log.read_text())

            secret.write_text(PASSWORD)

            eventually(lambda: gateway.metric("records_out_total", topic="samples") == 1)
            assert gateway.running
            assert "horse" not in gateway.log.read_text()


def test_a_password_is_never_shown_or_sent_in_the_clear(coilwatch):
    assert "horse" not in repr(Cluster(login=Login("me", PASSWORD)))
    with pytest.raises(BadInputError, match="--kafka-tls"):
        Cluster(login=Login("me", PASSWORD, "PLAIN"))
    assert "needs both" in coilwatch("topics", "--kafka-username", "me", status=2).stderr
