import numpy as np
import pytest
from sklearn.svm import SVR

from models_ml.estimator import regression
from models_ml.estimator.kernels import Block, intersection_features, memory_mapped
from models_ml.estimator.regression import fit_regression

ROWS, TESTED = np.arange(200), np.arange(200, 300)


def intersection(histograms):
    return np.minimum(histograms[:, None], histograms).sum(axis=2)


@pytest.fixture
def inputs():
    rng = np.random.default_rng(0)
    image = (rng.gamma(2, size=(300, 40)) * rng.uniform(1, 30, 40)).astype(np.float16)
    image[:, 7] = 3
    topics = rng.dirichlet(np.full(9, 0.5), 300)
    blocks = {
        "image": Block(image),
        "reports": Block(intersection_features(topics).astype(np.float16), False),
    }
    standard = [(x - x.mean()) / x.std() for x in (image[:, 0].astype(float), topics[:, 0])]
    return blocks, topics, *standard


def test_the_topic_features_give_the_intersection_kernel(inputs):
    features = intersection_features(inputs[1])
    shortfall = intersection(inputs[1]) - features @ features.T
    assert shortfall.min() > -1e-12
    assert shortfall.max() < 0.03
    assert shortfall.mean() < 0.001


def test_the_fit_is_scikit_learns_svr_at_the_best_mix_of_the_papers_kernels(inputs, monkeypatch):
    monkeypatch.setattr(regression, "TOLERANCE", 1e-5)
    blocks, topics, looks, reported = inputs
    target = 5 + looks + 0.5 * reported + np.random.default_rng(1).normal(0, 0.3, 300)
    image = blocks["image"].values.astype(float)
    scaled = (image - image[ROWS].mean(axis=0)) / np.maximum(np.ptp(image[ROWS], axis=0), 1e-9)
    linear, histogram = scaled @ scaled.T, intersection(topics)
    own = histogram[:200, :200]
    histogram *= linear.diagonal()[ROWS].mean() / (own.diagonal().mean() - own.mean())

    def reference(weight):
        kernel = (weight * linear + (1 - weight) * histogram)[:, ROWS]
        svr = SVR(kernel="precomputed", C=0.03, epsilon=0.001, tol=1e-6).fit(kernel[ROWS], target[ROWS])
        alpha = np.zeros(200)
        alpha[svr.support_] = svr.dual_coef_[0]
        dual = target[ROWS] @ alpha - 0.001 * np.abs(alpha).sum() - alpha @ kernel[ROWS] @ alpha / 2
        return dual, svr.predict(kernel[TESTED])

    fitted = fit_regression(blocks, ROWS, target[ROWS])
    objective, predicted = reference(fitted.kernel_weights["image"])
    best = min(reference(weight)[0] for weight in np.linspace(0, 1, 21))
    assert objective < 1.0003 * best < reference(0.5)[0]
    assert np.std(fitted.lead(blocks, TESTED) - predicted) < 0.02 * np.std(predicted)


def test_the_weight_goes_to_the_kernel_that_foretells_the_target(inputs):
    blocks, _, looks, reported = inputs
    assert fit_regression(blocks, ROWS, 2 * looks[ROWS]).kernel_weights["image"] > 0.9
    assert fit_regression(blocks, ROWS, 2 * reported[ROWS]).kernel_weights["reports"] > 0.9


def test_other_rows_change_nothing_and_a_missing_input_counts_as_average(inputs, tmp_path):
    blocks, _, looks, reported = inputs
    fitted = fit_regression(blocks, ROWS, (looks + reported)[ROWS])
    image, topics = (block.values.copy() for block in blocks.values())
    image[TESTED], topics[TESTED] = 999, np.nan
    changed = {"image": Block(memory_mapped(image, 300, tmp_path)), "reports": Block(topics, False)}
    again = fit_regression(changed, ROWS, (looks + reported)[ROWS])
    np.testing.assert_allclose(again.lead(blocks, TESTED), fitted.lead(blocks, TESTED), atol=1e-5)
    assert not again.term("reports", topics[TESTED]).any()
    assert not list(tmp_path.iterdir())
