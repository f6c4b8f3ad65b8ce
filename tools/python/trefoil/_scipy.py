"""Operators for SciPy's algorithms. SciPy is imported only when one is made."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._context import Context
from ._errors import InputError

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator


def linear_operator(context: Context, op: str, *, solver: str | None = None) -> "LinearOperator":
    """The operator on flat fields; or with a `solver`, its inverse."""
    from scipy.sparse.linalg import LinearOperator

    if context.ranks > 1:
        raise InputError("SciPy would sum over this rank's sites alone; use a context without `comm`")
    size = context.shape(op).size

    def act(columns: NDArray[Any], adjoint: bool = False) -> NDArray[Any]:
        fields = np.asarray(columns).T
        if solver is None:
            return context.apply(op, fields, adjoint=adjoint).T
        return context.solve(solver, op, fields, adjoint=adjoint).x.T

    def act_adjoint(columns: NDArray[Any]) -> NDArray[Any]:
        return act(columns, adjoint=True)

    return LinearOperator(
        (size, size), matvec=act, matmat=act, rmatvec=act_adjoint, rmatmat=act_adjoint, dtype=np.complex128
    )
