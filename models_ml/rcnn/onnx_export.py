"""Export an extractor's weights as an ONNX graph for the CPU."""

import json
import logging
import warnings
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from PIL import Image, ImageDraw

from models_ml.base.device import torch_device
from models_ml.contract import Workspace
from models_ml.rcnn.backbone import load_backbone
from models_ml.rcnn.extractor import Layout, Size, resized
from models_ml.rcnn.onnx_sessions import run, start

# Relative to how much the test cards differ. DINOv2-small has 0.3 on them, and 0.2 on streets.
_MOST_ROUNDING_ERROR = 0.5


def export_graph(weights: Path, size: Size, path: Path, workspace: Workspace) -> None:
    """Write the graph, quantised to 8-bit matrix products unless that distorts the embeddings."""
    torch_device(workspace)
    backbone = load_backbone(weights, size)
    cards = _test_cards(backbone.layout.size)
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        exact, rounded = Path(folder, "exact.onnx"), Path(folder, "rounded.onnx")
        example = (torch.from_numpy(cards[:1]),)
        torch.onnx.export(backbone, example, exact, dynamo=False, opset_version=20, input_names=["pixels"])
        _quantise(exact, rounded)
        close = _rounding_error(exact, rounded, cards, backbone.layout) <= _MOST_ROUNDING_ERROR
        graph = onnx.load(rounded if close else exact)
    notes = {"layout": json.dumps(asdict(backbone.layout)), "precision": "int8" if close else "float32"}
    onnx.helper.set_model_props(graph, notes)
    path.write_bytes(graph.SerializeToString())


def _quantise(exact: Path, rounded: Path) -> None:
    logging.disable(logging.WARNING)  # it advises, on the root logger, a needless preprocessing step
    try:
        # The reduced range keeps processors without VNNI from overflowing.
        quantize_dynamic(exact, rounded, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
    finally:
        logging.disable(logging.NOTSET)


def _rounding_error(exact: Path, rounded: Path, cards: np.ndarray, layout: Layout) -> float:
    truth, found = (layout.embedding(run(start(path, 1), cards)) for path in (exact, rounded))
    return float(np.sqrt(np.mean((found - truth) ** 2) / truth.var(axis=0, ddof=1).mean()))


def _test_cards(size: Size) -> np.ndarray:
    """Draw pictures of overlapping shapes, whose statistics are close to those of photos."""
    random, cards = np.random.default_rng(0), []
    for shape in ("ellipse", "rectangle") * 3:
        card, tint = Image.new("RGB", (600, 400), "grey"), random.normal(0, 20, 3)
        for radius in np.sort(4 / np.sqrt(random.random(1500)))[::-1]:
            centre, reach = random.random(2) * card.size, radius * random.uniform(1, 4, 2)
            colour = np.clip(random.uniform(20, 230) + tint + random.normal(0, 15, 3), 0, 255).astype(int)
            getattr(ImageDraw.Draw(card), shape)([*centre - reach, *centre + reach], fill=tuple(colour))
        cards.append(resized(card, size))
    return np.stack(cards)
