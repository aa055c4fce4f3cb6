"""What is in each photo, from a tagger, a segmenter or a table."""
