import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy.stats import spearmanr

from models_ml.appeal import ranking
from models_ml.appeal.event_features import event_features, finite
from models_ml.appeal.visual import NAMES, describe
from tests.models_ml.appeal import simulation


def simulated(effect):
    rng = np.random.default_rng(0)
    stops = simulation.simulate_stops(8, 100, rng)
    photos, chance, views = simulation.simulate_photos(stops, 900, rng, effect=effect)
    features = event_features(simulation.events_of(stops, rng), photos)
    return features, ranking.appeal_of(rng.binomial(views, chance), views)


@pytest.mark.parametrize(("effect", "low", "high"), [(True, 0.3, 1), (False, -0.1, 0.1)])
def test_a_planted_effect_is_found_and_none_is_invented(effect, low, high):
    features, appeal = simulated(effect)
    rated = np.isfinite(appeal)
    found = ranking.evaluate({"event": finite(features)}, appeal, repeats=2)["event"]
    assert low < found.spearman.mean() < high
    assert (found.precision[:10].mean() > 0.45) == effect
    for estimates in (ranking.estimate_appeal(finite(features), appeal), ranking.rarity(features)):
        assert low < spearmanr(estimates[rated], appeal[rated]).statistic < high


def test_appeal_needs_over_twenty_views():
    appeal = ranking.appeal_of(np.array([1, 1, 0, np.nan]), np.array([20, 25, 0, 30]))
    np.testing.assert_equal(appeal, [np.nan, 0.04, np.nan, np.nan])


def named(photo):
    return dict(zip(NAMES, describe(photo).tolist(), strict=True))


def test_visual_features_of_plain_colours():
    red = named(Image.new("RGB", (500, 40), (255, 0, 0)))
    expected = {"brightness": 0.299, "saturation mean": 1, "colourfulness": 0.3 * np.hypot(255, 127.5)}
    assert len(red) == 24
    assert red == pytest.approx(dict.fromkeys(NAMES, 0) | expected, abs=1e-4)
    assert named(Image.new("RGB", (64, 64), (73, 128, 182)))["naturalness"] == pytest.approx(1, abs=0.01)


def test_visual_features_see_blur_and_a_sharp_centre():
    noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(256, 384, 3), dtype=np.uint8))
    blurred = noise.filter(ImageFilter.GaussianBlur(4))
    focused = blurred.copy()
    focused.paste(noise.crop((96, 64, 288, 192)), (96, 64))
    sharp, soft, shallow = map(named, (noise, blurred, focused))
    assert sharp["sharpness mean"] > 0.7 > 0.1 > soft["sharpness mean"]
    assert sharp["wavelet V 1"] > 10 * soft["wavelet V 1"]
    assert sharp["depth of field V"] == pytest.approx(0.25, abs=0.01)
    assert shallow["depth of field V"] > 0.9
    assert shallow["sharpness variance"] > 10 * sharp["sharpness variance"]
