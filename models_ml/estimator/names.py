"""The estimators by name. Importing this loads none of them."""

# Each name's image features.
ESTIMATORS = {
    "estimator": "embedding",
    "estimator-vgg16": "vgg16",
    "estimator-streetscore": "streetscore",
    "estimator-classes": "classes",
}
FEATURES = {"embedding": "Embedding", "vgg16": "VGG16", "streetscore": "Streetscore", "classes": "Classes"}
