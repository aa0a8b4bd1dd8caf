import shutil
from dataclasses import replace

from coilwatch.models.bundle import SHIPPED
from coilwatch.models.classifier import Classifier
from coilwatch.schema import protobuf
from coilwatch.signals.sources import Kind
from coilwatch_lab.build_shipped import simulated_examples
from coilwatch_lab.thresholds import set_thresholds


def windows_of(label):
    return [one.window for one in simulated_examples(range(4), [label], (1.0, 1.0))]


def test_what_healthy_units_drew_from_a_model_is_tentative_and_nothing_else(tmp_path):
    folder = shutil.copytree(SHIPPED / "convnext", tmp_path / "convnext")
    passed_off, shorted = windows_of("overload"), windows_of("short_lower")

    set_thresholds([folder], passed_off)

    classifier = Classifier(folder)
    for kinds in (tuple(Kind), (Kind.FLUX,)):
        found = [one.prediction for one in classifier.examine(passed_off + shorted, kinds)]
        verdicts = {(one.label, one.tentative) for one in found if one.label != "unknown"}
        assert verdicts == {("overload", True), ("short_lower", False)}
    assert classifier.version != Classifier(SHIPPED / "convnext").version


def test_the_mark_survives_the_wire():
    (said,) = Classifier(SHIPPED / "gaf").classify(windows_of("overload")[:1])

    for tentative in (True, False):
        sent = replace(said, tentative=tentative)
        assert (
            protobuf.read_prediction(protobuf.write_prediction(sent), sent.model, sent.version)
            == sent
        )
