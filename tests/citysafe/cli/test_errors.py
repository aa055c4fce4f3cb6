"""Commands report mistakes in one line."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["score", "nowhere"], "citysafe study create nowhere"),
        (["study", "create", "Not a slug"], "lower-case"),
        (["study", "create", "town", "--title", "x" * 201], "title: "),
        (["study", "create", "town", "--title", "caf\udce9"], "is not utf-8 text"),
        (["plan", "--images", "1"], "at least 2 images"),
    ],
)
def test_a_mistake_gives_one_message(cli, arguments, cause):
    result = cli(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr
