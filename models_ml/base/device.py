"""The device that neural networks run on: the GPU if a kernel runs there, and otherwise the CPU.

Keeping BLAS off the cores that an extractor needs.
"""

import logging
import shutil
import sys
import warnings
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import ThreadpoolController

from models_ml.contract import Workspace

if TYPE_CHECKING:
    import torch

logger = logging.getLogger(__name__)

_OLDER_CARD = "An older card or driver needs another build of torch, such as cu126 for a V100 or a GTX 10xx."


@dataclass(frozen=True)
class Device:
    name: str  # torch's: "cuda" or "cpu"
    reason: str  # a sentence that names the device, and says why

    def __str__(self) -> str:
        return self.reason


def chosen_device() -> Device:
    """Machines with no NVIDIA driver are spared the seconds that importing torch takes."""
    return probe() if _has_driver() or "torch" in sys.modules else _no_gpu()


def has_cuda() -> bool:
    return chosen_device().name == "cuda"


@cache
def probe() -> Device:
    """Run kernels on the GPU. `is_available` only counts cards, whether or not torch was built for them."""
    import torch

    with warnings.catch_warnings(record=True) as complaints:  # torch tells of an old driver only so
        warnings.simplefilter("always")
        is_listed = torch.cuda.is_available()
    if not is_listed and not _has_driver():
        return _no_gpu()
    if not is_listed and torch.version.cuda is None:
        return _fall_back("this build of torch has no CUDA. Install one that has, to use the GPU.")
    if not is_listed:
        said = f" ({_first_line(complaints[0].message)})" if complaints else ""
        return _fall_back(f"torch finds no GPU that it can use{said}. {_OLDER_CARD}")
    card = "the GPU"
    try:
        card = f"the GPU, {torch.cuda.get_device_name()}"
        _run_kernels()
    except Exception as error:  # CUDA, cuBLAS and cuDNN failures share no base class
        is_full = isinstance(error, torch.OutOfMemoryError)
        remedy = "Free its memory, and start again." if is_full else _OLDER_CARD
        return _fall_back(f"a test failed on {card} ({_first_line(error)}). {remedy}")
    return Device("cuda", f"Neural networks run on {card}.")


def _run_kernels() -> None:
    """One each of torch's own, cuDNN's and cuBLAS's, since each drops old cards at its own time."""
    import torch

    for dtype in (torch.float32, torch.float16):
        pixels = torch.ones((8, 8, 8, 8), dtype=dtype, device="cuda")
        features = torch.nn.functional.conv2d(pixels, pixels, padding=4).flatten(1).tanh()
        (features @ features.T).sum().item()  # errors surface only once a result is read


def _has_driver() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/dev/nvidiactl").exists()


def _no_gpu() -> Device:
    return Device("cpu", "Neural networks run on the CPU, because no NVIDIA GPU was found.")


def _fall_back(cause: str) -> Device:
    device = Device("cpu", f"Neural networks run on the CPU, because {cause}")
    logger.warning("%s", device)
    return device


def _first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0][:200]


_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds


def one_blas_thread() -> AbstractContextManager:
    """For small products beside an extractor, whose cores the spinning BLAS threads would take."""
    return _controller().limit(limits=1, user_api="blas")


def torch_device(workspace: Workspace) -> "torch.device":
    """The GPU if it works, and otherwise the CPU. Also caps torch's threads."""
    import torch

    torch.set_num_threads(workspace.threads)
    return torch.device(chosen_device().name)
