"""What reaches a real mail server and a real webhook."""

from datetime import UTC, datetime, timedelta

import pytest

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch_console.notifications.destinations import open_destinations
from coilwatch_console.notifications.ledger import NoticeLedger
from coilwatch_console.notifications.messages import Notification, notices_of
from coilwatch_console.notifications.notifier import Courier, Notifier
from coilwatch_console.outputs import OutputSettings, run_outputs
from tests.deployment import eventually
from tests.notifications.receivers import mail_server, webhook


@pytest.fixture
def mailbox():
    with mail_server() as mailbox:
        yield mailbox


class Started:
    """A notifier whose rounds the test runs. Making another one on its folder is a restart."""

    def __init__(self, plant, folder, *urls):
        self._plant, self.ledger = plant, plant.call(NoticeLedger, folder)
        self._couriers = [plant.call(Courier, one, self.ledger) for one in open_destinations(urls)]
        self._notifier = Notifier(plant.view, self._couriers)

    def round(self, **later):
        """Return how long each destination is then to wait."""
        self._plant.call(self._notifier.look, datetime.now(UTC) + timedelta(**later))
        return [self._plant.wait(courier.send_next()) for courier in self._couriers]


def warms(plant, asset):
    plant.measures(asset, 5, temperatures_c={"A": 135.0})


def test_one_incident_is_one_mail_through_its_events_and_a_restart(plant, mailbox, tmp_path):
    outputs, asset = OutputSettings(notify=[mailbox.url()]), "<b>Süd</b>"
    with plant.running(run_outputs(plant.view, outputs, tmp_path)):
        warms(plant, asset)
        eventually(lambda: mailbox)
    incident = plant.alarm(asset).incident
    with plant.running(run_outputs(plant.view, outputs, tmp_path)):
        warms(plant, asset)
        plant.orders(asset, "acknowledge", incident=incident)
        plant.orders("coilwatch", "test")
        eventually(lambda: "Test alarm" in mailbox[-1]["Subject"])

    alarm, _ = mailbox
    assert alarm["Subject"] == f"[HIGH] {asset}: Winding near its temperature limit"
    assert alarm.get_content_type() == "text/plain"
    told = asset, "135", "Next: Check that the fans run", "thermal imaging", incident
    assert all(words in alarm.get_content() for words in told)


def test_a_mail_that_failed_outlasts_a_restart_and_its_incident(plant, mailbox, tmp_path):
    warms(plant, "T1")
    mailbox.is_down = True
    first = Started(plant, tmp_path, mailbox.url())
    assert [first.round() for _ in range(2)] == [[5], [10]]
    plant.orders("T1", "remove_asset")

    mailbox.is_down = False
    for _ in range(2):
        Started(plant, tmp_path, mailbox.url()).round()

    assert [mail["Subject"][:9] for mail in mailbox] == ["[HIGH] T1"]
    assert "It no longer asks for action" in mailbox[0].get_content()


def test_a_recipient_who_fails_has_no_other_mailed_again(plant, mailbox, tmp_path):
    warms(plant, "T1")
    notifier = Started(plant, tmp_path, mailbox.url("nobody@plant.example,shift@plant.example"))

    notifier.round()
    notifier.round()

    assert [mail["To"] for mail in mailbox] == ["shift@plant.example"]
    assert mailbox.refusals == 2
    with pytest.raises(UnavailableError, match="not now"):
        open_destinations([mailbox.url("nobody@plant.example")])[0].send(
            Notification(notices_of(plant.view.conditions.values()))
        )


def test_a_webhook_gets_the_incidents_of_one_fault_until_it_takes_them(plant, tmp_path):
    plant.overheats("T1")
    with webhook([302]) as (url, posts):
        notifier = Started(plant, tmp_path, url)
        for _ in range(3):
            notifier.round()

    refused, taken = posts
    assert refused == taken
    assert taken["title"].startswith("[CRITICAL] T1: Winding above")
    assert {one["incident"] for one in taken["alarms"]} == {
        alarm.incident for alarm in plant.view.conditions["T1"].alarms
    }


def test_a_stop_of_alerting_is_told_once_after_two_minutes(plant, mailbox, tmp_path):
    plant.measures("T1", load_pu=1)
    notifier = Started(plant, tmp_path, mailbox.url())
    plant.alerting_runs(False)

    notifier.round()
    notifier.round(minutes=1)
    assert not mailbox
    notifier.round(minutes=3)
    notifier.round(days=8)

    assert [mail["Subject"] for mail in mailbox] == [
        "[HIGH] Coilwatch: Transformers are not watched"
    ]


def test_a_ledger_that_cannot_be_written_loses_no_mail_and_doubles_none(plant, mailbox, tmp_path):
    warms(plant, "T1")
    notifier = Started(plant, tmp_path, mailbox.url())
    plant.call(notifier.ledger._db.execute, "PRAGMA query_only = ON")

    notifier.round()
    notifier.round(days=8)

    assert len(mailbox) == 1


def test_a_url_that_is_not_understood_is_refused_and_not_quoted(caplog):
    with pytest.raises(BadInputError, match=r"URL 1 .* jsons://") as refusal:
        open_destinations(["https://me:secret@127.0.0.1/hook"])

    assert "secret" not in str(refusal.value) + caplog.text
