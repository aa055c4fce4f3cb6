"""A job is a plain function that is safe to repeat. This names it, and says when it is due."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module
from typing import Any, Literal, TypeVar

from survey.models import Study

Queue = Literal["cpu", "gpu"]
Function = TypeVar("Function", bound=Callable[..., Any])

MODULES = (
    "citysafe.console.deletion",
    "citysafe.console.importers",
    "citysafe.console.tally",
    "citysafe.limits.allowances",
    "citysafe.releases.jobs",
    "citysafe.scores.jobs",
    "citysafe.predictor.jobs",
    "citysafe.predictor.embedding_jobs",
    "citysafe.site.leftovers",
    "citysafe.site.renditions",
    "citysafe.predictor.batches",
    "citysafe.participants.assessing",
    "citysafe.participants.erasing",
    "citysafe.campaigns.reviewing",
    "citysafe.maps.jobs",
    "citysafe.imagery.jobs",
    "citysafe.analysis.jobs",
    "citysafe.appeal.jobs",
    "citysafe.reports.jobs",
)


@dataclass(frozen=True)
class Work:
    """A request for a job. `arguments` go to its function, beside `progress`."""

    kind: str
    study: Study
    arguments: dict[str, Any]
    key: str  # of the jobs of one kind and key, one is open at a time
    stamp: str = ""  # the inputs: work that keeps failing is given up until they change
    delay: timedelta = timedelta(0)


@dataclass(frozen=True)
class Kind:
    function: Callable[..., Any]
    queue: Queue
    title: str


_kinds: dict[str, Kind] = {}
_finders: list[Callable[[], Iterable[Work]]] = []
_sweepers: list[Callable[[], object]] = []


def job(name: str, *, queue: Queue, title: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _kinds[name] = Kind(function, queue, title)
        return function

    return register


def finds_due_work(function: Function) -> Function:
    _finders.append(function)
    return function


def sweeps(function: Function) -> Function:
    _sweepers.append(function)
    return function


def kind_of(name: str) -> Kind:
    _load()
    return _kinds[name]


def finders() -> list[Callable[[], Iterable[Work]]]:
    _load()
    return _finders


def sweepers() -> list[Callable[[], object]]:
    _load()
    return _sweepers


def _load() -> None:
    for module in MODULES:
        import_module(module)
