"""A pair's token names it, so that the pair which follows a vote needs no write of its own."""

import base64
import hashlib
import hmac
import os
import struct
import time
from dataclasses import dataclass, replace
from functools import cache

from django.conf import settings

from survey.voting.errors import VotingError

SIGNATURE_BYTES = 16


def signature(purpose: str, message: bytes) -> bytes:
    """A keyed hash over bytes, which keeps tokens short and costs a vote next to nothing."""
    return hashlib.blake2b(
        message, key=_key(settings.SECRET_KEY, purpose), digest_size=SIGNATURE_BYTES
    ).digest()


@cache
def _key(secret: str, purpose: str) -> bytes:
    return hashlib.sha256(f"{purpose}:{secret}".encode()).digest()


LAYOUT = struct.Struct(">QQQBQ6sHH")
RANDOM, REDO = 1, 2  # bits of the fourth field


@dataclass(frozen=True, slots=True)
class Pair:
    question_id: int
    left_id: int
    right_id: int
    is_random: bool
    served_ms: int
    nonce: bytes
    check: int  # which attention check it is, from 1; or 0
    repeat: int  # the same for planned repeats
    is_redo: bool = False  # served again after an undo

    @classmethod
    def new(
        cls,
        question_id: int,
        left_id: int,
        right_id: int,
        is_random: bool,
        *,
        check: int = 0,
        repeat: int = 0,
    ) -> "Pair":
        return cls(question_id, left_id, right_id, is_random, now_ms(), os.urandom(6), check, repeat)

    @property
    def vote_name(self) -> str:
        """Time first, so that new votes land together in the unique index."""
        return f"v{self.served_ms:011x}{self.nonce.hex()}"

    @property
    def earns_next(self) -> bool:
        """Whether a vote on it accounts for the next pair. The other kinds of token can be had at will."""
        return not (self.check or self.repeat or self.is_redo)

    def again(self) -> "Pair":
        """The same images after an undo. Repeating the undo gives the same token, and so no second vote."""
        return replace(self, nonce=signature("undo", self.nonce)[:6], is_redo=True)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def sign_pair(pair: Pair, voter_name: str) -> str:
    body = LAYOUT.pack(
        pair.question_id,
        pair.left_id,
        pair.right_id,
        RANDOM * pair.is_random | REDO * pair.is_redo,
        pair.served_ms,
        pair.nonce,
        pair.check,
        pair.repeat,
    )
    return base64.urlsafe_b64encode(body + signature("pair", body + voter_name.encode())).decode().rstrip("=")


def read_pair(token: str, voter_name: str) -> Pair:
    try:
        content = base64.urlsafe_b64decode(token + "==")
    except ValueError:
        content = b""
    body, signed = content[:-SIGNATURE_BYTES], content[-SIGNATURE_BYTES:]
    if len(body) != LAYOUT.size or not hmac.compare_digest(
        signed, signature("pair", body + voter_name.encode())
    ):
        message = "This token was not served to this voter. Ask for a new pair."
        raise VotingError("invalid_token", message, status=400, field="token")
    question, left, right, bits, served_ms, nonce, check, repeat = LAYOUT.unpack(body)
    is_random, is_redo = bool(bits & RANDOM), bool(bits & REDO)
    return Pair(question, left, right, is_random, served_ms, nonce, check, repeat, is_redo)
