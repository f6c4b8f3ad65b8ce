"""The Slater engine. trefoil_slater.h states the contract of each call."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import NULL, Lent, empty_like
from ._axes import Axes
from ._context import Context
from ._errors import check

A = TypeVar("A")


class Slater:
    """The determinants of A[electron][orbital] for a batch of walkers, while their electrons move one at a time.

    The last three options are those of the node `slater`, and 0 takes the default. Results are complex.
    """

    def __init__(
        self,
        context: Context,
        electrons: int,
        walkers: int = 1,
        *,
        is_complex: bool = False,
        is_single: bool = False,
        delay: int = 0,
        recompute: int = 0,
        max_drift: float = 0,
    ) -> None:
        self.electrons = electrons
        self.walkers = walkers
        self._context = context
        self._dtype = "complex128" if is_complex else "float64"
        self._core = _core.Slater()
        options = (electrons, walkers, int(is_complex), int(is_single), delay, recompute, max_drift)
        self._call(self._core.create, context._core, *options)

    def __del__(self) -> None:
        with self._context._lock:  # Its memory returns to the context's pool.
            self._core.destroy()

    def _call(self, function: Callable[..., int], *arguments: object) -> None:
        check(self._context._call(function, *arguments))

    def _rows(self, array: Any, name: str, rows: int) -> _core.Loan:
        axes = Axes((rows, self.electrons), names="[row][orbital]")
        return self._context._lender.read(array, name, axes, self.walkers, self._dtype)

    def _results(self, like: A, *each: int) -> tuple[A, Lent]:
        array = empty_like(like, (self.walkers, *each))
        return array, self._context._lender.write(array, "out", Axes((self.walkers, *each)))

    def set(self, matrices: Any) -> None:
        """Starts from [walker][electron][orbital]."""
        self._call(self._core.set, self._rows(matrices, "matrices", self.electrons))

    def ratio(self, electron: int, values: A) -> A:
        """Proposes values[walker][orbital] as the electron's row, and returns det A' / det A."""
        ratios, loan = self._results(values)
        self._call(self._core.ratio, electron, self._rows(values, "values", 1), NULL, loan, NULL)
        return ratios

    def ratio_and_gradient(self, electron: int, values: A, derivatives: A) -> tuple[A, A]:
        """The same, with the gradient after the move, from derivatives[walker][3][orbital] at the new place."""
        ratios, first = self._results(values)
        gradients, second = self._results(values, 3)
        rows = self._rows(values, "values", 1), self._rows(derivatives, "derivatives", 3)
        self._call(self._core.ratio, electron, *rows, first, second)
        return ratios, gradients

    def accept(self, accepted: Any) -> None:
        """Makes the proposed move where accepted[walker] is true."""
        self._call(
            self._core.accept,
            self._context._lender.read(
                accepted, "accepted", Axes((), (self.walkers,), ordered_site=False), dtype="bool"
            ),
        )

    def gradient(self, electron: int, derivatives: A) -> A:
        """grad det A / det A, from derivatives[walker][3][orbital]."""
        gradients, loan = self._results(derivatives, 3)
        self._call(self._core.gradient, electron, self._rows(derivatives, "derivatives", 3), loan)
        return gradients

    def laplacian(self, electron: int, derivatives: A) -> A:
        """laplace det A / det A, from derivatives[walker][orbital]."""
        laplacians, loan = self._results(derivatives)
        self._call(self._core.laplacian, electron, self._rows(derivatives, "derivatives", 1), loan)
        return laplacians

    def recompute(self) -> None:
        self._call(self._core.recompute)

    def determinants(self) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
        """The phases and the logarithms of the moduli, as from numpy.linalg.slogdet."""
        phases, logs = np.empty(self.walkers, np.complex128), np.empty(self.walkers)
        self._call(self._core.determinants, _core.lend_writable(logs), _core.lend_writable(phases))
        return phases, logs

    def inverse(self, walker: int) -> NDArray[np.complex128]:
        inverse = np.empty((self.electrons, self.electrons), np.complex128)
        self._call(self._core.inverse, walker, _core.lend_writable(inverse))
        return inverse
