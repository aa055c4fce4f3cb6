from tests.survey.imagery.haste import hasty  # noqa: F401
