import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest

from coilwatch_lab.report import write_report

PROBE = """<script id="probe">onload = () => document.body.dataset.found = JSON.stringify({
  title: document.title,
  scripts: [...document.scripts].map(script => script.id),
  images: document.images.length,
  broken: [...document.images].filter(image => !image.naturalWidth).map(image => image.alt),
  outside: [...document.querySelectorAll("[src], [href]")]
    .map(node => node.src || node.href).filter(address => !address.startsWith("data:")),
  classes: [...document.querySelectorAll("#classes tbody th")].map(cell => cell.textContent),
  overflows: document.documentElement.scrollWidth > innerWidth,
})</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_report_shows_whole_in_a_narrow_browser(crossed, tmp_path):
    path = tmp_path / "report.html"
    write_report(crossed, path, "</title><i>.csv", simulated=True)
    # The page's policy would stop the probe. Without it, escaping alone must hold.
    page, policies = re.subn("<meta http-equiv[^>]*>", "", path.read_text(encoding="utf-8"))
    path.write_text(page + PROBE, encoding="utf-8")
    command = ["chromium", "--headless", "--disable-background-networking", "--window-size=500,900"]
    command += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", path.as_uri()]
    if os.geteuid() == 0:
        command.append("--no-sandbox")

    shown = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout

    assert policies == 1
    charts, specimens = 4, len(crossed.labels) * len(crossed.kinds)
    assert json.loads(unescape(re.search('data-found="([^"]*)"', shown)[1])) == {
        "title": "ConvNeXt-1D on </title><i>.csv",
        "scripts": ["probe"],
        "images": charts + 3 * specimens,
        "broken": [],
        "outside": [],
        "classes": list(crossed.labels),
        "overflows": False,
    }
