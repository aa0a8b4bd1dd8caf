"""The console with no users, as `coilwatch demo --open` serves it."""

import signal
import subprocess
import sys
from functools import partial

from playwright.sync_api import expect


def test_the_demo_shows_its_fleet_takes_actions_and_ends_on_ctrl_c(page):
    command = [sys.executable, "-m", "coilwatch_cli", "demo", "--open", "--no-browser", "--fast"]
    # Tests that a shell put in the background ignore Ctrl-C, and their children would too.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    healths = ["Alarm", "Alarm", "Unknown", "Normal", "Normal"]  # One is still commissioning.
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed) as demo:
        try:
            running = next(line for line in demo.stdout if line.startswith("Still running"))
            page.goto(running.split()[3])
            expect(page.locator("#rows .status")).to_have_text(healths)
            expect(page.locator("#cards h3")).to_contain_text(["Shorted turns", "Arc discharge"])
            expect(page.locator("#cards article")).to_have_count(2)

            acknowledge = page.locator("#cause-sensor_dead").get_by_role("button")
            acknowledge.click()
            expect(page.get_by_label("Your name")).to_be_focused()
            page.keyboard.type("visitor")
            acknowledge.click()
            expect(acknowledge).to_have_text("Acknowledged")

            page.locator("#rows").get_by_role("link", name="T3").click()
            page.get_by_text("Shelve…").click()
            page.get_by_role("button", name="Shelve", exact=True).click()
            expect(page.locator(".state")).to_contain_text("Shelved until")
            page.get_by_role("button", name="Unshelve").click()
            expect(page.locator(".state")).to_have_text("Unacknowledged")
            page.get_by_text("Relearn…").click()
            page.get_by_role("button", name="Relearn the baseline").click()
            expect(page.locator("#events")).to_contain_text("Ordered the baseline relearnt visitor")

            demo.send_signal(signal.SIGINT)
            assert "sensor_dead acknowledged by visitor" in demo.stdout.read()
            assert demo.wait() == 0
        finally:
            demo.kill()
