"""An operator's and an engineer's jobs in Chromium, on one box and on Kafka.

The tests share an installation, and each sends as assets of its own.
"""

import csv
import json
import time
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from coilwatch.features.condition_indicators import measure
from coilwatch.files import open_recording, read_manifest
from coilwatch.reports.formatting import number
from coilwatch_console.escaping import link
from coilwatch_console.web.users import set_user
from tests.console.room import AWKWARD_NAMES
from tests.console.site import COOL, PASSWORD, TOO_HOT, on_kafka, on_one_box


@pytest.fixture(scope="module", params=["box", "kafka"])
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    is_box = request.param == "box"
    brokers = None if is_box else request.getfixturevalue("kafka").address
    with on_one_box(folder) if is_box else on_kafka(brokers, folder) as running:
        yield running


@pytest.fixture(scope="module")
def shorted(site):
    site.shorts("shorted")
    return "shorted"


def sign_in(page, name, password=PASSWORD):
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def visit(page, site, role="operator", path="", **query):
    page.goto(site.url + link(path, **query))
    sign_in(page, role)


def visit_asset(page, site, asset, role):
    visit(page, site, role, search=asset)
    page.locator("#rows").get_by_role("link", name=asset, exact=True).click()


def look_away(page):
    page.mouse.move(1, 1)


def wait_for_evidence(page):
    """Open the short's page, once both of its incidents and their window have come."""
    page.locator("#cards").get_by_role("link", name="Evidence").click()
    expect(page.locator("#detectors")).to_contain_text("Shorted turns")
    expect(page.locator("#detectors")).to_contain_text("Lasting change")
    page.reload()
    expect(page.locator("#window")).to_be_visible()


def test_one_fault_is_one_card_in_plain_words_and_one_click(site, shorted, page):
    visit(page, site, search=shorted)
    wait_for_evidence(page)
    expect(page.get_by_text("convnext")).to_be_hidden()
    page.get_by_text("What each detector said").click()
    expect(page.get_by_text("convnext")).to_be_visible()

    page.goto(site.url + link("", search=shorted))
    card = page.locator("#cards article")
    expect(card).to_have_count(1)
    for words in ("Shorted turns", "Act at once", "usual for this load", "Call the duty engineer"):
        expect(card).to_contain_text(words)
    assert not any(word in page.inner_text("main") for word in ("convnext", "gaf", "Lasting"))
    card.get_by_role("button", name="Acknowledge").click()
    expect(card.locator(".state")).to_have_text("Acknowledged")


def test_the_window_is_the_quoted_one_over_a_healthy_one_at_a_like_load(site, shorted, page):
    visit(page, site, "viewer", search=shorted)
    wait_for_evidence(page)

    expect(page.locator("#window h2")).to_contain_text("on which the figures above were measured")
    expect(page.locator("#figures h2")).to_contain_text("UTC, at 85% load")
    assert page.locator("#window > p").first.inner_text().count("at 85% load") == 2
    rows = page.locator(".departures tbody tr").all()
    assert {row.get_attribute("data-indicator").split("/")[0] for row in rows} == {"flux"}
    assert all(row.locator("small").is_visible() for row in rows)

    spectrum = page.get_by_role("img", name="Spectrum").first
    drawn = json.loads(spectrum.get_attribute("data-readout"))
    line_hz = 8 * drawn["step"]
    across = spectrum.bounding_box()["width"] * line_hz / drawn["high"]
    spectrum.hover(position={"x": across, "y": 50})
    expect(page.locator("#readout")).to_contain_text(f"{line_hz:g} Hz healthy: ")
    expect(page.locator("#readout")).to_contain_text(f"alarm: {max(drawn['series']['alarm'])} mT")
    page.get_by_role("link", name="ultrasound").click()
    expect(page.get_by_role("img", name="Phase-resolved peaks")).to_be_visible()


def test_charts_give_their_values_and_the_choice_lasts_into_the_csv(site, shorted, page):
    visit(page, site, "viewer", search=shorted)
    wait_for_evidence(page)
    page.get_by_role("link", name="Trends").click()
    page.get_by_label("Period").select_option("2 days")
    page.wait_for_url("**days=2**")
    indicator = page.locator("option[value^='vibration/'][value$='/4f']").first
    name = indicator.get_attribute("value")
    page.get_by_label("Indicator").select_option(name)

    chart = page.locator("figure")
    expect(chart).to_have_count(1)
    for part in ("path.expected", "path.band", ".marker.critical", ".marker.onset"):
        expect(chart.locator(part)).to_have_count(1)
    expect(chart).to_contain_text("Onset")
    chart.get_by_role("img").hover(position={"x": 400, "y": 50})
    lines = page.inner_text("#readout").split("\n")
    hour, measured = lines[0][:16], float(lines[1].split()[1])
    assert lines[2].startswith("expected: ")

    page.get_by_label("Across").select_option("Against load")
    expect(chart).to_contain_text("% load")
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Trends").click()
    expect(page.get_by_label("Period")).to_have_value("2")
    expect(chart).to_contain_text("% load")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    column = f"{name} [m/s²]"
    assert set(rows[0]) == {"asset", "hour_utc", "load_pu", column, f"expected/{column}"}
    (pointed,) = (row for row in rows if row["hour_utc"] == f"{hour}:00")
    assert float(pointed[column]) == pytest.approx(measured, rel=1e-3)


