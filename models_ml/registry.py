"""The paper's models by name. Importing this loads none of them.

The estimators by name. Importing this loads none of them.
"""

from itertools import product

# The detectors are split into four equal groups, one for each η.
POOLINGS = {"a": (0.0, 0.01, 0.05, 0.1), "b": (0.0, 0.1, 0.25, 0.5), "max": (0.0, 0.0, 0.0, 0.0)}
LINEAR_FEATURES = ("gist", "hog", "ssim", "alexnet")

RCNNS = {
    f"rcnn{layers}-{detectors}-{pooling}": (layers, detectors, pooling)
    for layers, detectors, pooling in product((2, 3), (24, 32), POOLINGS)
}
ALEXNETS = {"alexnet": True, "alexnet-noinit": False}  # whether it starts from the user's weights
LINEAR = {
    f"{fit}-{features}": (fit, features) for fit, features in product(("ranksvm", "svr"), LINEAR_FEATURES)
}

PAPER_MODELS: dict[str, str] = {
    name: f"models_ml.paper.{module}:MODELS.{name.replace('-', '_')}"
    for module, names in (("convolutional", [*RCNNS, *ALEXNETS]), ("linear", list(LINEAR)))
    for name in names
}

TABLE_2 = (
    "rcnn2-24-a",
    "rcnn3-24-max",
    "alexnet-noinit",
    "alexnet",
    *(f"ranksvm-{f}" for f in LINEAR_FEATURES),
)
TABLE_3 = tuple(f"svr-{features}" for features in LINEAR_FEATURES)


# Each name's image features.
ESTIMATORS = {
    "estimator": "embedding",
    "estimator-vgg16": "vgg16",
    "estimator-streetscore": "streetscore",
    "estimator-classes": "classes",
}
FEATURES = {"embedding": "Embedding", "vgg16": "VGG16", "streetscore": "Streetscore", "classes": "Classes"}
