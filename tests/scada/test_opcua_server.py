"""A real OPC UA client reads the server over TCP. Each server takes seconds to start."""

import asyncio
from contextlib import contextmanager

import pytest
from asyncua import Client, ua
from asyncua.crypto.cert_gen import setup_self_signed_certificate
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
from cryptography.x509.oid import ExtendedKeyUsageOID

from coilwatch.errors import BadInputError
from coilwatch.serving.address import Address
from coilwatch_console.outputs import OutputSettings, run_outputs
from coilwatch_console.scada import opcua_security
from coilwatch_console.scada.settings import OpcUaSettings
from tests.console.room import AWKWARD_NAMES
from tests.deployment import PATIENCE_S, until
from tests.scada.plant import OVERHEATED_C, free_address
from tools.certificates import Authority


@contextmanager
def served(plant, folder, **settings):
    address = free_address()
    outputs = OutputSettings(opcua=OpcUaSettings(address, **settings))
    with plant.running(run_outputs(plant.view, outputs, folder), address):
        yield f"opc.tcp://{address}/"


def connect(url):
    return Client(url, timeout=PATIENCE_S, watchdog_intervall=PATIENCE_S)


async def open_plain_session(url):
    """Go on where a usual client stops, on finding no endpoint without security."""
    client = connect(url)
    await client.connect_sessionless()
    try:
        await client.uaclient.create_session(ua.CreateSessionParameters(EndpointUrl=url))
        anonymous = ua.AnonymousIdentityToken(PolicyId="anonymous")
        await client.uaclient.activate_session(
            ua.ActivateSessionParameters(UserIdentityToken=anonymous)
        )
    finally:
        client.disconnect_socket()


class Changes(list):
    def datachange_notification(self, _, value, data):
        self.append((value, data.monitored_item.Value.StatusCode.name))


def test_a_subscriber_sees_an_alarm_and_then_bad_quality_once_alerting_stops(plant):
    for asset in ("T1", *AWKWARD_NAMES):
        plant.measures(asset, temperatures_c={"A": 60.5})

    async def watch(url):
        async with asyncio.timeout(PATIENCE_S), connect(url) as client:
            assets = await client.get_node("ns=2;s=Assets").get_children()
            assert {(await a.read_browse_name()).Name for a in assets} == {"T1", *AWKWARD_NAMES}
            alarm, changes = client.get_node("ns=2;s=Assets/T1/Alarm"), Changes()
            await (await client.create_subscription(50, changes)).subscribe_data_change(alarm)
            await until(lambda: changes == [(False, "Good")])

            plant.overheats("T1")
            await until(lambda: changes[-1] == (True, "Good"))
            path = ["2:Assets", "2:T1", "2:Temperatures", "2:A"]
            assert await (await client.nodes.objects.get_child(path)).read_value() == OVERHEATED_C
            assert "170" in await client.get_node("ns=2;s=Assets/T1/Summary").read_value()
            with pytest.raises(ua.uaerrors.BadUserAccessDenied):
                await alarm.write_value(False)
            with pytest.raises(ua.uaerrors.BadUserAccessDenied):
                await client.delete_nodes([alarm])

            plant.alerting_runs(False)
            await until(lambda: changes[-1] == (None, "BadDeviceFailure"))
            assert await client.get_node("ns=2;s=System/Watching").read_value() is False
            plant.alerting_runs(True)
            await until(lambda: changes[-1] == (True, "Good"))
            plant.orders("T1", "remove_asset")
            await until(lambda: changes[-1] == (None, "BadObjectDeleted"))
            plant.measures("T1", temperatures_c={"A": 60.5})
            await until(lambda: changes[-1] == (False, "Good"))

    with served(plant, None) as url:
        asyncio.run(watch(url))


def test_with_trusted_clients_only_they_get_a_session_and_it_is_encrypted(plant, tmp_path):
    plant.overheats("T1")
    (trusted := tmp_path / "trusted").mkdir()
    key, certificate = tmp_path / "client.pem", tmp_path / "client.der"

    async def read_alarm(url):
        client = connect(url)
        own = tmp_path / opcua_security.OWN_CERTIFICATE
        await client.set_security(SecurityPolicyBasic256Sha256, certificate, key, None, own)
        async with client:
            assert len(client.uaclient.protocol.authentication_token.Identifier) == 32
            return await client.get_node("ns=2;s=Assets/T1/Alarm").read_value()

    async def try_each(url):
        uses = [ExtendedKeyUsageOID.CLIENT_AUTH]
        await setup_self_signed_certificate(key, certificate, "urn:scada", "localhost", uses, {})
        endpoints = await connect(url).connect_and_get_server_endpoints()
        assert {one.SecurityMode for one in endpoints} == {ua.MessageSecurityMode.SignAndEncrypt}
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            await read_alarm(url)
        (trusted / "scada.crt").write_bytes(certificate.read_bytes())
        assert await read_alarm(url) is True
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            await open_plain_session(url)

    with served(plant, tmp_path, clients=trusted) as url:
        asyncio.run(try_each(url))

    made = opcua_security.make_identity(tmp_path, "127.0.0.1")
    assert made[1].stat().st_mode & 0o077 == 0
    assert opcua_security.read_identity(*made)[2] == opcua_security.default_uri()


def test_a_client_is_trusted_by_its_authority_and_never_without_a_certificate(tmp_path):
    ours, others = Authority(tmp_path / "ours"), Authority(tmp_path / "others")
    clients = opcua_security.TrustedClients(ours.certificate)

    def admits(authority):
        (issued,) = opcua_security.read_certificates(authority.issue("scada").certificate)
        return clients.get_user(None, certificate=opcua_security.uacrypto.der_from_x509(issued))

    assert admits(ours)
    assert not admits(others)
    assert not clients.get_user(None, certificate=None)
    with pytest.raises(BadInputError, match="RSA"):
        opcua_security.read_identity(*ours.issue("server").files[1:])
    with pytest.raises(BadInputError, match="--opcua-clients"):
        OpcUaSettings(Address("0.0.0.0", 4840))
