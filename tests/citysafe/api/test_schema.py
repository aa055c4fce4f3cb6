"""The OpenAPI schema."""

import io

from django.core.management import call_command


def test_the_schema_is_valid_and_complete(db):
    schema = io.StringIO()
    call_command("spectacular", validate=True, fail_on_warn=True, stdout=schema)
    for path in ("voters/", "pair/", "votes/", "votes/undo/", "scores/", "scores/at/", "predict/", "models/"):
        assert f"/api/v1/studies/{{slug}}/{path}:" in schema.getvalue()
