"""A network's weights as plain arrays in its bundle, so that another run can start from them."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from coilwatch.models import bundle
from coilwatch_lab.networks.convnext import ConvNeXt
from coilwatch_lab.networks.gaf_cnn import GafCnn


def dump_weights(network: ConvNeXt | GafCnn) -> bytes:
    file = io.BytesIO()
    arrays = {name: tensor.half().numpy() for name, tensor in network.state_dict().items()}
    np.savez_compressed(file, allow_pickle=False, **arrays)
    return file.getvalue()


def load_weights(network: ConvNeXt | GafCnn, folder: Path, labels: Sequence[str]) -> None:
    """Load a bundle's weights. The network has its classes, in any order, and may have more."""
    rows = [labels.index(label) for label in bundle.read_bundle(folder).labels]
    last = [name for name, layer in network.named_modules() if layer in network.class_layers()]
    with np.load(folder / bundle.WEIGHTS) as stored:
        for name, tensor in network.state_dict().items():
            is_by_class = name.rpartition(".")[0] in last
            tensor[rows if is_by_class else ...] = torch.from_numpy(stored[name]).float()
