"""A logging filter that removes personal data: logs say what failed and where, never for whom."""

import ipaddress
import logging
import re
import sqlite3
import traceback
from collections.abc import Iterator

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest

from scoring.base.errors import InputError

# Errors whose text is safe to log. Any other may quote a value, as a database does when it refuses a row.
SAFE_ERRORS = (AttributeError, ImportError, MemoryError, NameError, RecursionError)
SAFE_MODULES = ("kombu.exceptions", "redis.exceptions", "survey.storage.files")
E_MAIL = re.compile(r"[\w.+-]{1,64}@[\w-]+(\.[\w-]+)+")
IP_LIKE = re.compile(r"\b\d{1,3}(\.\d{1,3}){3}\b|(?<![\w:])[0-9a-fA-F]{0,4}(:[0-9a-fA-F]{0,4}){2,7}")


class WithoutPersonalData(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        errors = list(_chain(record.exc_info[1])) if record.exc_info else []
        record.msg, record.args = _masked(_message(record, errors)), ()
        if errors:
            record.exc_info = None
            record.exc_text = "\nwhich led to:\n".join(map(_traceback, reversed(errors)))
        return True


def _message(record: logging.LogRecord, errors: list[BaseException]) -> str:
    if record.name.startswith("django.security."):  # these quote the request's headers
        return "A request was refused"
    message = record.getMessage()
    arguments = record.args if isinstance(record.args, tuple) else ()
    quoted = [each for each in arguments if isinstance(each, Exception) and not isinstance(each, InputError)]
    for error in (*errors, *quoted):
        if str(error):
            safe = _safe_detail(error) or type(error).__name__
            message = message.replace(repr(error), str(error)).replace(str(error), safe)
    if isinstance(request := getattr(record, "request", None), HttpRequest):
        route = request.resolver_match.view_name if request.resolver_match else "no route"
        message = message.replace(request.path.encode("unicode_escape").decode(), route, 1)
    return message


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _traceback(error: BaseException) -> str:
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"Traceback (most recent call last):\n{frames}{_masked(_described(error))}"


def _described(error: BaseException) -> str:
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    return f"{name}: {detail}" if (detail := _safe_detail(error)) else name


def _safe_detail(error: BaseException) -> str | None:
    """The part of an error's text that cannot hold personal data, if any."""
    if isinstance(error, (*SAFE_ERRORS, OperationalError, InterfaceError, sqlite3.IntegrityError)):
        return str(error).strip().partition("\n")[0]
    if type(error).__module__ in SAFE_MODULES:
        return str(error)
    if isinstance(error, OSError):
        return error.strerror
    return getattr(getattr(error, "diag", None), "constraint_name", None)


def _masked(text: str) -> str:
    """Replace the e-mail and IP addresses that a library may have put in its message."""
    return IP_LIKE.sub(_mask_if_ip, E_MAIL.sub("<e-mail>", text))


def _mask_if_ip(found: re.Match[str]) -> str:
    try:
        ipaddress.ip_address(found[0])
    except ValueError:
        return found[0]
    return "<address>"
