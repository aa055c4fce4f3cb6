"""Estimate the appeal of photos from events in GPS traces (Yildirim and Süsstrunk, 2013)."""
