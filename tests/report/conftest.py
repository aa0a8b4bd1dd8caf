import pytest

from coilwatch.models.classifier import Classifier
from coilwatch_lab.crossvalidation import cross_validate
from coilwatch_lab.evaluation import evaluate
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import Settings
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.layout import Layout
from coilwatch_lab.training.pipeline import train
from tests.console.conftest import browser, page  # noqa: F401

AWKWARD = {
    "normal": "normal",
    "arc": "<script>document.title='ran'</script>",
    "short_lower": "$x^{$",
    "overload": '_过载 "{{ 7*7 }}" &\x01',
}


def simulate(units, names, layout):
    return [
        Example(window, names[one.label], f"<b>{one.group}", one.recording.name)
        for one in corpus(units, list(names), per_label=1, layout=layout)
        for window in one.recording.windows()
    ]


@pytest.fixture(scope="session")
def crossed(tmp_path_factory):
    """A barely trained ConvNeXt-1D on three sources, with labels that look like markup."""
    examples = simulate(range(6), AWKWARD, Layout())
    settings = Settings("convnext", steps=4, augment="none")
    return cross_validate(examples, settings, tmp_path_factory.mktemp("folds"), folds=2)


@pytest.fixture(scope="session", params=["default", "paper"])
def tested(request, tmp_path_factory):
    """A GAF model on triaxial vibration, tested without one of its classes and with a new one."""
    layout, out = Layout("triaxial", flux=False, ultrasound=False), tmp_path_factory.mktemp("gaf")
    settings = Settings("gaf", request.param, steps=1, augment="none", head="logistic")
    train(simulate(range(4), {"normal": "normal", "overload": "overload"}, layout), settings, out)
    examples = simulate(range(4, 7), {"normal": "normal", "loose_bolts": "loose_bolts"}, layout)
    return evaluate(Classifier(out), examples)