def test_a_finding_is_queried_kept_in_the_history_and_corrected(site, page, coilwatch, tmp_path):
    asset = AWKWARD_NAMES[0]
    site.shorts(asset)
    visit(page, site, "engineer", search=asset)
    wait_for_evidence(page)
    first = page.locator(".departures tbody tr").first
    quoted = first.get_attribute("data-indicator"), first.locator("td").nth(1).inner_text()
    window_id = page.locator("#window").get_attribute("data-window")

    page.get_by_text("Close…").click()
    page.get_by_label("Finding").fill("lose bolts")
    page.get_by_role("button", name="Close incident").click()
    expect(page.get_by_text("Did you mean “Loose bolts”?")).to_be_visible()
    page.get_by_label("Finding").fill("Loose bolts")
    page.get_by_role("button", name="Close incident").click()
    expect(page.locator(".state")).to_have_text("Closed: Loose bolts")

    with site.console_stopped():
        expect(page.locator("#lost")).to_be_visible()
    expect(page.locator("#lost")).to_be_hidden()
    page.get_by_role("link", name="Alarm history").click()
    page.get_by_label("Search").fill("<SCRIPT>")
    page.get_by_label("Severity").select_option("Critical")
    page.wait_for_url("**severity=critical**")
    expect(page.locator("tr.day")).to_contain_text(f"{datetime.now(UTC):%B %Y}")
    expect(page.locator("tr.fault")).to_contain_text("Closed: Loose bolts")
    page.locator("tr.fault").get_by_role("link", name="Shorted turns").click()
    expect(page.locator("#window")).to_have_attribute("data-window", window_id)
    expect(page.locator("script")).to_have_count(1)

    page.get_by_text("Correct the finding…").click()
    page.get_by_label("Finding").fill("two turns")
    page.get_by_role("button", name="Correct it").click()
    page.get_by_label("It is a label of our own").check()
    page.get_by_role("button", name="Correct it").click()
    expect(page.locator(".state")).to_have_text("Closed: two turns")
    expect(page.locator("#events")).to_contain_text(
        ": corrected the finding to “two turns” engineer"
    )

    coilwatch("export", "--out", tmp_path, "--asset", asset, "--only", "windows", *site.flags)
    (entry,) = (one for one in read_manifest(tmp_path / "manifest.csv") if one.label != "normal")
    assert entry.label == "two turns"
    recording = open_recording(entry.path)
    values = [measure(window)[quoted[0]] for window in recording.windows(recording.capture())]
    assert quoted[1] in map(number, values)


def test_a_heat_alarm_shows_its_limit_and_fits_768_px_under_a_banner(site, page):
    site.reads("hot", TOO_HOT, TOO_HOT, TOO_HOT)
    page.set_viewport_size({"width": 768, "height": 500})
    visit(page, site, search="hot")
    expect(page.locator("#cards article")).to_contain_text("170 °C at A, against")
    expect(page.locator("#cards article")).to_have_count(1)

    temperature = page.locator("#asset-hot").get_by_text("170 °C")
    temperature.scroll_into_view_if_needed()
    page.route("**/*", lambda route: route.abort())
    for shown in (temperature, page.locator("#lost")):
        expect(shown).to_be_in_viewport(ratio=1)
    assert page.evaluate("[scrollY > 0, document.documentElement.scrollWidth <= 768]") == [True] * 2

    page.unroute("**/*")
    page.locator("#cards").get_by_role("link", name="Evidence").click()
    expect(page.locator("#figures table")).to_contain_text("Limit")
    expect(page.locator("#trends path.limit")).to_have_count(1)
    expect(page.locator(".departures")).to_have_count(0)
    expect(page.locator("#hottest")).to_be_in_viewport()


