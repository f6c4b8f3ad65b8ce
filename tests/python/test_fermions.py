"""Staggered quarks, domain walls and open boundaries, from a host."""

import numpy as np
import trefoil
from support import Json, Test, job, noise

SITES = 4 * 2 * 6 * 8


class Fermions(Test):
    def test_a_host_solves_on_the_fields_of_each_operator(self) -> None:
        operators: list[tuple[Json, int]] = [
            ({"type": "hisq", "gauge": "U", "mass": 0.3}, 3),
            ({"type": "moebius", "gauge": "U", "ls": 4, "m5": 1.2, "mass": 0.3}, 48),
        ]
        for operator, components in operators:
            document = job(M=operator, solver={"type": "even_odd", "solver": "cg"})
            del document["nodes"]["det"]
            context = self.context(document)
            source = noise(SITES, components)
            self.assert_close(context.apply("M", context.solve("solver", "M", source).x), source, 1e-10)

    def test_an_open_field_takes_only_links_that_are_cut(self) -> None:
        periodic, opened = self.context(job()), self.context(job(U={"open": True, "seed": 4}))
        with self.assertRaisesRegex(trefoil.Error, "U_t on its last slice has to be zero"):
            opened.set_links("U", periodic.links("U"))
        wanted = periodic.links("U").reshape(8, -1, 4, 3, 3)
        wanted[7, :, 3] = 0
        opened.set_links("U", wanted.reshape(opened.links("U").shape))
        self.assert_close(opened.links("U").reshape(wanted.shape), wanted, 1e-14)
        self.assertEqual(np.count_nonzero(opened.links("U")), np.count_nonzero(wanted))
