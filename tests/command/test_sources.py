"""Random sites, momenta, dilution and smearing of sources, for any number of components."""

import cmath
import math
import unittest

from hadron_support import EXTENTS, HadronTest, hadron_job
from lattice_files import payloads, sites, unpack
from support import TEST_PLUGINS

SITES = sites(EXTENTS)
LINKS = hadron_job()["nodes"]["U"]
UNIT = {  # With these parameters, the solutions are the sources. The key is the number of components.
    12: {"type": "twisted_clover", "gauge": "U", "kappa": 1e-18},
    24: {"type": "twisted_clover_doublet", "gauge": "U", "kappa": 1e-18, "mubar": 0, "epsbar": 0},
    3: {"type": "toy_stencil", "gauge": "U", "form": "staggered", "mass": 1e18},
}


def wave(n, x):
    return cmath.exp(2j * math.pi * sum(k * x[d] / EXTENTS[d] for d, k in enumerate(n)))


def source_job(source, components=12, **nodes):
    task = {"type": "propagator", "operator": UNIT[components], "source": source, "path": "out"}
    return hadron_job(task | {"solver": {"type": "cg", "tolerance": 1e-12}}, **nodes)


class Sources(HadronTest):
    def fields(self, source, components=12, **nodes):
        self.succeed(source_job(source, components, **nodes), *TEST_PLUGINS)
        scale = UNIT[components].get("mass", 1)
        return [[scale * z for z in unpack(data)] for data in payloads(self.folder / "out", "scidac-binary-data")]

    def test_a_random_site_follows_its_seed_and_the_configuration(self):
        def site(links=LINKS, **keys):
            first = self.fields({"type": "point_source", "site": "random"} | keys, U=links)[0]
            (place,) = (n for n, z in enumerate(first) if abs(z) > 0.5)
            return SITES[place // 12]

        by_seed = [site(seed=seed) for seed in range(12)]
        self.assertEqual([{x[d] for x in by_seed} for d in (1, 2)], [{0, 1}] * 2)
        self.assertGreater(len(set(by_seed)), 8)
        self.assertEqual(site(LINKS | {"seed": 9}), by_seed[0])
        self.assertGreater(len({site(LINKS | {"seed": seed}, seed_from="U") for seed in range(4)}), 2)

    def test_a_momentum_is_a_plane_wave(self):
        for source, n, times in [
            ({"type": "momentum_source", "momentum": [1, 0, -1, 0.5]}, [1, 0, -1, 0.5], range(4)),
            ({"type": "wall_source", "time": 3, "momentum": [-1, 1, 0]}, [-1, 1, 0], [3]),
        ]:
            for size in UNIT:
                wanted = [
                    [wave(n, x) * (c == k and x[3] in times) for x in SITES for c in range(size)] for k in range(size)
                ]
                self.assert_alike(self.fields(source, size), wanted, 1e-13)

    def test_dilution_splits_each_sample_and_gives_all_spins_the_noise_of_the_first(self):
        noise = {"type": "z2_source", "count": 2, "seed": 5}
        for size in UNIT:
            samples = self.fields(noise, size)
            places = [(n * size, x[3], c) for n, x in enumerate(SITES) for c in range(size)]
            wanted = [
                [whole[first + c] * (t == time) for first, t, c in places] for whole in samples for time in range(4)
            ]
            self.assert_alike(self.fields(noise | {"dilution": ["time"]}, size), wanted, 1e-13)
            wanted = [
                [whole[first + c % 3] * (t % 2 == time and c == k) for first, t, c in places]
                for whole in samples
                for time in range(2)
                for k in range(size)
            ]
            diluted = noise | {"dilution": ["colour", "spin", "time"], "time_spacing": 2}
            self.assert_alike(self.fields(diluted, size), wanted, 1e-13)

    def test_smearing_is_the_same_for_each_colour_vector(self):
        point = {"type": "point_source", "site": [1, 0, 1, 2], "smearing": "W"}
        vectors = self.fields(point, 3)
        for size in 12, 24:
            wanted = [
                [vectors[k % 3][3 * n + c % 3] * (c // 3 == k // 3) for n in range(len(SITES)) for c in range(size)]
                for k in range(size)
            ]
            self.assert_alike(self.fields(point, size), wanted, 1e-13)

    def test_a_file_of_colour_vectors_is_a_source_again(self):
        written = self.fields({"type": "z2_source", "count": 2}, 3)
        (self.folder / "out").rename(self.folder / "in")
        read = self.fields({"type": "file_source", "path": "in"}, 3)
        self.assert_alike([[1e18 * z for z in field] for field in read], written, 1e-13)

    def test_a_site_may_still_be_written_with_decimal_points(self):
        point = {"type": "point_source", "site": [1, 0, 1, 2]}
        self.assertEqual(self.fields(point | {"site": [1.0, 0.0, 1.0, 2.0]}), self.fields(point))

    def test_faults_are_found_before_any_work(self):
        noise = {"type": "z2_source"}
        for source, *phrases in [
            ({"type": "point_source", "site": "Random"}, 'write "random"'),
            ({"type": "point_source", "site": [0, 0, -1, 0]}, "/site/2"),
            ({"type": "point_source", "seed": 4}, "/seed", "nothing is drawn"),
            ({"type": "wall_source", "seed_from": "U"}, "/seed_from", '"time": "random"'),
            (noise | {"dilution": ["color"]}, "/dilution/0", "colour"),
            (noise | {"dilution": ["time"], "time": 0}, "one slice cannot be diluted"),
            (noise | {"dilution": ["time"], "time_spacing": 3}, "3 does not divide"),
            (noise | {"time_spacing": 2}, 'list "time"'),
            (noise | {"dilution": ["time", "spin", "colour"], "count": 60000}, "2880000 fields"),
        ]:
            with self.subTest(phrases[-1]):
                self.assert_job_refused(source_job(source), *phrases)


if __name__ == "__main__":
    unittest.main()
