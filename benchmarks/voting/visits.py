"""The load: whole visits to a port on loopback, for a set time. It prints what happened, as JSON.

A visit opens a connection, consents, asks for a pair and votes. Each comes from an address of its own, as
told by a proxy. It speaks HTTP itself, since a client library would cost as much as the server under test.
"""

import argparse
import asyncio
import itertools
import random
import re
import sys
import time
from dataclasses import dataclass, field
from typing import Any

import orjson

VOTES_A_VISIT = 20
RESENT_SHARE = 0.01  # as after a lost reply
LONGEST_SECONDS = 600
LENGTH = re.compile(rb"\r\ncontent-length: (\d+)", re.IGNORECASE)
COOKIE = re.compile(rb"\r\nset-cookie: *([^;]+)", re.IGNORECASE)


@dataclass
class Outcome:
    errors: list[str] = field(default_factory=list)
    # For each acknowledged vote: its serial number (sent as `response_ms`), its start and its duration.
    votes: list[tuple[int, float, float]] = field(default_factory=list)


class Browser(asyncio.Protocol):
    def __init__(self, base: str) -> None:
        self._base, self._received = base.encode(), b""
        address = f"198.18.{random.randrange(256)}.{random.randrange(256)}"  # set aside for benchmarks
        self._headers = f"Host: 127.0.0.1\r\nX-Forwarded-For: {address}\r\n".encode()
        self._reply: asyncio.Future[tuple[bytes, bytes]] = asyncio.Future()

    async def call(self, path: bytes, body: object, expected: bytes) -> Any:
        self._reply = asyncio.Future()
        content = orjson.dumps(body) if body else b""
        self.transport.write(
            b"%s %s%s HTTP/1.1\r\n%sContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
            % (b"POST" if body else b"GET", self._base, path, self._headers, len(content), content)
        )
        head, answer = await self._reply
        if head[9:12] != expected:
            raise ConnectionError(f"{path.decode()}: {head[9:12].decode()} {answer[:200]!r}")
        if path == b"voters/":
            self._headers += b"Cookie: %s\r\n" % COOKIE.findall(head)[0]
        return orjson.loads(answer)

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, ended, body = self._received.partition(b"\r\n\r\n")
        if ended and len(body) >= int(LENGTH.findall(head)[0]):
            self._received = b""
            self._reply.set_result((head, body))

    def connection_lost(self, error: Exception | None) -> None:
        if not self._reply.done():
            self._reply.set_exception(ConnectionError("The server hung up."))


class Crowd:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.outcome = options, Outcome()
        self._serials = itertools.count(options.first_serial)
        self._end = time.time() + min(options.seconds, LONGEST_SECONDS)

    async def run(self) -> None:
        people = (self._visit_after_visit() for _ in range(self.options.people))
        await asyncio.wait_for(asyncio.gather(*people), self._end - time.time() + 60)

    async def _visit_after_visit(self) -> None:
        await self._think()
        while time.time() < self._end:
            try:
                await self._visit()
            except OSError as error:
                self.outcome.errors.append(str(error))
                await asyncio.sleep(0.1)

    async def _visit(self) -> None:
        connect = asyncio.get_running_loop().create_connection
        transport, browser = await connect(lambda: Browser(self.options.base), "127.0.0.1", self.options.port)
        try:
            await browser.call(b"voters/", {"consent": True}, b"201")
            pair = await browser.call(b"pair/", None, b"200")
            for _ in range(VOTES_A_VISIT):
                await self._think()
                if time.time() > self._end:
                    return
                pair = await self._vote(browser, pair)
        finally:
            transport.close()

    async def _vote(self, browser: Browser, pair: dict[str, Any]) -> dict[str, Any]:
        has_token = "token" in pair
        named = {"token": pair["token"]} if has_token else {side: pair[side]["id"] for side in pair}
        serial, sent = next(self._serials), time.time()
        body = named | {"choice": random.choice(["left", "right"]), "response_ms": serial}
        answer = await browser.call(b"votes/", body, b"201")
        self.outcome.votes.append((serial, sent, time.time() - sent))
        if has_token and random.random() < RESENT_SHARE:
            await browser.call(b"votes/", body, b"200")
        return answer["next"]

    async def _think(self) -> None:
        if self.options.rate:
            await asyncio.sleep(random.expovariate(self.options.rate / self.options.people))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("base", help="such as /api/v1/studies/town/")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--people", type=int, default=32, help="voting at once")
    parser.add_argument("--rate", type=float, help="votes a second in all; default: as many as are taken")
    parser.add_argument("--first-serial", type=int, default=1)
    crowd = Crowd(parser.parse_args())
    asyncio.run(crowd.run())
    sys.stdout.buffer.write(orjson.dumps(crowd.outcome))


if __name__ == "__main__":
    main()
