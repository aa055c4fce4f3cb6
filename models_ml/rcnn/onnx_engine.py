"""Run a frozen extractor on the CPU with ONNX Runtime. Once its graph is cached, this needs no torch."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np

from models_ml.base.tensor_files import read_header
from models_ml.contract import Workspace
from models_ml.rcnn.extractor import Layout, Size
from models_ml.rcnn.onnx_sessions import run, start
from scoring.base.durable import replacing
from scoring.base.eviction import keep_newest

_RECIPE = 1  # raise it when the graph or the preprocessing changes, so that nothing stale is reused


class OnnxEngine:
    # Activations are quantised by their range, so in a batch a photo's score would depend on the others.
    batch = 1

    def __init__(self, weights: Path, size: Size, workspace: Workspace) -> None:
        header = read_header(weights)
        name = hashlib.sha256(f"{_RECIPE} {size} {json.dumps(header)}".encode()).hexdigest()[:32]
        self._path, self._threads = workspace.cache_dir / "graphs" / f"{name}.onnx", workspace.threads
        try:
            os.utime(self._path)
            self._single_threaded = start(self._path, 1)
        except Exception:  # absent or damaged; ONNX Runtime's errors share no base class
            from models_ml.rcnn.onnx_export import export_graph

            workspace.progress("Preparing the feature extractor", 0.0)
            with replacing(self._path) as partial:
                export_graph(weights, size, partial, workspace)
            keep_newest(self._path.parent)
            self._single_threaded = start(self._path, 1)
        self._multithreaded = start(self._path, self._threads) if self._threads > 1 else self._single_threaded
        notes = self._single_threaded.get_modelmeta().custom_metadata_map
        self.recipe, described = f"graph {name} {notes['precision']}", json.loads(notes["layout"])
        self.layout = Layout(**{**described, "size": tuple(described["size"])})

    def __call__(self, pixels: np.ndarray, *, alone: bool) -> np.ndarray:
        """Compute features. A lone photo is split across all threads; many are fastest at one a thread."""
        return run(self._multithreaded if alone else self._single_threaded, pixels)
