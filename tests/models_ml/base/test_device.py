"""With no GPU to test on, torch is made to list one. Its kernels then really fail, as on an older card."""

import warnings

import pytest
import torch

from models_ml.base import device
from models_ml.base.device import torch_device
from models_ml.contract import Workspace
from models_ml.rcnn.loading import has_cuda

pytestmark = pytest.mark.skipif(torch.cuda.device_count() > 0, reason="these tests stand in for a GPU")


@pytest.fixture(autouse=True)
def _probe_again():
    device.probe.cache_clear()
    yield
    device.probe.cache_clear()


@pytest.fixture
def card(monkeypatch, tmp_path):
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Tesla V100")


def test_a_card_whose_kernels_fail_gives_way_to_the_cpu_and_is_named_once(card, tmp_path, caplog, cli):
    assert (torch_device(Workspace(tmp_path)).type, has_cuda()) == ("cpu", False)
    said = cli("models", "device").stdout
    assert "on the CPU, because a test failed on the GPU, Tesla V100" in said
    assert "cu126" in said
    assert caplog.messages == [said.strip()]


def test_a_card_whose_kernels_run_is_used(card, tmp_path, monkeypatch):
    ones, asked = torch.ones, []
    monkeypatch.setattr(
        torch, "ones", lambda *size, device, **rest: asked.append(device) or ones(*size, **rest)
    )
    assert (torch_device(Workspace(tmp_path)).type, set(asked)) == ("cuda", {"cuda"})
    assert str(device.chosen_device()) == "Neural networks run on the GPU, Tesla V100."


def test_an_old_driver_is_named(card, monkeypatch):
    def complain():
        warnings.warn("The NVIDIA driver on your system is too old", stacklevel=1)
        return False

    monkeypatch.setattr(torch.cuda, "is_available", complain)
    assert "driver on your system is too old" in str(device.chosen_device())


def test_a_cpu_build_beside_a_card_is_named(card, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", None)
    assert "this build of torch has no CUDA" in str(device.chosen_device())


def test_having_no_card_is_no_warning(caplog, monkeypatch):
    monkeypatch.setattr(device, "_has_driver", lambda: False)
    assert ("no NVIDIA GPU" in str(device.chosen_device()), caplog.messages) == (True, [])
