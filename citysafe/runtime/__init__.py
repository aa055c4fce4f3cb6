"""The job queue, and the processes that fill and work it: supervisor, scheduler and workers."""
