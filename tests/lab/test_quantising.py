from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from coilwatch.models import bundle
from coilwatch.models.classifier import Classifier
from coilwatch_lab import presets
from coilwatch_lab.presets import Settings
from coilwatch_lab.training.pipeline import train
from coilwatch_lab.training.quantising import choose, quantise


@pytest.fixture(scope="module")
def wide(tones, tmp_path_factory):
    """A ConvNeXt with enough weights to be quantised, and few enough points to train at once."""
    out, key = tmp_path_factory.mktemp("wide"), ("convnext", "default")
    with pytest.MonkeyPatch.context() as patch:
        preset = replace(presets.PRESETS[key], widths=(8, 8, 8, 256), stem=128)
        patch.setitem(presets.PRESETS, key, preset)
        train(tones(), Settings("convnext", steps=20, augment="none"), out)
    return out


def test_a_wide_network_is_served_in_integers_once_its_validation_windows_agree(wide, tones):
    classifier = Classifier(wide)
    check = classifier.manifest.provenance.quantising
    operations = {node.op_type for node in onnx.load(wide / "vibration.onnx").graph.node}
    unseen = tones(groups=[7])

    assert (check.served, check.windows, check.int8_accuracy) == (True, 9, 1)
    assert "QuantizeLinear" in operations
    said = classifier.classify([one.window for one in unseen])
    assert [max(p.probabilities, key=p.probabilities.get) for p in said] == [
        one.label for one in unseen
    ]


def test_a_quantised_verdict_does_not_depend_on_its_batch(wide, tones):
    classifier, windows = Classifier(wide), [one.window for one in tones(groups=[7])]

    together = classifier.examine(windows)

    for window, finding in zip(windows, together, strict=True):
        (alone,) = classifier.examine([window])
        np.testing.assert_allclose(alone.embedding, finding.embedding, atol=1e-4)


def test_a_candidate_that_loses_on_validation_is_dropped(wide, tones):
    manifest = bundle.read_bundle(wide)
    graphs = bundle.read_graphs(wide, manifest)
    spoilt = onnx.load_from_string(graphs["vibration.onnx"])
    for weights in spoilt.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) == 2:
            weights.raw_data = (-numpy_helper.to_array(weights)).tobytes()
    candidate = graphs | {"vibration.onnx": spoilt.SerializeToString()}

    chosen, served = choose(manifest, graphs, candidate, tones(groups=[7]))

    assert not chosen.provenance.quantising.served
    assert (served, chosen.checksums) == (graphs, manifest.checksums)


def test_the_narrow_default_is_left_in_floating_point():
    graph = (bundle.SHIPPED / "convnext" / "vibration.onnx").read_bytes()

    assert quantise(graph, {}) == graph
