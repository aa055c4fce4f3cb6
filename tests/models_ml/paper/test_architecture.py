import subprocess
import sys

import numpy as np
import pytest
import torch

from models_ml.paper.alexnet import AlexNet
from models_ml.paper.sgd import Schedule, chained_order
from models_ml.registry import MODELS, TABLE_2, TABLE_3, Family
from scoring.simulation.voters import simulate_votes


def ranker(name, side=227):
    model = MODELS[name].build()
    return model.ranker(AlexNet("untrained", model.depth, side).start_from(None, 0)).eval()


def test_the_papers_tables_name_models():
    cnns = [name for name, spec in MODELS.items() if spec.family is Family.PAPER_CNN]
    assert (len(TABLE_2), len(TABLE_3), len(cnns)) == (8, 4, 14)
    assert all(MODELS[name].build().learner for name in (*TABLE_2, *TABLE_3, *cnns))


def test_models_over_descriptors_need_no_torch():
    code = "import sys, models_ml.paper.linear; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "filters", "etas"),
    [
        ("rcnn2-24-a", (24, 256, 3, 3), [0] * 6 + [0.01] * 6 + [0.05] * 6 + [0.1] * 6),
        ("rcnn2-32-b", (32, 256, 3, 3), [0] * 8 + [0.1] * 8 + [0.25] * 8 + [0.5] * 8),
        ("rcnn3-24-max", (24, 384, 3, 3), [0] * 24),
    ],
)
def test_detectors_are_the_papers(name, filters, etas):
    head = ranker(name).head
    assert (head.filters.weight.shape, head.pool.etas) == (filters, etas)


@pytest.mark.parametrize(("name", "window"), [("rcnn2-24-a", 99), ("rcnn3-24-max", 131)])
def test_a_detector_sees_the_stated_window_under_its_cell(name, window):
    network = ranker(name)
    for parameter in network.parameters():
        parameter.data.fill_(1e-3)
    # Photo 0 is blank. The others have one bright pixel, just outside or inside the middle cell's window.
    first, last = 113 - window // 2, 113 + window // 2
    pixels = torch.full((5, 227, 227, 3), 124, dtype=torch.uint8)
    for photo, at in enumerate([first - 1, first, last, last + 1], start=1):
        pixels[photo, :, at] = 255
    responses = network.outputs(pixels, explain=True).responses
    assert responses.shape == (5, 24, 13, 13)
    assert (responses[1:, 0, 6, 6] > responses[0, 0, 6, 6]).tolist() == [False, True, True, False]
    assert network.window == window


def test_the_alexnet_ranker_keeps_six_layers():
    network = MODELS["alexnet"].build().ranker(AlexNet("caffe", 6))
    sizes = [sum(each.numel() for each in layer.parameters()) for layer in network.extractor.layers]
    assert sizes == [34_944, 307_456, 885_120, 663_936, 442_624, 37_752_832]
    assert network.head.weight.shape == (1, 4096)


@pytest.mark.parametrize("name", ["rcnn2-32-b", "alexnet"])
def test_regions_add_up_to_what_training_optimises(name):
    network, pixels = (
        ranker(name, 115),
        torch.from_numpy(np.random.default_rng(0).integers(256, size=(2, 115, 115, 3))),
    )
    outputs = network.outputs(pixels, explain=True)
    np.testing.assert_allclose(outputs.regions.sum(axis=(1, 2)), outputs.raw, atol=1e-4)
    np.testing.assert_allclose(network(pixels).detach(), outputs.raw, atol=1e-6)


def test_rates_drop_tenfold_every_six_epochs():
    rates = [Schedule().rates(epoch, pretrained=True) for epoch in range(Schedule().epochs)]
    np.testing.assert_allclose(rates, [(1e-3, 1e-2)] * 6 + [(1e-4, 1e-3)] * 6 + [(1e-5, 1e-4)] * 6)
    assert Schedule().rates(0, pretrained=False) == (0.01, 0.01)


@pytest.mark.parametrize(("photos", "most_passes"), [(1500, 1.35), (200, 1.05), (2, 0.07)])
def test_an_epoch_has_every_vote_once_and_shares_photos(photos, most_passes):
    rng = np.random.default_rng(0)
    votes = simulate_votes(np.zeros(photos), 3200, rng=rng)
    order = chained_order(votes, rng)
    assert sorted(order) == list(range(3200))
    passes = sum(len(np.union1d(votes.left[step], votes.right[step])) for step in order.reshape(-1, 32))
    assert passes / 3200 < most_passes
