"""The list of features, and the discovery of what each declares."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

# In the order of the console's menu. Voting comes first, so that its addresses are tried first.
FEATURES = (
    "voting",
    "overview",
    "photos",
    "imagery",
    "questionnaire",
    "recruitment",
    "imports",
    "streets",
    "districts",
    "citizen_reports",
    "voters",
    "campaigns",
    "erasure",
    "embeddings",
    "scores",
    "maps",
    "predictor",
    "classes",
    "estimator",
    "evaluation",
    "analysis",
    "appeal",
    "exports",
    "releases",
    "team",
    "studies",
    "backups",
    "monitoring",
    "serving",
    "demo",
)
PACKAGES = (*(f"citysafe.features.{name}" for name in FEATURES), "citysafe.console", "citysafe.runtime")


@cache
def modules_called(name: str) -> list[ModuleType]:
    """Import each feature's module of this name, and any whose name ends in it, such as `batch_jobs`."""
    return [
        import_module(f"{package}.{found.name}")
        for package in PACKAGES
        for found in iter_modules(import_module(package).__path__)
        if f"_{found.name}".endswith(f"_{name}")
    ]
