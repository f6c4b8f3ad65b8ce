"""Solvers for lattice QCD, assembled from a JSON graph. `run` runs a job, and a `Context` works on its nodes."""

from . import _core
from ._context import Context, Eigenpairs, Random, Shape, Solution, run
from ._errors import Error, InputError, NotConverged
from ._files import Contents, read
from ._scipy import linear_operator
from ._slater import Slater

__version__: str = _core.version()
__all__ = [
    "Contents",
    "Context",
    "Eigenpairs",
    "Error",
    "InputError",
    "NotConverged",
    "Random",
    "Shape",
    "Slater",
    "Solution",
    "linear_operator",
    "read",
    "run",
]
