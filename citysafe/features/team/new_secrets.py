"""Shows a new token or invitation after a redirect, without storing it.

The secret is derived from the staff session and a random value in the address. Only that browser can see it
again, and only for a few minutes; the database holds nothing but its hash.
"""

import secrets
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from citysafe.models import Token

SHOWN_FOR = timedelta(minutes=10)
SECRET_LENGTH = 48


def new_secret(request: HttpRequest) -> tuple[str, str]:
    """Return a new secret, and the address of the page that shows it."""
    nonce = secrets.token_hex(16)
    return _derived(request, nonce), f"{request.path}?new={nonce}"


def secret_to_show(request: HttpRequest, rows: QuerySet[Any]) -> str:
    """The secret for this address if one of the rows was just created with it, and otherwise empty."""
    if "new" not in request.GET:
        return ""
    secret = _derived(request, request.GET["new"])
    fresh = rows.filter(digest=Token.digest_of(secret), created_at__gt=timezone.now() - SHOWN_FOR)
    return secret if fresh.exists() else ""


def _derived(request: HttpRequest, nonce: str) -> str:
    seed = f"{request.session.session_key}:{nonce}"
    return salted_hmac("new secret", seed, algorithm="sha256").hexdigest()[:SECRET_LENGTH]
