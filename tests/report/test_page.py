import re
from base64 import b64decode
from dataclasses import fields, replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from coilwatch.errors import BadInputError
from coilwatch.reports.formatting import percent
from coilwatch_lab.report import charts, tables, write_report


def render(scores, folder, simulated=False):
    write_report(scores, folder / "new" / "report.html", "site.csv", simulated)
    return (folder / "new" / "report.html").read_text(encoding="utf-8")


def section(page, name):
    return re.search(f'<section id="{name}">(.*?)</section>', page, re.S)[1]


def cells(markup):
    body = re.search("<tbody>(.*?)</tbody>", markup, re.S)[1]
    return [
        [unescape(cell) for cell in re.findall("<t[hd][^>]*>(.*?)</t[hd]>", row, re.S)]
        for row in re.findall("<tr>(.*?)</tr>", body, re.S)
    ]


def words_in_chart(markup):
    (encoded,) = re.findall(r'class="chart" src="data:image/svg\+xml;base64,([^"]*)', markup)
    return [node.text for node in ElementTree.fromstring(b64decode(encoded)).findall(".//{*}text")]


def some_rows(scores, rows):
    values = {field.name: getattr(scores, field.name) for field in fields(scores)}
    return replace(scores, **{k: v[rows] for k, v in values.items() if isinstance(v, np.ndarray)})


@pytest.fixture(scope="module")
def page(crossed, tmp_path_factory):
    return render(crossed, tmp_path_factory.mktemp("page"), simulated=True)


def test_the_scores_are_those_of_scikit_learn(crossed, page):
    pair = crossed.truth, crossed.likeliest
    matrix = confusion_matrix(*pair, labels=crossed.labels)
    shares = precision_recall_fscore_support(*pair, labels=crossed.labels, zero_division=0)[:3]

    shown = cells(section(page, "confusion"))
    assert [[int(cell or 0) for cell in row[1:-1]] for row in shown] == matrix.tolist()
    assert [row[2:5] for row in cells(section(page, "classes"))] == [
        [f"{share:.1%}" for share in row] for row in np.transpose(shares)
    ]


def test_it_says_how_the_data_were_split_and_that_they_are_simulated(page):
    split = section(page, "split")

    assert "Whole groups were left out, in 2 folds" in split
    assert [row[1] for row in cells(split)] == [
        "<b>unit-000, <b>unit-002, <b>unit-004",
        "<b>unit-001, <b>unit-003, <b>unit-005",
    ]
    assert "Simulated data" in page


@pytest.mark.parametrize("name", ["features", "sources"])
def test_labels_stay_text_in_the_charts(page, name):
    words = words_in_chart(section(page, name))

    assert {"$x^{$", '_过载 "{{ 7*7 }}" & ', "<script>document.…/script>"} <= set(words)


def test_a_source_alone_is_scored_only_where_it_was_present(crossed):
    alone = np.full(crossed.alone.shape, "", crossed.truth.dtype)
    alone[:5, 1] = crossed.truth[:5]

    (found,) = tables.sources_alone(replace(crossed, alone=alone))

    assert (found.name, found.accuracy) == ("vibration", 1)


def test_only_a_fault_called_normal_is_missed(crossed):
    verdicts = np.where(np.isin(crossed.truth, ["normal", "$x^{$"]), "normal", "unknown")

    assert tables.missed_share(replace(crossed, verdicts=verdicts)) == pytest.approx(1 / 3)


def test_t_sne_never_mixes_the_spaces_of_two_models(crossed):
    assert len(set(crossed.folds[charts.mapped_rows(crossed)])) == 1


def test_a_test_manifest_is_not_passed_off_as_cross_validation(tested, tmp_path):
    page = render(tested, tmp_path)

    assert "which this report cannot check" in section(page, "split")
    assert "Simulated data" not in page
    assert "Attention weights" not in page
    assert "logistic" in section(page, "training")
    assert "GADF" in section(page, "examples")
    _, absent, stranger = cells(section(page, "classes"))
    assert absent[:5] == ["overload", "0", "–", "–", "–"]
    assert "never learnt" in stranger[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("copies", [1, 6])
def test_one_window_makes_a_report(tested, tmp_path, copies):
    page = render(some_rows(tested, [0] * copies), tmp_path)

    assert ("too few test windows" in page) == (copies == 1)


def test_a_place_that_cannot_be_written_is_named(tested, tmp_path):
    with pytest.raises(BadInputError, match=f"{re.escape(str(tmp_path))} cannot be written"):
        write_report(tested, tmp_path, "site.csv", simulated=False)


def test_rounding_hides_no_error():
    shares = 0, 0.0001, 0.5, 0.9999, 1

    assert list(map(percent, shares)) == ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]
