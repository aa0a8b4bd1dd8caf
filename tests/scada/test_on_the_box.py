"""The API, Modbus and mail of `coilwatch run`, as its own process."""

import time

from pymodbus.client import ModbusTcpClient

from coilwatch.signals.readings import Reading
from tests.deployment import PATIENCE_S, eventually
from tests.http_api.client import ApiClient
from tests.notifications.receivers import mail_server
from tests.scada.plant import free_address
from tools.local_box import LocalBox


def test_an_alarm_is_mailed_once_and_keeps_its_registers_and_cursor_through_a_kill(
    coilwatch, tmp_path
):
    modbus = free_address()

    def warm(asset, mails):
        assert (
            box.push(Reading(asset, time.time_ns(), 0.8, None, {"A": 135}) for _ in range(5)) == []
        )
        eventually(lambda: box.log.read_text().count('"notified"') >= mails)

    def severities():
        with ModbusTcpClient(modbus.host, port=modbus.port, timeout=PATIENCE_S) as client:
            return [client.read_input_registers(at).registers[0] for at in (202, 402)]

    with mail_server() as mailbox:
        flags = "--no-models", "--modbus-listen", modbus, "--notify", mailbox.url()
        with LocalBox(tmp_path, *flags) as box:
            api = ApiClient(box.url)
            warm("T2", 1)
            eventually(lambda: severities() == [3, 0])
            listed = api.get("alarms", category="transformer")

            box.restart()
            warm("T1", 2)
            (alarm,) = listed["alarms"]
            close = {"id": "1", "asset": "T2", "action": "close", "by": "dcs"}
            with api.open("commands", close | {"incident": alarm["incident"]}) as answer:
                assert answer.status in (200, 202)

            eventually(lambda: severities() == [0, 3])
            events = [(a["asset"], a["event"]) for _, a in api.events(cursor=listed["cursor"])]
            assert events[0] == ("T1", "raised")

    assert [mail["Subject"][:9] for mail in mailbox] == ["[HIGH] T2", "[HIGH] T1"]
    assert "\nT1,Severity,1,402," in coilwatch("modbus-map", "--data", box.data).stdout
    assert box.process.returncode == 0
