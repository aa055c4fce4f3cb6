"""Start and run ONNX Runtime sessions on the CPU."""

from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
import onnxruntime

_RUNNING: WeakValueDictionary[tuple[Path, int], onnxruntime.InferenceSession] = WeakValueDictionary()


def start(path: Path, threads: int) -> onnxruntime.InferenceSession:
    """Return a session for the graph, reusing a running one: versions of a model share their extractor."""
    if running := _RUNNING.get((path, threads)):
        return running
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle threads leave the cores free
    running = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    _RUNNING[path, threads] = running
    return running


def run(graph: onnxruntime.InferenceSession, pixels: np.ndarray) -> np.ndarray:
    return np.concatenate([graph.run(None, {"pixels": photo[None]})[0] for photo in pixels])
