"""What the tests of the installed package share.

TREFOIL_TEST_BACKEND names the backend, TREFOIL_MPIRUN the launcher, and TREFOIL_BUILD the build with the test plugins.
"""

import os
import unittest
from pathlib import Path
from typing import Any, Literal

import numpy as np
import trefoil
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "docs" / "examples"
DATA = ROOT / "tests" / "data"
BACKEND = os.environ.get("TREFOIL_TEST_BACKEND", "cpu")
EXTENTS = (4, 2, 6, 8)
DIRECTIONS: tuple[Literal["x", "y", "z", "t"], ...] = ("x", "y", "z", "t")

Array = NDArray[Any]
Json = dict[str, Any]


def job(lattice: tuple[int, ...] = EXTENTS, /, **more: Json) -> Json:
    """Further nodes are added; keys without a `type` go into the node of that name."""
    nodes: dict[str, Json] = {
        "U": {"type": "gauge_start", "lattice": lattice, "start": "hot", "seed": 3},
        "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.13, "mu": 0.1, "csw": 1.2},
        "S": {"type": "schur", "operator": "M"},
        "N": {"type": "normal", "operator": "S"},
        "cg": {"type": "cg", "tolerance": 1e-13},
        "det": {"type": "determinant", "operator": "M", "solver": "cg"},
    }
    for name, keys in more.items():
        nodes[name] = keys if "type" in keys else nodes[name] | keys
    return {"version": 1, "nodes": nodes}


def noise(*shape: int, seed: int = 1) -> Array:
    generator = np.random.default_rng(seed)
    return generator.normal(size=shape) + 1j * generator.normal(size=shape)


class Test(unittest.TestCase):
    def context(self, job: Json, **host: Any) -> trefoil.Context:
        made = trefoil.Context(job, **({"backend": BACKEND} | host))
        self.addCleanup(made.close)
        return made

    def assert_close(self, got: Any, wanted: Any, tolerance: float) -> None:
        self.assertEqual(np.shape(got), np.shape(wanted))
        self.assertLess(np.linalg.norm(np.subtract(got, wanted)), tolerance * np.linalg.norm(wanted))
