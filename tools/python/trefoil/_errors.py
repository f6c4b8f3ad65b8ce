"""The statuses of the C API, as exceptions."""

from collections.abc import Callable
from typing import Any

from . import _core

_OK, _FAILED, _BAD_INPUT, _NOT_CONVERGED, _INTERRUPTED = range(5)


class Error(Exception):
    """The base of Trefoil's exceptions. By itself, a fault of the machine or of the code."""


class InputError(Error, ValueError):
    """A bad job, argument or file. The context is as it was."""


class NotConverged(Error):
    """`partial` is what the call would have returned, as far as it got; or None."""

    def __init__(self, message: str, partial: Any = None) -> None:
        super().__init__(message)
        self.partial = partial


def converged_or_not(status: int) -> bool:
    return status in (_OK, _NOT_CONVERGED)


def check(status: int, partial: Callable[[], Any] = lambda: None) -> None:
    if status == _OK:
        return
    message = _core.last_error().decode(errors="replace")
    if status == _NOT_CONVERGED:
        raise NotConverged(message, partial())
    if status == _INTERRUPTED:
        raise KeyboardInterrupt("another rank was interrupted")
    raise (InputError if status == _BAD_INPUT else Error)(message)
