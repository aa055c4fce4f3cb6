"""No value in an address or a form makes a server error."""

import re

from tests.security.routes import RULES, own_routes
from tests.security.town import Caller

HUGE = "9" * 30
NUMBERS = ("run", "page", "offset", "limit", "level", "x", "y")
WORDS = (
    "measure",
    "minus",
    "key",
    "search",
    "show",
    "order",
    "lang",
    "class",
    "score",
    "next",
    "PROLIFIC_PID",
)
QUERIES = [
    *(dict.fromkeys(NUMBERS, odd) for odd in (HUGE, f"-{HUGE}", "9" * 5000, "²")),
    dict.fromkeys(WORDS, "a\r\nb: <c>") | {"level": 1, "x": 1, "y": 1},
    {"question": "a\r\nb: <c>"},
]


def caller_for(town, name):
    is_voters = "voter" in RULES[name].values()
    return Caller.with_cookies_of(town.voter.client) if is_voters else town.editor


def test_odd_values_in_paths_and_queries(town, gate):
    town.editor, faults = Caller.signed_in(town.accounts["editor"]), []
    for name, path in own_routes():
        caller, method = caller_for(town, name), next(iter(RULES[name]))
        numbered = re.findall(r"\{(\w*id|pk)\}", path)
        addresses = [
            town.address(name, path, **{each: odd}) for each in numbered for odd in (HUGE, "9" * 5000)
        ]
        for address in addresses:
            if (status := gate.call(caller, method, address, body=town.body(name)).status_code) >= 500:
                faults.append(f"{address[:80]}: {status}")
        address = (
            town.address(name, path, shape="hexagons") if name == "map-layer" else town.address(name, path)
        )
        assert gate.call(caller, method, address, {"search": "a\0"}).status_code == 400
        assert gate.call(caller, method, f"{address}%00").status_code == 400
        for query in QUERIES if method == "GET" and name != "api:schema" else ():
            if (status := gate.call(caller, method, address, query).status_code) >= 500:
                faults.append(f"{name} with {str(query)[:60]}: {status}")
    assert not faults, "\n".join(faults)


def test_odd_values_in_each_field_of_each_form(town, gate):
    town.editor, faults = Caller.signed_in(town.accounts["editor"]), []
    for name, path in own_routes():
        fields = [key for key, value in town.body(name).items() if isinstance(value, str | int | float)]
        for field, odd in ((field, odd) for field in fields for odd in (HUGE, "a\0", "²", "inf")):
            body = town.body(name) | {field: odd}
            response = gate.call(caller_for(town, name), "POST", town.address(name, path), body=body)
            if response.status_code >= 500:
                faults.append(f"{name} with {field}={odd!r}: {response.status_code}")
    assert not faults, "\n".join(faults)
