"""The other reports print whole, and the check of that can fail."""

from collections import Counter

import pytest

from coilwatch.reports.page import environment
from coilwatch_console.fleet_report.formats import as_page
from coilwatch_console.fleet_report.period import Period
from coilwatch_lab.report import write_report
from tests.console.test_fleet_report import Site, alarm, at
from tests.history.conftest import readings, write_log  # noqa: F401
from tests.report.printing import PAPERS, flaws

_MARGINS = "<style>@page { margin: 15mm } body { margin: 0 }</style>"


@pytest.mark.parametrize(
    ("body", "flaw"),
    [
        ("<p>Windings<p style='margin-top: -2em'>Core clamps", "overprinted"),
        (f"<p style='overflow: hidden; white-space: nowrap'>{'column ' * 99}", "cut off"),
        (f"<p>{'m' * 70}", "too wide"),
    ],
    ids=range(3),
)
def test_the_check_finds_each_flaw(body, flaw, page):
    page.set_content(_MARGINS + body)

    assert flaw in " ".join(flaws(page, "A4"))


def test_the_evaluation_prints_whole(crossed, page, tmp_path):
    write_report(crossed, tmp_path / "scores.html", "site.csv", simulated=True)
    page.goto((tmp_path / "scores.html").as_uri())

    assert [flaws(page, paper) for paper in PAPERS] == [[], []]


def test_a_matrix_of_twenty_classes_keeps_its_last_column(page):
    labels = [f"inter_turn_short_{n}" for n in range(20)]
    counts = {label: Counter(dict.fromkeys(labels, 1234)) for label in labels}
    lab = environment("coilwatch_lab.report")
    matrix = lab.get_template("parts.html").module.matrix({"counts": counts}, labels)
    page.set_content(f"<style>{lab.get_template('reports/page.css').render()}</style>{matrix}")

    assert [flaws(page, paper) for paper in PAPERS] == [[], []]


def test_the_fleet_report_prints_whole(page, tmp_path):
    site = Site()
    for n, label in enumerate(["arc", "winding_hotter", "dc_bias"] * 12):
        site.has(f"TX-{n}", alarm(label), hours=range(9), name="Pumphouse" * (1 + 7 * (n == 3)))
    (tmp_path / "fleet.html").write_text(as_page(site.ranked(), Period(at(0), at(99)), "", at(99)))
    page.goto((tmp_path / "fleet.html").as_uri())

    assert "36 of 36 transformers need attention" in page.inner_text("#summary")
    assert [flaws(page, paper) for paper in PAPERS] == [[], []]


def test_the_backtest_prints_whole(coilwatch, page, tmp_path, readings, write_log):  # noqa: F811
    log = write_log(tmp_path / "log.csv", readings)
    coilwatch("backtest", log, "--asset", "T1", "--report", tmp_path / "T1.html")
    page.goto((tmp_path / "T1.html").as_uri())

    assert [flaws(page, paper) for paper in PAPERS] == [[], []]
