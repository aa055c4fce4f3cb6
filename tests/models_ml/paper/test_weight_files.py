import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from models_ml.paper.pretrained import starting_network
from scoring.base.errors import InputError
from tests.models_ml.paper.planted import SHAPES, random_weights

PIXELS = torch.randint(256, (1, 227, 227, 3), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)


def as_published(layout, weights):
    """The network and its preprocessing, layer by layer as its makers define them."""
    caffe, maps = layout == "caffe", PIXELS.permute(0, 3, 1, 2).float()
    if caffe:
        maps = maps.flip(1) - torch.tensor([104, 117, 123])[:, None, None]
    else:
        mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
        maps = (maps / 255 - mean) / spread
    for index, name in enumerate(list(SHAPES[layout])[: len(weights) // 2]):
        layer = weights[f"{name}.weight"], weights[f"{name}.bias"]
        if index == 5:
            return nn.functional.linear(maps.flatten(1), *layer).relu()
        stride, padding = [(4, 0 if caffe else 2), (1, 2), (1, 1), (1, 1), (1, 1)][index]
        maps = torch.conv2d(maps, *layer, stride, padding, groups=1 + (caffe and index in (1, 3, 4))).relu()
        maps = nn.MaxPool2d(3, 2)(maps) if index in (0, 1, 4) else maps
        maps = nn.LocalResponseNorm(5, 1e-4, 0.75, 1)(maps) if caffe and index < 2 else maps
    return maps


def save_like_places365(weights, path):
    state = {name.replace("features.", "features.module."): each for name, each in weights.items()}
    optimiser = {"state": {0: {"momentum_buffer": weights["features.0.weight"] * 0}}}
    saved = {"epoch": 90, "arch": "alexnet", "best_prec1": 47.5, "state_dict": state, "optimizer": optimiser}
    torch.save(saved, path, _use_new_zipfile_serialization=False)


def save_with_four_axes(weights, path):
    torch.save({name: each[(None,) * (4 - each.ndim)] for name, each in weights.items()}, path)


@pytest.mark.parametrize(
    ("layout", "depth", "name", "save"),
    [
        ("torchvision", 6, "alexnet.safetensors", save_file),
        ("torchvision", 2, "alexnet-owt.pth", torch.save),
        ("torchvision", 3, "alexnet_places365.pth.tar", save_like_places365),
        ("caffe", 6, "places.caffemodel.pt", save_with_four_axes),
        ("caffe", 2, "PLACES.SAFETENSORS", save_file),
    ],
)
def test_each_layout_computes_what_its_makers_network_does(tmp_path, layout, depth, name, save):
    weights = random_weights(layout, depth)
    save(weights, tmp_path / name)
    start = starting_network(tmp_path / name, depth, seed=0)
    assert start.source == f"{name} ({layout} layout)"
    torch.testing.assert_close(start.network(PIXELS), as_published(layout, weights), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: nn.Linear(2, 2), "whole pickled model"),
        (lambda weights: [1, 2], "holds no AlexNet"),
        (lambda weights: {"conv1.weight": torch.zeros(64, 3, 7, 7)}, "holds no AlexNet"),
        (lambda weights: weights | {"bn1.running_mean": torch.zeros(96)}, "batch normalisation"),
        (lambda weights: weights | {"conv2.weight": torch.zeros(256, 96, 5, 5)}, r"48, 5, 5\).*layer 2"),
        (lambda weights: weights | {"conv2.bias": torch.zeros(3)}, "layer 2"),
        (lambda weights: {"model": weights, "average": weights}, "needs one weight"),
        (lambda weights: weights | {"conv1.bias": torch.full((96,), torch.nan)}, "not finite"),
    ],
)
def test_other_contents_are_refused_with_the_cause(tmp_path, change, message):
    torch.save(change(random_weights("caffe", 2)), tmp_path / "weights.pth")
    with pytest.raises(InputError, match=message):
        starting_network(tmp_path / "weights.pth", 2, seed=0)


@pytest.mark.parametrize("name", ["places.caffemodel", "cut.safetensors"])
def test_absent_and_unreadable_files_are_named(tmp_path, name):
    with pytest.raises(InputError, match=f"no file .*{name}"):
        starting_network(tmp_path / name, 2, seed=0)
    (tmp_path / name).write_bytes(b"\n\x08CaffeNet")
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        starting_network(tmp_path / name, 2, seed=0)
