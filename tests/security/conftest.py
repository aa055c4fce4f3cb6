from types import SimpleNamespace

import pytest

from citysafe.features.maps import overlays
from citysafe.features.predictor import client
from tests.citysafe.features.maps.mapped import example_overlays
from tests.security.town import Gate, Town, callers_of


@pytest.fixture
def town(db, tmp_path, monkeypatch, settings):
    settings.THROTTLE = False
    monkeypatch.setattr(overlays, "modules_called", lambda _: [SimpleNamespace(overlays=example_overlays)])
    answer = {"score": 5.0, "low": 4.0, "high": 6.0, "unfamiliar": False}

    def predict(model, uploads, **_):
        return model, [{"file": upload.name, **answer} for upload in uploads]

    monkeypatch.setattr(client, "predict_uploads", predict)
    return Town("town", tmp_path)


@pytest.fixture
def other(town, tmp_path):
    return Town("other", tmp_path)


@pytest.fixture
def callers(town, other):
    return callers_of(town, other)


@pytest.fixture
def gate():
    return Gate()
