"""Run on four ranks by test_package.py: each rank's arrays are its box of those of one process."""

import dataclasses
import logging
import unittest

import numpy as np
import trefoil
from formulas import Host, random_links
from mpi4py import MPI
from support import EXTENTS, Test, job, noise

WORLD = MPI.COMM_WORLD


class Ranks(Test):
    def test_boxes(self) -> None:
        for boundary in ("spread", "signed_links"):
            host = Host("zyxt", "even_odd", "txyz", "degrand_rossi", "mass", boundary)
            keys, theta = dataclasses.asdict(host), (0.4, 0, 0, 1)
            document = job(M={"boundary": theta})
            context = self.context(document, comm=WORLD, grid=[2, 1, 1, 2], rank_order="tzyx", **keys)
            shape = context.shape("M")
            self.assertEqual(shape.origin, (2 * (WORLD.rank // 2), 0, 0, 4 * (WORLD.rank % 2)))
            box = tuple(slice(x, x + n) for x, n in zip(shape.origin, shape.local_extents, strict=True))

            links, psi = host.own_links(random_links(EXTENTS)), noise(*EXTENTS, 4, 3)
            context.set_links("U", host.pack_links(links[box]))
            b = host.pack(host.dirac(links, psi, theta, 0.13, 0.1, 1.2)[box])
            self.assert_close(context.solve("cg", "M", b).x, host.pack(psi[box]), 1e-11)

            alone = self.context(document, **keys)
            alone.set_links("U", host.pack_links(links))
            forces = []
            for each in (context, alone):
                forces.append(each.draw_momenta("U", trefoil.Random(1, "momenta")))
                each.heatbath("det", "U", trefoil.Random(1, "noise"))
                each.add_force("det", "U", 0.5, forces[-1])
            numbers = np.arange(np.prod(EXTENTS)).reshape(EXTENTS)
            self.assert_close(forces[0], forces[1][np.argsort(host.pack(numbers))[host.pack(numbers[box])]], 1e-11)
            self.assert_close(context.trace_log("M"), alone.trace_log("M"), 1e-13)

    def test_ctrl_c_on_one_rank_stops_all(self) -> None:
        def interrupt(record: logging.LogRecord) -> bool:
            if record.levelno == logging.DEBUG and WORLD.rank == 2:
                raise KeyboardInterrupt
            return False

        context, log = self.context(job(), comm=WORLD), logging.getLogger("trefoil")
        b = noise(context.shape("N").size)
        log.setLevel(logging.DEBUG)
        log.addFilter(interrupt)
        with self.assertRaises(KeyboardInterrupt):
            context.solve_shifts("cg", "N", [0.1, 0.2], b)
        log.removeFilter(interrupt)
        self.assertEqual(context.solve_shifts("cg", "N", [0.1, 0.2], b).converged, [True, True])

    def test_refusals(self) -> None:
        with self.assertRaisesRegex(trefoil.InputError, "communicator is null"):
            self.context(job(), comm=MPI.COMM_NULL)
        with self.assertRaisesRegex(trefoil.InputError, "this rank's sites alone"):
            trefoil.linear_operator(self.context(job(), comm=WORLD), "M")


if __name__ == "__main__":
    unittest.main()
