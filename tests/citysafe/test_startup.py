"""What each kind of process loads when it starts."""

import subprocess
import sys

HEAVY = {"torch", "cvxpy", "numba", "sklearn", "matplotlib", "transformers", "polars"}
SLOW = {"scipy.spatial", "scipy.special", "scipy.sparse"}


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_web_processes_and_help_load_nothing_heavy():
    assert not {*HEAVY, *SLOW} & imported_by("import django; django.setup(); import citysafe.urls")
    assert not {*HEAVY, "numpy", "django.db"} & imported_by("import citysafe.main")


def test_the_scheduler_loads_nothing_heavy_and_no_pages():
    code = "import django; django.setup(); from citysafe.runtime import local, registry; registry.finders()"
    assert not {*HEAVY, *SLOW, "citysafe.urls", "rest_framework.views"} & imported_by(code)
