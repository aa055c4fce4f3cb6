"""Send photos from a web process to the inference process, and read its answers."""

import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import orjson
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from citysafe.features.predictor.liveness import is_alive
from citysafe.features.predictor.versions import take_down
from citysafe.models import Model
from models_ml.photos import MAX_BYTES
from scoring.base.errors import UnavailableError

MOST_PHOTOS = 64
WAIT_SECONDS = 120
RESTART_SECONDS = 20  # the wait for a process that is just being started
PIECE_BYTES = 2**16  # small enough that the allocator reuses its memory
BUSY = "Too many predictions are waiting. Try again shortly, or send them as a job."
STOPPED = (
    "The inference process is not running, or stopped before it answered. Try again shortly; if this lasts, "
    "the server's log says why."
)
SILENT = f"The inference process gave no answer in {WAIT_SECONDS} seconds. Send fewer photos, or a job."

# At most half of a process's threads wait for predictions. The others stay free for voters.
_waiting = threading.BoundedSemaphore(settings.WEB_THREADS // 2)


def predict_uploads(
    model: Model, uploads: Sequence[UploadedFile], *, explain: bool, or_earlier: bool
) -> tuple[Model, list[dict[str, Any]]]:
    """Return the model that answered, and its answers.

    A damaged model is taken down. With `or_earlier`, the version that replaces it is then asked.
    """
    reply = _ask_unless_busy(model, uploads, explain)
    if reply.get("fault") == "damaged" and (live := take_down(model)) and or_earlier and live.scores_photos:
        return predict_uploads(live, uploads, explain=explain, or_earlier=True)
    if reply.get("fault") == "storage":
        raise UnavailableError(
            f"The files of {model} are missing, or the file storage cannot be reached. Try again shortly. "
            "If they are lost, restore them from a backup, or choose or train another model under Models."
        )
    if reply.get("fault") == "busy":
        raise UnavailableError(BUSY)
    if "fault" in reply:
        raise UnavailableError(f"{model} cannot be used; the server's log says why. Roll back or retrain it.")
    answers = zip(uploads, reply["answers"], strict=True)
    return model, [{"file": upload.name, **answer} for upload, answer in answers]


def _ask_unless_busy(model: Model, uploads: Sequence[UploadedFile], explain: bool) -> dict[str, Any]:
    """Ask the inference process, unless too many of this process's threads are already waiting for it."""
    if not settings.INFERENCE_SOCKET:
        raise UnavailableError("The inference process is not running. Start the site with: citysafe serve")
    if not _waiting.acquire(blocking=False):
        raise UnavailableError(BUSY if is_alive(settings.INFERENCE_SOCKET) else STOPPED)
    try:
        return _ask(model, uploads, explain)
    except TimeoutError as error:
        raise UnavailableError(SILENT) from error
    except BlockingIOError as error:  # the socket's own queue is full
        raise UnavailableError(BUSY if is_alive(settings.INFERENCE_SOCKET) else STOPPED) from error
    except (OSError, orjson.JSONDecodeError) as error:
        raise UnavailableError(STOPPED) from error
    finally:
        _waiting.release()


def _ask(model: Model, uploads: Sequence[UploadedFile], explain: bool) -> dict[str, Any]:
    with socket.socket(socket.AF_UNIX) as inference:
        inference.settimeout(WAIT_SECONDS)
        inference.connect(settings.INFERENCE_SOCKET)
        _wait_until_alive()
        with suppress(ConnectionError):  # a busy process answers and hangs up without reading
            _send(inference, model, uploads, explain)
        with inference.makefile("rb") as reply:
            return orjson.loads(reply.readline())


def _wait_until_alive() -> None:
    deadline = time.monotonic() + RESTART_SECONDS
    while not is_alive(settings.INFERENCE_SOCKET):
        if time.monotonic() > deadline:
            raise UnavailableError(STOPPED)
        time.sleep(0.05)


def _send(inference: socket.socket, model: Model, uploads: Sequence[UploadedFile], explain: bool) -> None:
    sizes = [min(upload.size or 0, MAX_BYTES + 1) for upload in uploads]
    inference.sendall(orjson.dumps({"files": model.files, "sizes": sizes, "explain": explain}) + b"\n")
    for upload, size in zip(uploads, sizes, strict=True):
        upload.seek(0)
        for start in range(0, size, PIECE_BYTES):
            inference.sendall(upload.read(min(PIECE_BYTES, size - start)))
