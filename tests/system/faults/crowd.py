"""People who vote through the REST API while something breaks, and retry as the voting page does."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from tests.servers import wait_for

PEOPLE = 3


class Crowd:
    """Each vote has a `response_ms` of its own, by which it is found in the export."""

    def __init__(self, site, numbers):
        self.acknowledged, self.failures = [], []
        self._site, self._numbers = site, numbers
        self._leaving, self._abandoned = threading.Event(), threading.Event()
        self._pool = ThreadPoolExecutor(PEOPLE)
        self._people = [self._pool.submit(self._vote) for _ in range(PEOPLE)]

    def keeps_voting(self):
        goal = len(self.acknowledged) + 3 * PEOPLE

        def reached():
            for person in filter(lambda person: person.done(), self._people):
                person.result()
            return len(self.acknowledged) >= goal

        wait_for(reached, "more votes")

    def leave(self):
        """Each stays until their last vote is acknowledged."""
        self._leaving.set()
        try:
            for person in self._people:
                person.result(timeout=120)
        finally:
            self.abandon()

    def abandon(self):
        self._leaving.set()
        self._abandoned.set()
        self._pool.shutdown()

    def _vote(self):
        with self._site.api("town") as api:
            self._call(api, "voters/", {"consent": True, "retry_key": uuid.uuid4().hex})
            pair = self._call(api, "pair/")
            while not self._leaving.wait(0.1):
                number = next(self._numbers)
                vote = {
                    "token": pair["token"],
                    "choice": ("left", "right")[number % 2],
                    "response_ms": number,
                }
                pair = self._call(api, "votes/", vote)["next"] or self._call(api, "pair/")
                self.acknowledged.append((number, vote["choice"]))

    def _call(self, api, path, body=None):
        while True:
            status = "no answer"
            with suppress(httpx.TransportError):
                reply = api.request("POST" if body else "GET", path, json=body, timeout=60)
                if (status := reply.status_code) < 500:
                    assert reply.is_success, reply.text
                    return reply.json()
            self.failures.append(status)
            assert not self._abandoned.wait(0.05), f"{path} was never answered"
