"""Fine-tuning against a plain fp32 loop with a DataLoader. Meant for a GPU; --quick also runs on CPU.

Both train every weight of a ViT-S/14 (random, so nothing is downloaded) on 1280-pixel JPEGs. The first
epoch is a warm-up for both, and is when ours decodes the photos, so its time is shown as well.
"""

import argparse
import io
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from transformers import Dinov2Config, Dinov2Model

from benchmarks.harness import print_table
from benchmarks.predictor_data import THREADS, as_photos, simulated_votes
from models_ml.base.device import torch_device
from models_ml.contract import Workspace
from models_ml.photos import decode_photo
from models_ml.pipeline.torch_layers import vote_loss
from models_ml.rcnn.backbone import Backbone
from models_ml.rcnn.extractor import resized
from models_ml.rcnn.fine_tuning import BATCH_VOTES, LEARNING_RATE, Trainer, WholeNetwork
from models_ml.rcnn.head import Head
from models_ml.rcnn.projections import ETAS
from models_ml.registry import RCNN_SIZE
from scoring.votes import Votes


class Pairs(torch.utils.data.Dataset):
    def __init__(self, contents: list[bytes], votes: Votes) -> None:
        self.contents, self.votes = contents, votes

    def __len__(self) -> int:
        return len(self.votes)

    def __getitem__(self, row: int) -> tuple[np.ndarray, int]:
        files = [self.contents[side[row]] for side in (self.votes.left, self.votes.right)]
        pixels = [resized(decode_photo(file, at_least=RCNN_SIZE), RCNN_SIZE) for file in files]
        return np.stack(pixels), self.votes.outcome[row]


def synthetic_photo(random: np.random.Generator) -> bytes:
    file = io.BytesIO()
    Image.fromarray(random.integers(0, 256, (90, 120, 3), np.uint8)).resize((1280, 960)).save(file, "JPEG")
    return file.getvalue()


def random_network(layers: int) -> WholeNetwork:
    model = Dinov2Model(Dinov2Config(hidden_size=384, num_attention_heads=6, num_hidden_layers=layers))
    backbone = Backbone(model, {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}, RCNN_SIZE)

    def weights(*shape: int) -> np.ndarray:
        return np.random.default_rng(0).normal(0, 0.02, shape).astype(np.float32)

    count, width = len(ETAS), backbone.layout.embedding_width
    unused = {"offset": weights(), "local": weights(384), "effects": weights(count)}
    head = Head(weights(count, 384), weights(count), ETAS, weights(count), weights(width), **unused)
    return WholeNetwork(backbone, head)


def plain_loop(network: WholeNetwork, pairs: Pairs, device: torch.device) -> Callable[[int], None]:
    optimiser = torch.optim.AdamW(network.to(device).parameters(), LEARNING_RATE)
    loader = torch.utils.data.DataLoader(
        pairs,
        BATCH_VOTES,
        True,
        num_workers=THREADS,
        pin_memory=device.type == "cuda",
        persistent_workers=True,
    )

    def epoch(_: int) -> None:
        for pixels, outcome in loader:
            left, right = network(pixels.to(device, non_blocking=True).flatten(0, 1)).view(-1, 2).T
            optimiser.zero_grad()
            vote_loss(left - right, outcome.to(device, non_blocking=True)).backward()
            optimiser.step()

    return epoch


def seconds(epoch: Callable[[int], None], number: int) -> float:
    start = time.perf_counter()
    epoch(number)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    if not (quick or torch.cuda.is_available()):
        raise SystemExit("There is no GPU here. --quick checks the code on CPU.")
    photos, count, layers = (8, 8, 1) if quick else (1000, 3200, 12)
    random = np.random.default_rng(0)
    contents, votes = (
        [synthetic_photo(random) for _ in range(photos)],
        simulated_votes(random.random(photos), count, 0),
    )
    with TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder), threads=THREADS)
        device, descent = (
            torch_device(workspace),
            Trainer(random_network(layers), as_photos(contents), workspace),
        )
        loops = {
            "fp32 with a DataLoader": plain_loop(random_network(layers), Pairs(contents, votes), device),
            "CitySAFE": lambda number: descent.epoch(votes, number, 0),
        }
        times = {name: [seconds(epoch, number) for number in range(3)] for name, epoch in loops.items()}
    plain = min(times["fp32 with a DataLoader"][1:])
    rows = [
        [name, f"{t[0]:.2f}", f"{min(t[1:]):.2f}", f"{plain / min(t[1:]):.1f}x"] for name, t in times.items()
    ]
    where = torch.cuda.get_device_name() if device.type == "cuda" else "CPU"
    print_table([f"{count} votes on {where}", "First epoch, s", "Later epochs, s", "Speed"], rows)


if __name__ == "__main__":
    main()
