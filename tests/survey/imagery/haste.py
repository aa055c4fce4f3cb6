import pytest

from survey.imagery import fetching
from survey.imagery.sources import SOURCES, mapillary, panoramax, streetview
from tests.scoring.servers import HASTY


@pytest.fixture(autouse=True)
def hasty(monkeypatch, settings):
    """No waiting, no large model, and no address of a live service."""
    settings.TAGGER = "none"
    for source in SOURCES.values():
        monkeypatch.setenv(f"CITYSAFE_{source.url_setting}", "none")
    monkeypatch.setattr(fetching, "RETRY_POLICY", HASTY)
    for module in (mapillary, panoramax, streetview):
        monkeypatch.setattr(module, "PER_SECOND", 10_000)
