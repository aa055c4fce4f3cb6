"""Stored files, in a folder or a bucket, and this machine's copies of them."""
