"""The inference process. It loads the models, so that predictions never slow the web processes.

A request is a line of JSON and then the photos' bytes; the reply is a line of JSON.
"""

import logging
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson

from citysafe.features.embeddings.workspace import workspace
from citysafe.features.predictor.answers import answer_photos
from citysafe.features.predictor.liveness import hold_liveness_lock
from citysafe.features.predictor.versions import DamagedModelError, load_parts
from models_ml.contract import Predictor
from scoring.base.errors import InputError
from survey.storage.files import StorageError

logger = logging.getLogger(__name__)

QUEUE_LENGTH = 12
LOADED_MODELS = 3
SILENCE_SECONDS = 30


def serve_predictions(listener: socket.socket) -> None:
    """Answer requests one at a time, for ever. Beyond `QUEUE_LENGTH` waiting ones, reply "busy"."""
    slots = threading.BoundedSemaphore(QUEUE_LENGTH)
    with hold_liveness_lock(listener.getsockname()), ThreadPoolExecutor(1) as worker:
        while True:
            client = listener.accept()[0]
            if slots.acquire(blocking=False):
                worker.submit(_serve_one, client).add_done_callback(lambda _: slots.release())
            else:
                with client, suppress(OSError):
                    client.sendall(b'{"fault": "busy"}\n')


def _serve_one(client: socket.socket) -> None:
    client.settimeout(SILENCE_SECONDS)
    with client, client.makefile("rb") as incoming:
        request = orjson.loads(incoming.readline())
        contents = [incoming.read(size) for size in request["sizes"]]
        client.sendall(orjson.dumps(_reply(request, contents)) + b"\n")


def _reply(request: dict[str, Any], contents: list[bytes]) -> dict[str, Any]:
    try:
        predictor = _predictor(tuple(request["files"].items()))
        return {"answers": answer_photos(predictor, contents, explain=request["explain"])}
    except InputError as error:
        logger.error("A model cannot be used: %s", error)
        return {"fault": "damaged" if isinstance(error, DamagedModelError) else "failed"}
    except StorageError as error:
        logger.error("A model cannot be fetched: %s", error)
        return {"fault": "storage"}
    except Exception:
        logger.exception("A prediction failed")
        return {"fault": "failed"}


@lru_cache(LOADED_MODELS)
def _predictor(parts: tuple[tuple[str, str], ...]) -> Predictor:
    return load_parts(dict(parts), workspace())
