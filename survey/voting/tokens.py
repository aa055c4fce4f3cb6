"""Signatures, and the signed token that carries a pair to the browser and back, so that it needs no row."""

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
LAYOUT = struct.Struct(">QQQBQ6sHH")  # the fields of a `Pair`
RANDOM, REDO = 1, 2  # bits of the fourth field


def signature(purpose: str, message: bytes) -> bytes:
    """Sign a message with a keyed hash, which is shorter and quicker than `django.core.signing`."""
    return hashlib.blake2b(
        message, key=_key(settings.SECRET_KEY, purpose), digest_size=SIGNATURE_BYTES
    ).digest()


@cache
def _key(secret: str, purpose: str) -> bytes:
    return hashlib.sha256(f"{purpose}:{secret}".encode()).digest()


@dataclass(frozen=True, slots=True)
class Pair:
    """Two images as they were served to one voter."""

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
        """The id of its vote. The time comes first, so that new votes are neighbours in the index."""
        return f"v{self.served_ms:011x}{self.nonce.hex()}"

    @property
    def is_ordinary(self) -> bool:
        """Whether it is no check, repeat or redo. A voter can get tokens of those kinds at will."""
        return not (self.check or self.repeat or self.is_redo)

    def again(self) -> "Pair":
        """Make the pair that follows an undo. A repeated undo gives the same one, and so no second vote."""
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
    """Decode a token, and refuse it unless it was signed for this voter."""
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
