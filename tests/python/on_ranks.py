"""Run on four ranks by test_package.py: each rank's arrays are its box of those of one process."""

import dataclasses
import logging
import unittest

import numpy as np
import trefoil
from formulas import Host, random_links, shifted, slice_sums
from mpi4py import MPI
from support import DATA, DIRECTIONS, EXTENTS, Test, job, noise
from test_phased_host import box_of, check_forces, check_operators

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
            box = box_of(shape)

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

    def test_phases_and_forces_on_two_ranks_and_on_four(self) -> None:
        for comm, grid in ((WORLD.Split(WORLD.rank // 2), [1, 1, 1, 2]), (WORLD, [2, 1, 1, 2])):
            check_operators(self, comm=comm, grid=grid)
            check_forces(self, comm=comm, grid=grid)

    def test_shifts_slice_sums_and_tasks(self) -> None:
        host, links, psi = Host("zyxt", "even_odd"), random_links(EXTENTS), noise(*EXTENTS, 4, 3)
        context = self.context(job(), comm=WORLD, grid=[2, 1, 1, 2], **dataclasses.asdict(host))
        box = box_of(context.shape("M"))
        context.set_links("U", host.pack_links(links[box]))
        for d, axis in enumerate(DIRECTIONS):
            for step in (1, -1):
                moved = context.shift("U", host.pack(psi[box]), axis, step, theta=0.7)
                self.assert_close(moved, host.pack(shifted(links, psi, d, step, 0.7)[box]), 1e-14)
        momenta = [[0, 0, 0], [1, 0, -2]]
        self.assert_close(context.slice_sums("U", host.pack(psi[box]), momenta), slice_sums(psi, momenta), 1e-14)
        alone = self.context(job())
        alone.set_links("U", Host().pack_links(links))
        task = {"type": "plaquette", "gauge": "U"}
        self.assertAlmostEqual(context.run_task(task)["plaquette"], alone.run_task(task)["plaquette"], delta=1e-15)

    def test_each_rank_reads_its_box_of_a_file(self) -> None:
        for name in ("hmc_4x4x4x8_f32.ildg", "prop_4x4x4x8_doublet_source0_f64.lime"):
            mine, whole = trefoil.read(DATA / name, comm=WORLD, grid=[2, 1, 1, 2]), trefoil.read(DATA / name)
            by_site = whole.values.reshape(-1, 8, 4, 4, 4, whole.shape.components)
            np.testing.assert_array_equal(
                mine.values.ravel(), by_site[(slice(None), *box_of(mine.shape)[::-1])].ravel()
            )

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
        with self.assertRaisesRegex(trefoil.InputError, "ranks disagree on the key host"):
            self.context(job(), comm=WORLD).set("/host/link_theta/3", WORLD.rank)
        with self.assertRaisesRegex(trefoil.InputError, "communicator is null"):
            self.context(job(), comm=MPI.COMM_NULL)
        with self.assertRaisesRegex(trefoil.InputError, "this rank's sites alone"):
            trefoil.linear_operator(self.context(job(), comm=WORLD), "M")


if __name__ == "__main__":
    unittest.main()
