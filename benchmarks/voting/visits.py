"""The load: whole visits to a port on loopback, for a set time. It prints what happened, as JSON.

A visit opens a connection, consents, asks for a pair and votes. Each comes from an address of its own, as
told by a proxy. It works on bare sockets, since a client library would cost as much as the server under test.
"""

import argparse
import heapq
import itertools
import random
import re
import selectors
import socket
import sys
import time
from collections.abc import Generator
from typing import Any

import orjson

VOTES_A_VISIT = 20
RESENT_SHARE = 0.01  # as after a lost reply
LONGEST_SECONDS, PATIENCE_SECONDS = 600, 60
LENGTH = re.compile(rb"\r\ncontent-length: (\d+)", re.IGNORECASE)
COOKIE = re.compile(rb"\r\nset-cookie: *([^;]+)", re.IGNORECASE)

# It yields what it waits for: a reply on a socket, or a number of seconds.
Steps = Generator[socket.socket | float, None, Any]


class Browser:
    def __init__(self, connection: socket.socket, base: str) -> None:
        self._connection, self._base = connection, base.encode()
        address = f"198.18.{random.randrange(256)}.{random.randrange(256)}"  # set aside for benchmarks
        self._headers = f"Host: 127.0.0.1\r\nX-Forwarded-For: {address}\r\n".encode()

    def call(self, path: bytes, body: object, expected: bytes) -> Steps:
        content = orjson.dumps(body) if body else b""
        self._connection.sendall(
            b"%s %s%s HTTP/1.1\r\n%sContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
            % (b"POST" if body else b"GET", self._base, path, self._headers, len(content), content)
        )
        head, answer = yield from self._reply()
        if head[9:12] != expected:
            raise ConnectionError(f"{path.decode()}: {head[9:12].decode()} {answer[:200]!r}")
        if path == b"voters/":
            self._headers += b"Cookie: %s\r\n" % COOKIE.findall(head)[0]
        return orjson.loads(answer)

    def fetch(self, address: str) -> Steps:
        self._connection.sendall(b"GET %s HTTP/1.1\r\n%s\r\n" % (address.encode(), self._headers))
        head, _ = yield from self._reply()
        if head[9:12] != b"200":
            raise ConnectionError(f"A photo: {head[9:12].decode()}")

    def _reply(self) -> Steps:
        received = b""
        while True:
            yield self._connection
            if not (more := self._connection.recv(2**18)):
                raise ConnectionError("The server hung up.")
            head, ended, body = (received := received + more).partition(b"\r\n\r\n")
            if ended and len(body) >= int(LENGTH.findall(head)[0]):
                return head, body


class Crowd:
    def __init__(self, options: argparse.Namespace) -> None:
        self.errors: list[str] = []
        # For each acknowledged vote: its serial number (sent as `response_ms`), its start and its duration.
        self.votes: list[tuple[int, float, float]] = []
        self._options, self._serials = options, itertools.count(1)
        self._end = time.time() + min(options.seconds, LONGEST_SECONDS)

    def run(self) -> None:
        waiting = selectors.DefaultSelector()
        thinking = [(0.0, number, self._visit_after_visit()) for number in range(self._options.people)]
        while thinking or waiting.get_map():
            assert time.time() < self._end + PATIENCE_SECONDS, "The server does not answer."
            ready = []
            for key, _ in waiting.select(thinking[0][0] - time.time() if thinking else 1):
                ready.append(waiting.unregister(key.fileobj).data)
            while thinking and thinking[0][0] <= time.time():
                ready.append(heapq.heappop(thinking)[2])
            for person in ready:
                if isinstance(awaited := next(person, None), float):
                    heapq.heappush(thinking, (time.time() + awaited, id(person), person))
                elif awaited:
                    waiting.register(awaited, selectors.EVENT_READ, person)

    def _visit_after_visit(self) -> Steps:
        yield from self._think()
        while time.time() < self._end:
            try:
                with socket.socket() as connection:
                    connection.connect(("127.0.0.1", self._options.port))
                    yield from self._visit(Browser(connection, self._options.base))
            except OSError as error:
                self.errors.append(str(error))
                yield 0.1

    def _visit(self, browser: Browser) -> Steps:
        yield from browser.call(b"voters/", {"consent": True}, b"201")
        pair = yield from browser.call(b"pair/", None, b"200")
        for _ in range(VOTES_A_VISIT):
            yield from self._think()
            if time.time() > self._end:
                return
            for side in ("left", "right") if self._options.photos else ():
                yield from browser.fetch(pair[side]["url"].replace(".jpg", self._options.photos))
            pair = yield from self._vote(browser, pair)

    def _vote(self, browser: Browser, pair: dict[str, Any]) -> Steps:
        has_token = "token" in pair
        named = {"token": pair["token"]} if has_token else {side: pair[side]["id"] for side in pair}
        serial, sent = next(self._serials), time.time()
        body = named | {"choice": "left" if random.random() < 0.5 else "right", "response_ms": serial}
        answer = yield from browser.call(b"votes/", body, b"201")
        self.votes.append((serial, sent, time.time() - sent))
        if has_token and random.random() < RESENT_SHARE:
            yield from browser.call(b"votes/", body, b"200")
        return answer["next"]

    def _think(self) -> Steps:
        if self._options.rate:
            yield random.expovariate(self._options.rate / self._options.people)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("base", help="such as /api/v1/studies/town/")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--people", type=int, default=32, help="voting at once")
    parser.add_argument("--rate", type=float, help="votes a second in all; default: as many as are taken")
    parser.add_argument("--photos", metavar="ENDING", help="fetch each pair's photos, with this for .jpg")
    crowd = Crowd(parser.parse_args())
    crowd.run()
    sys.stdout.buffer.write(orjson.dumps({"errors": crowd.errors, "votes": crowd.votes}))


if __name__ == "__main__":
    main()
