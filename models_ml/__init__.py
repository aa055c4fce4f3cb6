"""Machine learning on photos, text and GPS traces, without Django. Start at `models_ml.catalogue`."""
