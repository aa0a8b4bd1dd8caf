"""Mutual TLS at the gateway. Kafka is away, so what was taken is in the spool."""

import shutil
import socket
import subprocess
import time
from contextlib import closing
from dataclasses import replace

import grpc
import pytest

from coilwatch.broker.cluster import Cluster
from coilwatch.errors import BadInputError
from coilwatch.generated.coilwatch_pb2_grpc import GatewayServiceStub
from coilwatch.schema import protobuf
from coilwatch.schema.records import DeadLetter
from coilwatch.schema.topics import DEAD_LETTERS
from coilwatch.serving.credentials import Tls
from coilwatch.serving.rpc import CHANNEL_OPTIONS, open_channel
from coilwatch.signals.readings import Reading
from coilwatch_gateway.authorization import read_senders
from coilwatch_gateway.forwarding.spool import Spool
from tests.deployment import PATIENCE_S, eventually
from tests.gateway.rig import Gateway


@pytest.fixture
def gateway(authority, tmp_path):
    tls, senders = authority.issue("gateway"), tmp_path / "senders.csv"
    senders.write_text("sender,asset\nnorth,north-*\nnorth,spare\n")
    shutil.copy(tls.ca, ca := tmp_path / "ca.pem")
    flags = "--tls-cert", tls.certificate, "--tls-key", tls.key, "--tls-ca", ca
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        cluster = Cluster(f"127.0.0.1:{held.getsockname()[1]}")
        with Gateway(cluster, tmp_path, *flags, "--senders", senders) as running:
            yield running


def push(channel, *assets):
    requests = (protobuf.write_request(Reading(asset, time.time_ns(), 0.5)) for asset in assets)
    with channel:
        answers = GatewayServiceStub(channel).Push(requests, timeout=PATIENCE_S)
        return [answer.refusal for answer in answers]


def is_let_in(channel):
    try:
        return push(channel, "T1") == [""]
    except grpc.RpcError:
        return False


def test_a_sender_may_write_only_its_own_assets(gateway, authority):
    def refused(sender, *assets):
        refusals = push(open_channel(gateway.address, authority.issue(sender)), *assets)
        return [asset for asset, why in zip(assets, refusals, strict=True) if "may not" in why]

    assert refused("T1", "T2", "T1", "north-1", "coilwatch") == ["T2", "north-1", "coilwatch"]
    assert refused("north", "north-1", "T1", "spare", "spare2") == ["T1", "spare2"]

    assert [reading.asset for reading in gateway.spooled()] == ["T1", "north-1", "spare"]
    with closing(Spool(gateway.spool)) as spool:
        outputs = [entry.output for entry in spool.oldest(100, 10**9)]
    letters = [DeadLetter.from_bytes(o.value) for o in outputs if o.topic == DEAD_LETTERS]
    assert not any(letter.value_base64 for letter in letters)
    assert "the sender 'T1' may not write asset 'T2'" in gateway.log.read_text()


def test_only_a_trusted_certificate_gets_in_and_the_trust_can_be_renewed(
    gateway, authority, stranger, tmp_path
):
    own = authority.issue("T1")
    foreign = replace(stranger.issue("T1"), ca=authority.certificate)
    anonymous = grpc.ssl_channel_credentials(authority.certificate.read_bytes())

    assert is_let_in(open_channel(gateway.address, own))
    assert not is_let_in(open_channel(gateway.address, None))
    assert not is_let_in(grpc.secure_channel(gateway.address, anonymous, CHANNEL_OPTIONS))
    assert not is_let_in(open_channel(gateway.address, foreign))
    assert not is_let_in(open_channel(gateway.address, replace(own, ca=stranger.certificate)))

    shutil.copy(stranger.certificate, tmp_path / "ca.pem")

    eventually(lambda: is_let_in(open_channel(gateway.address, foreign)))
    assert not is_let_in(open_channel(gateway.address, own))


def test_the_senders_file_as_a_spreadsheet_saves_it(tmp_path):
    path = tmp_path / "senders.csv"
    path.write_bytes(b"\xef\xbb\xbfOur senders\r\nSender;Asset;Note\r\n\r\nbay;T[1]?*;new\r\n")
    senders = read_senders(path)

    assert not senders.refusal("bay", "T[1]? left")
    assert senders.refusal("bay", "T1x")
    assert senders.refusal("", "")


def test_unusable_files_are_named(authority, stranger, coilwatch, tmp_path):
    own, other = authority.issue("a"), stranger.issue("a")
    locked = tmp_path / "locked.key"
    lock = "openssl", "pkey", "-in", own.key, "-aes128", "-passout", "pass:word", "-out", locked
    subprocess.run(lock, check=True)

    for key in (other.key, locked, tmp_path / "missing"):
        with pytest.raises(BadInputError, match="a matching pair"):
            Tls(certificate=own.certificate, key=key).context()
    half = coilwatch("serve", "inference", "--tls-cert", own.certificate, status=2)
    assert "--tls-ca together" in half.stderr


def test_inference_is_not_opened_to_anyone_by_mistake(coilwatch, tmp_path):
    # The missing bundle stops it either way, before it opens any socket.
    command = "serve", "inference", "--listen", "0.0.0.0:0", "--model", tmp_path / "missing"

    assert "--open-to-anyone" in coilwatch(*command, status=2).stderr
    assert "missing" in coilwatch(*command, "--open-to-anyone", status=2).stderr
