"""Chromium drives the console on Apache Kafka, with each service as its own process."""

import csv
import json
import time
from pathlib import Path

from playwright.sync_api import expect

from coilwatch.files import open_recording, read_manifest
from coilwatch.schema import topics
from tests.console.room import AWKWARD_NAMES, FAULTY_STORY, LEARNT_FROM
from tests.transformers import blocks_in, captures_of

HOUR_NS = 3600 * 10**9


def test_actions_outlast_restarts_and_awkward_names_stay_text(deploy, page, coilwatch, tmp_path):
    brief = {"COILWATCH_COMMISSIONING_DAYS": "0", "COILWATCH_COMMISSIONING_VOTES": str(LEARNT_FROM)}
    with deploy(**brief) as stack:
        stack.start("gaf", "convnext", "windowing", "alerting", "console")
        for asset in AWKWARD_NAMES:
            earlier = captures_of(asset, FAULTY_STORY[:-5], start_ns=time.time_ns() - 5 * HOUR_NS)
            captures = earlier + captures_of(asset, FAULTY_STORY[-5:])
            stack.send(blocks_in(captures))
        stack.wait_until_judged([capture for capture, _ in captures])
        url = f"http://{stack.services['console'].address}/"
        change = page.locator("article", has_text="Lasting change")

        def visit(asset):
            page.goto(url)
            page.locator("#transformers").get_by_role("link", name=asset, exact=True).click()
            expect(page.locator("#asset")).to_have_text(asset)

        for asset in AWKWARD_NAMES:
            visit(asset)
            page.get_by_label("Operator").fill("<i>night</i>")
            change.get_by_role("button", name="Acknowledge").click()
            expect(change.locator(".state")).to_have_text("acknowledged")

        for name in ("alerting", "console"):
            stack.services[name].process.terminate()
            stack.services[name].process.wait()
        expect(page.locator("#lost")).to_be_visible()
        stack.start("alerting", "console")
        expect(page.locator("#lost")).to_be_hidden()

        for asset in AWKWARD_NAMES:
            visit(asset)
            # The new alerting publishes its own state in answering, and not an old record.
            page.get_by_role("button", name="Send a test alarm").click()
            expect(page.locator("article", has_text="Test alarm").first).to_be_visible()
            expect(change.locator(".state")).to_have_text("acknowledged")
            expect(page.locator("#history")).to_contain_text("acknowledged <i>night</i>")
            expect(page.locator(".channel")).to_have_count(5)
            expect(page.locator("#trends figure").first).to_be_visible()
            expect(page.locator("script")).to_have_count(1)

            change.get_by_text("Close…").click()
            change.get_by_label("Finding").fill("short_middle")
            change.get_by_role("button", name="Close incident").click()
            expect(change).to_have_count(0)

        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        out, cluster = tmp_path / "export", stack.cluster
        where = ["--brokers", cluster.brokers, "--prefix", cluster.prefix]
        done = coilwatch("export", "--out", out, "--margin-days", 0.1, "--json", *where)
        assert "not empty" in coilwatch("export", "--out", out, *where, status=2).stderr
        assert stack.records(topics.DEAD_LETTERS) == []

    exported = json.loads(done.stdout)
    same = out / "trends" / download.value.suggested_filename
    assert same.read_bytes() == download.value.path().read_bytes()
    named = set()
    for path in map(Path, exported["trends"]):
        assert path.parent == out / "trends"
        named |= {row["asset"] for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())}
    assert named == {"'=1+1" if asset == "=1+1" else asset for asset in AWKWARD_NAMES}
    entries = read_manifest(out / "manifest.csv")
    assert {(entry.group, entry.label) for entry in entries} == {
        (asset, label) for asset in AWKWARD_NAMES for label in ("normal", "short_middle")
    }
    assert all(
        open_recording(e.path).capture().windows >= 5 for e in entries if e.label != "normal"
    )
