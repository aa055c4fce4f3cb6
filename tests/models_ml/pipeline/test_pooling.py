import math
from fractions import Fraction
from itertools import islice

import numpy as np
import pytest
import torch

from models_ml.pipeline.pooling import eta_pool, pooled_shares
from models_ml.pipeline.torch_layers import DetectorHead, EtaPool, vote_loss
from models_ml.rcnn.detector_training import DetectorTerm, gradient, refine
from models_ml.rcnn.head import Detectors
from models_ml.rcnn.logistic import PHOTO_VARIANCE, fit_votes
from tests.models_ml.scenes import simulate_votes

ETAS = [0, 0.01, 0.05, 0.07, 0.1, 0.25, 0.5, 1]


@pytest.mark.parametrize("grid", [(1, 1), (1, 31), (1, 101), (6, 9)])
def test_pooling_and_its_gradient_follow_the_definition(grid):
    responses = np.random.default_rng(0).random((3, len(ETAS), *grid))
    flat = responses.reshape(3, len(ETAS), -1)
    slope = np.zeros_like(flat)
    for photo, detector in np.ndindex(flat.shape[:2]):
        count = 1 + math.ceil(Fraction(str(ETAS[detector])) * (flat.shape[2] - 1))
        slope[photo, detector, np.argsort(flat[photo, detector])[-count:]] = 1 / count
    tensor = torch.tensor(responses, requires_grad=True)
    pooled = EtaPool(ETAS)(tensor)
    pooled.sum().backward()

    assert pooled.detach().numpy() == pytest.approx((slope * flat).sum(axis=2))
    assert tensor.grad.numpy().reshape(flat.shape) == pytest.approx(slope)
    assert eta_pool(flat, ETAS) == pytest.approx((slope * flat).sum(axis=2))
    assert pooled_shares(flat, ETAS) == pytest.approx(slope * flat)


def test_regions_add_up_to_the_output():
    torch.manual_seed(0)
    head, features = DetectorHead(5, ETAS), torch.randn(4, 5, 7, 9)
    assert torch.allclose(head.regions(head.responses(features)).sum(dim=(1, 2)), head(features), atol=1e-6)


def test_the_loss_is_logistic_and_a_tie_is_half_a_win():
    losses = [vote_loss(torch.tensor([2.0]), torch.tensor([outcome])).item() for outcome in (1, -1, 0)]
    won, lost = math.log(1 + math.exp(-2)), math.log(1 + math.exp(2))
    assert losses == pytest.approx([won, lost, (won + lost) / 2])


def test_the_detectors_gradient_matches_autograd():
    torch.manual_seed(0)
    head, features, rest = DetectorHead(5, ETAS, kernel=1), torch.randn(12, 5, 4, 6), torch.randn(12)
    votes = simulate_votes(np.zeros(12), 40)
    raw = head(features) + rest
    vote_loss(raw[votes.left] - raw[votes.right], torch.tensor(votes.outcome)).backward()
    filters, biases, output = (value.numpy() for value in head.state_dict().values())
    pooled = DetectorTerm(Detectors(filters[:, :, 0, 0], biases, np.array(ETAS)), output[0])

    found = gradient(pooled, features.flatten(2).transpose(1, 2).numpy(), rest.numpy(), votes)

    assert found[:, :-1] == pytest.approx(head.filters.weight.grad[:, :, 0, 0].numpy(), abs=1e-6)
    assert found[:, -1] == pytest.approx(head.filters.bias.grad.numpy(), abs=1e-6)


def test_refining_turns_a_detector_toward_the_pattern_that_votes_follow():
    random = np.random.default_rng(0)
    cells, pattern = random.normal(size=(300, 12, 4)).astype(np.float32), np.array([1, 0, 0, 0])
    votes = simulate_votes(3 * (cells @ pattern).max(axis=1), 3000)
    start = DetectorTerm(
        Detectors(np.full((1, 4), 0.5, np.float32), np.zeros(1), np.zeros(1)), np.array([2.0])
    )

    *_, last = islice(refine(start, cells, np.zeros(300), votes, random), 8)

    assert last.detectors.filters[0] @ pattern / np.linalg.norm(last.detectors.filters) > 0.97


@pytest.mark.parametrize("strength", [1, 30])
def test_each_of_many_fits_reaches_its_own_minimum(strength):
    random = np.random.default_rng(0)
    features = random.normal(size=(60, 8)).astype(np.float32)
    votes = simulate_votes(strength * features[:, 0], 400)
    prior, used = np.tile([0.01, 10, 1], (8, 1)), random.random((400, 3)) < [0.5, 1, 0]

    weights, quirks = fit_votes(features, votes, prior, used)

    for fit in range(2):
        found = torch.tensor(np.r_[weights[:, fit], quirks[:, fit]], dtype=torch.float64)
        best, own = torch.zeros_like(found, requires_grad=True), votes.take(used[:, fit])

        def cost(values, own=own, variance=prior[0, fit]):
            raw = torch.tensor(features).double() @ values[:8] + values[8:]
            loss = len(own) * vote_loss(raw[own.left] - raw[own.right], torch.tensor(own.outcome))
            return (
                loss + (values[:8] ** 2).sum() / variance / 2 + (values[8:] ** 2).sum() / PHOTO_VARIANCE / 2
            )

        for _ in range(12):
            step = torch.linalg.solve(
                torch.autograd.functional.hessian(cost, best, vectorize=True),
                *torch.autograd.grad(cost(best), best),
            )
            best = (best - step).detach().requires_grad_()
        assert cost(found).item() == pytest.approx(cost(best).item(), rel=0.02)
    assert not weights[:, 2].any()
