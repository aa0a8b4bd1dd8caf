import socket
from math import nan

import pytest

from coilwatch.errors import BadInputError
from coilwatch_gateway.inputs.modbus_map import Register, read_registers, reading_of
from tests.deployment import eventually
from tests.gateway.rig import SENDERS, Gateway, modbus_monitor, samples_of
from tools.local_kafka import free_port

HEADER = "asset,device,quantity,place,register,type,scale,"
HEADER += "valid_min,valid_max,status_register,status_mask"
GOOD = "T1,monitor,temperature_c,A,0,int16,0.1"


def register(**cells):
    usual = {"asset": "T1", "device": "monitor", "quantity": "temperature_c", "place": "A"}
    return Register.model_validate(usual | {"register": "0"} | cells)


def test_a_monitor_is_polled_whatever_other_devices_and_registers_do(site, closed_port, tmp_path):
    port = free_port()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        rows = [
            f"gone,127.0.0.1:{closed_port},load_pu,,0,int16,1",
            f"mute,127.0.0.1:{mute.getsockname()[1]},load_pu,,0,int16,1",
            f"T1,127.0.0.1:{port},temperature_c,no-register,500,int16,1",
            f"T1,127.0.0.1:{port},temperature_c,unscaled,0,int16,1",
            f"T1,127.0.0.1:{port},temperature_c,flagged,0,int16,0.1,,,4,0x100",
            f"T1,127.0.0.1:{port},current_a,B,14,int16,1",
        ]
        example = (SENDERS / "modbus.csv").read_text().replace(":5020", f":{port}")
        (tmp_path / "map.csv").write_text(example + "\n".join(rows))
        flags = "--modbus", tmp_path / "map.csv", "--poll-every-s", 0.2
        with Gateway(site.deployment.cluster, tmp_path, *flags) as gateway:

            def failing():
                return gateway.metric("gateway_inputs_down", input="modbus")

            for _ in range(2):
                eventually(lambda: failing() == 17)
                with modbus_monitor(port):
                    eventually(lambda: failing() == 6)
            reading = eventually(lambda: samples_of(site.deployment, "T1"))[0]
            gateway.process.terminate()
            assert gateway.process.wait(60) == 0

    broken = dict.fromkeys(("no-register", "unscaled", "flagged"), nan)
    assert reading.temperatures_c == pytest.approx(
        {"A": 81.5, "B": 84, "C": 80, **broken}, nan_ok=True
    )
    assert (reading.ambient_c, reading.fans_on) == (-5.2, True)
    assert (reading.currents_a, reading.voltages_v) == (pytest.approx({"A": 57.6}), {"AB": 404})
    assert (reading.power_factor, reading.leading) == (0.92, True)
    assert "current_a is -920" in reading.dropped["currents_a"]
    assert (reading.load_pu, reading.voltage_pu) == pytest.approx((0.8, 1.01), abs=1e-4)
    assert "Modbus exception 2" in gateway.log.read_text()
    assert "temperature_c is 815, outside -60 to 400" in gateway.log.read_text()


@pytest.mark.parametrize(
    ("cells", "words", "value"),
    [
        ({"scale": "0,1"}, [0xFFCC], -5.2),
        ({"type": "UINT16", "scale": "0.005"}, [40_000], 200),
        ({"offset": "-10"}, [95], 85),
        ({"type": "int32", "scale": "0.001"}, [0xFFFF, 0xD8F0], -10),
        ({"type": "uint32", "scale": "0.001", "first_word": "low"}, [0x3880, 0x0001], 80),
        ({"type": "float32"}, [0x42A3, 0x0000], 81.5),
        ({"type": "float32", "first_word": "low"}, [0x0000, 0x42A3], 81.5),
    ],
)
def test_registers_are_decoded(cells, words, value):
    assert register(**cells).decode(words) == pytest.approx(value)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"scale": "0.1"}, [0x7FFF]),
        ({"type": "float32"}, [0x7FC0, 0]),
        ({"scale": "0.1", "valid_max": "239,9"}, [2400]),
        ({"valid_min": "-9"}, [0xFFF6]),
    ],
)
def test_a_value_outside_the_valid_range_is_a_broken_probe(cells, words):
    probe = register(**cells)
    with pytest.raises(BadInputError, match="outside") as broken:
        probe.decode(words)

    reading = reading_of("T1", 1, {probe: broken.value, register(place="B"): 190})

    assert reading.temperatures_c == pytest.approx({"A": nan, "B": 190}, nan_ok=True)


@pytest.mark.parametrize(
    ("cells", "words", "value"),
    [
        ({"table": "Coil"}, [1], True),
        ({"table": "discrete", "true_when": "zero"}, [1], False),
        ({"mask": "0b100"}, [0xFFFB], False),
        ({"mask": "32768"}, [0x8000], True),
        ({"type": "float32", "true_when": "Negative"}, [0xC2A3, 0], True),
    ],
)
def test_a_state_is_a_bit_or_a_sign(cells, words, value):
    assert register(quantity="reverse_flow", place="", **cells).decode(words) is value


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("T1,monitor,heat,B,1,int16,1", "quantity is 'heat'"),
        ("T1,monitor,temperature_c,,1,int16,1", "needs a place"),
        ("T1,monitor,temperature_c,A,1,int16,1", "row 2 gives the same reading"),
        ("T1,monitor,load_pu,,400001,int16,1", "register is '400001'"),
        ("T1,monitor,load_pu,,65535,int32,1", "does not fit"),
        ("T1,monitor,load_pu,,1,int8,1", "type is 'int8'"),
        ("T1,monitor,load_pu,,1,int16,nan", "scale is 'nan'"),
        ("T1,monitor,load_pu,,1,int16,0", "scale is 0"),
        ("T1,monitor,load_pu,,1,int16,1,6", "valid range is empty: 6 to 5"),
        ("T1,monitor,load_pu,,1,int16,1,,,,4", "needs a status_register"),
        ("T1,monitor,load_pu,,1,int16,1,,,7,bit 2", "status_mask is 'bit 2'"),
        ("T1,monitor,current_a,,1,int16,1", "needs a place"),
        ("T1,monitor:99999,load_pu,,1,int16,1", "no address"),
        ("T1,a..b,load_pu,,1,int16,1", "device is 'a..b'"),
        ("T1,,load_pu,,1,int16,1", "device is empty"),
    ],
)
def test_a_wrong_map_is_refused_with_its_row(tmp_path, row, words):
    (tmp_path / "map.csv").write_text(f"{HEADER}\n{GOOD}\n{row}\n")

    with pytest.raises(BadInputError, match=f"map.csv, row 3: .*{words}"):
        read_registers(tmp_path / "map.csv")
