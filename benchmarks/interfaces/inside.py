"""Calling a function in a new process that has opened a site, as a worker has."""

import os
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from typing import Any

import django

from tests.servers import Site


def inside(site: Site, name: str, *arguments: object) -> Any:
    """`name` is a module of this package and a function of it, with a dot between."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_call, site.environment, name, arguments).result()


def _call(environment: dict[str, str], name: str, arguments: tuple[object, ...]) -> Any:
    os.environ.clear()
    os.environ.update(environment, DJANGO_SETTINGS_MODULE="citysafe.settings")
    django.setup()
    module, function = name.split(".")
    return getattr(import_module(f"benchmarks.interfaces.{module}"), function)(*arguments)
