"""Tell whether the inference process is alive.

Its socket cannot tell, since the supervisor keeps that open. So the process locks a file beside the socket,
and the system frees the lock however the process ends.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def hold_liveness_lock(socket_path: str) -> Iterator[None]:
    with Path(f"{socket_path}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_alive(socket_path: str) -> bool:
    try:
        with Path(f"{socket_path}.lock").open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
