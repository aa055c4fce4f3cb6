"""A frozen AlexNet's sixth layer (fc6), as features for the linear models."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from models_ml.base.device import torch_device
from models_ml.base.tensor_files import read_header, read_tensors, write_tensors
from models_ml.contract import Workspace
from models_ml.paper.alexnet import FC6, SIDE, AlexNet, as_arrays, as_tensors, square_pixels
from models_ml.paper.features import FeatureMap
from models_ml.paper.pretrained import starting_network
from models_ml.pipeline.interface import Task


def freeze_alexnet(task: Task) -> tuple[FeatureMap, str]:
    """Return the feature map for a training run, and a description of where its weights came from."""
    start = starting_network(task.options.alexnet_weights, FC6, task.options.seed)
    path = task.checkpoints.folder / "alexnet.safetensors"
    write_tensors(path, as_arrays(start.network.state_dict()), {"layout": start.layout})
    return _feature_map(start.network, path, task.workspace), start.source


def load_alexnet(path: Path, workspace: Workspace) -> FeatureMap:
    tensors, header = read_tensors(path)
    network = AlexNet(header["layout"], FC6)
    network.load_state_dict(as_tensors(tensors), assign=True)
    return _feature_map(network, path, workspace)


def _feature_map(network: AlexNet, path: Path, workspace: Workspace) -> FeatureMap:
    header, device = read_header(path), torch_device(workspace)
    network.to(device)

    @torch.no_grad()
    def describe(pictures: Sequence[Image.Image]) -> np.ndarray:
        pixels = torch.from_numpy(square_pixels(pictures, SIDE)).to(device)
        return functional.normalize(network(pixels)).cpu().numpy()

    return FeatureMap(f"fc6 {header['layout']} {header['checksum']}", SIDE, describe, (1,), frozen=path)