def test_the_fleet_and_its_history_are_searched_filtered_and_sorted(site, page):
    for asset, degrees in (("TX-11", 60), ("TX-109", 70), ("TX-9", TOO_HOT)):
        site.reads(asset, degrees, degrees, degrees)
    visit(page, site, "engineer", search="tx-")
    names = page.locator("#rows th a")
    expect(page.locator("#rows")).to_contain_text("170 °C")

    page.get_by_role("link", name="Asset", exact=True).click()
    expect(names).to_have_text(["TX-9", "TX-11", "TX-109"])
    page.get_by_role("link", name="Winding", exact=True).click()
    expect(names).to_have_text(["TX-9", "TX-109", "TX-11"])
    page.get_by_label("Search").fill("  sao   KUHLHAUS ")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["TX-11"])

    names.click()
    page.get_by_text("Out of service…").click()
    page.get_by_role("button", name="Take out of service").click()
    expect(page.locator("#heading .status")).to_have_text("Out of service")
    page.get_by_role("link", name="Fleet").click()
    page.get_by_role("link", name="Out of service").click()
    expect(names).to_have_text(["TX-11"])
    page.get_by_role("link", name="Clear").click()
    page.get_by_label("Site").select_option("Malmö")
    expect(names).to_have_text(["TX-9", "TX-109"])
    page.get_by_label("State", exact=True).select_option("In alarm")
    expect(names).to_have_text(["TX-9"])

    page.goto(site.url + link("history", site="Malmö"))
    expect(page.locator("tr.fault th a")).to_have_text(["TX-9"])
    page.get_by_label("To", exact=True).fill("2020-01-01")
    page.get_by_role("button", name="Find").click()
    expect(page.locator("#rows")).to_contain_text("No alarm matches")


def test_a_flood_of_monitoring_alarms_is_one_row_and_one_click(site, page):
    for number_ in range(55):
        site.reads(f"probe-{number_}", float("nan"), float("nan"))
    visit(page, site, search="probe-")
    flood = page.locator("#cause-sensor_dead")
    expect(flood).to_contain_text("55 unacknowledged")

    flood.get_by_role("button", name="Acknowledge all").click()
    expect(flood.locator("small")).to_have_text("0 unacknowledged")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#rows th a")).to_have_text([f"probe-{n}" for n in range(50, 55)])


def test_nothing_moves_under_the_pointer_and_a_passing_alarm_stays(site, page):
    site.reads("pair-1", TOO_HOT, TOO_HOT, COOL, COOL, COOL, COOL)
    site.reads("pair-2", TOO_HOT, TOO_HOT)
    site.reads("pair-3", TOO_HOT, TOO_HOT)
    visit(page, site, search="pair-")
    states = page.locator("#cards .state")
    expect(states).to_have_text(["Unacknowledged"] * 2 + ["Came and went, unacknowledged"])
    first = page.locator("#cards article").first.locator(".where").inner_text()

    box = page.locator("#cards button").first.bounding_box()
    spot = box["x"] + 10, box["y"] + 10
    page.mouse.dblclick(*spot)
    expect(states.first).to_have_text("Acknowledged")
    site.reads("pair-4", TOO_HOT, TOO_HOT)
    expect(states).to_have_count(4)
    page.mouse.click(*spot)

    assert page.locator("#cards button").first.bounding_box() == box
    look_away(page)
    expect(page.locator("#cards article").last.locator(".where")).to_have_text(first)
    expect(page.locator("#cards .state.unacknowledged")).to_have_count(3)


def test_roles_a_lapsed_session_and_half_typed_text(site, page):
    site.reads("typed", TOO_HOT, TOO_HOT)
    set_user(site.users, "night", PASSWORD)
    visit_asset(page, site, "typed", "night")
    expect(page.get_by_text("Relearn…")).to_have_count(0)
    page.get_by_text("Close…").click()
    note = page.locator("[open]").get_by_label("Note")
    note.press_sequentially("fans were")

    site.reads("typed", *[COOL] * 4)
    expect(page.locator(".state")).to_have_text("Came and went, unacknowledged")
    page.keyboard.type(" off")
    set_user(site.users, "night", "another password")
    page.locator("#signed-out").get_by_role("link", name="Sign in").click()
    sign_in(page, "night", "another password")
    expect(note).to_have_value("fans were off")
    page.get_by_role("button", name="Close incident").click()
    expect(page.locator("#events")).to_contain_text("closed night fans were off")

    page.get_by_role("button", name="Sign out").click()
    page.goto(site.url + link("asset", name="typed"))
    sign_in(page, "viewer")
    expect(page.locator("#asset")).to_have_text("typed")
    expect(page.locator("main button")).to_have_count(0)


def test_a_channel_in_volts_or_with_no_unit_is_labelled_so(site, page):
    site.hears("raw", "normal", 0.8, time.time_ns() - 10**9, units={"flux": "mV", "ultrasound": ""})
    visit_asset(page, site, "raw", "viewer")
    page.get_by_role("link", name="Signals").click()
    expect(page.locator(".channel")).to_have_count(3)

    channels = page.locator(".channel").all()
    units = {tuple(set(one.locator(".unit").all_inner_texts())) for one in channels}
    assert units == {("V",), ("m/s²",), ("uncalibrated",)}
