import logging

import pytest
from django.test import Client
from django.urls import reverse

from citysafe.config.logs import WithoutPersonalData

PRIVATE = "panelist" + "4711"  # so that no line of a traceback has it


def logged(message, *arguments, error=None, name="library"):
    details = error and (type(error), error, error.__traceback__)
    record = logging.LogRecord(name, logging.ERROR, __file__, 1, message, arguments, details)
    assert WithoutPersonalData().filter(record)
    return logging.Formatter().format(record)


def test_an_error_keeps_its_kind_and_place_but_not_its_values():
    with pytest.raises(ValueError, match=PRIVATE) as caught:  # noqa: PT012
        try:
            {}[PRIVATE]
        except KeyError:
            float(PRIVATE)
    text = logged("Task raised %r, that is %s", caught.value, caught.value, error=caught.value)
    assert PRIVATE not in text + logged("Failed: %s", caught.value)
    assert text.index("{}[PRIVATE]") < text.index("KeyError") < text.index("float(PRIVATE)")
    assert logged("Failed: %s", FileNotFoundError(2, "No such file", PRIVATE)).endswith("No such file")


def test_addresses_are_masked_and_times_are_not():
    text = logged("From 203.0.113.7:80, [2001:db8::7]:80 and a.b+c@example.org at 07:42:14")
    assert text == "From <address>:80, [<address>]:80 and <e-mail> at 07:42:14"


def test_a_failure_does_not_log_a_one_time_link(caplog):
    """The page fails, since this test has no database."""
    assert (
        Client(raise_request_exception=False).get(reverse("console:join", args=["s3cret"])).status_code == 500
    )
    assert "console:join" in caplog.text
    assert "s3cret" not in caplog.text
