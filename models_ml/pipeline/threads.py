"""Keeping BLAS off the cores that an extractor needs."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds


def one_blas_thread() -> AbstractContextManager:
    """For small products beside an extractor, whose cores the spinning BLAS threads would take."""
    return _controller().limit(limits=1, user_api="blas")
