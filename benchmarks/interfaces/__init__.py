"""Every command, endpoint, page and routine job, timed on three sizes of study."""
