import socket
import tempfile
import threading
from contextlib import contextmanager, suppress

from citysafe.features.predictor import inference


@contextmanager
def inference_thread(settings):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        settings.INFERENCE_SOCKET = f"{folder}/socket"
        listener.bind(settings.INFERENCE_SOCKET)
        listener.listen()

        def serve():
            with suppress(OSError):
                inference.serve_predictions(listener)

        threading.Thread(target=serve, daemon=True).start()
        yield
        listener.shutdown(socket.SHUT_RDWR)
