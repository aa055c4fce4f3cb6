"""A job is a plain function that is safe to repeat. This names it, and says when it is due."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, TypeVar

from citysafe.config.features import modules_called
from survey.models import Study

Queue = Literal["cpu", "gpu"]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class JobRequest:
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
    listed: bool = True  # on the console's Jobs page


_kinds: dict[str, Kind] = {}
_finders: list[Callable[[], Iterable[JobRequest]]] = []
_sweepers: list[Callable[[], object]] = []


def job(name: str, *, queue: Queue, title: str, listed: bool = True) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _kinds[name] = Kind(function, queue, title, listed)
        return function

    return register


def finds_due_work(function: Function) -> Function:
    _finders.append(function)
    return function


def cleanup_task(function: Function) -> Function:
    _sweepers.append(function)
    return function


def kind_of(name: str) -> Kind:
    modules_called("jobs")
    return _kinds[name]


def unlisted_kinds() -> list[str]:
    modules_called("jobs")
    return [name for name, kind in _kinds.items() if not kind.listed]


def finders() -> list[Callable[[], Iterable[JobRequest]]]:
    modules_called("jobs")
    return _finders


def sweepers() -> list[Callable[[], object]]:
    modules_called("jobs")
    return _sweepers
