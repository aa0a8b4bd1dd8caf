"""The report of a grouped cross-validation, or of one model on a test manifest."""

from pathlib import Path

from coilwatch.reports.page import render, write_page
from coilwatch_lab.evaluation import Evaluation
from coilwatch_lab.report import charts, tables
from coilwatch_lab.report.gallery import gallery

_NAMES = {"convnext": "ConvNeXt-1D", "gaf": "GAF-CNN"}
_LISTED_GROUPS = 10


def write_report(scores: Evaluation, path: Path, data: str, simulated: bool) -> None:
    """`data` names the windows that were judged, and `simulated` says if any of them was."""
    model = scores.models[0]
    groups = tables.parts(scores, scores.groups)
    mapped = charts.mapped_rows(scores)
    several = len(scores.kinds) > 1
    attends = several and model.architecture == "convnext"
    page = render(
        "classifier.html",
        "coilwatch_lab.report",
        name=_NAMES[model.architecture],
        data=data,
        simulated=simulated,
        scores=scores,
        model=model,
        classes=scores.classes,
        recordings=len(set(scores.recordings.tolist())),
        missed_share=tables.missed_share(scores),
        folds=tables.parts(scores, scores.folds),
        groups=len(groups),
        worst_groups=sorted(groups, key=lambda group: group.accuracy)[:_LISTED_GROUPS],
        likeliest=tables.confusion("together", scores, scores.likeliest),
        verdicts=tables.confusion("verdicts", scores, scores.verdicts),
        network=tables.confusion("network", scores, scores.by_network),
        indicators=tables.confusion("indicators", scores, scores.by_indicators),
        alone=tables.sources_alone(scores) if several else [],
        heads=tables.heads(scores),
        calibration=charts.calibration(scores),
        training=charts.training([one.provenance.curve for one in scores.models]),
        mapped_windows=len(mapped),
        mapped_fold=int(scores.folds[mapped[0]]) + 1,
        maps=charts.maps(scores, mapped) if len(mapped) >= charts.LEAST_MAPPED_WINDOWS else None,
        attention=charts.attention(scores) if attends else None,
        gallery=gallery(scores),
    )
    write_page(path, page)
