"""Finding, discounting and excluding attempts to move an area's score."""
