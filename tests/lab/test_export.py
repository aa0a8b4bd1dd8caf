import numpy as np
import pytest
import torch

from coilwatch.features.model_features import measure
from coilwatch.features.network_inputs import prepare
from coilwatch.models.classifier import open_graph
from coilwatch.signals.sources import Kind
from coilwatch_lab.networks import convnext, gaf_cnn
from coilwatch_lab.networks.distances import ClassDistances, Ranges, fit_distances
from coilwatch_lab.presets import HEADS, PRESETS
from coilwatch_lab.training import heads
from coilwatch_lab.training.export import export_branch, export_fusion

BATCHES = (1, 7)


@pytest.mark.parametrize(("architecture", "name"), PRESETS)
def test_a_branch_in_onnx_equals_torch(architecture, name):
    torch.manual_seed(0)
    preset, truth = PRESETS[architecture, name], np.arange(12) % 2
    signals = np.random.default_rng(0).standard_normal((12, 3, 2048), np.float32)
    views, indicators = prepare(preset.view, Kind.FLUX, signals), measure(Kind.FLUX, signals)
    if architecture == "gaf":
        branch = gaf_cnn.GafBranch(preset, views.shape[1:], indicators)
    else:
        branch = convnext.ConvNeXtBranch(preset, 3, indicators)
    distances = fit_distances(indicators, truth, np.arange(12), 12, 2)
    class_distances = ClassDistances(
        distances, Ranges(indicators, truth, truth, 2), np.full((2, 2), 1.5)
    )
    given = torch.tensor(views), torch.tensor(indicators)

    graph = open_graph(export_branch(branch, class_distances, given[0][:2], given[1][:2]))

    for size in BATCHES:
        with torch.no_grad():
            expected = (
                branch.eval()(given[0][:size], given[1][:size]),
                *class_distances(given[1][:size]),
            )
        outputs = graph.run(None, {"view": views[:size], "indicators": indicators[:size]})
        for output, wanted in zip(outputs, expected, strict=True):
            np.testing.assert_allclose(output, wanted, atol=1e-4)


@pytest.mark.parametrize("mask", [[1, 1, 1], [1, 0, 1], [0, 1, 0]])
def test_the_fusion_of_some_sources_in_onnx_equals_torch_with_the_others_masked(mask):
    torch.manual_seed(0)
    fusion = convnext.Fusion(PRESETS["convnext", "default"], classes=4)
    graph, kept = open_graph(export_fusion(fusion)), np.flatnonzero(mask)

    for size in BATCHES:
        tokens, present = torch.randn(size, 3, fusion.width), torch.tensor([mask] * size).float()
        with torch.no_grad():
            scores, weights, fused = fusion(tokens, present)
        feed = {"tokens": tokens[:, kept].numpy(), "present": present[:, kept].numpy()}
        for output, wanted in zip(
            graph.run(None, feed), (scores, weights[:, kept], fused), strict=True
        ):
            np.testing.assert_allclose(output, wanted, atol=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("head", HEADS)
def test_a_head_in_onnx_equals_scikit_learn(head, classes):
    truth = np.arange(67) % classes
    features = (np.random.default_rng(0).normal(size=(67, 6)) + truth[:, None]).astype(np.float32)
    pipeline = heads.fit(heads.build(head, 0)[0], features, truth, np.arange(67) >= 7)

    graph = open_graph(heads.export(pipeline))

    for size in BATCHES:
        (output,) = graph.run(None, {"features": features[:size]})
        np.testing.assert_allclose(
            output, heads.probabilities(pipeline, features[:size]), atol=1e-4
        )


def test_the_paper_preset_has_the_papers_shape():
    indicators = [np.ones((2, 5), np.float32)] * 3
    network = convnext.ConvNeXt(PRESETS["convnext", "paper"], [3, 1, 1], indicators, classes=5)

    blocks = [
        layer for layer in network.branches[0].stages if isinstance(layer, convnext.ConvNeXtBlock)
    ]
    assert [len(block.scale) for block in blocks] == [32, 64, 128, 128, 128, 256]
    assert 3.3e6 < sum(weights.numel() for weights in network.parameters()) < 4e6
