"""A host with phases on its links, the direction and the flavour first, and momenta as matrices.

on_ranks.py runs the same checks with a communicator.
"""

from typing import Any

import numpy as np
import trefoil
from formulas import GAMMAS, Host, random_links
from support import BACKEND, EXTENTS, Array, Json, Test, job, noise

THETA = (0.3, -1, 0, 1)
HOST = Host("zyxt", "even_odd", "txyz", "degrand_rossi")
PLAIN: Json = {"axes": "zyxt", "sites": "even_odd", "directions": "txyz", "gamma_basis": "degrand_rossi"}
PLAIN |= {"boundary": "spread"}
LAYOUT = PLAIN | {"link_theta": THETA, "direction_first": True, "flavour_first": True, "momenta": "anti_hermitian"}
GAMMA5 = np.linalg.multi_dot([GAMMAS["degrand_rossi"][d] for d in (3, 0, 1, 2)])
LINKS = random_links(EXTENTS)
PHASED = LINKS * np.exp(1j * np.pi * np.divide(THETA, EXTENTS))[:, None, None]
DOUBLET: Json = {"type": "twisted_clover_doublet", "gauge": "U", "kappa": 0.13, "mubar": 0.1, "epsbar": 0, "csw": 1.2}
JOB = job(M={"boundary": THETA}, D=DOUBLET | {"boundary": THETA}, E={"type": "schur", "operator": "D"})


def dirac(psi: Array, mu: float = 0.1) -> Array:
    """The host knows of no boundary, since its links hold that."""
    return HOST.dirac(PHASED, psi, (0, 0, 0, 0), 0.13, mu, 1.2)


def as_matrices(p: Array) -> Array:
    """The ten reals of i p_a lambda_a."""
    p1, p2, p3, p4, p5, p6, p7, p8 = np.moveaxis(p, -1, 0)
    upper = 1j * np.stack([p1 - 1j * p2, p4 - 1j * p5, p6 - 1j * p7], -1)
    diagonal = np.stack([p3, -p3, 0 * p3, 0 * p3], -1) + p8[..., None] * np.array([1, 1, -2, 0]) / np.sqrt(3)
    return np.concatenate([upper.view(float), diagonal], -1)


def box_of(shape: trefoil.Shape) -> tuple[slice, ...]:
    return tuple(slice(x, x + n) for x, n in zip(shape.origin, shape.local_extents, strict=True))


def check_operators(test: Test, **host: Any) -> None:
    context = test.context(JOB, **LAYOUT, **host)
    box = box_of(context.shape("M"))
    links = HOST.pack_links(PHASED[box]).swapaxes(0, 1)
    context.set_links("U", links)
    test.assert_close(context.links("U"), links, 1e-15)
    test.assert_close(context.links("U", direction_first=False), links.swapaxes(0, 1), 1e-15)

    up, down = noise(2, *EXTENTS, 4, 3)
    psi, image = HOST.pack(up[box]), HOST.pack(dirac(up)[box])
    test.assert_close(context.apply("M", psi, gamma5=True), GAMMA5 @ image, 1e-14)
    reflected = GAMMA5 @ HOST.pack(dirac(up, -0.1)[box])
    test.assert_close(context.apply("M", psi, gamma5=True, adjoint=True), reflected, 1e-14)
    test.assert_close(context.solve("cg", "M", reflected, gamma5=True, adjoint=True).x, psi, 1e-11)

    def doublet(*flavours: Array) -> Array:
        return np.array([[HOST.pack(each[box], parity) for each in flavours] for parity in (0, 1)])

    images = doublet(dirac(up), dirac(down, -0.1))
    test.assert_close(context.apply("D", doublet(up, down)), images, 1e-14)
    odd = doublet(up, down)[1]
    test.assert_close(context.apply("E", odd)[0], context.apply("S", odd[0]), 1e-14)

    context.set("/host/sites", "lexicographic")
    context.set("/host/gamma_basis", "tmlqcd")
    other = Host("zyxt")
    wanted = [other.dirac(PHASED, each, (0, 0, 0, 0), 0.13, mu, 1.2) for each, mu in ((up, 0.1), (down, -0.1))]
    got = context.apply("D", np.array([other.pack(up[box]), other.pack(down[box])]))
    test.assert_close(got, [other.pack(each[box]) for each in wanted], 1e-14)


def check_forces(test: Test, **host: Any) -> None:
    """Against one process with the usual layout, whose forces the C tests compare with differences of actions."""
    alone = test.context(JOB, **PLAIN)
    alone.set_links("U", HOST.pack_links(LINKS))
    context = test.context(JOB, **LAYOUT, **host)
    box = box_of(context.shape("M"))
    context.set_links("U", HOST.pack_links(PHASED[box]).swapaxes(0, 1))
    fields = noise(2, *EXTENTS, 4, 3)

    def add_forces(to: trefoil.Context, box: tuple[slice, ...], momenta: Array) -> None:
        x, phi = (HOST.pack(each[box], parity=1) for each in fields)
        to.add_solution_force("S", [0.7], x, momenta, phi=phi, trace_log=-2, adjoint=True, gamma5=True)
        left, right = (HOST.pack(each[box]) for each in fields)
        to.add_pair_force("M", [0.4], left, right, momenta)

    def in_layout(p: Array) -> Array:
        numbers = np.arange(len(p)).reshape(EXTENTS)
        return as_matrices(p[np.argsort(HOST.pack(numbers))[HOST.pack(numbers[box])]]).swapaxes(0, 1)

    wanted, momenta = (each.draw_momenta("U", trefoil.Random(1, "momenta")) for each in (alone, context))
    add_forces(alone, box_of(alone.shape("M")), wanted)
    add_forces(context, box, momenta)
    test.assert_close(momenta, in_layout(wanted), 1e-13)

    context.set("/host/forces", "overwrite")
    momenta[:], wanted[:] = np.nan, 0
    context.add_trace_log_force("M", 1, momenta)
    alone.add_trace_log_force("M", 1, wanted)
    test.assert_close(momenta, in_layout(wanted), 1e-13)


class PhasedHost(Test):
    def test_the_operators_are_the_formulas_on_its_links(self) -> None:
        for backend in (BACKEND, "reference"):
            check_operators(self, backend=backend)

    def test_its_momenta_are_the_usual_ones_as_matrices(self) -> None:
        for backend in (BACKEND, "reference"):
            check_forces(self, backend=backend)

    def test_new_arrays_have_its_shapes(self) -> None:
        context = self.context(JOB, **LAYOUT)
        context.set("/nodes/modes", {"type": "lanczos", "count": 1, "end": "highest"})
        context.set("/nodes/N/operator", "E")
        values, vectors = context.eigensolve("modes", "N")
        self.assertEqual(vectors.shape, (1, 2, 192, 12))
        self.assert_close(context.apply("N", vectors), values[0] * vectors, 1e-8)
        with self.assertRaisesRegex(trefoil.InputError, r"\[parity\]\[flavour\]"):
            context.apply("D", noise(2, 8, 4, 2, 3, 2, 4, 3))
        context.remove("/host/direction_first")
        self.assertEqual(context.links("U").shape, (384, 4, 3, 3))
