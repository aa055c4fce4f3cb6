"""Finding each image's neighbours, by straight line or on foot."""
