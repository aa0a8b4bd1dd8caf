"""A real Modbus client reads the server over TCP."""

import socket
import struct
from contextlib import contextmanager
from ipaddress import ip_network
from math import isnan

import pytest
from pymodbus.client import ModbusTcpClient

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.serving.address import Address
from coilwatch_cli.services import console
from coilwatch_console.outputs import OutputSettings, run_outputs
from coilwatch_console.scada.points import Quality
from coilwatch_console.scada.register_map import AssetBlock, RegisterMap
from coilwatch_console.scada.settings import ModbusServerSettings
from tests.deployment import eventually
from tests.scada.plant import OVERHEATED_C, free_address

WINDING_OVERHEATED_BIT = 9


@contextmanager
def served(plant, folder, **settings):
    address = free_address()
    outputs = OutputSettings(modbus=ModbusServerSettings(address, **settings))
    with (
        plant.running(run_outputs(plant.view, outputs, folder), address),
        ModbusTcpClient(address.host, port=address.port, timeout=60) as client,
    ):
        yield client


def block(client, number):
    return client.read_input_registers(200 * number, count=120).registers


def number_at(registers, offset, form):
    return struct.unpack(form, struct.pack(">2H", *registers[offset : offset + 2]))[0]


def test_it_reads_an_alarm_and_bad_quality_once_alerting_stops(plant, tmp_path):
    plant.measures("T1", temperatures_c={"A": 60.5})
    plant.overheats("T2")
    with served(plant, tmp_path) as client:
        eventually(lambda: block(client, 2)[80])
        healthy, hot = block(client, 1), block(client, 2)
        assert healthy[:4] == [1, 0, 0, 0]
        assert hot[:3] == [2, 1, 4]
        assert number_at(hot, 10, ">I") >> WINDING_OVERHEATED_BIT & 1
        assert (number_at(healthy, 40, ">f"), number_at(hot, 28, ">f")) == (60.5, OVERHEATED_C)
        assert healthy[80] == hot[81] == healthy[104] == Quality.GOOD
        assert client.read_holding_registers(0, count=1, device_id=255).registers == [1]

        plant.alerting_runs(False)

        healthy, hot = block(client, 1), block(client, 2)
        assert set(healthy[80:98] + hot[80:98] + hot[104:106]) == {Quality.NOT_WATCHED}
        assert (healthy[0], hot[1], block(client, 0)[0]) == (0, 1, 0)
        assert isnan(number_at(healthy, 40, ">f"))


def test_registers_stay_with_their_asset_through_a_removal_and_a_restart(plant, tmp_path):
    for degrees, asset in enumerate(("T2", "T3"), 2):
        plant.measures(asset, temperatures_c={"B": degrees})
    with served(plant, tmp_path) as client:
        eventually(lambda: block(client, 2)[80])

    plant.orders("T2", "remove_asset")
    plant.measures("T1", temperatures_c={"B": 1})
    plant.measures("T3", temperatures_c={"A": 30, "B": 3})
    with served(plant, tmp_path) as client:
        eventually(lambda: block(client, 3)[80])
        assert block(client, 1)[80] == block(client, 4)[80] == Quality.NO_ASSET
        assert [number_at(block(client, n), 40, ">f") for n in (2, 3)] == [3, 1]


def test_a_fixed_map_is_served_as_it_is_and_needs_no_folder(plant):
    plant.overheats("T1")
    plant.overheats("T2")
    with served(
        plant, None, fixed_map=RegisterMap(blocks={"T2": AssetBlock(number=301)})
    ) as client:
        assert client.read_input_registers(200, count=2, device_id=2).registers == [2, 1]
        assert block(client, 1)[80] == Quality.NO_ASSET


def test_it_refuses_every_write_and_a_read_outside_the_map(plant, tmp_path):
    with served(plant, tmp_path) as client:
        changes = (
            client.write_register(0, 7),
            client.write_registers(0, [7]),
            client.write_coil(0, True),
            client.mask_write_register(address=0),
            client.readwrite_registers(read_count=1, values=[7]),
            client.diag_restart_communication(True),
        )
        assert [answer.exception_code for answer in changes] == [1] * 6
        assert client.read_input_registers(59_999, count=2).exception_code == 2
        assert len(client.read_input_registers(150, count=125).registers) == 125


@pytest.mark.parametrize(
    ("allowed", "answer"), [("127.0.0.0/8", "0007000000050104020001"), ("127.0.0.2", "")]
)
def test_only_an_allowed_client_is_answered(plant, tmp_path, allowed, answer):
    plant.measures("T1", load_pu=1)
    with served(plant, tmp_path, allowed=[ip_network(allowed)]) as client:
        address = client.comm_params.host, client.comm_params.port
        with socket.create_connection(address, timeout=60) as bare:
            if answer:
                bare.sendall(bytes.fromhex("0007 0000 0006 01 04 0000 0001"))
            assert bare.recv(64).hex() == answer


def test_a_server_that_would_be_open_or_on_a_taken_port_is_refused(plant, tmp_path):
    with pytest.raises(BadInputError, match="--modbus-allow"):
        ModbusServerSettings(Address("0.0.0.0", 502))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outputs = OutputSettings(modbus=ModbusServerSettings(Address(*taken.getsockname())))
        with pytest.raises(UnavailableError, match="--modbus-listen"):
            plant.wait(run_outputs(plant.view, outputs, tmp_path))


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--modbus-listen 127.0.0.1:0", "--history"),
        ("--modbus-allow 127.0.0.1", "without --modbus-listen"),
        ("--modbus-listen 127.0.0.1:0 --modbus-allow rtu", "no IP address"),
    ],
)
def test_the_command_refuses_flags_that_cannot_work(flags, complaint):
    with pytest.raises(BadInputError, match=complaint):
        console.command.main(flags.split(), standalone_mode=False)
