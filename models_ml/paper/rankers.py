"""The paper's two networks: the rCNN (section 3.2.2) and the six-layer AlexNet ranker (4.2.3)."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models_ml.paper.alexnet import FC6, AlexNet
from models_ml.pipeline.interface import Outputs
from models_ml.pipeline.torch_layers import DetectorHead

_NEW_WEIGHT_SPREAD = 0.01  # Caffe's, for layers learned from scratch


class Ranker(nn.Module, ABC):
    """Maps uint8 photos to raw values: AlexNet's first layers, then a head learned from scratch."""

    head: nn.Module
    gain: Tensor
    window: int  # the pixels that one cell of an explanation sees

    def __init__(self, extractor: AlexNet) -> None:
        super().__init__()
        self.extractor = extractor
        self.register_buffer("gain", torch.ones(()))

    @torch.no_grad()
    def start_head(self, pixels: Tensor) -> None:
        """Initialise the head at random, and scale its input to unit size on these photos.

        Caffe's activations are far larger than torchvision's, and one learning rate must suit both.
        """
        self.gain.copy_(1 / self.extractor(pixels).square().mean().sqrt().clamp(min=1e-6))
        for name, parameter in self.head.named_parameters():
            parameter.normal_(std=_NEW_WEIGHT_SPREAD if name.endswith("weight") else 0)

    def detector_weights(self) -> np.ndarray:
        return np.empty(0)

    @abstractmethod
    def last_layer(self) -> nn.Linear: ...

    @abstractmethod
    def outputs(self, pixels: Tensor, *, explain: bool) -> Outputs: ...


class RCNN(Ranker):
    head: DetectorHead

    def __init__(self, extractor: AlexNet, etas: Sequence[float]) -> None:
        super().__init__(extractor)
        self.head = DetectorHead(extractor.width, etas)
        _, window, step = extractor.geometry()
        self.window = window + 2 * step

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(self.extractor(pixels) * self.gain)

    def detector_weights(self) -> np.ndarray:
        return _array(self.head.output.weight[0])

    def last_layer(self) -> nn.Linear:
        return self.head.output

    def outputs(self, pixels: Tensor, *, explain: bool) -> Outputs:
        maps = self.extractor(pixels) * self.gain
        raw, embedding = _array(self.head(maps)), _array(maps.mean(dim=(2, 3)))
        if not explain:
            return Outputs(raw, embedding)
        responses = self.head.responses(maps)
        # No detector is centred on the photo's border. Padding with zeros aligns the grid with the photo.
        grids = (functional.pad(each, (1, 1, 1, 1)) for each in (self.head.regions(responses), responses))
        return Outputs(raw, embedding, *map(_array, grids))


class AlexNetRanker(Ranker):
    head: nn.Linear

    def __init__(self, extractor: AlexNet) -> None:
        super().__init__(extractor)
        self.head = nn.Linear(extractor.width, 1, bias=False)
        self.window = extractor.geometry()[1]

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(functional.dropout(self.extractor(pixels) * self.gain, 0.5, self.training))[:, 0]

    def last_layer(self) -> nn.Linear:
        return self.head

    def outputs(self, pixels: Tensor, *, explain: bool) -> Outputs:
        maps = self.extractor.maps(pixels)
        units = self.extractor.fc6(maps) * self.gain
        regions = _array(self._regions(maps, units)) if explain else None
        return Outputs(_array(self.head(units)[:, 0]), _array(units), regions)

    def _regions(self, maps: Tensor, units: Tensor) -> Tensor:
        """Split the output among the fifth layer's cells. Given the active units, it is linear in them."""
        fc6 = self.extractor.get_parameter(f"layers.{FC6 - 1}.weight")
        slopes = ((units > 0) * self.head.weight * self.gain) @ fc6
        return (slopes.view(maps.shape) * maps).sum(dim=1)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()
