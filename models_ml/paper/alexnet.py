"""AlexNet's first six layers, in the two layouts that published weights come in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

SIDE = 227
FC6, FC6_WIDTH = 6, 4096
_KERNELS = (11, 5, 3, 3, 3)
_POOLED = (1, 2, 5)


@dataclass(frozen=True)
class Layout:
    widths: tuple[int, ...]
    groups: tuple[int, ...]
    first_padding: int
    normalises: bool  # local response normalisation after the first two poolings
    colours: tuple[int, ...]  # the order that it takes red, green and blue in
    mean: tuple[float, ...]  # of red, green and blue, from 0 to 255
    spread: tuple[float, ...]


_MEAN, _SPREAD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_CAFFE = ((96, 256, 384, 384, 256), (1, 2, 1, 2, 2), 0, True)
LAYOUTS = {
    "torchvision": Layout((64, 192, 384, 256, 256), (1,) * 5, 2, False, (0, 1, 2), _MEAN, _SPREAD),
    "caffe": Layout(*_CAFFE, (2, 1, 0), (123.0, 117.0, 104.0), (1.0, 1.0, 1.0)),
    # The paper's topology, with pixels on the scale that He's initialisation expects.
    "untrained": Layout(*_CAFFE, (0, 1, 2), _MEAN, _SPREAD),
}


class AlexNet(nn.Module):
    """Maps uint8 photos (photos, side, side, 3) to the output of layer `depth`. Its weights start unset."""

    def __init__(self, layout: str, depth: int, side: int = SIDE) -> None:
        super().__init__()
        self.layout, self.side, self.depth = LAYOUTS[layout], side, depth
        with torch.device("meta"):
            self.layers = nn.ModuleList(map(self._convolution, range(min(depth, FC6 - 1))))
            self.width = self.layout.widths[len(self.layers) - 1]
            if depth == FC6:
                self.layers.append(nn.Linear(self.width * self.geometry()[0] ** 2, FC6_WIDTH))
                self.width = FC6_WIDTH
        self.to_empty(device="cpu")

    def start_from(self, tensors: Mapping[str, Tensor] | None, seed: int) -> "AlexNet":
        """Load the weights from `tensors`, or initialise them at random."""
        if tensors is not None:
            self.load_state_dict(tensors)
            return self
        generator = torch.Generator().manual_seed(seed)
        for name, parameter in self.named_parameters():
            if name.endswith("weight"):
                nn.init.kaiming_normal_(parameter, generator=generator)
            else:
                nn.init.zeros_(parameter)
        return self

    def forward(self, pixels: Tensor) -> Tensor:
        maps = self.maps(pixels)
        return self.fc6(maps) if self.depth == FC6 else maps

    def maps(self, pixels: Tensor) -> Tensor:
        """Return the last convolution's output, as (photos, channels, rows, columns)."""
        pixels, layout = pixels.float(), self.layout
        centred = (pixels - pixels.new_tensor(layout.mean)) / pixels.new_tensor(layout.spread)
        maps = centred[..., list(layout.colours)].contiguous().permute(0, 3, 1, 2)  # channels last: faster
        for number, layer in enumerate(list(self.layers)[: FC6 - 1], start=1):
            maps = layer(maps)
            # Pooling commutes with ReLU, and leaves it a quarter of the work.
            maps = functional.relu(functional.max_pool2d(maps, 3, 2) if number in _POOLED else maps)
            if layout.normalises and number <= 2:
                maps = normalise_responses(maps)
        return maps

    def fc6(self, maps: Tensor) -> Tensor:
        return functional.relu(self.layers[FC6 - 1](maps.flatten(1)))

    def geometry(self) -> tuple[int, int, int]:
        """Return the size of `maps` in cells, and one cell's receptive field and stride in pixels."""
        cells, window, step = self.side, 1, 1
        for index in range(min(self.depth, FC6 - 1)):
            for kernel, stride, padding in [self._window(index), *[(3, 2, 0)] * (index + 1 in _POOLED)]:
                cells = (cells + 2 * padding - kernel) // stride + 1
                window, step = window + (kernel - 1) * step, step * stride
        return cells, window, step

    def _window(self, index: int) -> tuple[int, int, int]:
        kernel = _KERNELS[index]
        return (kernel, 1, kernel // 2) if index else (kernel, 4, self.layout.first_padding)

    def _convolution(self, index: int) -> nn.Conv2d:
        inputs, outputs = (3, *self.layout.widths)[index : index + 2]
        return nn.Conv2d(inputs, outputs, *self._window(index), groups=self.layout.groups[index])


def normalise_responses(maps: Tensor) -> Tensor:
    """Apply `nn.LocalResponseNorm(5)` as a product with a band matrix, which is much faster on a CPU."""
    channel = torch.arange(maps.shape[1], device=maps.device)
    band = ((channel[:, None] - channel).abs() <= 2) * (1e-4 / 5)
    root = functional.conv2d(maps * maps, band[:, :, None, None], maps.new_ones(len(channel))).rsqrt()
    return maps * root * root.sqrt()


def square_pixels(pictures: Sequence[Image.Image], side: int) -> np.ndarray:
    """Stretch each photo to a square. It is not cropped, since voters saw all of it."""
    return np.stack([np.asarray(each.resize((side, side), Image.Resampling.BILINEAR)) for each in pictures])


def as_arrays(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def as_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
