"""Stored files, in a folder or a bucket, and this machine's disk cache of them."""
