"""A demo study of a synthetic city, which needs no photos, voters or downloads."""
