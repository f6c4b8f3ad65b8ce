"""An array of the right size in another order is refused, or taken as the caller says."""

import unittest
from collections.abc import Callable
from typing import Any

import numpy as np
import trefoil
from support import DATA, Test, job, noise

SITES = (8, 6, 2, 4)  # t, z, y, x


class Shapes(Test):
    def assert_refuses(self, call: Callable[[Any], object], array: Any, *shapes: tuple[int, ...]) -> None:
        for shape in shapes:
            with self.subTest(shape), self.assertRaisesRegex(trefoil.InputError, "neighbouring axes"):
                call(array.reshape(shape))

    def test_links_with_the_direction_first(self) -> None:
        for lattice in (4, 2, 6, 8), (4, 4, 4, 8), (2, 2, 2, 4), (8, 4, 4, 4):
            context, links = self.context(job(lattice)), self.context(job(lattice, U={"seed": 4})).links("U")
            first = links.swapaxes(0, 1).reshape(4, *lattice[::-1], 3, 3).copy()
            for wrong in first, first.reshape(4, -1, 3, 3), first.reshape(4, -1, 9):
                with self.assertRaisesRegex(trefoil.InputError, "direction_first=True"):
                    context.set_links("U", wrong)
                with self.assertRaisesRegex(trefoil.InputError, "direction_first=True"):
                    context.links("U", out=np.empty_like(wrong))
            context.set_links("U", first, direction_first=True)
            np.testing.assert_array_equal(context.links("U"), links)
            np.testing.assert_array_equal(context.links("U", direction_first=True), links.swapaxes(0, 1))
            np.testing.assert_array_equal(context.links("U", out=np.empty_like(first), direction_first=True), first)
            with self.assertRaisesRegex(trefoil.InputError, r"\[direction\]\[t\]"):
                context.set_links("U", links, direction_first=True)

    def test_on_four_to_the_four_the_plaquette_tells_or_a_warning_does(self) -> None:
        context = self.context(job(U={"type": "gauge_file", "path": str(DATA / "hmc_4x4x4x4_f64.ildg")}))
        links = context.links("U").reshape(4, 4, 4, 4, 4, 3, 3)
        with self.assertRaisesRegex(trefoil.InputError, "if its first axis is the direction"):
            context.set_links("U", np.moveaxis(links, 4, 0))
        rough = self.context(job((4, 4, 4, 4))).links("U").reshape(links.shape)
        with self.assertNoLogs("trefoil", "WARNING"):
            context.set_links("U", links)
            context.set_links("U", rough, direction_first=False)
        with self.assertLogs("trefoil", "WARNING") as logs:
            context.set_links("U", rough)
            context.add_trace_log_force("M", 1, np.zeros((4, 4, 4, 4, 4, 8)))
        self.assertEqual(["fits two orders" in line for line in logs.output], [True, True])

    def test_neighbouring_axes_may_be_joined(self) -> None:
        context, b = self.context(job()), noise(384, 12)
        for shape in (-1,), (8, -1), (48, 8, 12), (*SITES, 4, 3), (*SITES, 2, 2, 3), (1, *SITES, 12), (1536, 3):
            np.testing.assert_array_equal(context.apply("M", b.reshape(shape)).reshape(b.shape), context.apply("M", b))
        context.apply("S", b.reshape(2, 8, 6, 2, 2, 4, 3))
        self.context(job(), axes="tzyx").apply("M", b.reshape(4, 2, 6, 8, 4, 3))
        self.context(job(), sites="even_odd").apply("M", b.reshape(2, 8, 6, 2, 2, 4, 3))

    def test_a_shape_that_splits_an_axis_is_taken_with_a_warning(self) -> None:
        b = noise(384, 12)
        for host, shape in ({}, (2, 192, 12)), ({"sites": "even_odd"}, (8, 48, 12)):
            context = self.context(job(), **host)
            with self.assertWarnsRegex(UserWarning, "taken in that order"):
                image = context.apply("M", b.reshape(shape))
            np.testing.assert_array_equal(image.reshape(b.shape), context.apply("M", b))

    def test_other_orders_are_refused_by_every_call(self) -> None:
        context, b = self.context(job()), noise(384, 12)
        spinors = (12, 384), (4, 3, *SITES), (*SITES, 3, 4), (*SITES[::-1], 4, 3)
        self.assert_refuses(lambda x: context.apply("M", x), b, *spinors)
        self.assert_refuses(lambda x: context.apply("M", b, out=x), 0 * b, *spinors)
        self.assert_refuses(lambda x: context.solve("cg", "M", x), b, *spinors)

        momenta, halves = np.zeros((384, 4, 8)), ((12, 192), (192, 3, 4))
        self.assert_refuses(lambda x: context.solve_shifts("cg", "N", [1], x), b[:192], *halves)
        self.assert_refuses(lambda x: context.set_pseudofermion("det", x), b[:192], *halves)
        self.assert_refuses(lambda x: context.pseudofermion("det", out=x), b[:192], *halves)
        self.assert_refuses(lambda x: context.add_solution_force("S", [1], x, momenta), b[:192], *halves)

        forces = (4, *SITES, 8), (4, 384, 8), (384, 8, 4)
        self.assert_refuses(lambda p: context.draw_momenta("U", trefoil.Random(1, "p"), out=p), momenta, *forces)
        self.assert_refuses(lambda p: context.add_force("det", "U", 1, p), momenta, *forces)
        self.assert_refuses(lambda p: context.add_trace_log_force("M", 1, p), momenta, *forces)

        engine = trefoil.Slater(context, 5, 2)
        self.assert_refuses(lambda slopes: engine.gradient(0, slopes), np.ones(30), (2, 5, 3))


if __name__ == "__main__":
    unittest.main()
