"""Load AlexNet weights from a user's file. Layers are found by shape, since their names vary."""

import hashlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from models_ml.paper.alexnet import SIDE, AlexNet
from scoring.base.errors import InputError

_REMEDY = (
    "Give torchvision's AlexNet, the Places365 PyTorch AlexNet or a converted Caffe AlexNet, "
    "as a .safetensors file or a state dict saved with torch.save."
)


@dataclass(frozen=True)
class StartingNetwork:
    """The network that training starts from."""

    network: AlexNet
    layout: str
    source: str  # for users, in the model's figures
    digest: str


def starting_network(path: Path | None, depth: int, seed: int, side: int = SIDE) -> StartingNetwork:
    """Build AlexNet up to layer `depth` from the file at `path`, or with random weights if None."""
    if path is None:
        network = AlexNet("untrained", depth, side).start_from(None, seed)
        return StartingNetwork(network, "untrained", "untrained", "untrained")
    path = Path(path)
    tensors = _read(path)
    layout = _layout(tensors, path)
    network = AlexNet(layout, depth, side)
    network.start_from(_layers(network, tensors, path), seed)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return StartingNetwork(network, layout, f"{path.name} ({layout} layout)", digest)


def _read(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise InputError(f"There is no file of AlexNet weights at {path}. {_REMEDY}")
    try:
        saved = load_file(path) if path.suffix.lower() == ".safetensors" else _load_torch(path)
    except Exception as error:  # the unpickler raises many kinds
        raise InputError(
            f"{path.name} cannot be read as weights. It is damaged, in another format such as .caffemodel, "
            f"or a whole pickled model, which could run code and is never opened. {_REMEDY}"
        ) from error
    return _named_tensors(saved)


def _load_torch(path: Path) -> object:
    with warnings.catch_warnings(action="ignore"):
        # The Places365 checkpoints were saved from a GPU, by Python 2.
        return torch.load(path, map_location="cpu", weights_only=True, encoding="latin1")


def _named_tensors(saved: object, prefix: str = "") -> dict[str, Tensor]:
    """Collect the tensors of a checkpoint, however deeply nested. An optimiser's state is left out."""
    if isinstance(saved, Tensor):
        return {prefix: saved}
    entries = saved.items() if isinstance(saved, Mapping) else []
    found = (_named_tensors(value, f"{prefix}.{key}") for key, value in entries if isinstance(key, str))
    return {name: tensor for tensors in found for name, tensor in tensors.items()}


def _layout(tensors: Mapping[str, Tensor], path: Path) -> str:
    if any("running_mean" in name for name in tensors):
        raise InputError(f"{path.name} holds a network with batch normalisation, unlike AlexNet. {_REMEDY}")
    for layout in ("torchvision", "caffe"):
        if _weights_shaped(tensors, AlexNet(layout, 1).state_dict()["layers.0.weight"].shape):
            return layout
    raise InputError(f"{path.name} holds no AlexNet: no layer has 64 or 96 filters of 11 x 11. {_REMEDY}")


def _layers(network: AlexNet, tensors: Mapping[str, Tensor], path: Path) -> dict[str, Tensor]:
    found = {}
    for index in range(network.depth):
        shape = network.state_dict()[f"layers.{index}.weight"].shape
        names = _weights_shaped(tensors, shape)
        bias = tensors.get(names[0].removesuffix("weight") + "bias") if len(names) == 1 else None
        if bias is None or bias.numel() != shape[0]:
            raise InputError(
                f"{path.name} needs one weight of shape {tuple(shape)} with its bias, for AlexNet's "
                f"layer {index + 1}. {_REMEDY}"
            )
        found[f"layers.{index}.weight"] = tensors[names[0]].reshape(shape)
        found[f"layers.{index}.bias"] = bias.flatten()
    if not all(tensor.is_floating_point() and tensor.float().isfinite().all() for tensor in found.values()):
        raise InputError(f"{path.name} has weights that are not finite floating-point numbers. {_REMEDY}")
    return found


def _weights_shaped(tensors: Mapping[str, Tensor], shape: torch.Size) -> list[str]:
    # Old Caffe files give every blob four axes.
    return [
        name for name, each in tensors.items() if name.endswith("weight") and each.squeeze().shape == shape
    ]
