"""What a server checks or sets up before it takes requests: the shared secret key, and the first admin."""

import logging
from datetime import timedelta

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core import signing
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils.crypto import get_random_string, salted_hmac

from citysafe.config import environment
from citysafe.models import KeyCheck
from scoring.base.errors import InputError

logger = logging.getLogger(__name__)

SETUP_LASTS = timedelta(days=1)


def check_shared_key() -> None:
    """Refuse to start if the database is in use with another secret key."""
    if KeyCheck.objects.get_or_create(pk=1, defaults={"digest": _key_digest()})[0].digest != _key_digest():
        raise InputError(
            "This database is used with another key, so voters would be turned away. Give every server "
            "the same CITYSAFE_SECRET_KEY; the first server keeps its own in the data folder, as secret-key. "
            f"To replace the key on purpose, add --new-key once. {environment.NEW_KEY_EFFECT}"
        )


def has_shared_key() -> bool:
    return not KeyCheck.objects.exclude(digest=_key_digest()).exists()


def accept_new_key() -> None:
    KeyCheck.objects.update(digest=_key_digest())


def needs_admin() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def admin_from_environment() -> None:
    """Create the first admin from CITYSAFE_ADMIN_PASSWORD, if that is set and there is no admin."""
    password, name = environment.text("ADMIN_PASSWORD"), environment.text("ADMIN_USERNAME", "admin")
    if not password or not needs_admin():
        return
    admin = User(username=name, is_staff=True, is_superuser=True)
    try:
        validate_password(password, admin)
    except ValidationError as error:
        raise InputError(f"CITYSAFE_ADMIN_PASSWORD: {' '.join(error.messages)}") from error
    admin.set_password(password)
    User.objects.bulk_create([admin], ignore_conflicts=True)  # two servers may start at once


def console_path() -> str:
    """The console's path or, while there is no admin, the one-time link that creates the first."""
    if not needs_admin():
        return reverse("console:home")
    return reverse("console:setup", args=[signing.TimestampSigner(salt="setup").sign(get_random_string(12))])


def is_valid_setup(token: str) -> bool:
    try:
        signing.TimestampSigner(salt="setup").unsign(token, max_age=SETUP_LASTS)
    except signing.BadSignature:
        return False
    return needs_admin()


def _key_digest() -> str:
    return salted_hmac("key check", "", algorithm="sha256").hexdigest()
