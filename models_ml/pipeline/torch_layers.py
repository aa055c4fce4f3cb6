"""The torch layers that rCNNs share: latent detectors, η-pooling and the output, and the vote loss."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from models_ml.pipeline.pooling import rank_weights


class EtaPool(nn.Module):
    """Pools (photos, detectors, rows, columns) to (photos, detectors), with one η for each detector."""

    def __init__(self, etas: Sequence[float]) -> None:
        super().__init__()
        self.etas = list(etas)
        self._weights: dict[tuple[int, torch.device], Tensor] = {}

    def forward(self, responses: Tensor) -> Tensor:
        return self._largest(responses)[0].sum(dim=2)

    def shares(self, responses: Tensor) -> Tensor:
        """Return each cell's share of its detector's pooled value, in the shape of `responses`."""
        weighted, cells = self._largest(responses)
        return (
            weighted.new_zeros(responses.flatten(2).shape).scatter(2, cells, weighted).view(responses.shape)
        )

    def _largest(self, responses: Tensor) -> tuple[Tensor, Tensor]:
        flat = responses.flatten(2)
        key = (flat.shape[2], flat.device)
        if key not in self._weights:
            with torch.inference_mode(False):
                weights = torch.from_numpy(rank_weights(self.etas, flat.shape[2]))
                self._weights[key] = weights[:, weights.any(dim=0)].to(flat.device)
        largest, cells = flat.topk(self._weights[key].shape[1], dim=2)
        return largest * self._weights[key], cells


class DetectorHead(nn.Module):
    """Porzi's second and third blocks: convolution, ReLU, η-pooling, and a linear output."""

    def __init__(self, channels: int, etas: Sequence[float], *, kernel: int = 3, padding: int = 0) -> None:
        super().__init__()
        self.filters = nn.Conv2d(channels, len(etas), kernel, padding=padding)
        self.pool = EtaPool(etas)
        self.output = nn.Linear(len(etas), 1, bias=False)

    def responses(self, features: Tensor) -> Tensor:
        return functional.relu(self.filters(features))

    def forward(self, features: Tensor) -> Tensor:
        return self.output(self.pool(self.responses(features))).squeeze(1)

    def regions(self, responses: Tensor) -> Tensor:
        """Return each cell's share of the output, as (photos, rows, columns)."""
        return torch.einsum("pdrc,d->prc", self.pool.shares(responses), self.output.weight[0])


def vote_loss(difference: Tensor, outcome: Tensor) -> Tensor:
    """Return the mean logistic loss, log(1 + exp(-y (z_I - z_J))). A tie is half a win for each side."""
    return functional.binary_cross_entropy_with_logits(difference, (outcome.to(difference.dtype) + 1) / 2)
