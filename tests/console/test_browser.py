"""An operator's work in Chromium, against real alerting in the same process."""

import signal
import subprocess
import sys
from functools import partial

from playwright.sync_api import expect

from coilwatch_console.escaping import link
from tests.console.room import FAULTY_STORY


def test_an_incident_is_acknowledged_shelved_and_closed(room, page):
    room.hears("T1", FAULTY_STORY)
    with room.console() as url:
        page.goto(url)
        page.get_by_role("link", name="T1").click()
        incident = page.locator("article")
        expect(incident).to_contain_text("Confirm by: turns ratio")
        expect(page.locator(".channel")).to_have_count(5)
        assert page.evaluate("[...document.images].map(i => i.naturalWidth)") == [64] * 10

        page.get_by_role("button", name="Acknowledge").click()
        expect(page.get_by_label("Operator")).to_be_focused()
        assert not room.alarm("T1").acknowledged

        page.get_by_label("Operator").fill("day shift")
        page.get_by_role("button", name="Acknowledge").click()
        expect(incident.locator(".state")).to_have_text("acknowledged")

        page.get_by_text("Shelve…").click()
        incident.locator("select").select_option("8 hours")
        page.get_by_role("button", name="Shelve").click()
        expect(incident.locator(".state")).to_contain_text("shelved until")
        page.get_by_role("button", name="Unshelve").click()
        expect(incident.locator(".state")).to_have_text("unacknowledged")

        page.get_by_text("Close…").click()
        page.get_by_label("Finding").fill("short_middle")
        page.get_by_role("textbox", name="Note").fill("<b>two turns</b>")
        page.get_by_role("button", name="Close incident").click()
        expect(incident).to_have_count(0)
        newest = page.locator("#history tbody tr").first
        expect(newest).to_contain_text("closed, with the finding short_middle")
        expect(newest).to_contain_text("day shift <b>two turns</b>")

        page.locator("#history").get_by_role("link", name="window").click()
        expect(page.locator("#signals h2")).to_contain_text("Window behind incident")
        expect(page.locator(".channel")).to_have_count(5)


def test_an_asset_is_taken_out_of_service_and_relearnt(room, page):
    room.hears("T1", FAULTY_STORY)
    with room.console() as url:
        page.goto(url + link("asset", name="T1"))
        page.get_by_label("Operator").fill("crew")

        page.get_by_text("Out of service…").click()
        page.get_by_role("button", name="Take out of service").click()
        expect(page.locator("#heading .status")).to_have_text("Out of service")
        page.get_by_role("button", name="Return to service").click()
        page.get_by_text("Relearn…").click()
        page.get_by_role("button", name="Relearn the baseline").click()

        expect(page.locator("#baseline")).to_contain_text("Commissioning starts")
        expect(page.locator("#history")).to_contain_text("Ordered the baseline relearnt crew")


def test_a_refresh_keeps_what_is_being_typed_and_a_lost_console_is_announced(room, page):
    room.hears("T1", FAULTY_STORY)
    with room.console() as url:
        page.goto(url + link("asset", name="T1"))
        page.get_by_text("Close…").click()
        page.get_by_label("Finding").press_sequentially("loose")

        room.orders("T1", "acknowledge", incident=room.alarm("T1").incident)
        room.orders("T1", "test")
        expect(page.locator("article")).to_have_count(2)
        expect(page.locator("article .state").first).to_have_text("acknowledged")
        page.keyboard.type("_bolts")

        expect(page.get_by_label("Finding")).to_have_value("loose_bolts")
        expect(page.get_by_label("Finding")).to_be_visible()
        expect(page.locator("#lost")).to_be_hidden()
    expect(page.locator("#lost")).to_be_visible()


def test_the_demo_shows_its_fleet_takes_actions_and_ends_on_ctrl_c(page):
    command = [sys.executable, "-m", "coilwatch_cli", "demo", "--open", "--no-browser", "--fast"]
    # Tests that a shell put in the background ignore Ctrl-C, and their children would too.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed) as demo:
        try:
            running = next(line for line in demo.stdout if line.startswith("Still running"))
            page.goto(running.split()[3])
            rows = page.locator("#transformers tbody tr")
            expect(rows.locator(".status")).to_have_text(["Alarm"] * 2 + ["Normal"] * 3)
            expect(rows.filter(has_text="T5")).to_contain_text("commissioning, 40%")
            expect(page.locator("#monitoring")).to_contain_text("Sensor gives no usable signal")
            expect(page.locator("#transformers")).not_to_contain_text("Sensor gives")

            page.get_by_label("Operator").fill("visitor")
            page.get_by_role("button", name="Acknowledge").click()
            expect(page.locator("#monitoring .state")).to_have_text("acknowledged")

            demo.send_signal(signal.SIGINT)
            assert "sensor_dead acknowledged by visitor" in demo.stdout.read()
            assert demo.wait() == 0
        finally:
            demo.kill()
